"""Examples from the team's decisions. The tests read what the server was really sent."""

import io
import json
import re
from zipfile import ZipFile

import pytest

from annotations.access.viewer import Owner
from annotations.evidence.fixes.choices import fix_add
from annotations.models import Allowance, Candidate, ModelRun, Study
from annotations.predictions.reading import model_predictions
from annotations.predictions.sources.language_model.plans import RunPlan
from annotations.predictions.sources.language_model.previews import RunPreview
from annotations.studies.erasing import hidden_study_erase
from annotations.studies.hidden import study_hide
from annotations.taxonomy.undoing import step_undo
from annotations.verdicts.answers import Answer
from bugstudy.errors import Refusal
from findings.estimates.repeating import study_repeat
from findings.replication import writing
from findings.replication.reading import package_import
from findings.tables.predictors import predictors_of
from scrapers.models import Item, ItemLink, Repository
from scrapers.storing.signals import scrape_finished
from tests.code_steps import save
from tests.model_habits import Ollama
from tests.team import decisions_import

CAUSES = ["Typo", "Others", "Concurrency", "Tensor Type Problem"]


def shown(server):
    """By each item that was asked about: the titles of its examples."""
    return {each.item: set(re.findall(r"<example>\nTitle: (.*)", each.instructions)) for each in server.log}


def title(candidate):
    return Item.objects.get(id=candidate.item_id).title


def package_texts(viewer, **options):
    package = io.BytesIO(writing.package_bytes(viewer=viewer, **options))
    with ZipFile(package) as archive:
        return package, {name: archive.read(name).decode(errors="ignore") for name in archive.namelist()}


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(writing, "has_figure", lambda table: False)


def test_a_fold_shares_one_prefix_which_holds_none_of_its_items_or_their_kin(team, server, rate):
    decided = team.decide(*map(team.answer, CAUSES * 5))
    [duplicate] = team.decide(Answer(duplicate_of_id=decided[0].id))
    backport, twin, rated, *_ = team.candidates(9)
    [report] = team.candidates(1, kind="issue")
    Item.objects.filter(id=backport.item_id).update(backport_of=decided[1].item)
    Item.objects.filter(id=twin.item_id).update(title=f"{title(decided[2]).upper()} (#7)")
    ItemLink.objects.create(source=decided[3].item, target=report.item, kind="closes")
    team.open_round([rated, decided[4]])

    rate("--examples", "compilers")

    seen = shown(server)
    assert all(title(each) not in seen[str(each.item)] for each in decided) and min(map(len, seen.values())) > 5
    for kin, original in zip((duplicate, backport, twin, report), decided, strict=False):
        assert title(original) not in seen[str(kin.item)]
    assert set().union(*seen.values()) == {title(each) for each in decided if each != decided[4]}
    # Decided items are asked just as the others are. Otherwise the sample would not show the model's errors.
    kin = {str(each.item) for each in (duplicate, backport, twin, report)}
    prefixes = {frozenset(titles) for item, titles in seen.items() if item not in kin}
    assert len(prefixes) == 5
    assert all("Title: " not in each.prompt.partition("\nTitle: ")[2] for each in server.log)


def test_a_duplicate_that_is_found_later_is_asked_again_without_its_original(team, server, rate):
    decided, [late] = team.decide(*map(team.answer, CAUSES * 2)), team.candidates(1)
    rate("--examples", "compilers")
    original = next(each for each in decided if title(each) in shown(server)[str(late.item)])
    decisions_import(team.study.imports.create(filename="f"), [late.id], [Answer(duplicate_of_id=original.id)])
    assert "Its answers for 1 item were withdrawn" in " ".join(writing.study_methods(Owner(team.study)))
    copy = package_import(file=package_texts(Owner(team.study))[0], lead=team.outsider)
    for study in (team.study, copy.study):
        [predictor] = predictors_of(study)
        assert (len(predictor.answered_ids), len(predictor.withdrawn_ids)) == (8, 1)
        assert not study.model_runs.get().predictions.failed().exists()
    assert late.id not in model_predictions(Owner(team.study))["m"]

    server.log.clear()
    assert "9 labelled" in rate()
    assert list(shown(server)) == [str(late.item)] and title(original) not in shown(server)[str(late.item)]
    assert "withdrawn" not in " ".join(writing.study_methods(Owner(team.study)))


