"""Fixes that a sheet gives."""

import pytest

from annotations.models import FixChoice
from bugstudy.errors import Refusal
from tests.annotations.fixes.kiln import NAME, lines
from tests.annotations.fixes.test_benchmark import export
from tests.annotations.fixes.test_counting import reject
from tests.annotations.spreadsheets.imports.helpers import exported, run

HOME = f"https://github.com/{NAME}"


@pytest.fixture
def given(kiln, tmp_path):
    def given(*rows, header="issue,symptom,fix"):
        (sheet := tmp_path / "fixes.csv").write_text("\n".join([header, *rows]))
        return run("import_labels", sheet, "--study", kiln.study.slug, "--item", "issue", "--fix", "fix")

    return given


def test_a_fix_is_given_before_it_is_scraped(kiln, given):
    commit = kiln.clone.commit("Pushed", {"a.c": lines(5)})
    kiln.pull(3, "Oil", "", {"b.c": lines(7)})
    kiln.issue(1)
    rows = [
        f'{HOME}/issues/1,Crash,"{HOME}/pull/3/files, {commit[:8]}"',
        f"{HOME}/issues/2,Crash,-",
        "KILN-9,Crash,acme/kiln#3",
    ]
    assert "Links to the fix of 2 items" in given(*rows).out
    assert (kiln.fixes(1), kiln.size(1)) == ({"#3": "import", f"@{commit[:8]}": "import"}, None)
    kiln.collect()
    assert (kiln.fixes(1), kiln.size(1), kiln.fixes(2)) == ({"#3": "import", f"@{commit[:12]}": "import"}, 12, {})
    assert exported(kiln.study.slug)[2]["linked:fix"].endswith("/pull/3")
    assert "Nothing changed" in given(*rows).out


def test_a_corrected_sheet_replaces_its_links_and_an_undo_brings_them_back(kiln, given):
    given(f"{HOME}/issues/1,Crash,#3")
    given(f"{HOME}/issues/1,Crash,#4")
    assert kiln.fixes(1) == {"#4": "import"}
    run("undo_import", "--study", kiln.study.slug)
    assert kiln.fixes(1) == {"#3": "import"}
    reject(kiln, 1, 3)
    assert "a member has rejected" in given(f"{HOME}/issues/1,Crash,#3").err and not kiln.fixes(1)


def test_a_sheet_of_pairs_needs_no_labels_and_is_undone_whole(kiln, given):
    given(f"{HOME}/issues/1,#3", f"{HOME}/issues/2,", header="issue,fix")
    assert kiln.fixes(1) == {"#3": "import"} and kiln.study.candidates.undecided().count() == 2
    run("undo_import", "--study", kiln.study.slug)
    assert not kiln.study.candidates.exists() and not FixChoice.objects.exists()


@pytest.mark.parametrize("cell", ["in the next release", f"{HOME}/pull/3 then #4", '"123,456"'])
def test_a_cell_that_may_hold_more_is_refused(kiln, given, cell):
    with pytest.raises(Refusal, match="Row 2: the fix"):
        given(f"{HOME}/issues/1,Crash,{cell}")


def test_a_corrected_sheet_leaves_a_link_that_was_scraped_in_between(kiln, given):
    given(f"{HOME}/issues/1,Crash,#3")
    kiln.issue(1)
    kiln.pull(3, "Oil", "Fixes #1", {"a.c": lines(3)})
    kiln.pull(4, "Wax", "", {"b.c": lines(4)})
    kiln.collect()
    given(f"{HOME}/issues/1,Crash,#4")
    assert (kiln.fixes(1), kiln.size(1)) == ({"#3": "words", "#4": "import"}, 7)


def test_a_number_that_turns_out_to_be_an_issue_is_no_fix(kiln, given):
    given(f"{HOME}/issues/1,Crash,#2")
    kiln.issue(1)
    kiln.issue(2)
    kiln.collect()
    assert kiln.fixes(1) == {}


def test_a_report_without_text_is_left_out_of_the_benchmark(kiln, given):
    kiln.pull(3, "Oil", "", {"a.c": lines(3)})
    kiln.collect()
    given(f"{HOME}/issues/1,Crash,#3")
    rows, errors = export(kiln, "benchmark")
    assert not rows and "The report has not been read" in errors
