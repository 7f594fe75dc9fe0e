"""Read a study into plain records, with pseudonyms for its people and nothing of its open rounds.

Each section is a list of rows. The exceptions grow with the number of candidates times the number of models, and are
`LazyRows`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, timedelta
from functools import partial
from itertools import groupby
from typing import Any

from django.db.models import DateTimeField, F, Q, QuerySet, TextField
from django.db.models.functions import Cast

from annotations.access.blindness import require_figures
from annotations.access.viewer import Viewer
from annotations.evidence.measuring.facts import Facts
from annotations.evidence.own_text import own_titles
from annotations.models import Annotation, Assignment, Round, Study
from annotations.models.memos import IS_CURRENT, is_held_back
from annotations.predictions.in_rounds import rounds_with_suggestions
from annotations.studies.notices import provenance_sentences
from annotations.verdicts.storage import answers_read
from bugstudy.database.batching import batches
from bugstudy.database.bulk import raw_rows
from bugstudy.database.lazy_rows import LazyRows, Row, rows_changed
from bugstudy.database.transactions import read_once
from findings.predictions.records import OUTSIDE_OPEN_ROUNDS, model_records_withhold, prompt_records_withhold
from findings.replication.fixes import fixes_add
from findings.replication.samples import OF_CLOSED_DRAWS, sample_records_withhold, strata_resolve
from findings.replication.sections import FILE_FIELDS, FORMAT, ITEM_DATES, ITEM_FIELDS, SECTIONS, STUDY_FIELDS
from findings.replication.steps import log_withhold
from findings.replication.withdrawn import OF_NO_REOPENED_ROUND, decision_links_cut
from scrapers.models import ChangedFile, Item

Records = dict[str, Any]

WITHHELD = "Withheld for review."
# How many rows of each are read at once. One snapshot holds every model's predictions.
LAZY_SECTIONS = {"predictions": 2000, "probabilities": 2000, "model_exchanges": 2000, "snapshots": 1}
# The verdicts that only predictions have. They are lazy too, so they are kept apart until the file is written.
PREDICTED_VERDICTS = "predicted_verdicts"
ONLY = {
    "rounds": Q(closed_at__isnull=False),
    "assignments": Q(round__closed_at__isnull=False),
    "seen_evidence": Q(round__state=Round.State.CLOSED),
    # The revision that stood at the close.
    "annotations": Q(assignment__round__closed_at__isnull=False, assignment__annotation=F("id")),
    "model_drafts": Q(source="model", closed_at__isnull=False, details__has_key="record"),
    "memos": IS_CURRENT & ~is_held_back(),
    **OF_NO_REOPENED_ROUND,
    **OUTSIDE_OPEN_ROUNDS,
    **OF_CLOSED_DRAWS,
}
# The methods and the checklist need none of these sections.
NOT_FOR_PAGES = {
    *("imports", "codebook_steps", "bug_moves", "memos", "claims", "claim_terms", "snapshots", "snapshot_entries"),
    *("run_examples", "probabilities", "model_exchanges", "prediction_views"),
}
# Of the longest others they need these fields, which are read as stored: a boolean may be 0 or 1, and JSON is text.
PAGE_FIELDS = {
    "candidates": [
        *("item_id", "project_id", "decision_id", "origin", "matched", "reason"),
        *("is_selected", "is_undone", "is_merged_away"),
    ],
    "seen_evidence": ["round_id", "candidate_id", "has_description", "has_discussion", "has_patch"],
    "events": ["candidate_id", "kind", "decides_item", "round_id", "source_import_id", "member_id", "model"],
    "decisions": ["candidate_id", "verdict_id", "origin", "event_id", "member_id"],
    "assignments": ["round_id", "candidate_id", "rater_id", "annotation_id"],
    "annotations": ["verdict_id"],
    "strata": ["round_id", "source_import_id"],
}


@read_once
def pseudonyms_of(study: Study) -> Mapping[str, str]:
    """By each member's own name. They stay the same from one package to the next while the raters do."""
    closed = Assignment.objects.filter(round__study=study, round__closed_at__isnull=False)
    rater_ids = set(closed.values_list("rater_id", flat=True).distinct())
    counts: Counter[str] = Counter()
    pseudonyms = {}
    for member in study.members.all():
        role = "Model" if member.is_model else "Rater" if member.id in rater_ids else "Member"
        counts[role] += 1
        pseudonyms[member.name] = f"{role} {counts[role]}"
    return pseudonyms


