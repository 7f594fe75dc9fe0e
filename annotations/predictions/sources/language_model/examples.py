"""Choose decided items as examples for a model, and say which of them each item is shown.

Where the examples may be among the study's own items, every candidate falls into one of five folds, by a hash of its
key. A fold's examples come from the other folds alone. So a fold's predictions do not depend on which of its items were
drawn or on their labels, and the estimator's correction stays unbiased. Leaving out only the item itself would not do:
drawn items would then be asked differently from the rest.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q

from annotations.access.blindness import unblinded_candidates
from annotations.access.evidence import items_seen, shared_id
from annotations.access.leaving import (
    has_imported_description,
    is_of_private_repository,
    is_still_readable,
    needs_permission,
)
from annotations.access.log import reading_note
from annotations.access.roles import memberships
from annotations.access.viewer import Owner, Viewer, member_of
from annotations.models import VERDICT, Candidate, ModelRun, RunExample, Study
from annotations.models.predictions import ids_in_open_rounds
from annotations.predictions.kinship import Kinship
from annotations.predictions.sources.language_model.excerpts import excerpts_of
from annotations.predictions.sources.language_model.prompts import with_evidence
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.codebook import Dimension, name_key
from bugstudy.database.bulk import IdList

FOLDS = 5
# Where bugs are rare, exclusions would otherwise crowd them out.
MOST_EXCLUDED = 1 / 3


def viewer_in(study: Study | None, viewer: Viewer) -> Viewer | None:
    """The same person as a viewer of another study. None if they are no member of it, or it has been deleted."""
    if study is None or study.hidden_at:
        return None
    if study.id == viewer.study.id:
        return viewer
    if (member := member_of(viewer)) is None:
        return Owner(study)
    return memberships(member.user).filter(study=study).first() if member.user else None


def _hash(purpose: str, key: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{purpose} {key}".encode()).digest()[:8])


def fold_of(key: str, folds: int) -> int:
    return _hash("fold", key) % folds


def examples_choose(
    study: Study, source: Viewer, count: int, *, private: str, kinship: Kinship | None = None
) -> list[RunExample]:
    """Choose up to `count` examples for each fold from the decisions of the source's study. They are not yet saved.

    `private` is "send" or "skip", or empty if the lead is still to be asked. Give the `kinship` of both studies if it
    is at hand.
    """
    kinship, answers = kinship or Kinship({study.id, source.study.id}), _decisions(study, source, private)
    own_groups = {kinship.group_of("", id) for id in study.candidates.values_list("id", flat=True)}
    # Without any item in common, one set of examples serves all, and a server caches just one.
    folds = FOLDS if any(kinship.group_of("", id) in own_groups for id in answers) else 1
    ordered = sorted(answers, key=lambda id: (_hash("order", kinship.keys[id]), id))
    chosen = defaultdict(list)
    for fold in range(folds):
        others = [id for id in ordered if folds == 1 or fold_of(kinship.keys[id], folds) != fold]
        for id in _selection(others, answers, count):
            chosen[id].append(fold)
    with_private_fixes = private != "skip" and source.study.id == study.id
    excerpts = excerpts_of(source.study, chosen, with_private_fixes=with_private_fixes)
    return [
        RunExample(
            number=number,
            candidate_id=id,
            folds=chosen[id],
            is_private=excerpts[id].is_private,
            key=kinship.keys[id],
            text=excerpts[id].text,
            answer=answers[id].to_json(),
        )
        for number, id in enumerate(filter(chosen.__contains__, ordered), start=1)
    ]


def _selection(ids: list[int], answers: dict[int, Answer], count: int) -> list[int]:
    """Take the first item with each code and each reason for exclusion, and then the first of the rest."""
    firsts: dict[Hashable, int] = {}
    for id in ids:
        for label in (*sorted(answers[id].code_ids), ("reason", answers[id].exclusion_id)):
            firsts.setdefault(label, id)
    taken: list[int] = []
    excluded = 0
    for id in dict.fromkeys([*firsts.values(), *ids]):
        if len(taken) < count and (answers[id].bugs or excluded < MOST_EXCLUDED * count):
            taken.append(id)
            excluded += not answers[id].bugs
    return taken


def _decisions(study: Study, source: Viewer, private: str) -> dict[int, Answer]:
    """The source's decisions that may serve, by candidate id, in the codes of `study`."""
    reading_note(source)
    member = member_of(source)
    usable = unblinded_candidates(member) if member else source.study.candidates.all()
    usable = with_evidence(usable.selected().with_every_label().undisputed()).exclude(_is_being_rated(study))
    if private == "skip":
        usable = usable.exclude(needs_permission("item__"))
    elif source.study.id != study.id:
        # A repository that only the source may read stays its own. What it imported is for its leads to send.
        allowed = ~needs_permission("item__") | Q(item__in=items_seen(study))
        if private == "send" and (not member or member.is_lead):
            allowed |= has_imported_description("item__") & ~is_of_private_repository("item__")
        usable = usable.filter(allowed)
    verdict_ids = dict(usable.values_list("id", VERDICT))
    answers, translation = answers_read(verdict_ids.values()), _Translation(source.study, study)
    translated = {id: translation.of(answers[verdict_id]) for id, verdict_id in verdict_ids.items()}
    return {id: answer for id, answer in translated.items() if answer}


def _is_being_rated(study: Study) -> Q:
    """That a candidate is in an open round of its own study, or that its item is in one of `study`."""
    rated = study.candidates.filter(id__in=ids_in_open_rounds()).values(shared=shared_id("item__"))
    return Q(id__in=ids_in_open_rounds()) | Q(item__in=rated) | Q(item__original__in=rated)


