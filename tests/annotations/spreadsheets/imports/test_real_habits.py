"""Look-alikes of published label files, by command and on the page, with answers that were worked out elsewhere."""

import re
import shlex

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotations.models import Dispute, Study
from bugstudy.errors import Refusal
from tests.annotations.spreadsheets.imports.helpers import agreement, codes, exported, run, submitted, tally
from tests.team import Team

AB, S = "--label s@a=a --label s@b=b", "--label symptom=Symptom"
CAUSES = "Locking", "Channel", "Timer"
LABELS, TICKS = (" ".join(f"{option} cause={name}" for name in CAUSES) for option in ("--label", "--ticks"))
TWO_ONE = {"Crash": 2, "Hang": 1}
CHINESE = {"并发": 3, "类型错误": 2, "配置": 2}
TICKED = {"Locking": 2, "Channel": 3, "Timer": 1}
FINAL = "--label 'cause=Final cause' " + " ".join(
    f"--label '{name}@{rater}={rater} {name}'" for name in ("cause", "symptom") for rater in ("R1", "R2")
)
# The options, the one that must be asked for, and the counts of the first dimension or its n and kappa.
FILES = {
    "tracker-keys.csv": (f"--item Key {S}", "", TWO_ONE),
    "prefixed-numbers.csv": (f"--item Key {S}", "", {"Crash": 1, "Hang": 2}),
    "tracker-keys-mixed.csv": (f"--item Key {S}", "", {"Crash": 2, "Hang": 2}),
    "post-ids.csv": (f"--item ID {S}", "", TWO_ONE),
    "row-ids.csv": (f"--item id {AB}", "", (4, 0.5)),
    "bare-repo.csv": (f"--item commit --repo repo {S}", "", TWO_ONE),
    "hidden-cause.csv": ("--item Key --only Field=Impact --label impact=Value", "", {"Crash": 1}),
    "labels.ods": (S, "", TWO_ONE),
    "labels.xls": (S, "", TWO_ONE),
    "keyed-object.json": ("--label symptom=symptom", "", TWO_ONE),
    "nested-export.json": ("", "", (3, 0.4)),
    "bracket-lists.csv": ("--label symptom=symptom", "", {"Crash": 3, "Hang": 2}),
    "broken-link.csv": (S, "", {"Crash": 1, "Hang": 2}),
    "rater-per-row.csv": ("--rater Who1 --label tag=Tag1 --rater Who2 --label tag=Tag2", "", (6, 0.666667)),
    "final-for-one-dimension.csv": (FINAL, "", {"Types": 2, "Locks": 2}),
    "final-overrules.csv": ("--label s@a=A --label s@b=B --label s=Final", "", {"Hang": 2, "Crash": 1}),
    **{f"headings-{kind}.csv": ("", "", (4, 0.5)) for kind in ("brackets", "initials", "letters", "numbers")},
    "ordinal.csv": (AB, "", (6, 0.37931)),
    "r-missing.csv": (AB, "--missing NA", (4, 1)),
    "dash-missing.csv": (AB, "--missing=-", (4, 0)),
    "hash-joined.csv": (AB, "--split 's=#'", (4, 1)),
    "chinese.csv": ("--label cause=根因", "--split cause", CHINESE),
    "chinese-gbk.csv": ("--label cause=根因 --split cause", "--encoding gbk", CHINESE),
    "one-hot.csv": (LABELS, TICKS, TICKED),
    "one-hot-zeros.csv": (LABELS, TICKS, TICKED),
    "no-item.csv": (AB, "--each-row", (4, 0.5)),
    "units-in-one-item.csv": (AB, "--each-row", (7, -0.166667)),
    "repeated-annotation.csv": ("--rater annotator --label symptom=symptom", "--repeats last", (3, 0.4)),
    "struck-rows.xlsx": (S, "--struck skip", {"Crash": 2, "Hang": 2}),
    "unquoted-comma.csv": (S, "--uneven skip", {"Crash": 1, "Hang": 1}),
}
# What the user has to say on the page, beyond its proposal.
CHANGES = {
    "hidden-cause.csv": {"role-0": "item", "role-1": "", "role-2": "code", "dimension-2": "impact"}
    | {"only_column": "Field", "only_value": "Impact"},
}


@pytest.fixture
def load(db, shared):
    def load(name, flags):
        return run(
            "import_labels", shared / "labels/habits" / name, "--study", "study", "--new-codes", *shlex.split(flags)
        )

    return load


def figure(expected):
    key = Study.objects.get().dimensions.first().key
    return codes(key) if isinstance(expected, dict) else agreement("n", "kappa")[key]


@pytest.mark.parametrize("name", FILES)
def test_by_command(load, name):
    flags, answer, expected = FILES[name]
    if answer:
        with pytest.raises(Refusal, match=re.escape(answer)):
            load(name, flags)
        assert not Study.objects.exists()
    load(name, f"{flags} {answer}")
    assert figure(expected) == expected


@pytest.mark.parametrize("name", FILES)
def test_on_the_page_with_its_proposals_accepted(db, shared, name):
    client, expected = Team.client(Team.user("lead")), FILES[name][2]
    fields = {"name": "study", "encoding": "gb18030" if "gbk" in name else ""}
    file = SimpleUploadedFile(name, (shared / "labels/habits" / name).read_bytes())
    page = submitted(
        client, client.post(reverse("import-new"), {"file": file, **fields}, follow=True), **CHANGES.get(name, {})
    )
    if page.context["form"].questions:
        assert not re.search(r" --\w", page.text)
        page = submitted(client, page)
    if isinstance(expected, tuple):
        assert f"over {expected[0]} items: {expected[1]:.3f}." in page.text.replace("−", "-")
    submitted(client, page, confirmed=page.context["signature"])
    assert figure(expected) == expected


def test_keys_get_no_link_and_the_project_that_they_name(load):
    load("post-ids.csv", f"--item ID {S}")
    assert [candidate.item.link for candidate in Study.objects.get().candidates.all()] == [""] * 3
    run("undo_import", "--study", "study")
    load("bare-repo.csv", f"--item commit --repo repo {S}")
    assert tally("project") == {"kiln": 2, "loom": 1}


def test_the_forms_of_a_link_are_one_item(load):
    for rater in "ab":
        load(f"post-links-{rater}.csv", f"--label s@{rater}=Symptom")
    assert (len(exported()), agreement("n")["s"]) == (4, (4,))


def test_a_final_column_for_one_dimension(load):
    load("final-for-one-dimension.csv", FINAL)
    assert codes("symptom") == TWO_ONE
    assert Dispute.objects.open().get().candidate.item.number == 4


def test_what_the_reports_say(load):
    said = load("final-overrules.csv", FILES["final-overrules.csv"][0])
    assert "Row 2: 'Final' overrules the raters, who agree." in said.err
    assert "earlier" not in said.err
    assert "0 replaced, 0 already there" in said.out
    said = load("struck-rows.xlsx", f"{S} --struck skip").err
    assert "row 5: struck through" in said
    assert "row 3: coloured" in said
    with pytest.raises(Refusal) as refusal:
        load("chinese-gbk.csv", S)
    assert "1252" not in str(refusal.value)
