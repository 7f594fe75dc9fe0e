"""Find what is private in a package's records, by the policy in `annotations.access.leaving`, and take it out."""

import re
from copy import deepcopy
from functools import cached_property
from operator import ne
from typing import Any

from django.db.models import Q

from annotations.access.leaving import (
    has_private_comments,
    is_marked_public,
    is_of_private_repository,
    is_still_readable,
    may_be_quoted_privately,
    needs_permission,
)
from annotations.evidence.fixes.counting import fixes_of
from annotations.evidence.fixes.naming import KEY
from annotations.evidence.measuring.values import Measurer, carried_values
from annotations.evidence.own_text import own_texts
from annotations.models import RunExample, Study
from annotations.predictions.sources.language_model.examples import examples_unreadable
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList
from bugstudy.database.lazy_rows import LazyRows
from bugstudy.errors import Choice, Question
from bugstudy.wording import counted
from findings.replication.records import Records
from findings.replication.replies import REPLY_SECTIONS, WithheldReplies
from scrapers.models import Item, Repository
from scrapers.registry import item_reference

# As the selection says why it took an item.
TRACKER_LABEL = re.compile(r"the label “.*”", re.S)
# As the evidence's page names the place of a line in imported text.
OWN_TEXT_PIN = ", this study's text"
MOST_SHOWN = 10

ITEM_KINDS = ("issue", "pull_request", "commit")


