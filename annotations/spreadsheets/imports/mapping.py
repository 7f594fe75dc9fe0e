"""What the user says that a file's columns mean."""

from dataclasses import dataclass, field
from typing import Any

from scrapers.items.references import repository_in


@dataclass(frozen=True)
class LabelColumn:
    """Several columns of one dimension and rater are a code and its child, or else, with `split`, several codes."""

    dimension: str
    column: str
    rater: str = ""
    # The kind of a plain field that the study does not have yet. Empty for codes.
    kind: str = ""
    # The characters that part several values in a cell.
    split: str = ""


USUAL_SEPARATORS = ",;|\n"


@dataclass(frozen=True)
class Mapping:
    """Most fields name a column. Those left empty are filled in where the file leaves no doubt."""

    sheets: tuple[str, ...] = ()
    item: str = ""
    # A column, or OWNER/NAME.
    repository: str = ""
    project: str = ""
    labels: tuple[LabelColumn, ...] = ()
    rater: str = ""
    # By sheet, the rater whose labels it holds.
    sheet_raters: dict[str, str] = field(default_factory=dict)
    # Columns with a value to keep. A row needs one of the values in each column.
    only: tuple[tuple[str, str], ...] = ()
    title: str = ""
    body: str = ""
    landed_at: str = ""
    note: str = ""
    exclusion: str = ""
    duplicate_of: str = ""
    path_separator: str = ""
    new_codes: bool = False
    # Where true, the user has seen every column, and nothing is filled in.
    is_complete: bool = False
    # Where true, rows that name one item are no cause for doubt.
    expects_several_bugs: bool = False

    @property
    def columns(self) -> list[str]:
        """The columns that a sheet must have."""
        names = [self.item, "" if repository_in(self.repository) else self.repository, self.project, self.rater]
        names += [self.title, self.body, self.landed_at, self.note, self.exclusion, self.duplicate_of]
        names += [label.column for label in self.labels] + [column for column, _ in self.only]
        return [name for name in dict.fromkeys(names) if name]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Mapping":
        return cls(**data | {"labels": tuple(LabelColumn(**label) for label in data["labels"])})
