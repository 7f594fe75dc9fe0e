"""A model's answer is a prediction, also where the model is a member."""

import pytest
from django.core.management import call_command

from annotations.access.blindness import decided_items
from annotations.access.viewer import Owner
from annotations.adjudication.selectors import comparison_of
from annotations.adjudication.services import decision_reopen, dispute_settle
from annotations.models import Decision, Dispute, Study
from annotations.predictions.differences import differences_queue
from annotations.predictions.influence import influence_of
from annotations.rounds.closing import round_close
from annotations.studies.notices import study_notices
from annotations.teams.members import member_model_set
from annotations.verdicts.storage import answer_read
from bugstudy.errors import Conflict, Forbidden
from tests.predictions import current_predictions


def rate(team, candidate, causes, **fields):
    round = team.open_round([candidate], list(causes), **fields)
    for rater, cause in causes.items():
        if cause:
            team.submit(round, rater, candidate, team.answer(cause))
    round_close(round=round, member=team.lead, allow_unfinished=True)


def state(team, candidate):
    """The decision's origin and root cause, and whether the item waits for an adjudicator."""
    candidate.refresh_from_db()
    answer = answer_read(candidate.decision.verdict_id) if candidate.decision else None
    cause = next((name for name in ("Typo", "Concurrency") if answer == team.answer(name)), None)
    return candidate.decision.origin if answer else None, cause, candidate.disputes.open().exists()


@pytest.mark.parametrize("when", ["before", "afterwards", "at the upgrade"])
def test_people_alone_decide_whenever_the_model_was_marked(team, when):
    a, b, model = team.rater_a, team.rater_b, team.member("model", is_rater=True, is_model=when == "before")
    cases = [
        ([{model: "Typo"}], (None, None, False)),
        ([{a: "Typo", b: "Typo", model: "Concurrency"}], ("agreement", "Typo", False)),
        ([{a: "Typo", b: "Concurrency", model: "Typo"}], ("agreement", None, True)),
        ([{a: "Typo", model: "Typo"}], ("single_rater", "Typo", False)),
        ([{a: "Typo", model: "Concurrency"}], ("single_rater", "Typo", False)),
        ([{a: "Typo", model: None}], ("single_rater", "Typo", False)),
        ([{a: None, model: "Typo"}], (None, None, False)),
        ([{model: "Typo"}, {a: "Typo", b: "Typo"}], ("agreement", "Typo", False)),
        ([{model: "Concurrency"}, {a: "Typo", b: "Typo"}], ("agreement", "Typo", False)),
        ([{a: "Typo", b: "Typo"}, {model: "Concurrency"}], ("agreement", "Typo", False)),
    ]
    *candidates, trained, reopened = team.candidates(len(cases) + 2)
    for candidate, (rounds, _) in zip(candidates, cases, strict=True):
        for causes in rounds:
            rate(team, candidate, causes)
    rate(team, trained, {a: "Typo", b: "Typo"}, is_training=True)
    rate(team, trained, {model: "Concurrency"})
    rate(team, reopened, {a: "Typo", model: "Typo"})
    decision_reopen(candidate=reopened, member=team.lead, reason="Look again.")
    history = set(Decision.objects.values_list("id", "verdict"))

    if when == "afterwards":
        member_model_set(member=team.lead, colleague=model, is_model=True)
    elif when == "at the upgrade":
        team.study.members.filter(id=model.id).update(is_model=True)
        Study.objects.update(is_upgrading=True)
        with pytest.raises(Conflict, match="bugstudy migrate"):
            decided_items(Owner(Study.objects.get()))
        call_command("migrate", verbosity=0)

    assert [state(team, candidate) for candidate in candidates] == [expected for _, expected in cases]
    assert state(team, trained) == ("agreement", "Typo", False)
    assert state(team, reopened) == ("single_rater", "Typo", True)
    assert decided_items(Owner(Study.objects.get())).count() == 10
    assert history <= set(Decision.objects.values_list("id", "verdict"))
    assert ("keep their history: 1." in study_notices(team.study)[-1]) == (when != "before")
    assert len(current_predictions(team.study)["model"]) == 11


def test_a_models_adjudication_goes_back_to_the_queue_and_a_mistaken_mark_is_undone(team):
    disputed, alone = team.candidates(2)
    rate(team, disputed, {team.rater_a: "Typo", team.rater_b: "Concurrency"})
    rate(team, alone, {team.rater_a: "Typo"})
    settlement = {"member": team.adjudicator, "answer": team.answer(), "reason": "It is."}
    dispute_settle(dispute=Dispute.objects.get(), **settlement)

    for colleague in (team.adjudicator, team.rater_a):
        member_model_set(member=team.lead, colleague=colleague, is_model=True)
    member_model_set(member=team.lead, colleague=team.rater_a, is_model=False)

    assert state(team, alone) == ("single_rater", "Typo", False)
    assert state(team, disputed)[2]
    team.adjudicator.refresh_from_db()
    with pytest.raises(Forbidden, match="needs a person"):
        dispute_settle(dispute=Dispute.objects.open().get(), **settlement)


def test_a_lead_has_its_differences_with_a_lone_rater_adjudicated(team):
    model = team.member("model", is_rater=True, is_model=True)
    same, other, agreed = team.candidates(3)
    rate(team, same, {team.rater_a: "Typo", model: "Typo"})
    rate(team, other, {team.rater_a: "Typo", model: "Concurrency"})
    rate(team, agreed, {team.rater_a: "Typo", team.rater_b: "Typo", model: "Concurrency"})

    assert [differences_queue(member=team.lead, model="model") for _ in range(2)] == [1, 0]

    assert state(team, other) == ("single_rater", "Typo", True)
    dispute = Dispute.objects.get()
    assert [side["name"] for side in comparison_of(team.adjudicator, dispute)["sides"]] == ["Answer A", "The model"]
    dispute_settle(dispute=dispute, member=team.adjudicator, answer=team.answer("Concurrency"), reason="A race.")
    assert influence_of(Owner(team.study)) == ({other.id}, {other.id}, set())