class _Translation:
    """Puts one study's answers into another's codes, by their names. A label with no counterpart is left out."""

    def __init__(self, source: Study, study: Study) -> None:
        theirs, ours = codebook_of(source), codebook_of(study).by_key
        self._keys = {each.key for each in theirs.dimensions if each.kind == "codes" and each.key in ours}
        self._codes = {
            code.id: code.id if source.id == study.id else _counterpart(theirs.by_key[key], code.id, ours[key])
            for key in self._keys
            for code in theirs.by_key[key].codes
        }
        reasons = {name_key(each.name): each.id for each in study.exclusion_reasons.filter(is_retired=False)}
        self._reasons = {each.id: reasons.get(name_key(each.name)) for each in source.exclusion_reasons.all()}

    def of(self, answer: Answer) -> Answer | None:
        if answer.exclusion_id:
            return Answer(exclusion_id=ours) if (ours := self._reasons.get(answer.exclusion_id)) else None
        bugs = tuple(
            {
                key: tuple(self._codes[id] or 0 for id in label)
                for key, label in bug.items()
                if key in self._keys and isinstance(label, tuple) and all(map(self._codes.get, label))
            }
            for bug in answer.bugs
        )
        return Answer(bugs) if any(bugs) else None  # type: ignore[arg-type]


def _counterpart(theirs: Dimension, code_id: int, ours: Dimension) -> int | None:
    """Find our code of the same name. It may have been moved or merged since the codebook was copied."""
    name, path = name_key(theirs.resolve(code_id).name), name_key(theirs.path_name(code_id))
    named = [code for code in ours.codes if name_key(code.name) == name and code.state != "removed"]
    named = [code for code in named if name_key(ours.path_name(code.id)) == path] or named
    return named[0].id if len(named) == 1 else None


def numbers_hidden(viewer: Viewer, examples: Sequence[RunExample], source: Study | None) -> set[int]:
    """The numbers of the examples that the viewer may not read. It logs that they read the others."""
    if reader := viewer_in(source, viewer):
        reading_note(reader)
    elif member_of(viewer):
        return {each.number for each in examples}
    candidates = Candidate.objects.filter(id__in=IdList(each.candidate_id or 0 for each in examples))
    rated = set(candidates.filter(_is_being_rated(viewer.study)).values_list("id", flat=True))
    hidden = (*(each for each in examples if each.candidate_id in rated), *examples_unreadable(viewer.study, examples))
    return {each.number for each in hidden}


def examples_private(examples: Sequence[RunExample]) -> list[RunExample]:
    """Those that were private when they were chosen, or are now."""
    candidates = Candidate.objects.filter(id__in=IdList(each.candidate_id or 0 for each in examples))
    ids = set(candidates.filter(needs_permission("item__")).values_list("id", flat=True)) if examples else set()
    return [each for each in examples if each.is_private or each.candidate_id in ids]


def examples_unreadable(study: Study, examples: Sequence[RunExample]) -> list[RunExample]:
    """The private examples whose repository the study may no longer read."""
    if not (private := examples_private(examples)):
        return []
    candidates = Candidate.objects.filter(id__in=IdList(each.candidate_id or 0 for each in private))
    readable = set(candidates.filter(is_still_readable(study, "item__")).values_list("id", flat=True))
    return [each for each in private if each.candidate_id not in readable]


class Shown(NamedTuple):
    fold: int
    examples: list[RunExample]
    # The numbers of the fold's other examples.
    left_out: list[int]


class ExampleSet:
    """A run's examples. `withheld` has the numbers of those that must not be sent."""

    def __init__(
        self,
        study: Study,
        source: Study | None,
        examples: Sequence[RunExample],
        withheld: Collection[int] = (),
        *,
        kinship: Kinship | None = None,
    ) -> None:
        """Give the `kinship` of both studies if it is at hand."""
        self._given_kinship = kinship
        self.study, self.source, self.examples, self.withheld = study, source, list(examples), withheld
        self.folds = FOLDS if any(each.folds != [0] for each in examples) else 1

    @cached_property
    def _kinship(self) -> Kinship:
        return self._given_kinship or Kinship({self.study.id, (self.source or self.study).id})

    @cached_property
    def _kin(self) -> dict[Hashable, list[RunExample]]:
        """The examples by their group."""
        groups = defaultdict(list)
        for each in self.examples:
            groups[self._kinship.group_of(each.key, each.candidate_id)].append(each)
        return dict(groups)

    def fold(self, candidate_id: int) -> int:
        return fold_of(self._kinship.keys[candidate_id], self.folds) if self.folds > 1 else 0

    def _kin_of(self, candidate_id: int) -> list[RunExample]:
        return self._kin.get(self._kinship.group_of("", candidate_id), []) if self.examples else []

    def shown_to(self, candidate_id: int) -> Shown:
        """The examples of the item's fold, without its kin."""
        fold = self.fold(candidate_id)
        of_fold = [each for each in self.examples if fold in each.folds]
        barred = {*self.withheld, *(each.number for each in self._kin_of(candidate_id))}
        left_out = [each.number for each in of_fold if each.number in barred]
        return Shown(fold, [each for each in of_fold if each.number not in barred], left_out)

    def tainted_ids(self, run: ModelRun) -> Iterator[int]:
        """The candidates that were answered with an example which has since turned out to be their kin."""
        ids = [id for id in self._kinship.keys if self._kin_of(id)] if self.examples else []
        answered = run.exchanges.filter(candidate__in=IdList(ids), problem="").order_by("id")
        latest = {id: sent for id, *sent in answered.values_list("candidate_id", "fold", "examples_left_out")}
        for id, (fold, left_out) in latest.items():
            if any(fold in each.folds and each.number not in left_out for each in self._kin_of(id)):
                yield id
