"""Import a replication package as a new study, and check that it gives the figures that it holds."""

import math
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO, Any
from zipfile import BadZipFile

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, transaction

from annotations.access.viewer import Owner
from annotations.models import Study
from annotations.rounds.settling import study_upgrade_finish
from annotations.studies.hidden import hidden_study, study_reveal
from annotations.studies.services import free_slug, slug_check
from bugstudy.accounts.models import User
from bugstudy.analysis.table import Table, Value
from bugstudy.analysis.tables import has_table, one_table
from bugstudy.database.transactions import take_turns
from bugstudy.errors import Refusal
from findings.agreement.selectors import agreement_rows
from findings.claims.terms import terms_keep
from findings.replication.checking import records_clean
from findings.replication.loading import Loader
from findings.replication.sections import AGREEMENT_FILE, FIRST_FORMAT_WITH_EVENTS, RECORDS_FILE, TABLES_FILE
from findings.replication.unpacking import json_files
from findings.replication.upgrades import upgraded
from findings.tables.selectors import study_dataset

UNREADABLE = (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, MemoryError)
# Whatever a file of the wrong shape can raise while it is loaded and its figures are computed.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError, StopIteration)
MALFORMED_ROWS = (ValidationError, IntegrityError, DataError)


@dataclass(frozen=True)
class Replication:
    study: Study
    tables: int
    kappas: int
    # The ids of tables, and the kappas, that come out otherwise here than in the package.
    differences: list[str]
    # Of an earlier release's package: those that were equal until today's rules decided its items again.
    moved: list[str]

    def __str__(self) -> str:
        if not self.moved:
            return self._comparison()
        return (
            f"{self._comparison()} But this release decides some of its items differently, as the changelog explains, "
            f"and so these have changed: {', '.join(self.moved[:20])}."
        )

    def _comparison(self) -> str:
        if not self.differences:
            return f"Computed again, all {self.tables:,} tables and {self.kappas:,} kappas equal the package's."
        return (
            f"Computed again, these differ from the package's: {', '.join(self.differences[:20])}. Dates and fix sizes "
            "come from this installation's own evidence where it has an item, and a later release may correct a figure."
        )


def package_import(*, file: IO[bytes], lead: User, slug: str = "") -> Replication:
    """Nobody sees the study until it is whole and its figures have been computed. A failure leaves no study."""
    if slug:
        slug_check(slug)
    try:
        records, tables, agreement = json_files(file, [RECORDS_FILE, TABLES_FILE, AGREEMENT_FILE])
        records_clean(upgraded(records))
        own_slug, is_earlier = records["slug"], records["bugstudy_package"] < FIRST_FORMAT_WITH_EVENTS
        with hidden_study(lead=lead) as study:
            Loader(records, study).load()
            # The figures need the memory.
            del records
            terms_keep(study)
            differences, moved = _differences(study, tables, agreement), []
            if is_earlier and study_upgrade_finish(study=study):
                moved = [each for each in _differences(study, tables, agreement) if each not in differences]
            with transaction.atomic():
                take_turns("a study's slug")
                study_reveal(study, slug=slug or free_slug(own_slug))
        return Replication(study, len(tables), len(agreement), differences, moved)
    except (*UNREADABLE, *MALFORMED, *MALFORMED_ROWS) as error:
        cause = " ".join(str(error).split())[:200]
        raise Refusal(f"That is not a BugStudy replication package, or it is damaged ({cause}).") from error


def is_same_table(stored: dict[str, Any], table: Table) -> bool:
    """Compare a package's table with today's. An exact half may have been rounded either way."""

    def is_same(given: Any, printed: Value, exact: Value, column: str) -> bool:
        if given == printed or not (isinstance(given, float) and isinstance(exact, float)):
            return given == printed
        return math.isclose(abs(given - exact), 10 ** -table.decimals.get(column, 2) / 2, rel_tol=1e-6)

    return (stored["columns"], stored["rows"].keys()) == (table.columns, table.rows.keys()) and all(
        len(row) == len(table.columns) and all(map(is_same, row, table.values(name), table.rows[name], table.columns))
        for name, row in stored["rows"].items()
    )


def _differences(study: Study, tables: dict[str, Any], agreement: list[dict[str, Any]]) -> list[str]:
    dataset = study_dataset(Owner(study))
    labelled = {dimension.key for dimension in dataset.dimensions}
    crossed = {key for id in tables if "-by-" in id and labelled.issuperset(pair := id.split("-by-")) for key in pair}
    dataset = replace(dataset, crossed=frozenset(crossed))
    computed = {}
    for id in tables:
        with suppress(Refusal):
            if has_table(dataset, id):
                computed[id] = one_table(dataset, id)
    differences = [id for id, stored in tables.items() if not (id in computed and is_same_table(stored, computed[id]))]

    def place(row: dict[str, Any]) -> str:
        return f"kappa for {row['dimension']} ({row['level']}, {row['round']}, {' and '.join(row['raters'])})"

    def is_same(first: dict[str, Any], second: dict[str, Any] | None) -> bool:
        if second is None or first["n"] != second["n"] or None in (first["kappa"], second["kappa"]):
            return second is not None and (first["n"], first["kappa"]) == (second["n"], second["kappa"])
        return math.isclose(first["kappa"], second["kappa"], abs_tol=1e-9)

    kappas = {place(row): row for row in agreement_rows(Owner(study))}
    return differences + [place(row) for row in agreement if not is_same(row, kappas.get(place(row)))]
