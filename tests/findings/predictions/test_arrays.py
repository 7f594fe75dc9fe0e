"""What is read as arrays is what the reader of single predictions gives."""

import random
from itertools import combinations

import pytest
from django.db import transaction
from sklearn.metrics import cohen_kappa_score

from annotations.access.viewer import Owner
from annotations.codebooks.additions import code_add, dimension_add
from annotations.models import Code
from annotations.predictions.reading import CLASSIFIER, INCLUSION, NO_CODE, Predicted, model_predictions
from annotations.predictions.storing import prediction_erase, predictions_follow, predictions_store
from annotations.selection.by_hand import candidate_choose
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.analysis.population import ANY_BUG
from findings.predictions.between_runs import between_runs
from findings.predictions.measures import Pairs
from findings.replication.methods.runs import exchanges_of
from findings.tables.predictors import predictors_of

KEYS = ("root_cause", "stage", "tag")


def some_prediction(team, codebook, chance, other_id):
    def label(dimension):
        count = chance.randint(0, 3) if dimension.allows_many else chance.randint(not dimension.none_name, 1)
        return tuple(sorted(code.id for code in chance.sample(choices(dimension), count)))

    def choices(dimension):
        return [*dimension.codes[:4], dimension.codes[-1]]

    def bug():
        return {key: label(codebook.by_key[key]) for key in KEYS if chance.random() < 0.9} | {"summary": "Text"}

    answer = Answer(tuple(bug() for _ in range(chance.choice([1, 1, 1, 2, 3]))))
    answer = chance.choices([answer, team.not_a_bug(), Answer(duplicate_of_id=other_id)], [8, 2, 1])[0]
    probabilities = {
        (position, key): {id: chance.randrange(60) / 100 for id in chance.sample(ids, chance.randint(1, 4))}
        for position in range(max(len(answer.bugs), 1))
        for key in KEYS
        for ids in [[NO_CODE, *(code.id for code in choices(codebook.by_key[key]))]]
        if chance.random() < 0.7
    }
    verdict = {(0, INCLUSION): {NO_CODE: chance.choice([0, 0.3, 0.9, 1])}} if chance.random() < 0.7 else {}
    return Predicted(answer, probabilities | verdict | {(0, "summary"): {NO_CODE: 0.5}})


def outcomes(id, predicted, is_classifier):
    """Each code's row, with whether it is a label."""
    bugs, stated = predicted.answer.bugs, predicted.bug_probability
    is_bug = float(bool(bugs)) if stated is None else stated
    for position, bug in enumerate(bugs or ({},)):
        if not is_classifier and (bugs or is_bug):
            yield id, ANY_BUG, is_bug, bool(bugs)
        labelled = {code_id for label in bug.values() if isinstance(label, tuple) for code_id in label}
        chances = dict.fromkeys(labelled, 1.0)
        for (place, _), given in predicted.probabilities.items():
            chances |= given if place == position else {}
        yield from ((id, code, is_bug * chance, code in labelled) for code, chance in chances.items() if code)


@pytest.mark.parametrize("tags", [6, 70])
def test_predictors_and_kappas_are_those_of_single_predictions_also_after_merges(team, tags):
    study, chance = team.study, random.Random(tags)
    tag = dimension_add(study=study, name="Tag", allows_many=True, none_name="No tag")
    dimension_add(study=study, name="Summary", kind="text", is_optional=True)
    for number in range(tags):
        code_add(dimension=tag, name=f"Tag {number}")
    original, *ids = (each.id for each in team.candidates(61))
    codebook = codebook_of(study)
    for name in ("a", "b", "c", CLASSIFIER):
        run = study.model_runs.create(
            model=name, is_current=True, source="classifier" if name == CLASSIFIER else "agent"
        )
        given = {id: some_prediction(team, codebook, chance, original) for id in chance.sample(ids, 50)}
        predictions_store(run, given, codebook)

    for merged_keys in ((), ("root_cause", "tag")):
        for key in merged_keys:
            codes = codebook.by_key[key].codes
            Code.objects.filter(id__in=[codes[2].id, codes[3].id]).update(merged_into=codes[1].id, state="merged")
        models = model_predictions(Owner(study))
        predictors = predictors_of(study)
        assert [each.name for each in predictors] == list(models)
        for each in predictors:
            expected = [row for id, one in models[each.name].items() for row in outcomes(id, one, each.is_classifier)]
            assert sorted(map(tuple, each.table.tolist())) == sorted(expected)
            assert list(each.answered_ids) == sorted(models[each.name])

        found = {(each.first.model, each.second.model, each.name): each.kappa for each in between_runs(Owner(study))}
        assert len(found) == 3 * 4
        for first, second in combinations("abc", 2):
            for key in (*KEYS, INCLUSION):
                pairs = Pairs(
                    codebook_of(study), key, {id: each.answer for id, each in models[first].items()}, models[second]
                )
                assert vars(found[first, second, pairs.name]) == pytest.approx(vars(pairs.kappa))


