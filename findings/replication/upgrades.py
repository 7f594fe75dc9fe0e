"""Bring the records of an earlier format's package up to today's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from annotations.predictions.reading import CLASSIFIER
from bugstudy.errors import Refusal
from findings.replication.records import Records, item_day
from findings.replication.sections import FORMAT, SECTIONS, Section
from findings.replication.stored_rows import section_of
from findings.tables.context import candidate_noun


def upgraded(records: Records) -> Records:
    if records["bugstudy_package"] not in range(1, FORMAT + 1):
        raise Refusal("The package is from a newer release of BugStudy. Upgrade BugStudy to import it.")
    if records["bugstudy_package"] == 1:
        _from_format_1(records)
    if records["bugstudy_package"] < 3:
        _from_format_2(records)
    if records["bugstudy_package"] < 4:
        _from_format_3(records)
        _defaults_fill(records)
    return records


def _from_format_1(records: Records) -> None:
    """It told three states by their wording."""
    placeholders = {item["id"] for item in records["items"] if re.search(r"#merged-[0-9]+$", item["url"])}
    for row in records["candidates"]:
        row["is_undone"] = not row["is_selected"] and row["reason"] == "Its import was undone."
        row["is_merged_away"] = not row["is_selected"] and row["item_id"] in placeholders
    for row in records["disputes"]:
        row["raters_differ"] = row["reason"] == "The raters differ."
    records["study"] |= {"eras": [], "repeats": ""}
    _snapshots_freeze(records)


def _from_format_2(records: Records) -> None:
    """It kept the classifier and the log apart."""
    runs, predictions, verdicts = (records.setdefault(name, []) for name in ("model_runs", "predictions", "verdicts"))
    for run in runs:
        run["source"] = "import" if run["source_import_id"] else "language_model"
    for trained in records.get("classifiers", []):
        runs.append(trained | {"id": -1, "model": CLASSIFIER, "source": "classifier", "is_current": True})
    guesses = records.pop("guesses", [])
    verdicts.extend({"id": -row["id"], "bugs": [_first_guesses(row["guesses"])]} for row in guesses)
    predictions.extend(row | {"id": -row["id"], "run_id": -1, "verdict_id": -row["id"]} for row in guesses)
    records["study"]["repeated_selection"], records["fix_links"] = {}, []
    records["prediction_views"] = [
        row | {"extent": "prediction", "seen_at": row["first_at"]} for row in records.get("prediction_sightings", [])
    ]


def _first_guesses(guesses: dict[str, Any]) -> dict[str, list[int]]:
    return {key: [each[0]["code"]] if each[0]["code"] else [] for key, each in guesses.items()}


def _from_format_3(records: Records) -> None:
    """It kept the classifier's guesses apart from other models' confidences."""
    records["study"]["rater_experience"] = ""
    fields, given = ["id", *SECTIONS["probabilities"].fields], enumerate(_probabilities(records), start=1)
    rows = (dict(zip(fields, (id, *row), strict=True)) for id, row in given)
    records["probabilities"] = section_of("probabilities", rows)


def _probabilities(records: Records) -> Iterator[tuple[Any, ...]]:
    keys = {row["id"]: row["key"] for row in records["dimensions"]}
    ids, bugs = {key: id for id, key in keys.items()}, {row["id"]: row["bugs"] for row in records["verdicts"]}
    confidences: dict[int, dict[tuple[int, int | None], float]] = defaultdict(dict)
    for row in records.get("confidences", []):
        confidences[row["prediction_id"]][row["position"], row["dimension_id"]] = row["value"]
    for prediction in records["predictions"]:
        id, guesses = prediction["id"], prediction.get("guesses", {})
        for key, guess in ((key, guess) for key, each in guesses.items() for guess in each):
            value = min(max(guess["score"], 0), 1)
            yield id, 0, ids[key], guess["code"] or None, value, (0, ids[key]) not in confidences[id]
        for (position, dimension_id), value in () if guesses else confidences[id].items():
            bug: Records = next(iter(bugs[prediction["verdict_id"]][position:]), {})
            if (label := bug.get(keys[dimension_id]) if dimension_id else []) is not None:
                code_ids = label if label and isinstance(label, list) else [None]
                yield from ((id, position, dimension_id, code_id, value, False) for code_id in code_ids)


def _defaults_fill(records: Records) -> None:
    """Give each section and field that an earlier format lacks its default."""
    for name, section in SECTIONS.items():
        records[name] = section_of(name, _with_defaults(section, records.get(name, [])))


def _with_defaults(section: Section, rows: Iterable[Records]) -> Iterator[Records]:
    names = set(section.all_fields)
    for row in rows:
        for name in names - row.keys():
            row[name] = section.model._meta.get_field(name).get_default()  # type: ignore[union-attr]
        yield row


def _snapshots_freeze(records: Records) -> None:
    """Its snapshots went by the dates and files of its items."""
    study = records["study"]
    context = {"candidate_noun": candidate_noun(study["selection"]), "credit": study["credit"]}
    records["snapshots"] = [row | {"context": context} for row in records["snapshots"]]
    items, candidates, decisions = (
        {row["id"]: row for row in records[name]} for name in ("items", "candidates", "decisions")
    )
    for entry in records["snapshot_entries"]:
        item = items[candidates[decisions[entry["decision_id"]]["candidate_id"]]["item_id"]]
        lines = [added + deleted for _, _, added, deleted in item["files"] if None not in (added, deleted)]
        entry.update(day=item_day(records, item), changed_lines=sum(lines) if lines else None)
