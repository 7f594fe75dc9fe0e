"""Read Argilla's exports, in which one record holds the responses of several people."""

from collections.abc import Iterator
from typing import Any

from bugstudy.errors import Refusal

USERS = ".responses.users"


def questions_in(record: dict[str, Any]) -> list[str]:
    """The questions that a flat record has responses to. A nested one has them under `responses`."""
    flat = [name.removesuffix(USERS) for name in record if name.endswith(USERS)]
    nested = (name for name, value in record.items() if name.startswith("responses.") and _are_responses(value))
    return [*flat, *(name.removeprefix("responses.") for name in nested)]


def _are_responses(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) and "user_id" in each for each in value)


def response_rows(number: int, record: dict[str, Any], questions: list[str]) -> Iterator[dict[str, Any]]:
    """A row for each person. A response that was discarded, or is still a draft, gives no label."""
    shared, by_user = dict(record), dict[str, dict[str, Any]]()
    for question in questions:
        try:
            for user, value, status in _responses(shared, question):
                by_user.setdefault(str(user), {})[question] = value if status in (None, "submitted") else None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise Refusal(f"Row {number} does not give one user for each response to {question[:80]!r}.") from error
    for user, answers in by_user.items() or [("", {})]:
        yield shared | {"annotator": user} | answers


def _responses(record: dict[str, Any], question: str) -> list[tuple[Any, Any, Any]]:
    """Take the question's fields out of the record, and return each response's user, value and status."""
    nested = record.pop(f"responses.{question}", None) or []
    values, users, statuses = (
        record.pop(f"{question}.responses{end}", None) or [] for end in ("", ".users", ".status")
    )
    flat = zip(users, values, statuses or [None] * len(users), strict=True)
    return [*flat, *((each["user_id"], each["value"], each.get("status")) for each in nested)]
