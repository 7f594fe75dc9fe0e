"""The one kind of error that users see. Commands, pages and the API each put it into their own words."""

import json
import shlex
from typing import Any, Literal, NamedTuple, Self

Side = Literal["command", "page", "api"]


class Choice(NamedTuple):
    """An answer that the user can give to a question."""

    # The name of the form's field, and of the API's key.
    field: str
    values: tuple[str, ...]
    # What it does, such as "skip those items".
    meaning: str
    # The command's option, where that is not named like the field.
    option: str = ""

    def worded(self, side: Side) -> str:
        if side == "page":
            return f"{self.meaning[0].upper()}{self.meaning[1:]}."
        if side == "api":
            return f'To {self.meaning}, give "{self.field}" as {", ".join(map(json.dumps, self.values)) or "true"}.'
        option = self.option or f"--{self.field.replace('_', '-')}"
        # The command would take a value that starts with a dash for an option.
        flags = [f"{option}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}" for value in self.values]
        return f"To {self.meaning}, add {' '.join(flags) or option}"


class Advice(NamedTuple):
    """What to do about a problem that no single answer settles."""

    on_command: str
    on_page: str

    def worded(self, side: Side) -> str:
        return self.on_command if side == "command" else self.on_page


Solution = Choice | Advice


class Question(NamedTuple):
    """A problem, and what the user can do about it. The likeliest choice comes first."""

    cause: str
    remedies: tuple[Solution, ...] = ()
    # Lines to list under the cause, such as the places where it occurs.
    details: tuple[str, ...] = ()

    @property
    def choices(self) -> list[Choice]:
        return [remedy for remedy in self.remedies if isinstance(remedy, Choice)]

    @property
    def heading(self) -> str:
        """What a page shows above the choices."""
        return " ".join([self.cause, *(remedy.on_page for remedy in self.remedies if isinstance(remedy, Advice))])

    def worded(self, side: Side) -> str:
        """An option ends its line, so that it can be copied."""
        gap = "\n  " if self.choices else " "
        return gap.join(["\n".join([self.cause, *self.details]), *(remedy.worded(side) for remedy in self.remedies)])

    def to_json(self) -> dict[str, Any]:
        choices = [{"field": each.field, "values": each.values, "meaning": each.meaning} for each in self.choices]
        return {"question": self.heading, "details": self.details, "choices": choices}


class Refusal(Exception):
    """Something that the user can put right. Nothing was changed. As text, it is in the command's words."""

    status = 400

    def __init__(self, cause: str, *remedies: Solution, details: tuple[str, ...] = ()) -> None:
        super().__init__(cause)
        self.questions: tuple[Question, ...] = (Question(cause, remedies, details),)

    @classmethod
    def asking(cls, *questions: Question) -> Self:
        """Make one that asks several questions at once."""
        refusal = cls("")
        refusal.questions = questions
        return refusal

    def __str__(self) -> str:
        return self.worded("command")

    def worded(self, side: Side) -> str:
        return "\n".join(question.worded(side) for question in self.questions)

    @property
    def has_choices(self) -> bool:
        return any(question.choices for question in self.questions)

    def to_json(self) -> list[dict[str, Any]]:
        """The questions that have choices, for the API, `questions.html` and a job's result."""
        return [question.to_json() for question in self.questions if question.choices]


class Forbidden(Refusal):
    """The user's role, or the blindness of an open round, does not allow this."""

    status = 403


class Conflict(Refusal):
    """What the user worked from has changed since they read it."""

    status = 409
