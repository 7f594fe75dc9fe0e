"""What an import did, row by row."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

from annotations.spreadsheets.imports.headers import listed
from annotations.spreadsheets.imports.remedies import Remedy, Side, worded
from bugstudy.wording import counted

# A sheet's name and a row's number.
Place = tuple[str, int]


def rows_named(numbers: Iterable[int]) -> str:
    """Such as "rows 3 and 6", or "rows 2, 5-9 and 12"."""
    ordered = sorted(set(numbers))
    parts: list[str] = []
    for _, entries in groupby(enumerate(ordered), lambda entry: entry[1] - entry[0]):
        run = [str(number) for _, number in entries]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return f"row{'s' * (len(ordered) > 1)} " + " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def places_named(places: Iterable[Place]) -> str:
    by_sheet: dict[str, list[int]] = {}
    for sheet, number in places:
        by_sheet.setdefault(sheet, []).append(number)
    return "; ".join(f"sheet {sheet!r}, " * bool(sheet) + rows_named(rows) for sheet, rows in by_sheet.items())


class Remarks:
    """Rows with one thing to say about them are named together."""

    def __init__(self) -> None:
        self.places: dict[str, list[Place]] = {}
        self.remedies: dict[str, tuple[Remedy, ...]] = {}

    def add(self, message: str, *places: Place, remedies: tuple[Remedy, ...] = ()) -> None:
        self.places.setdefault(message, []).extend(places)
        self.remedies[message] = remedies

    def lines(self, side: Side) -> list[str]:
        texts = ((worded(message, self.remedies.get(message, ()), side), at) for message, at in self.places.items())
        lines = (f"{places_named(at)}: {text}" if at else text for text, at in texts)
        return [line[0].upper() + line[1:] for line in lines]


@dataclass
class Report:
    """Kept as `Import.report`."""

    mapping: list[str] = field(default_factory=list)
    rows_read: int = 0
    rows_used: int = 0
    items: int = 0
    # In the file's decisions; then in each rater's labels.
    bugs: int = 0
    excluded: int = 0
    bugs_by_rater: dict[str, int] = field(default_factory=dict)
    # Decisions and raters' verdicts, against what the study held.
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    # Items on which the file contradicts work done in the app.
    conflicts: int = 0
    disputes: int = 0
    without_evidence: int = 0
    new_projects: list[str] = field(default_factory=list)
    new_codes: dict[str, list[str]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Ids of what the import added or moved, which undoing it needs.
    changes: dict[str, list[Any]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def changes_nothing(self) -> bool:
        return not (self.added or self.replaced or any(self.changes.values()))

    def summary(self) -> list[str]:
        made = [counted(self.bugs, "bug")] if self.bugs or not self.bugs_by_rater else []
        made += [f"{counted(count, 'bug')} by {rater!r}" for rater, count in self.bugs_by_rater.items()]
        excluded = f", {self.excluded:,} of them excluded or duplicates" if self.excluded else ""
        lines = [
            f"Read {counted(self.rows_read, 'row')}, of which {self.rows_read - self.rows_used:,} left out.",
            f"{', '.join(made)} in {counted(self.items, 'item')}{excluded}.",
            f"Verdicts: {self.added:,} new, {self.replaced:,} replaced, {self.unchanged:,} already there.",
        ]
        if self.new_projects:
            lines.append(f"New projects: {listed(self.new_projects)}.")
        lines += [f"New in {name}: {listed(codes) or 'the field itself'}." for name, codes in self.new_codes.items()]
        if self.disputes:
            lines.append(f"Waiting for adjudication, and in no table until then: {counted(self.disputes, 'item')}.")
        return lines

    def remarks(self) -> list[str]:
        return [f"Left out: {line}" for line in self.left_out] + [f"Warning: {line}" for line in self.warnings]
