"""Values come from real clones and from the GitHub stand-in, through the scrapers."""

import pytest

from annotations.evidence.imported_text import ImportedText, items_import
from annotations.evidence.lookup import references_unify
from annotations.evidence.measuring.values import Measurer
from annotations.models import Candidate
from annotations.studies.services import project_add, study_create
from annotations.verdicts.current_codebook import codebook_of
from scrapers.items.references import reference_parse
from scrapers.models import Item, Repository
from tests.github_standin import File, Remark
from tests.scrapers.clones import Clone, read
from tests.scrapers.scraping import scrape
from tests.team import Team

CODEBOOK = b"""
dimensions:
  - name: parts
    measure: component
    several: true
    without: [tests, docs]
    codes:
      - {name: Core, paths: [/src/, "!*.png"], codes: [{name: Net, paths: [/src/net/]}]}
      - {name: Build, paths: [ci, /Makefile]}
  - {name: main, measure: component, codes: [{name: Src, paths: [/src/]}, {name: Tests, paths: [tests]}]}
  - {name: test, measure: has_test}
  - {name: languages, measure: languages, several: true}
  - {name: files, measure: files}
  - {name: hunks, measure: hunks}
  - {name: lines, measure: lines}
  - {name: code, measure: lines, without: [tests, docs]}
  - {name: to_fix, measure: days_to_fix}
  - {name: to_land, measure: days_to_land}
  - {name: comments, measure: comments}
  - {name: people, measure: people}
"""


@pytest.fixture
def study(db):
    return study_create(slug="s", name="S", lead=Team.user("lead"), codebook_file=CODEBOOK)


def measured(study, *numbers, paths=()):
    """By number, the values that the item has."""
    project = study.projects.first() or project_add(study=study, name="P")
    references = references_unify(study, [reference_parse(f"acme/widget#{number}") for number in numbers])
    item_ids = items_import(study.imports.create(), references, lambda _: ImportedText(paths=paths))
    ids = [
        Candidate.objects.get_or_create(study=study, item_id=item_ids[each], project=project)[0].id
        for each in references
    ]
    measurer = Measurer(study.id, ids)
    return {
        number: {
            dimension.key: list(map(dimension.path_name, value)) if isinstance(value, tuple) else value
            for dimension in codebook_of(study, with_measured=True).dimensions
            if (value := measurer(dimension).get(id)) is not None
        }
        for number, id in zip(numbers, ids, strict=True)
    }


def test_files_of_a_clone(study, tmp_path, settings):
    settings.BUGSTUDY_HOME = tmp_path
    clone, lines = Clone(tmp_path / "widget"), [f"{n}\n" for n in range(30)]
    for folder in ("src/net", "src/tests"):
        (clone.path / folder).mkdir(parents=True)
    start = clone.commit("Begin", {"src/a.cc": "".join(lines), "src/tests/old.py": "x\n", "src/moved.py": "stays\n"})
    changes = {"src/a.cc": "".join(["@@ first\n", *lines[1:-1], "last\n"]), "src/net/b.py": "b\n", "README.md": "r\n"}
    fix = clone.commit("Fix (#1)", changes | {"src/tests/test_a.py": "1\n2\n"})
    clone.commit("Rename (#2)", {"src/moved.py": None, "src/there.py": "stays\n", "src/tests/old.py": None})
    clone.commit("Logo (#3)", {"src/logo.png": b"\0\1"})
    clone.commit("Only a test (#4)", {"src/tests/test_a.py": "1\n3\n"})
    read(clone)
    assert measured(study, 1) == {1: {}}, "the study may not see a local clone yet"
    study.allowances.create(repository=Repository.objects.get())
    study.candidates.all().delete()

    found, numstat = measured(study, 1, 2, 3, 4), clone.numstat(start, fix)

    assert found[1] == {
        "parts": ["Core", "Core > Net"],
        "main": ["Src"],
        "test": ["Yes"],
        "languages": ["C/C++", "Python"],
        "files": len(numstat),
        "hunks": clone.git("diff", start, fix).count("\n@@ -"),
        "lines": sum(map(sum, numstat.values())),
        "code": 5,
    }
    assert [found[2][key] for key in ("test", "files", "hunks", "lines", "code")] == [["No"], 2, 1, 1, 0]
    assert found[3] == {"parts": [], "main": ["Src"], "test": ["No"], "languages": [], "files": 1}
    assert [found[4][key] for key in ("parts", "main", "code")] == [[], ["Tests"], 0]


def test_paths_from_a_spreadsheet_give_no_size(study):
    assert measured(study, 1, paths=["Makefile", "src/a.cc"])[1].keys() == {
        "parts",
        "main",
        "test",
        "languages",
        "files",
    }
    assert measured(study, 2) == {2: {}}
    assert "code" not in measured(study, 3, paths=["tests/a.py"])[3]


def test_dates_and_discussion_from_github(study, github):
    widget = github.add("acme/widget")
    widget.issue(1, "It crashes", created_at="2020-01-01T00:00:00Z", author="ann", comments=[Remark("Me too")])
    widget.issue(2, "Again", created_at="2020-01-05T00:00:00Z")
    widget.issue(3, "Nobody fixed it")
    widget.pull(
        4,
        "Fix the crash",
        at="2020-01-11T12:00:00Z",
        created_at="2020-01-09T12:00:00Z",
        closes=[1, 2],
        author="bo",
        comments=[Remark("Thanks", "cy"), Remark("Done", "bo"), Remark("Coverage fell", "cover[bot]")],
        reviews=[Remark(None, "di", state="APPROVED"), Remark("Nearly", "cy", state="COMMENTED")],
        threads=[[Remark("Why?", "cy", path="src/a.py", line=1)]],
        files=[File("src/a.py", additions=4, deletions=1)],
    )
    widget.pull(5, "Mentions #1", body="See #1", at="2020-03-01T00:00:00Z", files=[File("src/b.py")])
    widget.pull(6, "Not landed", closes=[3], is_open=True, files=[File("src/c.py")])
    scrape()

    found, keys = measured(study, 1, 3, 4, 5, 6), ("to_fix", "to_land", "comments", "people", "lines", "hunks")

    assert {number: [values.get(key) for key in keys] for number, values in found.items()} == {
        # Patches are fetched later, so there are no hunks yet. An issue has its fix's files.
        1: [10.5, 2, 1, 2, 5, None],
        3: [None, None, 0, 1, None, None],
        4: [10.5, 2, 4, 3, 5, None],
        5: [None, 0.042, 0, 1, 2, None],
        6: [None, None, 0, 1, 2, None],
    }
    Item.objects.filter(number=4).update(details_are_due=True)
    Item.objects.filter(number=2).update(created_at=None)
    assert not measured(study, 4)[4].keys() & {"comments", "people", "to_fix"}
