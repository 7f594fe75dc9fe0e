"""What puts a problem right. The command names an option for it, and the page one of its controls."""

from typing import Literal, NamedTuple

from bugstudy.errors import Conflict, Refusal

Side = Literal["command", "page"]

_NEW_CODES = "tick “Add unknown dimensions and codes”"
_SEVERAL = "the role “Label: several codes”"
# The command's sentence, and the page's. A remedy's value stands for {}.
SENTENCES = {
    "new_code": ("Correct it, or add --new-codes.", f"Correct it, or {_NEW_CODES}."),
    "new_dimension": ("To add it and its codes, add --new-codes.", f"To add it and its codes, {_NEW_CODES}."),
    "split": (
        "If the cell holds several codes, say so with --split.",
        f"If the cell holds several codes, give it {_SEVERAL}.",
    ),
    "split_again": (
        "To count each value, undo this import if it was saved, and repeat it with --split {}.",
        f"To count each value, undo this import if it was saved, and repeat it with {_SEVERAL}.",
    ),
    "allow_several": (
        "To let it take several, add --split {} --new-codes.",
        f"To let it take several, give it {_SEVERAL}, and {_NEW_CODES}.",
    ),
    "field": (
        "To keep the column as plain text, give it with --field.",
        "To keep the column as plain text, give it the role “Plain field”.",
    ),
    "label": ("Give it with --label.", "Give it the role “Label”."),
    "item": ("Is --item the column that tells the items apart?", "Is “Item” the column that tells the items apart?"),
    "repository": (
        "Give --repo OWNER/NAME, or the column that has it.",
        "Fill in “Repository”, or give that role to the column that has it.",
    ),
    "only": ("Use --only to leave rows out.", "Use “Read only the rows where” to leave rows out."),
    "conflict": (
        "Add --keep to leave those as they are, or --overwrite to take the file's word.",
        "Preview, and choose.",
    ),
    "encoding": (
        "Save it as CSV UTF-8, or give its encoding: --encoding cp1252 for Excel's plain CSV on Windows "
        "(Windows-1252), --encoding utf-16 for its Unicode Text (UTF-16).",
        "Save it as CSV UTF-8, or choose its encoding.",
    ),
}


class Remedy(NamedTuple):
    name: str
    value: str = ""


def worded(cause: str, remedies: tuple[Remedy, ...], side: Side) -> str:
    return " ".join([cause, *(SENTENCES[name][side == "page"].format(value) for name, value in remedies)])


class Curable(Refusal):
    """A refusal that keeps its cause apart from what to do about it. As text, it is in the command's words."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        super().__init__(worded(cause, remedies, "command"))
        self.cause, self.remedies = cause, remedies

    @classmethod
    def of(cls, refusal: Refusal) -> "Curable":
        return refusal if isinstance(refusal, Curable) else cls(str(refusal))

    def on_page(self) -> str:
        return worded(self.cause, self.remedies, "page")


class CurableConflict(Curable, Conflict):
    pass
