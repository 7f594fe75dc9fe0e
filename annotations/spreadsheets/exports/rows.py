"""A study's decisions, or its raters' annotations, as rows: one for each bug, and one for an item that has none."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from annotations.evidence.fixes.naming import FIX_COLUMN, address_of, fixes_named, fixes_text, has_linked_fixes
from annotations.evidence.measuring.values import Measurer, measured_dimensions
from annotations.evidence.own_text import has_own_text, holds_own_text, own_texts
from annotations.models import Assignment, Candidate, Round, Study
from annotations.models.candidates import VERDICT
from annotations.models.decisions import LabelOrigin
from annotations.spreadsheets import layout
from annotations.spreadsheets.changes import earlier_changes
from annotations.spreadsheets.credit import CHANGED_BEFORE_EXPORT, label_changes
from annotations.spreadsheets.layout import Row, dimension_name
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read, label_origins_read, waiting_keys
from bugstudy.analysis.codebook import Codebook, Dimension
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList
from scrapers.models import Repository
from scrapers.registry import Reference, item_link

BATCH = 1000
ITEM_FIELDS = ["kind", "repository_id", "number", "commit", "url", "title", "landed_at"]


@dataclass
class Export:
    columns: list[str]
    # By sheet, what gives its rows. A format without sheets takes the first.
    sheets: dict[str, Callable[[], Iterator[Row]]]
    # For a workbook's properties.
    credit: str = ""
    # Those that hold measured numbers, for a format that has types.
    number_columns: Collection[str] = ()

    def rows(self) -> Iterator[Row]:
        return next(iter(self.sheets.values()))()


def credit_of(study: Study) -> str:
    return f"{layout.SYNTHETIC_NOTICE * study.is_synthetic} {study.credit}".strip()


def decisions_credit(study: Study) -> str:
    """The credit travels with the file, and must not give the team's changes to those whom it names."""
    return f"{credit_of(study)} {label_changes(study, codebook_of(study), CHANGED_BEFORE_EXPORT)}".strip()


def dimensions_of(study: Study) -> list[Dimension]:
    undone = earlier_changes(study, "dimensions", is_undone=True)
    return [each for each in codebook_of(study).dimensions if not (each.is_retired and each.id in undone)]


def constants_of(study: Study, dimensions: list[Dimension], **marks: bool) -> dict[str, str]:
    """The columns that are the same in every row."""
    shapes = {
        dimension.key: shape
        for dimension in dimensions
        if (shape := layout.dimension_shape(dimension) | _name_entry(dimension))
    }
    description = json.dumps({"version": layout.VERSION, "dimensions": shapes, **marks}, ensure_ascii=False)
    constants = {"credit": credit_of(study), layout.FORMAT_COLUMN: description}
    return {column: text for column, text in constants.items() if text}


def labels_export(study: Study, *, annotations: bool, with_text: bool) -> Export:
    dimensions = dimensions_of(study)
    constants = constants_of(study, dimensions)
    if study.credit and not annotations:
        constants["credit"] = decisions_credit(study)
    measured = [] if annotations else measured_dimensions(codebook_of(study, with_measured=True))
    with_fixes = not annotations and has_linked_fixes(study)
    columns = [
        *layout.ITEM_COLUMNS,
        *(layout.RATER_COLUMNS if annotations else ["origin"]),
        *layout.verdict_columns(dimension.key for dimension in dimensions),
        *([FIX_COLUMN] if with_fixes else []),
        *map(layout.measured_column, measured),
        *("note", "recorded_at"),
        *(["body"] if with_text else []),
        *constants,
    ]
    is_waiting = Q(decision__label_origins__origin=LabelOrigin.WAITING)
    waiting = (
        {} if annotations else dict(study.candidates.selected().filter(is_waiting).values_list("id", "decision_id"))
    )
    writer = RowWriter(
        study,
        [dimension.key for dimension in dimensions],
        with_text,
        list(constants.values()),
        measured,
        with_fixes=with_fixes,
    )
    if waiting:
        columns.append(layout.WAITING_COLUMN)
        origins = label_origins_read(waiting.values())
        writer.waiting = {id: origins[decision_id] for id, decision_id in waiting.items()}
    texts = Q(title__gt="") | Q(body__gt="") if with_text else Q(title__gt="")
    if study.candidates.filter(has_own_text(study.id, texts)).exists():
        writer.scraped_columns = layout.SCRAPED_COLUMNS[: 1 + with_text]
        columns += writer.scraped_columns
    sheets = {"Annotations": writer.annotations} if annotations else {"Decisions": writer.decisions}
    return Export(columns, sheets, number_columns=[layout.measured_column(d) for d in measured if d.kind == "number"])


def _name_entry(dimension: Dimension) -> dict[str, str]:
    return {} if dimension.name == dimension_name(dimension.key) else {"name": dimension.name}


def _moment_text(stored: str) -> str:
    """From the database's own text, which Django's connections keep in UTC. Making a datetime costs far more."""
    return f"{stored[:10]}T{stored[11:19]}Z"