@pytest.mark.parametrize("found_by", ["a member", "a scrape"])
def test_a_prediction_is_withdrawn_once_an_example_turns_out_to_be_its_fix(team, server, rate, found_by):
    decided, [report] = team.decide(*map(team.answer, CAUSES * 2)), team.candidates(1, kind="issue")
    rate("--examples", "compilers")
    fix = next(each for each in decided if title(each) in shown(server)[str(report.item)])
    if found_by == "a member":
        fix_add(member=team.lead, candidate=report, address=str(fix.item.number))
    else:
        ItemLink.objects.create(source=fix.item, target=report.item, kind="closes")
        scrape_finished.send(Repository, repository=fix.item.repository, scope="")
    assert model_predictions(Owner(team.study))["m"].keys() == {each.id for each in decided}


def test_an_example_that_has_turned_private_is_sent_only_after_a_yes(team, server, rate):
    secrets = team.decide(*map(team.answer, CAUSES), project="Glow", body="A trade secret.")
    rate("--examples", "compilers")
    Repository.objects.filter(id=secrets[0].item.repository_id).update(privacy=Repository.Privacy.PRIVATE)
    Allowance.objects.create(study=team.study, repository=secrets[0].item.repository)
    team.candidates(1)

    with pytest.raises(Refusal, match="--private skip"):
        rate()
    rate("--private", "skip")
    assert "secret" not in server.log[-1].instructions


def test_the_examples_follow_a_merge_of_codes_and_its_undoing(team, server, rate):
    team.decide(*map(team.answer, CAUSES * 3))
    rate("--examples", "compilers")
    merged, kept = (team.code("root_cause", name).id for name in ("Concurrency", "Typo"))
    step = save(team.lead, {"action": "merge", "codes": [merged], "into": kept}).step
    team.candidates(1)
    rate()
    assert "Concurrency" not in server.log[-1].instructions and "root_cause = Typo" in server.log[-1].instructions

    step_undo(viewer=team.lead, step=step, via="api")
    team.candidates(1)
    assert "14 labelled" in rate() and "root_cause = Concurrency" in server.log[-1].instructions


def test_examples_that_exceed_the_context_give_one_message_with_both_cures(team, server, rate):
    team.decide(*map(team.answer, CAUSES * 8), body="A long description. " * 20)
    server.hook = Ollama()
    with pytest.raises(Refusal, match=r"OLLAMA_CONTEXT_LENGTH.*example count.*examples to none"):
        rate("--examples", "compilers")
    assert not ModelRun.objects.get().predictions.exists() and len(server.log) < 20
    assert "32 labelled" in rate("--example-count", 5)


def test_the_examples_are_frozen_and_the_package_gives_back_each_system_message(team, server, rate):
    team.decide(*map(team.answer, CAUSES * 2), team.not_a_bug())
    rate("--examples", "compilers", "--example-count", 4)
    [late] = team.decide(team.answer("Incorrect Assignment"))
    rate()
    assert title(late) not in set().union(*shown(server).values()) and max(map(len, shown(server).values())) == 4

    package, texts = package_texts(Owner(team.study))
    run_id = ModelRun.objects.get().id
    head, *examples = map(json.loads, texts[f"models/examples-of-run-{run_id}.jsonl"].splitlines())
    template = json.loads(texts[f"models/run-{run_id}.json"])["template"]
    sent = {each.prompt: each.instructions for each in server.log}
    for line in map(json.loads, texts[f"models/run-{run_id}-1.jsonl"].splitlines()):
        given = [each for each in examples if line["fold"] in each["folds"]]
        parts = [f"<example>\n{each['text']}\n</example>\n{each['decisions'][line['revision']]}" for each in given]
        assert sent[line["prompt"]] == "\n\n".join([template, head["introduction"], *parts])
    copy = package_import(file=package, lead=team.outsider)
    for methods in (texts["methods.md"], " ".join(writing.study_methods(Owner(copy.study)))):
        assert "decisions of this study" in methods and "5 folds" in methods and "zero-shot" not in methods


def test_whoever_rates_an_example_again_sees_neither_it_nor_the_run(team, server, rate):
    first, *_ = team.decide(*map(team.answer, CAUSES))
    rate("--examples", "compilers")
    page = f"/studies/compilers/agreement/models/runs/{ModelRun.objects.get().id}/"
    assert f"Title: {title(first)}" in team.client(team.rater_a).get(page).text and model_predictions(team.rater_a)

    team.open_round([first])
    assert title(first) not in team.client(team.rater_a).get(page).text and not model_predictions(team.rater_a)


