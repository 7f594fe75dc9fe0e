"""The records as flat CSV files, for readers who do not run BugStudy."""

from collections.abc import Iterable
from typing import Any

from annotations.spreadsheets.layout import Row, VerdictCells, verdict_columns
from annotations.verdicts.answers import Answer
from bugstudy.analysis.codebook import Codebook
from bugstudy.analysis.renderers import csv_text
from findings.replication.records import Records
from findings.replication.withdrawn import counted_assignments
from scrapers.registry import item_link, item_reference

LOOKED_UP = ("candidates", "decisions", "items", "members", "projects", "rounds", "verdicts")


def as_csv(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    return csv_text([header, *rows])


class Sheets:
    def __init__(self, records: Records, codebook: Codebook) -> None:
        self.records, self.codebook = records, codebook.labelled
        self.by_id = {name: {row["id"]: row for row in records[name]} for name in LOOKED_UP}
        self.place_header = ["item", "link", "project"]
        self.verdict_header = verdict_columns(
            self.codebook.by_key, [*self.place_header, "origin", "reason", "round", "rater", "note"]
        )
        self.reasons = {reason["id"]: reason["name"] for reason in records["exclusion_reasons"]}

    def candidates(self) -> str:
        rows = (
            [
                *self.place(candidate["id"]),
                self.by_id["items"][candidate["item_id"]]["title"],
                *(candidate[name] for name in ("origin", "is_selected", "reason")),
                "; ".join(candidate["matched"] or ()),
            ]
            for candidate in self.records["candidates"]
        )
        return as_csv([*self.place_header, "title", "origin", "is_selected", "reason", "matched"], rows)

    def decisions(self) -> str:
        cells = self._cells(self.codebook)
        rows = (
            [*self.place(candidate["id"]), *verdict, decision["origin"], decision["reason"]]
            for candidate in self.records["candidates"]
            if candidate["is_selected"] and (decision := self.by_id["decisions"].get(candidate["decision_id"]))
            for verdict in self._verdict(decision["verdict_id"], cells)
        )
        return as_csv([*self.place_header, *self.verdict_header, "origin", "reason"], rows)

    def annotations(self) -> str:
        """Under the codebook that each round closed with, which is what its kappa goes by."""
        counted = {row["id"]: row for row in counted_assignments(self.records)}
        cells = {round["id"]: self._cells(Codebook.from_json(round["codebook"])) for round in self.records["rounds"]}
        rows = (
            [
                *self.place(assignment["candidate_id"]),
                self.by_id["rounds"][assignment["round_id"]]["name"],
                self.by_id["members"][assignment["rater_id"]]["name"],
                *verdict,
                annotation["note"],
            ]
            for annotation in self.records["annotations"]
            if (assignment := counted.get(annotation["assignment_id"]))
            for verdict in self._verdict(annotation["verdict_id"], cells[assignment["round_id"]])
        )
        return as_csv([*self.place_header, "round", "rater", *self.verdict_header, "note"], rows)

    def place(self, candidate_id: int) -> list[str]:
        candidate = self.by_id["candidates"][candidate_id]
        item = self.by_id["items"][candidate["item_id"]]
        key = item["kind"], item["repository_name"], item["number"], item["commit"], item["url"]
        project = self.by_id["projects"][candidate["project_id"]]
        return [item_reference(*key), item_link(*key), project["name"]]

    def _cells(self, codebook: Codebook) -> VerdictCells:
        return VerdictCells(self.codebook.by_key, codebook, self.reasons)

    def _verdict(self, verdict_id: int | None, cells: VerdictCells) -> list[Row]:
        if verdict_id is None:
            return []
        answer = Answer.from_json(self.by_id["verdicts"][verdict_id])
        return cells.rows(answer, self.place(answer.duplicate_of_id)[0] if answer.duplicate_of_id else None)
