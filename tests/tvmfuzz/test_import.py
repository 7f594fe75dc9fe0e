"""Findings come back into the app, and are labelled and tabulated like any other item."""

import json
from io import StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse

from annotations.models import Study
from bugstudy.errors import Refusal
from scrapers.models import Item
from scrapers.sources.fuzzer import findings as fuzzer_findings

pytestmark = pytest.mark.django_db

SCRIPT = "import tvm\n# ```\n# <script>alert(1)</script>\nraise SystemExit(1)\n"
LEAST = {
    "kind": "crash",
    "operators": ["nn.conv2d"],
    "versions": ["0.26.0"],
    "message": "SIGSEGV",
    "reproducer": "a.py",
}


@pytest.fixture
def write(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    (folder / "a.py").write_text(SCRIPT)
    (folder / "a.txt").write_text("Segmentation\0 fault\n")
    (tmp_path / "outside.py").write_text("not evidence")

    def write(*records):
        lines = [record if isinstance(record, str) else json.dumps(LEAST | record) for record in records]
        (folder / "findings.jsonl").write_text("\n".join(lines) + "\n")
        return folder / "findings.jsonl"

    return write


def run(*arguments):
    call_command(*map(str, arguments), stdout=(out := StringIO()))
    return out.getvalue()


def test_findings_are_shown_labelled_and_tabulated(team, write):
    run("import_findings", write(*({"id": name, "output": "a.txt"} for name in "abc")), "--study", "found")
    team.study = Study.objects.get(slug="found")
    team.lead = team.study.members.get()
    team.rater_a, team.rater_b = (team.member(name, is_rater=True) for name in ("rater-a", "rater-b"))
    candidates = list(team.study.candidates.order_by("id"))

    page = team.client(team.lead).get(reverse("evidence", args=["found", candidates[0].id])).text
    assert all(text in page for text in ("Fuzzer finding", "SystemExit", "Segmentation", "0.26.0", "&lt;script&gt;"))
    assert "<script>alert" not in page

    answers = [team.answer("Tensor Type Problem", stage=None), team.answer("Tensor Shape Problem", stage=None)]
    team.closed_round({c: (a, a) for c, a in zip(candidates, [*answers, team.not_a_bug()], strict=True)})
    table = json.loads(run("tables", "--study", "found", "--table", "root_cause", "--format", "json"))["root_cause"]
    assert table["columns"] == ["TVMfuzz", "Total"]
    counted = {name: row for name, row in table["rows"].items() if any(row) and name != "Total"}
    assert counted == {"Type Problem": [1, 1], "Tensor Shape Problem": [1, 1]}


def test_importing_again_corrects_a_finding_in_that_study_alone(team, write):
    path = write({}, {"id": "b"}, {"id": "b"})
    assert run("import_findings", path, "--study", "found") == "Findings added to found: 2. Already there: 0.\n"
    before = list(Item.objects.order_by("id").values())
    path = write({}, {"id": "b", "message": "reworded"})
    run("import_findings", path, "--study", team.study.slug, "--project", "TVM")
    assert list(Item.objects.order_by("id").values()[:2]) == before
    assert run("import_findings", path.parent, "--study", "found") == "Findings added to found: 0. Already there: 2.\n"
    first, second = Item.objects.filter(candidates__study__slug="found").order_by("id").values()
    assert first == before[0]
    assert second == before[1] | {"title": "nn.conv2d: reworded", "body": second["body"]}
    assert "Message: reworded" in second["body"]
    assert team.study.candidates.filter(project__name="TVM").count() == 2


def test_a_file_saved_on_windows_reads_the_same(write):
    path = write({"id": "a", "message": "größe"}, {"id": "b"})
    clean = fuzzer_findings.findings_read(path)
    for file in (path, path.with_name("a.py")):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert fuzzer_findings.findings_read(path) == clean


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"kind": "crash", "oper', "one whole JSON object"),
        ("[" * 100_000, "one whole JSON object"),
        ("[]", "one whole JSON object"),
        ({"format": 2}, "format 1 only"),
        ({"kind": None}, '"kind" must be text'),
        ({"message": "x" * 20_001}, '"message" must be text'),
        ({"versions": "0.26.0"}, '"versions" must be a list'),
        ({"operators": [["add"]]}, '"operators" must be a list'),
        ({"id": "../a"}, '"id" must be'),
        ({"id": "first", "message": "another"}, "the same id"),
        ({"reproducer": "absent.py"}, "no file"),
        ({"reproducer": "."}, "no file"),
        ({"reproducer": "a\0.py"}, "no file"),
        ({"reproducer": "n" * 999}, "no file|cannot be read"),
        ({"reproducer": "../outside.py"}, "stays in the findings' folder"),
        ({"output": "../outside.py"}, "stays in the findings' folder"),
    ],
    ids=lambda value: str(value)[:30].replace("\0", ""),
)
def test_one_bad_line_refuses_the_file(write, record, message):
    with pytest.raises(Refusal, match=f"line 2: .*({message})"):
        run("import_findings", write({"id": "first"}, record), "--study", "found")
    assert not Item.objects.exists()
    assert not Study.objects.exists()


def test_a_link_or_an_absolute_path_cannot_leave_the_folder(write, tmp_path):
    (tmp_path / "run" / "link.py").symlink_to(tmp_path / "outside.py")
    for name in ("link.py", str(tmp_path / "outside.py")):
        with pytest.raises(Refusal, match="stays in the findings' folder"):
            fuzzer_findings.findings_read(write({"reproducer": name}))


def test_limits(write, monkeypatch):
    with pytest.raises(Refusal, match="holds no findings"):
        fuzzer_findings.findings_read(write())
    monkeypatch.setattr(fuzzer_findings, "MAX_FINDINGS", 2)
    with pytest.raises(Refusal, match="Split it"):
        fuzzer_findings.findings_read(write({}, {}, {}))
    path = write({})
    path.with_name("a.py").write_text("#" * 1_000_001)
    with pytest.raises(Refusal, match="larger than 1 MB"):
        fuzzer_findings.findings_read(path)


def test_a_bad_slug_stores_nothing(write):
    with pytest.raises(Refusal, match="cannot name a study"):
        run("import_findings", write({}), "--study", "no spaces")
    assert not Item.objects.exists()
