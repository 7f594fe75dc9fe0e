"""Bring the records of an earlier format's package up to today's."""

import re

from bugstudy.errors import Refusal
from findings.replication.records import Records, item_day
from findings.replication.sections import FORMAT, SECTIONS
from findings.tables.context import candidate_noun


def upgraded(records: Records) -> Records:
    if records["bugstudy_package"] not in range(1, FORMAT + 1):
        raise Refusal("The package is from a newer release of BugStudy. Upgrade BugStudy to import it.")
    if records["bugstudy_package"] == 1:
        _from_format_1(records)
    return records


def _from_format_1(records: Records) -> None:
    """It told three states by their wording. Whatever else it lacks takes its default."""
    placeholders = {item["id"] for item in records["items"] if re.search(r"#merged-[0-9]+$", item["url"])}
    for row in records["candidates"]:
        row["is_undone"] = not row["is_selected"] and row["reason"] == "Its import was undone."
        row["is_merged_away"] = not row["is_selected"] and row["item_id"] in placeholders
    for row in records["disputes"]:
        row["raters_differ"] = row["reason"] == "The raters differ."
    records["study"] |= {"eras": [], "repeats": ""}
    _snapshots_freeze(records)
    for name, section in SECTIONS.items():
        for row in records.setdefault(name, []):
            for field in {*section.fields, *section.late} - row.keys():
                row[field] = section.model._meta.get_field(field).get_default()  # type: ignore[union-attr]


def _snapshots_freeze(records: Records) -> None:
    """Its snapshots went by the dates and files of its items."""
    study = records["study"]
    for snapshot in records["snapshots"]:
        snapshot["context"] = {"candidate_noun": candidate_noun(study["selection"]), "credit": study["credit"]}
    items, candidates, decisions = (
        {row["id"]: row for row in records[name]} for name in ("items", "candidates", "decisions")
    )
    for entry in records["snapshot_entries"]:
        item = items[candidates[decisions[entry["decision_id"]]["candidate_id"]]["item_id"]]
        lines = [added + deleted for _, _, added, deleted in item["files"] if None not in (added, deleted)]
        entry.update(day=item_day(records, item), changed_lines=sum(lines) if lines else None)
