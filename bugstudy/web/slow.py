"""Mark the views whose work grows with a study. `bugstudy.serving` has other processes run them."""

from collections.abc import Callable
from typing import Any, TypeVar

View = TypeVar("View", bound=Callable[..., Any])


def slow_view(view: View) -> View:
    """Mark a page as slow. A study's page says `study_view(slow=True)`, and an API class `is_slow = True`."""
    view.is_slow = True  # type: ignore[attr-defined]
    return view
