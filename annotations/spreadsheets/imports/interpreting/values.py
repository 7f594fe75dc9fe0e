"""Dates and numbers as people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from annotations.spreadsheets.imports.names import tidy

# Two numbers, of which either may be the day, before the year.
EITHER_WAY = re.compile(r"\s*([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})(?![0-9])")
GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([,' ’][0-9]{3})+(\.[0-9]+)?")
WITH_DECIMAL_COMMA = re.compile(r"[-+]?([0-9]+|[1-9][0-9]{0,2}([.' ’][0-9]{3})+)(,[0-9]+)?")


class UnclearDate(Exception):
    pass


def date_order(cells: Iterable[str]) -> str:
    """ "day-first" or "month-first" if a column's cells show which, and else nothing."""
    orders = set()
    for found in filter(None, map(EITHER_WAY.match, cells)):
        if int(found[3]) > 12:
            orders.add("month-first")
        elif int(found[1]) > 12 or found[2] == ".":
            orders.add("day-first")
    return orders.pop() if len(orders) == 1 else ""


def moment_in(cell: str, order: str) -> datetime | None:
    """With the zone that it names, or else in UTC. None unless it gives a year, a month and a day."""
    text = re.sub("[年月]", "/", tidy(cell)).replace("日", " ")
    if numbers := EITHER_WAY.match(text):
        first, second = int(numbers[1]), int(numbers[3])
        if not order and first != second and max(first, second) <= 12:
            raise UnclearDate
        if order and (second if order == "day-first" else first) > 12:
            return None
    with suppress(ValueError, OverflowError):
        if re.match("[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
            with suppress(ValueError):
                return _zoned(datetime.fromisoformat(text))
        is_day_first = bool(numbers) and order == "day-first"
        # A part that the text lacks would be taken from the default, and so differ between two.
        one, other = (
            parser.parse(text[:80], dayfirst=is_day_first, default=default, tzinfos=lambda name, offset: offset or 0)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if one == other and (len(text) == 8 or not text.replace(".", "").isdecimal() or text.count(".") == 2):
            return _zoned(one)
    return None


def _zoned(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether a column has a number such as 1,5, whose comma cannot part thousands."""
    texts = map(tidy, cells)
    return any("," in text and WITH_DECIMAL_COMMA.fullmatch(text) and not GROUPED.fullmatch(text) for text in texts)


def number_text(cell: str, *, with_decimal_comma: bool) -> str:
    """As programs write it. Text that is no number stays as it is."""
    text = tidy(cell).replace("−", "-")
    if GROUPED.fullmatch(text) and not with_decimal_comma:
        return re.sub("[,' ’]", "", text)
    if WITH_DECIMAL_COMMA.fullmatch(text) and (with_decimal_comma or "," in text):
        return re.sub("[.' ’]", "", text).replace(",", ".")
    return text


def chance_in(cell: str) -> float | None:
    with suppress(ValueError):
        value = float(cell.removesuffix("%").replace(",", ".")) / (100 if cell.endswith("%") else 1)
        return value if 0 <= value <= 1 else None
    return None
