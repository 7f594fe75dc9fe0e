"""The one function that decides: from the events of an item that still count, to each label with its origin.

It is pure. Whatever changes which events count, or the codebook, only has to run it again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotations.verdicts.answers import Answer, BugLabels, matching_order
from bugstudy.analysis.codebook import Codebook

RATERS_DIFFER = "The raters differ."
FLAGGED = "A rater flagged it for discussion."
ONLY_ONE = "Only one of its raters answered."
DIFFERS_FROM_EARLIER = "This round's answer differs from the earlier decision."
BUGS_CHANGED = "The decision changed while the round was open."
# Beside dimensions' keys, what a doubt can be about: whether the item holds bugs, and a request for another look.
ITEM, REVIEW = "<item>", "<review>"

LabelValue = tuple[int, ...] | str


class Rating(NamedTuple):
    # None where the rater never answered.
    answer: Answer | None
    # The dimensions that the rater was asked. Empty for all.
    keys: frozenset[str] = frozenset()
    is_flagged: bool = False


@dataclass(eq=False, slots=True)
class CountedEvent:
    """An `Event` that still counts, with its answers read."""

    id: int
    kind: str
    keys: frozenset[str]
    decides_item: bool
    round_id: int | None = None
    member_id: int | None = None
    source_import_id: int | None = None
    reason: str = ""
    model: str = ""
    # That of an adjudication or an import.
    answer: Answer = Answer()  # noqa: RUF009 - it is frozen
    ratings: Sequence[Rating] = ()
    # In a round that asks only some dimensions: the bugs that its raters were shown.
    base: Answer | None = None
    is_training: bool = False


class DecidedLabel(NamedTuple):
    # None while it waits for an adjudicator.
    value: LabelValue | None
    origin: str
    event: CountedEvent


class Doubt(NamedTuple):
    event: CountedEvent
    reason: str


def decide(events: Iterable[CountedEvent], codebook: Codebook) -> "Outcome":
    outcome = Outcome(codebook)
    for event in events:
        outcome.take(event)
    return outcome


class Outcome:
    """What an item's events add up to."""

    def __init__(self, codebook: Codebook) -> None:
        self.codebook, self.events = codebook, list[CountedEvent]()
        # The event that said whether the item holds bugs, with what it said. None while the item is undecided.
        self.event: CountedEvent | None = None
        self.origin, self.shape = "", Answer().shape
        self.bugs: list[dict[str, DecidedLabel]] = []
        # What an adjudicator has to settle, by a dimension's key, ITEM or REVIEW.
        self.doubts: dict[str, Doubt] = {}
        # Imported columns that came before the item had their bugs.
        self.early: list[CountedEvent] = []

    @property
    def labels(self) -> Answer:
        """The labels that stand, without those that wait."""
        bugs = tuple({key: each.value for key, each in bug.items() if each.value is not None} for bug in self.bugs)
        return Answer(bugs, *self.shape[1:])

    @property
    def answer(self) -> Answer | None:
        """The decision. There is none while the raters who found the bugs agree on no label at all."""
        values = [each.value for bug in self.bugs for each in bug.values() if each.event.decides_item]
        waits_whole = self.event and self.event.kind == "ratings" and set(values) == {None}
        return self.labels if self.event and not waits_whole else None

    @property
    def dispute(self) -> Doubt | None:
        """The latest doubt, which is the one that the queue shows."""
        return max(
            self.doubts.values(), key=lambda doubt: (doubt.event.id, doubt.reason == RATERS_DIFFER), default=None
        )

    def changed_keys(self, answer: Answer, keys: Iterable[str]) -> set[str]:
        """Those of the dimensions in which an answer that `fits` has other labels, or gives one that waits."""
        pairs = list(zip(self.bugs, self._matched(answer), strict=True))
        return {key for key in keys if not all(self._has(old, key, new.get(key)) for old, new in pairs)}

    def fits(self, answer: Answer) -> bool:
        """Whether the answer is about the standing bugs. One row of plain values is about all of an item's bugs."""
        is_plain = len(answer.bugs) == 1 and answer.keys and not answer.code_ids
        return answer.shape == self.shape or bool(is_plain and self.bugs)

    def take(self, event: CountedEvent) -> None:
        self.events.append(event)
        if event.kind == "ratings":
            self._take_ratings(event, [rating for rating in event.ratings if rating.answer])
        elif event.kind == "review":
            self.doubts |= {REVIEW: Doubt(event, event.reason)} if self.answer else {}
        elif event.decides_item or self.fits(event.answer):
            self._take_final(event, event.keys)
        elif event.kind == "import":
            self.early.append(event)
        for column in [each for each in self.early if self.fits(each.answer)]:
            self.early.remove(column)
            self._take_final(column, column.keys - {key for bug in self.bugs for key in bug})

    def _start(self, event: CountedEvent, answer: Answer, origin: str) -> None:
        """Let the event say whether the item holds bugs. Labels stay only if those are still the same bugs."""
        if answer.shape != self.shape:
            self.shape, self.bugs = answer.shape, [{} for _ in answer.bugs]
            self.doubts = {key: doubt for key, doubt in self.doubts.items() if key in (ITEM, REVIEW)}
        self.event, self.origin = event, origin

    def _take_final(self, event: CountedEvent, keys: frozenset[str]) -> None:
        """An adjudication or an import has the last word in its dimensions. A repeated label keeps its origin."""
        if event.decides_item:
            self._start(event, event.answer, event.kind)
            self.bugs = [self.bugs[index] for index in self._order(event.answer, self.labels)]
        for bug, given in zip(self.bugs, self._matched(event.answer), strict=True):
            for key in keys:
                if key not in given:
                    bug.pop(key, None)
                elif key in self.doubts or not self._has(bug, key, given[key]):
                    bug[key] = DecidedLabel(given[key], event.kind, event)
        if event.kind == "adjudication":
            keys = frozenset(key for key, doubt in self.doubts.items() if event.decides_item or key in keys)
        elif event.decides_item and (doubt := self.doubts.get(ITEM)):
            # The file settles that there are bugs. What only the raters speak of is still for an adjudicator.
            for key in {key for rating in doubt.event.ratings if rating.answer for key in rating.answer.keys} - keys:
                self._wait(key, self.bugs, doubt)
        for key in (*keys, ITEM, REVIEW) if event.decides_item else keys:
            self.doubts.pop(key, None)

    def _take_ratings(self, event: CountedEvent, given: list[Rating]) -> None:
        """Labels on which the raters agree count. They fill gaps, and replace only what a training round decided."""
        if not given or not (event.decides_item or self.bugs):
            return
        reason = (
            FLAGGED
            if any(each.is_flagged for each in given)
            else ONLY_ONE
            if len(given) == 1 < len(event.ratings)
            else ""
        )
        if not event.decides_item:
            given = [each for each in given if each.answer and len(each.answer.bugs) == len(self.bugs)]
        if not (answers := [each.answer for each in given if each.answer]):
            self.doubts |= {ITEM: Doubt(event, BUGS_CHANGED)} if event.base else {}
            return
        replaces = event.decides_item and (not self.event or (self.event.kind == "ratings" and self.event.is_training))
        if event.decides_item:
            if reason and not all(answers[0].agrees_with(other, self.codebook) for other in answers):
                reason = RATERS_DIFFER
            if len({answer.shape for answer in answers}) > 1:
                reason = RATERS_DIFFER
            if reason := reason or ("" if replaces or answers[0].shape == self.shape else DIFFERS_FROM_EARLIER):
                self.doubts[ITEM] = Doubt(event, reason)
                return
            self.doubts.pop(ITEM, None)
            if answers[0].shape != self.shape:
                self._start(event, answers[0], _origin(answers))
        rows = self._side_by_side(answers, event.base)
        for key in event.keys or {*self.doubts, *(key for answer in answers for key in answer.keys)} - {ITEM, REVIEW}:
            asked = [row for rating, row in zip(given, rows, strict=True) if not rating.keys or key in rating.keys]
            if asked:
                self.doubts.pop(key, None)
            for bug, *labels in zip(self.bugs, *asked, strict=True) if asked else ():
                self._take_label(event, key, bug, [label.get(key) for label in labels], reason, replaces)
        if replaces and any(label.event is event for bug in self.bugs for label in bug.values()):
            self._start(event, answers[0], _origin(answers))

    def _take_label(
        self,
        event: CountedEvent,
        key: str,
        bug: dict[str, DecidedLabel],
        values: list[LabelValue | None],
        reason: str,
        replaces: bool,
    ) -> None:
        if key in bug and bug[key].value is None:
            del bug[key]
        if len({self._meaning(key, value) for value in values}) > 1:
            reason = RATERS_DIFFER
        is_news = values[0] is not None and not self._has(bug, key, values[0])
        if reason := reason or (DIFFERS_FROM_EARLIER if is_news and key in bug and not replaces else ""):
            self._wait(key, [bug], Doubt(event, reason))
        elif is_news:
            bug[key] = DecidedLabel(values[0], _origin(values), event)

    def _wait(self, key: str, bugs: list[dict[str, DecidedLabel]], doubt: Doubt) -> None:
        """Put a dimension in doubt. A label that the bug already has counts meanwhile."""
        for bug in bugs:
            self.doubts[key] = doubt
            bug.setdefault(key, DecidedLabel(None, "waiting", doubt.event))

    def _meaning(self, key: str, value: LabelValue | None) -> object:
        if isinstance(value, tuple):
            return frozenset(self.codebook.by_key[key].resolve(code_id).id for code_id in value)
        return value

    def _has(self, bug: dict[str, DecidedLabel], key: str, value: LabelValue | None) -> bool:
        if key not in bug:
            return value is None
        return value is not None and self._meaning(key, bug[key].value) == self._meaning(key, value)

    def _order(self, model: Answer, answer: Answer) -> Sequence[int]:
        if len(answer.bugs) < 2:
            return range(len(answer.bugs))
        return matching_order(model.resolved(self.codebook).bugs, answer.resolved(self.codebook).bugs)

    def _matched(self, answer: Answer) -> list[BugLabels]:
        """The bugs of an answer that `fits`, each in the place of the standing bug that it is about."""
        if len(answer.bugs) == 1:
            return [answer.bugs[0]] * len(self.bugs)
        return [answer.bugs[index] for index in self._order(self.labels, answer)]

    def _side_by_side(self, answers: list[Answer], base: Answer | None) -> list[list[BugLabels]]:
        """Each rater's bugs in the order of the standing ones. Bugs that they were shown are in one order."""
        if base:
            order = self._order(self.labels, base)
            return [[answer.bugs[index] for index in order] for answer in answers]
        first = Answer(tuple(self._matched(answers[0])))
        return [[answer.bugs[index] for index in self._order(first, answer)] for answer in answers]


def _origin(given: Sequence[object]) -> str:
    return "agreement" if len(given) > 1 else "single_rater"
