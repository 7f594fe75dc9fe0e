"""Bring the records of an earlier format's package up to today's."""

import re

from bugstudy.errors import Refusal
from findings.replication.records import Records
from findings.replication.sections import FORMAT, SECTIONS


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
    for name, section in SECTIONS.items():
        for row in records.setdefault(name, []):
            for field in {*section.fields, *section.late} - row.keys():
                row[field] = section.model._meta.get_field(field).get_default()  # type: ignore[union-attr]
