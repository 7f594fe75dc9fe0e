import pytest
from django.db import IntegrityError, transaction

from annotations.access import blindness as access
from annotations.models import Annotation, Decision, Label, Verdict
from annotations.rounds.closing import round_close


def raters_seen_by(member):
    return sorted(access.visible_annotations(member).values_list("assignment__rater__name", flat=True))


def test_nobody_sees_another_s_labels_until_the_round_closes(team):
    [candidate] = team.candidates(1)
    round = team.open_round([candidate], [team.lead, team.rater_a])
    for rater in (team.lead, team.rater_a):
        team.submit(round, rater, candidate, team.answer())

    assert [raters_seen_by(member) for member in (team.lead, team.rater_a, team.viewer)] == [["lead"], ["rater-a"], []]
    round_close(round=round, member=team.lead)
    assert raters_seen_by(team.viewer) == ["lead", "rater-a"]


def test_rating_an_item_again_hides_its_past_from_the_round_s_raters_only(team):
    repeated, other = team.decide(team.answer(), team.answer())
    team.open_round(team.candidates(1))
    assert not access.figures_are_withheld(team.rater_a)

    team.open_round([repeated])

    assert raters_seen_by(team.rater_a) == ["rater-a", "rater-a", "rater-b"]
    assert [decision.candidate for decision in access.visible_decisions(team.rater_a)] == [other]
    assert access.figures_are_withheld(team.rater_a)
    assert not access.figures_are_withheld(team.viewer)


@pytest.mark.parametrize("model", [Annotation, Decision, Label])
def test_judgements_cannot_be_changed_or_removed(team, model):
    team.decide(team.answer())
    row = model.objects.first()
    for change in (row.save, row.delete, model.objects.all().delete, lambda: model.objects.update(id=0)):
        with pytest.raises(TypeError, match="append-only"):
            change()


def test_the_database_itself_refuses_records_that_make_no_sense(team):
    [candidate] = team.decide(team.answer())
    for write in (
        lambda: Verdict.objects.create(bug_count=0),
        lambda: Verdict.objects.create(bug_count=1, exclusion=team.study.exclusion_reasons.first()),
        lambda: Decision.objects.create(candidate=candidate, revision=2, origin="adjudication", reason="Nobody's."),
        lambda: Decision.objects.create(
            candidate=candidate, revision=1, origin="agreement", round=candidate.decision.round
        ),
        lambda: team.study.rounds.update(closed_at=None),
    ):
        with pytest.raises(IntegrityError), transaction.atomic():
            write()
