"""The benchmark export. The right answer is git's: the patches must lead to the tree of the fixed commit."""

import io
import json
import subprocess

import pytest
from django.core.management import call_command
from django.urls import reverse

from bugstudy.errors import Refusal
from scrapers.models import Repository
from tests.annotations.fixes.kiln import NAME, lines
from tests.annotations.spreadsheets.imports.helpers import run


def export(kiln, layout, *options):
    out, errors = io.StringIO(), io.StringIO()
    options += ("--private", "include") if layout == "benchmark" else ()
    call_command("export_labels", "--study", kiln.study.slug, "--layout", layout, *options, stdout=out, stderr=errors)
    # These are local clones, so the first line says that they are private.
    notice, _, remarks = errors.getvalue().partition("\n")
    assert f"Not public: {NAME}." in notice
    return [json.loads(line) for line in out.getvalue().split("\n") if line], remarks


def assert_applies(clone, row):
    for order in (("patch", "test_patch"), ("test_patch", "patch")):
        clone.git("checkout", "--force", "--detach", row["base_commit"])
        for patch in filter(None, map(row.get, order)):
            subprocess.run(["git", "-C", clone.path, "apply"], input=patch.encode(), check=True, capture_output=True)
        clone.git("add", "--all")
        assert clone.git("write-tree") == clone.git("rev-parse", f"{row['commit']}^{{tree}}"), row["instance_id"]


def test_the_patches_lead_to_the_fixed_tree_whatever_the_files(kiln):
    clone = kiln.clone
    (clone.path / "tests").mkdir()
    first = {"old.c": lines(40), "run.sh": "run\n", "end.txt": "a\nb", "dos.txt": "a\r\nb\r\n", "gone.c": "x\n"}
    clone.commit("More", first | {"empty": "", "tests/moved.c": lines(30, "moved"), "logo.png": b"\0\1"})

    def rename():
        clone.git("mv", "old.c", 'né "w".c')
        clone.git("mv", "tests/moved.c", "moved.c")
        clone.git("mv", "logo.png", "image.png")
        return {'né "w".c': lines(41)}

    def modes():
        (clone.path / "run.sh").chmod(0o755)
        (clone.path / "link").symlink_to("run.sh")
        return {"empty": None, "new empty": "", "gone.c": None}

    def endings():
        return {"end.txt": "a\nc", "dos.txt": "a\r\nc\r\n", "tests/test_a.py": "-- x\n@@ \u2028\ndiff --git a b"}

    for number, change in enumerate((rename, modes, endings), 1):
        kiln.issue(number, f"Report {number}", body="What happens")
        kiln.pull(number + 10, f"Change {number}", f"Fixes #{number}", change())
    kiln.issue(4)
    with clone.merged("Merge pull request #14 from x/fix\n\nMerged"):
        clone.commit("Work\n\nFixes #4", {"merged.c": "a\n"})
    kiln.collect()
    kiln.decide(1, 2, 3, 4)
    rows, errors = export(kiln, "benchmark")
    assert [row["instance_id"] for row in rows] == [f"acme__kiln-{number}" for number in (1, 2, 3, 4)] and not errors
    assert [bool(row["test_patch"]) for row in rows] == [False, False, True, False]
    wanted = {"repo": NAME, "problem_statement": "Report 1\nWhat happens", "created_at": "2020-02-01T00:00:00Z"}
    assert rows[0].items() >= (wanted | {"root_cause": "Typo"}).items()
    for row in rows:
        assert_applies(clone, row)


def test_a_bug_without_a_whole_patch_is_left_out_and_named(kiln):
    changes = [
        (1, {"logo.png": b"\0", "a.c": "a\n"}),
        (2, {"menu.txt": b"caf\xe9\n", "b.c": "b\n"}),
        (3, {"c.c": "c\n"}),
        (4, {"d.c": "d\n"}),
        (4, {"d.c": "dd\n", "d_test.c": "d\n"}),
        (3, {"e.c": "e\n"}),
        (5, {"f.c": "f\n"}),
        (5, {"f.c": None, "g.c": "g\n"}),
    ]
    for number, (report, files) in enumerate(changes, 10):
        kiln.pull(number, f"Change {number}", f"Fixes #{report}", files)
    kiln.tracker.pull(30, "Only on GitHub", body="Fixes #6")
    for number in range(1, 8):
        kiln.issue(number)
    kiln.collect()
    kiln.decide(*range(1, 8))
    [row], errors = export(kiln, "benchmark")
    assert row["instance_id"] == "acme__kiln-4"
    assert_applies(kiln.clone, row)
    reasons = {1: "binary", 2: "UTF-8", 3: "lie between", 5: "removes a file", 6: "git history", 7: "No fix"}
    for line, (number, reason) in zip(errors.splitlines(), reasons.items(), strict=True):
        assert line.startswith(f"{NAME}#{number} is left out.") and reason in line
    page = kiln.team.client(kiln.team.lead).get(f"{kiln.study.get_absolute_url()}export/benchmark/")
    assert (page.context["exported"], page.context["lacking"]) == (1, 6)
    assert len(export(kiln, "benchmark-left-out", "--format", "jsonl")[0]) == 6
    with pytest.raises(Exception, match="must stay exact"):
        export(kiln, "benchmark", "--format", "csv")


def test_a_change_is_stated_by_the_issue_that_it_closes(kiln):
    kiln.issue(1, "The door jams")
    kiln.pull(2, "Oil the hinge", "Fixes #1", {"a.c": "a\n"})
    kiln.pull(3, "Paint the door", "", {"b.c": "b\n"})
    kiln.collect(kinds=["pull_request"])
    kiln.decide(2, 3)
    stated = [(row["problem_statement"], row["problem_source"]) for row in export(kiln, "benchmark")[0]]
    assert stated == [("The door jams", "report"), ("Paint the door", "change")]


def test_a_local_clone_s_patches_leave_only_after_a_yes(kiln):
    kiln.issue(1)
    kiln.pull(2, "Change", "Fixes #1", {"a.c": "A secret line\n"})
    kiln.collect()
    kiln.decide(1)
    command = ["export_labels", "--study", kiln.study.slug, "--layout", "benchmark"]
    with pytest.raises(Refusal, match="could hold evidence from a private repository"):
        run(*command)
    omitted = run(*command, "--private", "omit")
    assert (omitted.out, omitted.err.strip()) == ("", f"{NAME}#1 is left out. Its evidence is private.")

    def download(**answer):
        query = {"content": "benchmark", "format": "jsonl"} | answer
        return (
            kiln.team.client(kiln.team.viewer).get(reverse("export-download", args=[kiln.study.slug]), query).getvalue()
        )

    assert [
        b"A secret line" in each for each in (download(), download(private="omit"), download(private="include"))
    ] == [False, False, True]
    Repository.objects.update(privacy="public")
    assert "A secret line" in run(*command).out
