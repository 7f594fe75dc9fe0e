import pytest
from django.urls import reverse

from annotations.access.blindness import visible_annotations
from annotations.models import Decision, Dispute
from annotations.practice.services import practice_finish, practice_get_or_create
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answer_read
from bugstudy.errors import Refusal
from scrapers.models import Item


def test_each_person_gets_one_copy_with_the_second_rater_done_and_hidden(team):
    study = practice_get_or_create(user=team.outsider)

    assert practice_get_or_create(user=team.outsider) == study != practice_get_or_create(user=team.viewer.user)
    places = study.rounds.get().raters.values_list("member__is_model", "assigned_count", "submitted_count")
    assert list(places) == [(False, 24, 0), (True, 24, 24)]
    assert not visible_annotations(study.members.get(user=team.outsider)).exists()
    assert all(item.files.exists() and item.comments.exists() and not item.link for item in Item.objects.all())
    assert (
        "Synthetic items · model-labelled" in team.client(team.outsider).get(reverse("study", args=[study.slug])).text
    )


def test_finishing_early_compares_what_was_labelled_and_queues_the_differences(team):
    study = practice_get_or_create(user=team.outsider)
    person, round = study.members.get(user=team.outsider), study.rounds.get()
    with pytest.raises(Refusal, match="Label a few items first"):
        practice_finish(member=person)
    first, second = round.assignments.exclude(rater=person).order_by("position")[:2]
    team.submit(round, person, first.candidate, answer_read(first.annotation.verdict_id))
    team.submit(round, person, second.candidate, Answer(exclusion_id=study.exclusion_reasons.first().id))

    practice_finish(member=person)

    assert list(Decision.objects.values_list("origin", flat=True)) == ["single_rater"] * 2
    assert Dispute.objects.get().candidate == second.candidate
