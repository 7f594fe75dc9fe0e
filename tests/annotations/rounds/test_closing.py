import pytest

from annotations.adjudication.services import decision_reopen, dispute_settle
from annotations.codebooks.additions import code_add, dimension_add
from annotations.models import Dispute
from annotations.rounds.closing import round_close
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answer_read
from bugstudy.errors import Conflict, Refusal


def decided(candidate):
    candidate.refresh_from_db()
    return candidate.decision and answer_read(candidate.decision.verdict_id)


def test_agreements_become_decisions_and_differences_queue_up(team):
    same, reordered, different = team.candidates(3)
    typo, race = team.bug("Typo"), team.bug("Concurrency", stage=None)
    team.closed_round(
        {
            same: (team.not_a_bug(), team.not_a_bug()),
            reordered: (Answer((typo, race)), Answer((race, typo))),
            different: (Answer((typo, typo)), Answer((typo,))),
        }
    )

    assert [decided(same), decided(reordered), decided(different)] == [team.not_a_bug(), Answer((typo, race)), None]
    dispute = Dispute.objects.get()
    dispute_settle(dispute=dispute, member=team.adjudicator, answer=Answer((race,)), reason="The lock is missing.")
    assert decided(different) == Answer((race,))
    with pytest.raises(Conflict):
        dispute_settle(dispute=dispute, member=team.lead, answer=Answer((typo,)), reason="Too late.")


def test_an_unfinished_round_closes_only_when_asked_and_decides_nothing_on_half_a_pair(team):
    half, untouched = team.candidates(2)
    round = team.open_round([half, untouched])
    team.submit(round, team.rater_a, half, team.answer())
    with pytest.raises(Refusal, match="3 of 4 ratings are missing"):
        round_close(round=round, member=team.lead)

    round_close(round=round, member=team.lead, allow_unfinished=True)

    assert decided(half) is None
    assert [dispute.candidate for dispute in Dispute.objects.all()] == [half]
    with pytest.raises(Conflict, match="has closed"):
        team.submit(round, team.rater_b, half, team.answer())


@pytest.mark.parametrize(("was_training", "stands"), [(True, "Others"), (False, "Typo")])
def test_a_repeat_replaces_only_what_training_decided(team, was_training, stands):
    [candidate] = team.candidates(1)
    team.closed_round({candidate: [team.answer("Typo")] * 2}, is_training=was_training)
    team.closed_round({candidate: [team.answer("Others")] * 2})

    assert decided(candidate) == team.answer(stands)
    assert Dispute.objects.filter(closed_at=None).exists() != was_training


def test_one_more_dimension_is_added_to_the_decided_bugs(team):
    [candidate] = team.decide(team.answer("Typo"))
    high = code_add(dimension=dimension_add(study=team.study, name="Severity"), name="High")

    team.closed_round({candidate: [Answer(({"severity": (high.id,)},))] * 2}, only_dimensions=["severity"])

    assert decided(candidate) == team.answer("Typo", severity="High")


def test_one_more_dimension_does_not_settle_a_decision_that_was_reopened_meanwhile(team):
    [candidate] = team.decide(team.answer("Typo"))
    high = code_add(dimension=dimension_add(study=team.study, name="Severity"), name="High")
    round = team.open_round([candidate], only_dimensions=["severity"])
    for rater in (team.rater_a, team.rater_b):
        team.submit(round, rater, candidate, Answer(({"severity": (high.id,)},)))
    decision_reopen(candidate=candidate, member=team.lead, reason="Not a slip.")

    round_close(round=round, member=team.lead)

    assert decided(candidate) == team.answer("Typo", severity="High")
    assert candidate.disputes.get(closed_at=None).reason == "Not a slip."


def test_a_reopened_decision_stands_until_it_is_replaced(team):
    [candidate] = team.decide(team.answer("Typo"))
    dispute = decision_reopen(candidate=candidate, member=team.lead, reason="A referee asked.")
    assert decided(candidate) == team.answer("Typo")

    dispute_settle(dispute=dispute, member=team.adjudicator, answer=team.answer("Others"), reason="Not a slip.")

    history = candidate.decisions.order_by("revision").values_list("revision", "origin")
    assert list(history) == [(1, "agreement"), (2, "adjudication")]
