"""Repeating, revising and undoing an import."""

import pytest

from annotations.adjudication.services import dispute_settle
from annotations.models import Annotation, Decision, Dispute, Import, Study
from bugstudy.errors import Conflict
from tests.annotations.spreadsheets.imports.helpers import exported, run, tally

BOTH = "--item url --label symptom@a=a --label symptom@b=b --new-codes --repeats bugs"


def undo(*number, study="study"):
    return run("undo_import", "--study", study, *number)


def summary(said):
    """Only a dry run tells the kappa."""
    return [line for line in said.out.splitlines()[:-1] if "kappa" not in line.lower()]


def open_disputes():
    return Dispute.objects.filter(closed_at=None)


def test_a_dry_run_changes_nothing(load):
    assert "2 bugs in 1 item" in load("url,symptom\n~1,Crash\n~1,Hang\n", "--new-codes --dry-run --repeats bugs").out
    assert not Study.objects.exists()


WAYS = [BOTH, "--item url --label symptom=a --new-codes --repeats bugs", f"{BOTH} --label symptom=a"]


@pytest.mark.parametrize("first", WAYS)
@pytest.mark.parametrize("second", WAYS)
def test_a_dry_run_reports_what_the_import_then_does(load, first, second):
    for content, flags in [
        ("url,a,b\n~1,Crash,Crash\n~2,Hang,Crash\n~3,Hang,Crash\n", first),
        ("url,a,b\n~1,Hang,Crash\n~2,Hang,Crash\n~4,Leak,Hang\n~4,Hang,\n", second),
    ]:
        trial, real = load(content, f"{flags} --dry-run"), load(content, flags)
        assert summary(trial) == summary(real)
        assert real.err.startswith(trial.err)


def test_a_dry_run_reports_the_projects_and_repositories_of_new_items(load):
    for rows in ["a/b#1,,Crash\na/c#1,One,Hang\n", "a/b#1,Two,Crash\nA/C#2,,Hang\na/d#1,,Hang\na/d#2,One,Hang\n"]:
        trial, real = (
            load(f"url,project,symptom\n{rows}", f"--label symptom --new-codes {flag}") for flag in ("--dry-run", "")
        )
        assert "New projects" in real.out
        assert summary(trial) == summary(real)
        assert real.err.startswith(trial.err)


@pytest.mark.parametrize("flags", WAYS)
def test_a_repeat_changes_nothing(load, flags):
    def state():
        return Import.objects.count(), Decision.objects.count(), Annotation.objects.count(), Dispute.objects.count()

    load("url,a,b\n~1,Crash,Crash\n~2,Hang,Crash\n~2,Crash,\n", flags)
    before = state()
    assert "Nothing changed" in load("url,a,b\n~2,Crash,\n~2,hang,Crash\n~1,Crash,Crash\n", flags).out
    assert state() == before


def test_a_final_column_settles_its_raters(load):
    load("url,a,b,final\n~1,Crash,Hang,Hang\n", f"{BOTH} --label symptom=final")
    assert (tally("symptom"), open_disputes().count()) == ({"Hang": 1}, 0)
    undo()
    assert (exported(), exported(annotations=True), open_disputes().count()) == ([], [], 0)


def test_a_second_file_adds_a_dimension_and_keeps_the_first(load):
    load("url,symptom\n~1,Crash\n")
    load("url,stage\n~1,Early\n", "--item url --label stage --new-codes")
    assert [(row["symptom"], row["stage"]) for row in exported()] == [("Crash", "Early")]
    with pytest.raises(Conflict, match="drop labels"):
        load("url,stage\n~1,Early\n~1,Late\n", "--item url --label stage --new-codes --repeats bugs")


