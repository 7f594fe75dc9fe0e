import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that builds many lasting objects, which Python's cycle collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def for_the_whole_process() -> Iterator[None]:
    """For the imports at a start. What they make lives as long as the process, so no collection need look at it."""
    with collector_paused():
        yield
        gc.freeze()