def test_what_a_process_keeps_of_a_run_follows_every_change_of_the_run(team):
    study, (first, second, spare) = team.study, team.candidates(3)
    run, typo, other = study.model_runs.create(model="m", is_current=True), *map(team.answer, ("Typo", "Others"))
    names = {team.code("root_cause", name).id: name for name in ("Typo", "Others")}

    def store(candidate, answer):
        predictions_store(run, {candidate.id: Predicted(answer)}, codebook_of(study))

    def causes():
        [predictor] = predictors_of(study)
        return {id: names[code_id] for id, code_id, _ in predictor.labels.tolist() if code_id in names}

    store(first, typo)
    assert causes() == {first.id: "Typo"}
    with transaction.atomic():
        store(spare, typo)
        assert causes() == {first.id: "Typo", spare.id: "Typo"}
        transaction.set_rollback(True)
    # On SQLite, this answer gets the ids of the one that was rolled back.
    store(spare, other)
    assert causes() == {first.id: "Typo", spare.id: "Others"}
    predictions_follow(spare=spare, lasting=second)
    assert causes() == {first.id: "Typo", second.id: "Others"}
    prediction_erase(first.predictions.get())
    assert causes() == {second.id: "Others"}
    store(first, other)
    assert causes() == {first.id: "Others", second.id: "Others"}


def test_kept_kappas_follow_the_runs_the_selection_open_rounds_and_the_codebook(team):
    study, (*items, spare, lasting) = team.study, team.candidates(7)
    typo, other, shape = map(team.answer, ("Typo", "Others", "Tensor Shape Problem"))
    first, second = (study.model_runs.create(model=name, is_current=True) for name in "ab")

    def store(run, answers):
        predictions_store(run, {each.id: Predicted(answer) for each, answer in answers.items()}, codebook_of(study))

    def compared():
        [pair] = (each for each in between_runs(Owner(study)) if each.name == "Root cause")
        return pair.kappa.n, pytest.approx(pair.kappa.value)

    def expected(first_causes, second_causes):
        return len(first_causes), cohen_kappa_score(list(first_causes), list(second_causes))

    store(first, dict(zip([*items, spare], [typo, typo, other, shape, other, shape], strict=True)))
    store(second, dict(zip([*items[:4], lasting], [typo, other, other, other, shape], strict=True)))
    assert compared() == expected("TTOS", "TOOO")
    store(second, {items[4]: other})
    assert compared() == expected("TTOSO", "TOOOO")
    predictions_follow(spare=spare, lasting=lasting)
    assert compared() == expected("TTOSOS", "TOOOOS")
    candidate_choose(candidate=items[2], is_selected=False, reason="Not ours")
    assert compared() == expected("TTSOS", "TOOOS")
    team.open_round(items[1:2])
    assert compared() == expected("TSOS", "TOOS")
    merged, target = (team.code("root_cause", name) for name in ("Tensor Shape Problem", "Others"))
    Code.objects.filter(id=merged.id).update(merged_into=target.id, state="merged")
    assert compared() == expected("TOOO", "TOOO")


def test_kept_sums_of_exchanges_follow_new_and_deleted_ones(team):
    run, (first, second) = team.study.model_runs.create(model="m"), team.candidates(2)

    def tokens():
        return [each.prompt_tokens for each in exchanges_of(run)]

    assert tokens() == []
    run.exchanges.create(candidate=first, prompt_tokens=1)
    assert tokens() == [1]
    run.exchanges.create(candidate=second, prompt_tokens=10)
    assert tokens() == [11]
    run.exchanges.filter(candidate=first).delete()
    assert tokens() == [10]
    run.exchanges.all().delete()
    run.exchanges.create(candidate=first, prompt_tokens=100)
    assert tokens() == [100]