class PrivateParts:
    def __init__(self, study: Study, records: Records) -> None:
        self.study, self.records = study, records
        self.item_ids = {row["id"]: row["item_id"] for row in records["candidates"]}

    def _candidate_ids(self, condition: Q) -> set[int]:
        return set(self.study.candidates.filter(condition).values_list("id", flat=True))

    @cached_property
    def of_private_repositories(self) -> set[int]:
        """Candidates' ids, as are the sets below."""
        return self._candidate_ids(is_of_private_repository("item__"))

    @cached_property
    def with_private_fixes(self) -> set[int]:
        """A public report's measurements name the files of its fix."""
        has_private_items = Item.shared.filter(is_private=True).exists()
        if not (has_private_items or Repository.objects.exclude(privacy=Repository.Privacy.PUBLIC).exists()):
            return set()
        fixes = fixes_of(self.study.id, list(self.item_ids.values()))
        changes = Item.objects.filter(
            id__in=IdList(fix.item_id for each in fixes.values() for fix in each if fix.item_id)
        )
        private = set(changes.filter(is_of_private_repository()).values_list("id", flat=True))
        return {id for id, item_id in self.item_ids.items() if any(fix.item_id in private for fix in fixes[item_id])}

    @cached_property
    def _sent_private(self) -> set[int]:
        exchanges: LazyRows = self.records["model_exchanges"]
        return exchanges.where(is_private=True).stored("candidate_id")

    @cached_property
    def quoted(self) -> set[int]:
        """Those whose quotes are private: a rater's pinned lines, or a model's prompt and reply."""
        quoting = {id for name in REPLY_SECTIONS for id in self.records[name].stored("candidate_id")}
        quoting |= {candidate_id for candidate_id, _ in self._pinning()}
        private = self._sent_private - self._candidate_ids(is_marked_public("item__"))
        private |= self._candidate_ids(may_be_quoted_privately(self.study, "item__")) | self.with_private_fixes
        # An imported description may have been quoted before the item was scraped, or from beside the evidence.
        for batch in batches(quoting - private, 1000):
            own = own_texts(self.study.id, (self.item_ids[id] for id in batch))
            scraped = dict(Item.objects.filter(id__in=IdList(own)).values_list("id", "body"))
            differing = {item_id for item_id, text in own.items() if text.body not in ("", scraped[item_id])}
            private |= {id for id in batch if self.item_ids[id] in differing}
        return quoting & private

    @cached_property
    def unreadable(self) -> set[int]:
        """Those whose prompts hold evidence that the study may have lost sight of. No yes lets these out."""
        sent = self._sent_private
        return sent - self._candidate_ids(is_still_readable(self.study, "item__")) if sent else set()

    @cached_property
    def private_examples(self) -> list[RunExample]:
        """Those of a model's examples that were private when they were chosen, or are now."""
        examples = RunExample.objects.filter(run__study=self.study).only("run", "number", "candidate", "is_private")
        was_private = Q(is_private=True) & ~Q(candidate__in=self.study.candidates.filter(is_marked_public("item__")))
        return list(examples.filter(was_private | needs_permission("candidate__item__")))

    def _pinning(self, records: Records | None = None) -> list[tuple[int, dict[str, Any]]]:
        """The ratings with pinned lines, each with its candidate's id."""
        records = records or self.records
        candidate_ids = {row["id"]: row["candidate_id"] for row in records["assignments"]}
        return [(candidate_ids[row["assignment_id"]], row) for row in records["annotations"] if row["support"]]

    @cached_property
    def _withheld_after_a_yes(self) -> WithheldReplies:
        return WithheldReplies(self.unreadable, examples_unreadable(self.study, self.private_examples))

    @cached_property
    def _withheld_after_a_no(self) -> WithheldReplies:
        return WithheldReplies(self.quoted, self.private_examples)

    def withheld_prompt_ids(self, *, includes_private: bool) -> set[int]:
        withheld = self._withheld_after_a_yes if includes_private else self._withheld_after_a_no
        exchanges: LazyRows = self.records["model_exchanges"]
        return exchanges.where(withheld.condition).stored("candidate_id")

    @cached_property
    def included(self) -> Records:
        """The records after a yes."""
        return self._withheld_after_a_yes.taken_from(self.records)

    @cached_property
    def omitted(self) -> Records:
        """The records with nothing private."""
        records = self._withheld_after_a_no.taken_from(self.records)
        candidate_ids = self.of_private_repositories | self.with_private_fixes
        # The rows that may change are copied.
        for name, ids in (("candidates", candidate_ids), ("items", {self.item_ids[id] for id in candidate_ids})):
            records[name] = [deepcopy(row) if row["id"] in ids else row for row in records[name]]
        records["annotations"] = list(map(dict, records["annotations"]))
        self._pins_remove(records)
        self._evidence_remove(records)
        return records

    def _pins_remove(self, records: Records) -> None:
        """A rater may attach any item, and pin its lines. Those do not name it, so all of the item's pins go."""
        names = Repository.objects.exclude(privacy=Repository.Privacy.PUBLIC).values_list("names__key", flat=True)
        alone = Item.shared.filter(Q(is_private=True) | has_private_comments()).values_list(*KEY)
        # The last character of each is the number 1, or a hash's first digit.
        keys = [(kind, name, None if kind == "commit" else 1, "1", "") for name in names for kind in ITEM_KINDS]
        references = [item_reference(*key)[:-1] for key in keys] + [item_reference(*key) for key in alone]
        starts = tuple(reference.lower() for reference in references)

        def is_private(pin: dict[str, Any]) -> bool:
            texts = pin["quote"], pin["where"]
            return any(text.lower().startswith(starts) or text.endswith(OWN_TEXT_PIN) for text in texts)

        pinning = self._pinning(records)
        private = self.quoted | {id for id, row in pinning if any(map(is_private, row["support"]))}
        for candidate_id, row in pinning:
            if candidate_id in private:
                row["support"] = []

    def _evidence_remove(self, records: Records) -> None:
        """The values that were measured from the paths take their place, so that the figures stay the same."""
        items = {row["id"]: row for row in records["items"]}
        without_paths = self.of_private_repositories | self.with_private_fixes
        measured = [id for id in without_paths if {"files", "fields"} & items[self.item_ids[id]]["facts"].keys()]
        values = carried_values(Measurer(self.study.id, measured), codebook_of(self.study, with_measured=True))
        for id in measured:
            facts = items[self.item_ids[id]]["facts"]
            facts.pop("files", None)
            facts.pop("fields", None)
            facts["measured"] = values.get(id, {})
        private_ids = {self.item_ids[id] for id in without_paths}
        for item_id in private_ids:
            items[item_id]["facts"].pop("fixes", None)
        records["fix_links"] = [row for row in records["fix_links"] if row["item_id"] not in private_ids]
        for row in records["candidates"]:
            if row["id"] in self.of_private_repositories:
                item = items[row["item_id"]]
                # An empty address would stand for the item's page on its tracker.
                item["url"] = item["url"] and "withheld:"
                item.update(title="", files=[], commit="" if item["number"] else item["commit"])
                row["matched"] = row["matched"] and [TRACKER_LABEL.sub("a label", each) for each in row["matched"]]

    def question(self) -> Question | None:
        """What to ask, if the two answers give different packages."""
        included, omitted = self.included, self.omitted
        either = self._withheld_after_a_yes.condition | self._withheld_after_a_no.condition
        counts = {
            name: sum(map(ne, included[name].where(either), omitted[name].where(either))) for name in REPLY_SECTIONS
        }
        if not any(counts.values()) and all(included[name] == omitted[name] for name in included.keys() - counts):
            return None
        for name in ("annotations", "run_examples", "fix_links"):
            kept = set(map(repr, omitted[name]))
            counts[name] = sum(repr(row) not in kept for row in included[name])
        names = {row["id"]: row["repository_name"] for row in self.records["items"]}
        changed = {
            ours["id"] for ours, theirs in zip(self.records["items"], omitted["items"], strict=True) if ours != theirs
        }
        details = [
            f"titles or paths of {counted(sum(names[id] == name for id in changed), 'item')} of {name}"
            for name in sorted({names[id] or "no repository" for id in changed})[:MOST_SHOWN]
        ]
        for name, what in (
            ("annotations", "pinned lines in {} rating"),
            ("model_exchanges", "{} prompt"),
            ("run_examples", "{} example"),
            ("fix_links", "{} fix link"),
            ("predictions", "a model's reasons in {} prediction"),
        ):
            if count := counts[name]:
                details.append(what.format(f"{count:,}") + ("s" if count > 1 else ""))
        return Question(
            "The package would hold what comes from private repositories, local clones or imported descriptions:",
            (
                Choice("private", ("omit",), "leave that out, which changes no figure"),
                Choice("private", ("include",), "include it, for anyone who gets the package to read"),
            ),
            tuple(details),
        )
