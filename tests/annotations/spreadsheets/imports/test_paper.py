import csv
import io
from collections import Counter

import openpyxl
import pytest

from annotations.access.viewer import Owner
from annotations.models import Decision, Import, Study
from annotations.spreadsheets.exports.services import export_pieces
from annotations.spreadsheets.imports.paper import paper_import
from bugstudy.errors import Refusal
from scrapers.models import ChangedFile
from tests.team import Team


@pytest.fixture
def workbook(shared, db):
    return (shared / "paper/dataset.xlsx").read_bytes()


def rows_of(study, **options):
    return list(
        csv.DictReader(io.StringIO(b"".join(export_pieces(viewer=Owner(study), format="csv", **options)).decode()))
    )


def test_gives_the_papers_bugs_once(workbook):
    record = paper_import(content=workbook, lead=Team.user("lead"))
    rows = rows_of(record.study)
    assert (len(rows), len({row["item"] for row in rows})) == (603, 586)
    assert Counter(row["project"] for row in rows) == {"TVM": 318, "Glow": 145, "nGraph": 140}
    assert sum(row["root_cause"].startswith("API Misuse > Wrong API >") for row in rows) == 38
    assert all(row["title"] and row["landed_at"] for row in rows)
    assert "Shen" in record.study.credit
    [warning] = record.report["warnings"]
    assert all(part in warning for part in ("row 250", "4243", "6298"))
    files = ChangedFile.objects.order_by("id")
    assert files.values("item").distinct().count() == 586
    assert [file.filename for file in files.filter(item__number=3713, item__repository__name__endswith="ngraph")] == [
        "src/ngraph/validation_util.cpp",
        "test/type_prop/dyn_slice.cpp",
    ]
    assert files.get(previous_filename="cmake/clang_4_0_flags.cmake").filename == "cmake/clang_flags.cmake"
    assert "Columns of sheet 'ALL' not used: '#comment', '#files'." in record.report["left_out"]
    stored = list(files.values())

    assert paper_import(content=workbook, lead=Team.user("lead")) == record
    assert (Import.objects.count(), Decision.objects.count()) == (1, 586)
    assert list(files.values()) == stored


def test_the_papers_layout_is_the_authors_workbook(workbook):
    study = paper_import(content=workbook, lead=Team.user("lead"), slug="first").study
    exported = b"".join(export_pieces(viewer=Owner(study), format="xlsx", layout="paper"))

    def labels(content):
        book = openpyxl.load_workbook(io.BytesIO(content))
        return {
            sheet.title: Counter(
                tuple(str(cell).strip().lower() for cell in row[:2] + row[8:13]) for row in sheet.values
            )
            for sheet in book
        }

    theirs, ours = labels(workbook), labels(exported)
    assert ours["ALL"] == theirs["ALL"]
    assert {name: rows.total() for name, rows in ours.items()} == {name: rows.total() for name, rows in theirs.items()}
    again = paper_import(content=exported, lead=Team.user("lead"), slug="second").study
    assert rows_of(again, layout="paper") == rows_of(study, layout="paper")


@pytest.mark.parametrize("content", [b"", b"%PDF-1.7", b"url,symptom\nhttps://github.com/a/b/pull/1,Crash\n"])
def test_another_file_leaves_no_study(db, content):
    with pytest.raises(Refusal, match="cannot be read as the paper's workbook"):
        paper_import(content=content, lead=Team.user("lead"))
    assert not Study.objects.exists()