class RowWriter:
    def __init__(
        self,
        study: Study,
        keys: list[str],
        with_text: bool,
        constants: list[str],
        measured: Sequence[Dimension] = (),
        *,
        with_fixes: bool = False,
    ) -> None:
        # By candidate id, the origins of the labels of items in which some label waits. Any of them adds a column.
        self.waiting: dict[int, dict[tuple[int, str], str]] = {}
        # Only a study that has its own text beside the evidence gets these.
        self.scraped_columns: list[str] = []
        self.measured, self.with_fixes = measured, with_fixes
        self.study, self.keys, self.with_text, self.constants = study, keys, with_text, constants

    def decisions(self) -> Iterator[Row]:
        candidates = self.study.candidates.decided().order_by("id")
        fields = [VERDICT, "decision__reason", "decision__event__created_at", "decision__origin"]
        return self.rows(candidates, "", fields, codebook_of(self.study), lambda origin: [origin])

    def annotations(self) -> Iterator[Row]:
        """Of closed rounds only, each under the codebook as it stood at its close, as its kappa is."""
        raters = {member.id: member for member in self.study.members.all()}
        fields = ["annotation__verdict_id", "annotation__note", "annotation__created_at"]
        for round in self.study.rounds.filter(state=Round.State.CLOSED).order_by("opened_at", "id"):
            given = Assignment.objects.counted().filter(round=round, annotation__verdict__isnull=False)

            def who(rater_id: int, is_selected: bool, round: Round = round) -> Row:
                return [round.name, raters[rater_id].name, flag(raters[rater_id].is_model), flag(is_selected)]

            yield from self.rows(
                given.order_by("candidate_id", "rater_id"),
                "candidate__",
                [*fields, "rater_id", "candidate__is_selected"],
                Codebook.from_json(round.codebook or []),
                who,
            )

    def _fixes(self, candidate_ids: list[int]) -> dict[int, str]:
        item_ids = dict(Candidate.objects.filter(id__in=IdList(candidate_ids)).values_list("id", "item_id"))
        named = fixes_named(self.study.id, list(item_ids.values()))
        return {id: fixes_text(named[item_id]) for id, item_id in item_ids.items()}

    def rows(
        self, records: QuerySet[Any], prefix: str, fields: list[str], codebook: Codebook, who: Callable[..., Row]
    ) -> Iterator[Row]:
        projects = dict(self.study.projects.values_list("id", "name"))
        cells = layout.VerdictCells(self.keys, codebook, dict(self.study.exclusion_reasons.values_list("id", "name")))
        repository_name = cache(lambda row_id: Repository.objects.get(id=row_id).name if row_id else None)
        item_fields = [f"{prefix}item__{name}" for name in ITEM_FIELDS + ["body"] * self.with_text]
        end, none_scraped = len(item_fields), [None] * len(self.scraped_columns)
        names = [*item_fields, f"{prefix}project_id", *fields, f"{prefix}item_id", f"{prefix}id"]
        values = records.values_list(*(Cast(name, TextField()) if name.endswith("_at") else name for name in names))
        # Asked once the rows' query has begun, so that it knows of every scrape that the rows show.
        needs_own, longest_body = cache(lambda: holds_own_text(self.study.id)), None if self.with_text else 1
        for batch in batches(values.iterator(chunk_size=BATCH), BATCH):
            answers = answers_read(record[end + 1] for record in batch)
            originals = _links({answer.duplicate_of_id for answer in answers.values() if answer.duplicate_of_id})
            measurer = Measurer(self.study.id, (record[-1] for record in batch))
            measured = [(dimension, measurer(dimension)) for dimension in self.measured]
            fixes = self._fixes([record[-1] for record in batch]) if self.with_fixes else {}
            item_ids = (record[-2] for record in batch)
            own = own_texts(self.study.id, item_ids, longest_body=longest_body) if needs_own() else {}
            for record in batch:
                kind, repository_id, number, commit, url, title, landed_at = record[:7]
                title, body, scraped = title or None, [record[7] or None] if self.with_text else [], none_scraped
                if record[-2] in own:
                    pairs = list(zip(own[record[-2]], [title, *body], strict=False))
                    title, *body = [ours or theirs for ours, theirs in pairs]
                    scraped = [theirs if ours else None for ours, theirs in pairs] if self.scraped_columns else []
                project_id, verdict_id, note, recorded_at = record[end : end + 4]
                repository, answer = repository_name(repository_id), answers[verdict_id]
                start: Row = [_link(kind, repository, number, commit, url), kind, repository, number, commit or None]
                start += [projects[project_id], title, landed_at and _moment_text(landed_at)]
                start += who(*record[end + 4 : -2])
                rest: Row = [fixes[record[-1]] or None] if self.with_fixes else []
                rest += [layout.measured_cell(dimension, found.get(record[-1])) for dimension, found in measured]
                rest += [note or None, _moment_text(recorded_at), *body, *self.constants]
                for place, verdict in enumerate(cells.rows(answer, originals.get(answer.duplicate_of_id))):
                    waiting = (
                        ["; ".join(waiting_keys(self.waiting.get(record[-1], {}), place)) or None]
                        if self.waiting
                        else []
                    )
                    yield [*start, *verdict, *rest, *waiting, *scraped]


def flag(value: bool) -> str:
    return "true" if value else "false"


def _link(kind: str, repository: str | None, number: int | None, commit: str, url: str) -> str:
    """The link that names the item, which for one in a repository is not always the page that its source gave."""
    if not repository:
        return url
    return item_link(kind, repository, number, commit, "") or address_of(Reference(kind, repository, number, commit))


def _links(candidate_ids: set[int]) -> dict[int | None, str]:
    fields = [f"item__{name}" for name in ("kind", "repository__name", "number", "commit", "url")]
    rows = Candidate.objects.filter(id__in=candidate_ids).values_list("id", *fields) if candidate_ids else ()
    return {candidate_id: _link(*item) for candidate_id, *item in rows}
