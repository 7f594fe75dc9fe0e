"""All that a file says, checked and ready to save."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import IO

from annotations.judgements.answers import MOST_BUGS
from annotations.spreadsheets.imports.codes import Draft, Label
from annotations.spreadsheets.imports.remedies import Curable, Remedy
from annotations.spreadsheets.imports.reports import Place, Remarks, Report, places_named
from bugstudy.errors import Refusal
from scrapers.items.references import Reference, references_unify

# Stands for the rater of labels that are decisions.
DECIDED = ""


@dataclass(slots=True)
class Entry:
    """What one row says for one rater."""

    reference: Reference
    place: Place
    rater: str
    # Every dimension that the row's sheet gives for this rater, filled or not.
    keys: frozenset[str]
    bug: dict[str, Label]
    exclusion: str = ""
    duplicate_of: Reference | None = None
    note: str = ""
    # Only an export has these.
    round: str = ""
    position: int = 0


@dataclass(slots=True)
class ItemFacts:
    place: Place
    project: str
    landed_at: datetime | None
    # Where the title and body stand in the spool, and their lengths in bytes.
    text: tuple[int, int, int] | None


@dataclass
class Plan:
    draft: Draft
    # Evidence text waits on disk, so that memory holds only labels. A trial writes none of it to the database.
    spool: IO[bytes] | None = None
    spooled: int = 0
    entries: list[Entry] = field(default_factory=list)
    items: dict[Reference, ItemFacts] = field(default_factory=dict)
    # By rater, then by item. `gather` fills it.
    verdicts: dict[str, dict[Reference, list[Entry]]] = field(default_factory=dict)
    # In lower case, a project's or repository's short name with the repository that it stands for.
    short_names: dict[str, str] = field(default_factory=dict)
    rater_names: dict[str, str] = field(default_factory=dict)
    model_raters: set[str] = field(default_factory=set)
    credit: str = ""
    report: Report = field(default_factory=Report)
    left_out: Remarks = field(default_factory=Remarks)
    warnings: Remarks = field(default_factory=Remarks)

    def close(self) -> None:
        if self.spool:
            self.spool.close()

    def item_add(
        self, reference: Reference, place: Place, project: str, landed_at: datetime | None, title: str, body: str
    ) -> None:
        if (facts := self.items.get(reference)) is None:
            facts = self.items[reference] = ItemFacts(place, project, landed_at, None)
        elif project != facts.project:
            self._project_settle(reference, facts, project, place)
        if self.spool and (title or body) and not facts.text:
            facts.text = self.spooled, self.spool.write(title.encode()), self.spool.write(body.encode())
            self.spooled = sum(facts.text)

    def _project_settle(self, reference: Reference, facts: ItemFacts, project: str, place: Place) -> None:
        if project and facts.project and project.casefold() != facts.project.casefold():
            message = f"{reference} is in {facts.project!r} and in {project!r}. It counts for the first."
            self.warnings.add(message, facts.place, place)
        facts.project = facts.project or project

    def text_of(self, reference: Reference) -> tuple[str, str]:
        if not (self.spool and (facts := self.items.get(reference)) and facts.text):
            return "", ""
        offset, title_length, body_length = facts.text
        self.spool.seek(offset)
        return self.spool.read(title_length).decode(), self.spool.read(body_length).decode()

    def gather(self, *, expects_several_bugs: bool) -> None:
        """Gather the rows of each item, under whichever of its names they gave it."""
        for entry in self.entries:
            if entry.duplicate_of:
                self.item_add(entry.duplicate_of, entry.place, "", None, "", "")
        given, self.items = self.items, {}
        unified = dict(zip(given, references_unify(list(given)), strict=True))
        for reference, facts in given.items():
            if (first := self.items.setdefault(unified[reference], facts)) is not facts:
                self._project_settle(reference, first, facts.project, facts.place)
                first.text, first.landed_at = first.text or facts.text, first.landed_at or facts.landed_at
        for entry in self.entries:
            entry.reference = unified[entry.reference]
            entry.duplicate_of = entry.duplicate_of and unified[entry.duplicate_of]
            if entry.duplicate_of == entry.reference:
                raise Refusal(f"In {places_named([entry.place])}, {entry.reference} is a duplicate of itself.")
            group = self.verdicts.setdefault(entry.rater, {}).setdefault(entry.reference, [])
            if group and group[0].round != entry.round:
                self.left_out.add("a later round's rating of an item that this rater had rated before.", entry.place)
                self.report.rows_used -= 1
            else:
                group.append(entry)
        for rater, groups in self.verdicts.items():
            for group in groups.values():
                if len(group) > 1:
                    self._several_check(group, expects_several_bugs)
            bugs = sum(len(group) for group in groups.values() if not (group[0].exclusion or group[0].duplicate_of))
            if rater == DECIDED:
                self.report.bugs = bugs
                self.report.excluded = sum(map(len, groups.values())) - bugs
            else:
                self.report.bugs_by_rater[rater] = bugs
        self.report.items = len({entry.reference for entry in self.entries})

    def _several_check(self, group: list[Entry], is_expected: bool) -> None:
        first, places = group[0], [entry.place for entry in group]
        if len(group) > MOST_BUGS:
            raise Curable(
                f"{len(group):,} rows name {first.reference}, from {places_named(places[:1])} on. An item can hold "
                f"{MOST_BUGS} bugs.",
                Remedy("item"),
            )
        if any(entry.exclusion or entry.duplicate_of for entry in group):
            raise Refusal(f"In {places_named(places)}, {first.reference} is excluded, so it can have only one row.")
        group.sort(key=lambda entry: entry.position)
        if not is_expected and len({entry.position for entry in group} - {0}) < len(group):
            labels = "are alike" if all(entry.bug == first.bug for entry in group) else "differ"
            whose = f" for {first.rater}" if first.rater else ""
            kind = "commit" if first.reference.commit else "item"
            message = f"they name one {kind}, {first.reference}, and {labels}. They count as {len(group)} bugs{whose}."
            self.warnings.add(message, *places)