def test_work_done_in_the_app_is_overwritten_only_when_asked(load, team):
    team.decide(team.answer(symptom="Hang"))
    content, flags = "url,symptom\napache/tvm#1,Crash\napache/tvm#2,Crash\n", "--item url --label symptom"
    with pytest.raises(Conflict, match=r"1 item \(row 2\)"):
        load(content, flags, study="compilers")
    assert tally("symptom", "compilers") == {"Hang": 1}
    assert "Row 2" in load(content, f"{flags} --keep", study="compilers").err
    assert tally("symptom", "compilers") == {"Hang": 1, "Crash": 1}
    load(content, f"{flags} --overwrite", study="compilers")
    assert tally("symptom", "compilers") == {"Crash": 2}
    undo(study="compilers")
    undo(study="compilers")
    assert [(row["symptom"], row["origin"]) for row in exported("compilers")] == [("Hang", "agreement")]
    assert team.study.candidates.filter(is_selected=True).count() == 1


@pytest.mark.parametrize("label", ["symptom", "symptom@a"])
def test_undo_goes_back_one_import_at_a_time(load, label):
    flags = f"--item url --label {label}=symptom --new-codes"
    load("url,symptom\n~1,Crash\n", flags)
    assert "Row 2: replaces" in load("url,symptom\n~1,Hang\n~2,Hang\n", flags).err
    with pytest.raises(Conflict, match="Undo that one first"):
        undo(Import.objects.earliest("id").id)
    undo()
    assert tally("symptom") == {"Crash": 1}
    undo()
    assert exported() == exported(annotations=True) == []
    assert not Study.objects.get().candidates.filter(is_selected=True).exists()
    load("url,symptom\n~1,Hang\n", flags)
    assert tally("symptom") == {"Hang": 1}
    assert dict(Study.objects.get().dimensions.get().codes.values_list("name", "state")) == {"Hang": "active"}


def test_undoing_either_rater_settles_the_round_again(load):
    load("url,a\n~1,Crash\n", "--item url --label symptom@a=a --new-codes")
    load("url,b\n~1,Hang\n", "--item url --label symptom@b=b --new-codes --repeats bugs")
    assert (exported(), open_disputes().count()) == ([], 1)
    undo(Import.objects.earliest("id").id)
    assert (tally("symptom"), open_disputes().count()) == ({"Hang": 1}, 0)


def test_undoing_decisions_reopens_the_disputes_that_they_settled(load):
    load("url,a,b\n~1,Crash,Hang\n", BOTH)
    load("url,symptom\n~1,Hang\n")
    undo()
    assert (exported(), open_disputes().count()) == ([], 1)


def test_undo_leaves_an_adjudication(load, team):
    load("url,a,b\n~1,Crash,Hang\n", BOTH, study="compilers")
    dispute_settle(dispute=open_disputes().get(), member=team.adjudicator, answer=team.answer(), reason="It stops.")
    assert "stand on 1 item" in undo(study="compilers").out
    assert tally("origin", "compilers") == {"adjudication": 1}


def test_a_wrong_mapping_can_be_undone_and_done_right(load):
    content = 'url,tool,symptom\n~1,Opt,"Crash, Hang"\n'
    load(content)
    undo()
    load(content, "--item url --project tool --label symptom --split symptom --new-codes")
    assert [(row["project"], row["symptom"]) for row in exported()] == [("Opt", "Crash; Hang")]
    assert [project.name for project in Study.objects.get().projects.all()] == ["Opt"]


def test_undo_brings_back_no_decision_whose_raters_are_gone(load):
    load("url,a,b\n~1,Crash,Crash\n", BOTH)
    load("url,symptom\n~1,Hang\n")
    undo(Import.objects.earliest("id").id)
    assert tally("symptom") == {"Hang": 1}
    undo()
    assert exported() == []


def test_undo_takes_projects_back(load):
    load("url,symptom\n~1,Crash\n")
    content = "url,symptom,tool\n~1,Crash,Opt\nacme/lib#1,Crash,Lib\n"
    assert "Row 2: the item moves" in load(content, "--item url --label symptom --project tool").err
    assert tally("project") == {"Opt": 1, "Lib": 1}
    undo()
    assert tally("project") == {"acme/opt": 1}
    assert [project.name for project in Study.objects.get().projects.all()] == ["acme/opt"]
