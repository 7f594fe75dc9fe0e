"""More look-alikes of published label files, by command and on the page, with answers worked out elsewhere."""

import json
import re
import shlex

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotations.models import Study
from bugstudy.errors import Refusal
from tests.annotations.spreadsheets.imports.helpers import agreement, exported, imported, run, tally
from tests.team import Team


def kappas():
    rows = json.loads(run("agreement", "--study", "study", "--format", "json").out)
    return {row["level"]: (row["n"], round(row["kappa"], 3)) for row in rows if row["round"] == "all"}


def top_kappa():
    return kappas()["top"]


def kappas_by_code():
    found = agreement("n", "kappa").items()
    return {name.partition(":")[2]: (n, round(kappa, 3)) for name, (n, kappa) in found if ":" in name}


def stages():
    return [row["stage"] for row in exported()]


def item_count():
    return len(tally("item"))


# The options, the one that must be asked for, how to read the figure, and its right value.
FILES = {
    "sentences-without-ids.csv": ("--each-row --label s@a=A --label s@b=B", "", top_kappa, (8, 0.5)),
    "project-on-first-row.csv": (
        "--project project --label symptom=symptom",
        "--fill-down project",
        lambda: tally("project"),
        {"kiln": 3, "loom": 3},
    ),
    "project-column-unused.csv": ("--label symptom=symptom", "--project Project", item_count, 6),
    "second-row-second-cause.csv": (
        "--label symptom=Symptom --label stage=Stage",
        "--repeats codes",
        stages,
        ["Setup", "Setup; Training", "Training"],
    ),
    "same-row-twice.csv": ("--label symptom=Symptom", "--repeats first", lambda: len(exported()), 3),
    "passage-per-row.csv": (
        "--item File --rater Coder --label code=Codename",
        "--repeats codes",
        kappas_by_code,
        {"Crash": (5, 0.615), "Leak": (5, 1), "Hang": (5, 0.167)},
    ),
    "cve-list.csv": ("--label cwe=CWEs", "--item 'CVE ID'", item_count, 7),
    "argilla-flat.jsonl": ("", "", top_kappa, (8, 0.619)),
    "tight-arrow.csv": (
        "--label cause@A=A --label cause@B=B",
        "--path-separator '>'",
        kappas,
        {"top": (6, 1), "leaf": (6, 0.333)},
    ),
}
# What the user has to say on the page, beyond its proposal.
CHANGES = {"sentences-without-ids.csv": {"each_row": "on"}, "cve-list.csv": {"role-3": "code"}}


@pytest.fixture
def folder(db, shared):
    return shared / "labels/more-habits"


def load(path, flags):
    return run("import_labels", path, "--study", "study", "--new-codes", *shlex.split(flags))


def on_the_page(client, path, **changes):
    url = reverse("import", args=["study"]) if Study.objects.exists() else reverse("import-new")
    page = client.post(url, {"file": SimpleUploadedFile(path.name, path.read_bytes()), "name": "study"}, follow=True)
    return imported(client, page, **changes)


@pytest.mark.parametrize("name", FILES)
def test_by_command(folder, name):
    flags, answer, figure, expected = FILES[name]
    if answer:
        with pytest.raises(Refusal, match=f"(?m)add {re.escape(answer)}$"):
            load(folder / name, flags)
        assert not Study.objects.exists()
    load(folder / name, f"{flags} {answer}")
    assert figure() == expected


@pytest.mark.parametrize("name", FILES)
def test_on_the_page_with_its_first_answers(folder, name):
    *_, figure, expected = FILES[name]
    on_the_page(Team.client(Team.user("lead")), folder / name, **CHANGES.get(name, {}))
    assert figure() == expected


@pytest.mark.parametrize("key", ["--each-row", "--item id --item part"])
def test_a_key_of_two_parts_by_command(folder, key):
    for rater in "ab":
        load(folder / f"two-part-key-{rater}.csv", f"{key} --label symptom@{rater}=symptom")
    assert agreement("n", "kappa")["symptom"] == (8, 1)


@pytest.mark.parametrize("changes", [{"role-1": ""}, {"role-1": "item"}, {"role-1": "", "each_row": "on"}])
def test_a_key_of_two_parts_on_the_page(folder, changes):
    client = Team.client(Team.user("lead"))
    for rater in "ab":
        on_the_page(client, folder / f"two-part-key-{rater}.csv", **changes, **{"sheet-rater-0": rater})
    assert agreement("n", "kappa")["symptom"] == (8, 1)