def study_records(viewer: Viewer, *, anonymous: bool) -> Records:
    """Read all that a package holds."""
    study = require_figures(viewer)
    records = _heading(study) | {name: _section(study, name) for name in SECTIONS}
    decision_links_cut(records)
    _annotations_order(study, records)
    verdict_ids = {row["verdict_id"] for name in ("annotations", "events", "decisions") for row in records[name]}
    records["verdicts"] = _verdicts(verdict_ids)
    predicted = (
        records["predictions"].query.exclude(verdict=None).order_by("verdict_id").values("verdict_id").distinct()
    )
    records[PREDICTED_VERDICTS] = LazyRows(predicted, (partial(_other_verdicts, known_ids=verdict_ids),))
    records["items"] = _items(study)
    fixes_add(study, records)
    sample_records_withhold(study, records)
    prompt_records_withhold(records)
    for record in records["imports"]:
        # Its file's name, and the report's remarks, may name the raters.
        record.update(filename="a file of the original study", report={"items": record["report"].get("items", 0)})
    _shared_parts_prepare(study, records, anonymous=anonymous)
    if anonymous:
        _anonymise(records)
    return records


def page_records(viewer: Viewer) -> Records:
    """Read the part of those records that the methods and the checklist are made from."""
    study = require_figures(viewer)
    whole = SECTIONS.keys() - NOT_FOR_PAGES - PAGE_FIELDS.keys()
    records = _heading(study) | {name: _section(study, name) for name in whole}
    for name, fields in PAGE_FIELDS.items():
        records[name] = _as_stored(_rows(study, name), id="id", **{field: field for field in fields})
    decision_links_cut(records)
    records["verdicts"] = _verdicts(row["verdict_id"] for row in records["decisions"])
    records["items"] = _dated_items(study)
    _shared_parts_prepare(study, records, anonymous=False)
    return records


def _heading(study: Study) -> Records:
    return {
        "bugstudy_package": FORMAT,
        "slug": study.slug,
        "study": {name: getattr(study, name) for name in STUDY_FIELDS},
    }


def _rows(study: Study, name: str) -> QuerySet[Any]:
    section = SECTIONS[name]
    return section.model._base_manager.filter(ONLY.get(name, Q()), **{section.to_study: study}).order_by("pk")


def _section(study: Study, name: str) -> LazyRows | list[Row]:
    values = _rows(study, name).values("id", *SECTIONS[name].all_fields)
    return LazyRows(values, rows_at_once=LAZY_SECTIONS[name]) if name in LAZY_SECTIONS else list(values)


def _as_stored(rows: QuerySet[Any], **columns: Any) -> list[Row]:
    """Read these columns under these names, without Django's conversions."""
    return [dict(zip(columns, row, strict=True)) for row in raw_rows(rows.values_list(*columns.values()))]


def _shared_parts_prepare(study: Study, records: Records, *, anonymous: bool) -> None:
    """Replace the names of members and models, and put in what a reader could not work out without open rounds.

    A package and the pages both need this. What only a package holds is cleared in `study_records`.
    """
    repositories = {
        project.id: project.repositories.all() for project in study.projects.prefetch_related("repositories")
    }
    for project in records["projects"]:
        project["repositories"] = sorted(repository.name for repository in repositories[project["id"]])
    suggested = set(rounds_with_suggestions(study).values_list("id", flat=True))
    pseudonyms = pseudonyms_of(study)
    for round in records["rounds"]:
        round.update(shows_suggestions=round["id"] in suggested, sampling=_sampling(round["sampling"], pseudonyms))
    for member in records["members"]:
        member["name"] = pseudonyms[member["name"]]
    model_records_withhold(study, records, pseudonyms)
    strata_resolve(study, records)
    log_withhold(study, records, anonymous=anonymous)


def _verdicts(ids: Iterable[int | None]) -> list[Row]:
    return [{"id": id} | answer.to_json() for id, answer in sorted(answers_read(ids).items())]


def _other_verdicts(predictions: Iterable[Row], known_ids: set[int]) -> Iterator[Row]:
    for ids in batches(row["verdict_id"] for row in predictions if row["verdict_id"] not in known_ids):
        yield from _verdicts(ids)


def _annotations_order(study: Study, records: Records) -> None:
    """Put each rating where its first revision stood, so that a copy of the study has the same order of labelling."""
    revised = Annotation.objects.filter(assignment__round__study=study, assignment__annotation__revision__gt=1)
    firsts = dict(revised.filter(revision=1).values_list("assignment_id", "id"))
    records["annotations"].sort(key=lambda row: firsts.get(row["assignment_id"], row["id"]))


def provenance(records: Records) -> list[str]:
    study = records["study"]
    models = [member["name"] for member in records["members"] if member["is_model"]]
    return provenance_sentences(is_synthetic=study["is_synthetic"], model_names=models, credit=study["credit"])


def rounds_as_run(records: Records) -> list[dict[str, Any]]:
    return sorted(records["rounds"], key=lambda round: (round["opened_at"], round["id"]))


