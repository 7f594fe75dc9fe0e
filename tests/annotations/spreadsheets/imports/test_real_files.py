"""Other studies' files, with the answers that their authors published."""

import shlex

import pytest
from django.urls import reverse

from annotations.models import Study
from bugstudy.errors import Refusal
from tests.annotations.spreadsheets.imports.helpers import agreement, codes, exported, imported, run, tally, uploaded
from tests.team import Team


@pytest.fixture
def load(db, shared):
    def load(name, flags=""):
        return run("import_labels", shared / "labels" / name, "--study", "study", "--new-codes", *shlex.split(flags))

    return load


def test_a_sheet_for_each_rater(load):
    for rater in ("R1", "R2"):
        sheets = f"--sheet 'PyTorch Issues - {rater}' --sheet 'tf2onnx Issues - {rater}'"
        said = load("onnx-two-raters.xlsx", f"{sheets} --item URL --label a@{rater}=Type --label b@{rater}=Symptoms")
    assert "rows 41-53: no item" in said.err
    found = agreement("n", "kappa", "se")
    assert (found["a"], found["b"]) == ((60, 0.903132, 0.041122), (60, 0.952867, 0.032527))


def test_two_raters_sheets_are_not_guessed_at(load):
    with pytest.raises(Refusal, match="Several sheets"):
        load("onnx-two-raters.xlsx", "--item URL --label cause=Type")


def test_commits_with_several_symptoms(load):
    flags = "--item commit_hash --repo repo --only real=bug --label type=type --label symptom=symptom --split symptom"
    load("quantum-bugs.csv", flags)
    assert tally("type") == {"Classical": 134, "Quantum": 89}
    symptoms = [name for row in exported() for name in row["symptom"].split("; ")]
    assert (symptoms.count("Crash"), symptoms.count("Incorrect Output")) == (92, 77)


@pytest.mark.parametrize("flags", ["", "--item 'COMMIT INSPECTED' --repo Repository", "--item QA --label part=CA"])
def test_a_file_of_links_holds_no_labels(load, flags):
    with pytest.raises(Refusal, match="no labels"):
        load("quantum-components.csv", flags)
    assert not Study.objects.exists()


def test_label_studio(load):
    load("label-studio-export.csv", "--item url --rater annotator --label symptom=symptom --label cause=root_cause")
    found = agreement("n", "kappa")
    assert (found["symptom"], found["cause"]) == ((5, 0.25), (5, 0.210526))


def test_raters_under_merged_headers(load):
    labels = [f"--label '{name}@{rater}=Rater {rater} {name}'" for name in ("Cause", "Symptom") for rater in "AB"]
    said = load("shapes/raters-under-merged-headers.xlsx", " ".join(["--item PR", *labels]))
    found = agreement("n", "kappa")
    assert (found["cause"], found["symptom"]) == ((4, 0.5), (3, 1))
    assert "Summary" in said.err
    assert "row 8: 'Total'" in said.err


@pytest.mark.parametrize(
    ("name", "flags", "counts", "remark"),
    [
        ("title-row-and-empty-rows.csv", "--item URL --label s=Symptom", {"Crash": 2, "Hang": 1}, "above the header"),
        (
            "semicolons.csv",
            "--item url --label s=Symptom",
            {"Crash": 1, "Wrong type, shape & format": 1, "None": 1},
            "",
        ),
        (
            "rejected-rows-keep-labels.csv",
            "--item Link --label s=Symptom --only Status=valid",
            {"Crash": 1, "Hang": 2},
            "Row 3: Status is 'exclude'",
        ),
        ("rater-twice.csv", "--item commit --repo a/b --label s=is_fix", {"True": 3, "False": 2}, "Rows 3 and 6"),
    ],
)
def test_shapes(load, name, flags, counts, remark):
    assert remark in load(f"shapes/{name}", flags).err
    assert tally("s") == counts


def on_the_page(shared, name, **fields):
    """Accept the proposal and the likely answers."""
    client = Team.client(Team.user("lead"))
    page = uploaded(client, reverse("import-new"), (shared / "labels" / name).read_bytes(), f"study.{name[-4:]}")
    imported(client, page, **fields)
    return Study.objects.get().slug


@pytest.mark.parametrize(
    ("name", "fields", "counts"),
    [
        ("shapes/title-row-and-empty-rows.csv", {}, {"symptom": {"Crash": 2, "Hang": 1}}),
        ("shapes/semicolons.csv", {}, {"symptom": {"Crash": 1, "Wrong type, shape & format": 1, "None": 1}}),
        (
            "shapes/rejected-rows-keep-labels.csv",
            {"only_column": "Status", "only_value": "valid"},
            {"symptom": {"Crash": 1, "Hang": 2}},
        ),
        ("shapes/rater-twice.csv", {}, {"is_fix": {"True": 3, "False": 2}}),
        (
            "quantum-bugs.csv",
            {"only_column": "real", "only_value": "bug"},
            {"type": {"Classical": 134, "Quantum": 89}, "symptom": {"Crash": 92, "Incorrect Output": 77}},
        ),
    ],
)
def test_counts_on_the_page(db, shared, name, fields, counts):
    slug = on_the_page(shared, name, **fields)
    for key, expected in counts.items():
        assert codes(key, slug).items() >= expected.items()


@pytest.mark.parametrize(
    ("name", "kappas"),
    [
        ("onnx-two-raters.xlsx", {"type": (60, 0.903132), "symptoms": (60, 0.952867)}),
        ("label-studio-export.csv", {"symptom": (5, 0.25), "root_cause": (5, 0.210526)}),
        ("shapes/raters-under-merged-headers.xlsx", {"cause": (4, 0.5), "symptom": (3, 1)}),
    ],
)
def test_kappas_on_the_page(db, shared, name, kappas):
    assert agreement("n", "kappa", slug=on_the_page(shared, name)).items() >= kappas.items()