def test_private_examples_are_sent_and_published_only_after_a_yes(team, server, rate):
    secrets = team.decide(*map(team.answer, CAUSES), project="Glow", body="A trade secret.")
    repository = secrets[0].item.repository
    Repository.objects.filter(id=repository.id).update(privacy=Repository.Privacy.PRIVATE)
    Allowance.objects.create(study=team.study, repository=repository)
    team.decide(*map(team.answer, CAUSES))

    with pytest.raises(Refusal, match="--private skip"):
        rate("--examples", "compilers")
    rate("--examples", "compilers", "--private", "skip")
    assert server.log and "secret" not in str([each.body for each in server.log])
    rate("--seed", 1, "--private", "send")
    assert any("trade secret" in each.instructions for each in server.log)

    team.candidates(1)
    with pytest.raises(Refusal, match="--private skip"):
        rate()
    rate("--private", "skip")
    assert "secret" not in server.log[-1].instructions
    assert "trade secret" not in "".join(package_texts(Owner(team.study), private="omit")[1].values())


@pytest.fixture
def repeat(team):
    """A repeat of the team's study, which holds two of its items and one more."""
    decided = team.decide(*map(team.answer, CAUSES * 3))
    study = study_repeat(member=team.lead, lead=team.lead.user, name="Again", project_names=["TVM"])
    [new] = team.candidates(1)
    for each in (*decided[:2], new):
        Candidate.objects.create(study=study, item=each.item, project=study.projects.get(), origin="hand")
    new.delete()
    team.study, team.earlier, team.decided = study, team.study, decided
    return study


def test_a_repeat_takes_the_earlier_studys_examples_but_no_item_gets_its_own(team, repeat, server, rate):
    repeat.dimensions.get(key="root_cause").codes.filter(name="Concurrency").update(name="Races", name_key="races")
    rate()

    seen = shown(server)
    assert all(seen[str(each.item)] and title(each) not in seen[str(each.item)] for each in team.decided[:2])
    examples = server.log[0].instructions.partition("# Examples")[2]
    assert "root_cause = Typo" in examples and "Concurrency" not in examples
    rate("--examples", "none")
    assert "# Examples" not in server.log[-1].instructions

    study_hide(team.earlier)
    hidden_study_erase(team.earlier.id)
    assert Study.objects.get().repeated_study is None and ModelRun.objects.first().examples.count() == 12


def test_a_deleted_study_gives_no_examples_while_it_is_being_erased(team, repeat, server, rate):
    study_hide(team.earlier)
    rate()
    assert server.log and not any("# Examples" in each.instructions for each in server.log)


def test_descriptions_that_the_earlier_study_imported_are_sent_only_by_its_lead(team, repeat, server, rate):
    repeat.candidates.filter(item__in=[each.item for each in team.decided]).delete()
    imported = {"held_by": team.earlier.id, "scraped_at": None, "body": "A trade secret."}
    Item.objects.filter(id__in=[each.item_id for each in team.decided]).update(**imported)
    with pytest.raises(Refusal, match="imported description serve only if you send"):
        rate("--examples", "compilers")
    rater = repeat.members.filter(user=team.rater_a.user).first()
    rater = rater or repeat.members.create(user=team.rater_a.user, name="rater", is_lead=True)
    with pytest.raises(Refusal, match="There are no examples"):
        RunPlan.of(rater, "m", examples="compilers", private="send")

    rate("--examples", "compilers", "--private", "send")
    assert "trade secret" in server.log[0].instructions
    assert "trade secret" not in "".join(package_texts(Owner(repeat), private="omit")[1].values())


def test_the_earlier_studys_labels_are_only_for_its_members(team, repeat, server, rate):
    stranger = repeat.members.create(user=team.outsider, name="stranger", is_lead=True)
    assert "you are not a member of it" in RunPreview(RunPlan.of(stranger, "m")).remarks[0]
    with pytest.raises(Refusal, match="You have no study 'compilers'"):
        RunPlan.of(stranger, "m", examples="compilers")

    rate("--limit", 1)
    page = team.client(stranger).get(f"/studies/again/agreement/models/runs/{ModelRun.objects.get().id}/").text
    preview = RunPreview(RunPlan.of(stranger, "m")).system_message
    assert "Verdict: Included" not in page + preview + "".join(package_texts(stranger)[1].values())
    assert "Verdict: Included" in "".join(package_texts(repeat.members.first())[1].values())