def item_day(records: Records, item: dict[str, Any]) -> date | None:
    """As `study_moment` dates it. The item's dates are text in a package that was read from its file."""
    which = records["study"]["selection"].get("date", "landed")
    which = "closed" if which == "landed" and item["kind"] == Item.Kind.ISSUE else which
    moment = item[f"{which}_at"] or item["landed_at"] or item["closed_at"] or item["created_at"]
    return date.fromisoformat(str(moment)[:10]) if moment else None


def _dated_items(study: Study) -> list[dict[str, Any]]:
    """The dates are text, which is quicker to read."""
    dates = {name: Cast(name, TextField()) for name in ITEM_DATES}
    items = Item.objects.filter(candidates__study=study)
    return _as_stored(items, id="id", kind="kind", repository_name="repository__name", **dates)


def _items(study: Study) -> list[dict[str, Any]]:
    """What names each item, and what the tables need of it. Its text belongs to its authors, and stays with them."""
    files = defaultdict(list)
    decided = ChangedFile.objects.filter(item__in=study.candidates.with_decision().values("item"))
    for item_id, *values in decided.order_by("id").values_list("item_id", *FILE_FIELDS):
        files[item_id].append(values)
    items = Item.objects.filter(candidates__study=study).order_by("id")
    rows = items.values("id", *ITEM_FIELDS, *ITEM_DATES, repository_name=F("repository__name"))
    item_ids = dict(study.candidates.with_bugs().values_list("id", "item_id"))
    facts = {item_ids[id]: each for id, each in Facts(study.id, item_ids).to_json().items()}
    titles = own_titles(study.id, (row["id"] for row in rows))
    return [
        {
            **row,
            "title": titles.get(row["id"], row["title"]),
            "files": files[row["id"]],
            "facts": facts.get(row["id"], {}),
        }
        for row in rows
    ]


def _sampling(sampling: dict[str, Any], pseudonyms: Mapping[str, str]) -> dict[str, Any]:
    def renamed(name: str) -> str:
        return pseudonyms.get(name, "a rater")

    if "drawn" in sampling:
        sampling["drawn"]["raters"] = list(map(renamed, sampling["drawn"]["raters"]))
    for move in sampling.get("reassigned", []):
        move.update({"from": renamed(move["from"]), "to": list(map(renamed, move["to"]))})
    return sampling


def _anonymise(records: Records) -> None:
    """Take out all that the team wrote but the codebook, labels and claims, and the hours at which it worked."""
    records["slug"] = "anonymous"
    records["study"].update(name="Anonymous study", description="")
    if records["study"]["repeats"] and not records["study"]["preset"]:
        records["study"]["repeats"] = "an earlier study"
    round_names = {round["name"]: f"Round {place}" for place, round in enumerate(rounds_as_run(records), start=1)}
    for round in records["rounds"]:
        round["name"] = round_names[round["name"]]
        if (drawn := round["sampling"].get("drawn", {})).get("repeated_from"):
            drawn["repeated_from"] = round_names.get(drawn["repeated_from"], "an earlier round")
    places = {id: place for place, id in enumerate(sorted(records["snapshots"].stored("id")), start=1)}
    records["snapshots"] = records["snapshots"].changed(lambda row: row | {"name": f"Snapshot {places[row['id']]}"})
    for project in records["projects"]:
        if record := project["selection_record"]:
            record["applied_at"] = record["applied_at"][:10] + "T00:00:00+00:00"
    for annotation in records["annotations"]:
        annotation.update(note="", support=[])
    for memo in records["memos"]:
        memo["text"] = WITHHELD
    for row in (
        *records["candidates"],
        *records["events"],
        *records["decisions"],
        *records["disputes"],
        *records["remedies"],
    ):
        if row["reason"] and not (row.get("raters_differ") or row.get("is_undone")):
            row["reason"] = WITHHELD

    # Kappa over all rounds goes by their order, and the methods say what changed after which. So that has to survive.
    moments = {round[key] for round in records["rounds"] for key in ("opened_at", "closed_at")}
    moments.update(step["created_at"] for step in records["codebook_steps"])
    moments.update(line["created_at"] for line in records["codebook_changes"])
    days = groupby(sorted(moments), key=datetime.date)
    order = {moment: place for _, of_day in days for place, moment in enumerate(of_day)}
    for name, section in SECTIONS.items():
        if keys := [key for key in section.fields if isinstance(section.model._meta.get_field(key), DateTimeField)]:
            keeps_order = name in ("rounds", "codebook_steps", "codebook_changes")
            records[name] = rows_changed(records[name], partial(_without_hours, keys, order if keeps_order else {}))


def _without_hours(keys: list[str], seconds: dict[datetime, int], row: Row) -> Row:
    """Set these moments to midnight, plus the `seconds` that keep their order."""
    for key in keys:
        if moment := row[key]:
            midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
            row[key] = midnight + timedelta(seconds=seconds[moment]) if seconds else midnight
    return row
