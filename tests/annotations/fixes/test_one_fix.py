"""Whatever shows an issue's fix shows the same: the 30 and the 12 lines of two pull requests, and no backport."""

import csv
import io
import re
from zipfile import ZipFile

import bugstudy
from annotations.codebooks.additions import dimension_add
from annotations.evidence.fixes.phrases import phrase_set
from annotations.models import Study
from annotations.predictions.sources.language_model.prompts import prompts_of
from findings.tables.selectors import study_tables
from tests.annotations.fixes.kiln import NAME
from tests.annotations.fixes.test_benchmark import assert_applies, export
from tests.annotations.fixes.test_counting import reject
from tests.annotations.spreadsheets.imports.helpers import run


def paths_in(text):
    return set(re.findall(r"hinge\.c|latch_test\.c|old\.c", text))


def test_every_table_measure_prompt_page_and_export_shows_the_same_fix(kiln):
    kiln.with_two_fixes_and_a_backport()
    kiln.collect()
    study, id, both = kiln.study, kiln.candidate(1).id, {"hinge.c", "latch_test.c"}
    dimension_add(study=study, name="Size", measure="lines")
    [undecided], _ = export(kiln, "candidates", "--format", "jsonl")
    assert undecided["measured:size"] == 42 and re.findall(r"pull/(\d)", undecided["linked:fix"]) == ["2", "3"]
    client, root = kiln.team.client(kiln.team.lead), study.get_absolute_url()
    assert "Size:</span> 42" in client.get(f"{root}items/").text
    page = client.get(f"{root}items/{id}/").text
    assert paths_in(page) == both and f"{NAME}#4 is not counted. A backport" in page
    assert f'42<div class="muted small">From the files of {NAME}#2 (git history) and {NAME}#3 (git history).' in page
    prompt = prompts_of(study, [id], budget=9000, sends_private=True)[id]
    assert paths_in(prompt.text) == both and "+oil 29" in prompt.text and "+latch 11" in prompt.text

    kiln.decide(1)
    assert study.rounds.get().seen_evidence.get().has_patch
    assert study_tables(study, extended=True)["root_cause-fix-size"].cell("Typo", "Median") == 42
    assert set(bugstudy.load(study.slug).files["path"]) == both
    [decided], _ = export(kiln, "bugstudy", "--format", "jsonl")
    assert (decided["measured:size"], decided["linked:fix"]) == (42, undecided["linked:fix"])
    assert set(export(kiln, "paper", "--format", "jsonl")[0][0]["files"].split()) == both
    [row], _ = export(kiln, "benchmark")
    assert (paths_in(row["patch"]), paths_in(row["test_patch"])) == ({"hinge.c"}, {"latch_test.c"})
    assert (row["base_commit"], row["commit"], row["linked:fix"]) == (kiln.base, kiln.tip, decided["linked:fix"])
    assert_applies(kiln.clone, row)


def test_a_package_gives_the_commits_and_its_copy_has_the_same_fix(kiln, tmp_path, monkeypatch):
    monkeypatch.setattr("findings.replication.writing.has_figure", lambda table: False)
    kiln.with_two_fixes_and_a_backport()
    kiln.pull(5, "Paint", "Fixes #1", {"paint.c": "red\n"})
    kiln.collect()
    reject(kiln, 1, 5)
    phrase_set(member=kiln.team.lead, project=kiln.project, text="Master Issue", is_used=True)
    kiln.decide(1)

    def package(slug, private):
        run(
            "export_package",
            "--study",
            slug,
            "--output",
            path := tmp_path / f"{slug}-{private}.zip",
            "--private",
            private,
        )
        with ZipFile(path) as zipped:
            return path, {name: zipped.read(name).decode(errors="replace") for name in zipped.namelist()}

    path, files = package(kiln.study.slug, "include")
    first, second = csv.DictReader(io.StringIO(files["fixes.csv"]))
    assert (first["base_commit"], first["fixed_commit"], second["fixed_commit"]) == (
        kiln.base,
        second["base_commit"],
        kiln.tip,
    )
    assert "1 from the tracker's own record and 1 from closing words" in files["methods.md"]
    assert not any(kiln.tip in text for text in package(kiln.study.slug, "omit")[1].values())

    run("import_package", path, "--study", "copy")
    kiln.study = Study.objects.get(slug="copy")
    assert (kiln.fixes(1), kiln.size(1)) == ({"#2": "words", "#3": "tracker"}, 42)
    assert [phrase.text for phrase in kiln.study.projects.get(name="Kiln").fix_phrases.all()] == ["master issue"]
