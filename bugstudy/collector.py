import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def for_the_whole_process() -> Iterator[None]:
    """For the imports at a start. What they make lives as long as the process, so no collection need look at it."""
    gc.disable()
    try:
        yield
        gc.freeze()
        # A study is read into many small objects, which Python's default would look through again and again.
        gc.set_threshold(50_000, 20, 20)
    finally:
        gc.enable()
