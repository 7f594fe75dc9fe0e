from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from annotations.models import Invitation, PasswordReset
from annotations.rounds.closing import round_close
from annotations.studies.services import study_create
from annotations.teams.members import member_remove, member_roles_set, roles_of
from bugstudy.accounts.models import User
from bugstudy.accounts.services import api_token_create
from bugstudy.errors import Forbidden, Refusal

TEAM = "/studies/compilers/team/"
PASSWORD = "a long new phrase"
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def invite(team, roles=("rater",), by=None):
    return team.client(by or team.lead).post(TEAM + "invite/", {"roles": roles, "days": 7}).context["link"]


def join(link, username):
    client = Client()
    return client, client.post(link, {"username": username, "password1": PASSWORD, "password2": PASSWORD})


def reset(team, member, by=None):
    return team.client(by or team.lead).post(f"{TEAM}{member.id}/reset-password/")


def test_an_invitation_lets_one_person_in_with_its_roles(team):
    link = invite(team, ["rater", "adjudicator"])
    assert Client().get(link).status_code == 200
    assert "already exists" in join(link, "RATER-A")[1].text
    assert team.client(team.viewer).post(link).status_code == 409

    client, joined = join(link, "rater-c")

    assert client.get(joined.url).status_code == 200
    assert roles_of(team.study.members.get(name="rater-c")) == ["rater", "adjudicator"]
    assert join(link, "rater-d")[1].status_code == 403
    assert not User.objects.filter(username="rater-d").exists()
    assert link.split("/")[-2] not in str(list(Invitation.objects.values()))


@pytest.mark.parametrize("end", ["expires", "withdrawn", "its lead steps down"])
def test_an_invitation_ends(team, end):
    second = team.member("second-lead", is_lead=True)
    link = invite(team, by=second)
    if end == "expires":
        Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    elif end == "withdrawn":
        team.client(team.lead).post(f"{TEAM}invitations/{Invitation.objects.get().id}/revoke/")
    else:
        member_roles_set(member=team.lead, colleague=second, roles=[])
    assert team.client(team.outsider).post(link).status_code == 403


def test_a_newcomer_is_never_matched_to_an_imported_rater(team):
    imported = team.study.members.create(name="outsider", is_rater=True)
    team.client(team.outsider).post(invite(team))
    imported.refresh_from_db()
    assert (imported.user, team.outsider.memberships.get().name) == (None, "outsider (2)")


def test_who_leaves_loses_access_keeps_their_labels_and_can_come_back(team):
    team.decide(team.answer())
    client = team.client(team.rater_a)
    client.post(TEAM + "leave/")
    assert client.get(TEAM).status_code == 404
    assert team.rater_a.assignments.exclude(annotation=None).count() == 1

    client.post(invite(team, []))

    team.rater_a.refresh_from_db()
    assert (team.rater_a.has_left, roles_of(team.rater_a)) == (False, [])


def test_a_study_always_keeps_a_lead(team):
    with pytest.raises(Refusal, match="only lead"):
        member_remove(member=team.lead, colleague=team.lead)
    giving_up = {f"shown-{team.lead.id}": "lead"}
    assert "only lead" in team.client(team.lead).post(f"{TEAM}roles/", giving_up, follow=True).text

    second = team.member("second-lead", is_lead=True)
    member_remove(member=second, colleague=team.lead)
    # The first lead's request was already under way, and still holds them as a lead.
    with pytest.raises(Forbidden):
        member_remove(member=team.lead, colleague=second)


def test_a_reset_sets_a_password_once_ends_other_access_and_is_logged(team):
    old_session = team.client(team.rater_a)
    api_token_create(user=team.rater_a.user, name="notebook")
    link = reset(team, team.rater_a).context["link"]
    assert "lead made a link to reset your password" in old_session.get(TEAM).text

    page = Client().post(link, NEW_PASSWORD, follow=True)

    assert "Your password was changed on" in page.text
    assert "The password of rater-a was changed through a link from lead" in team.client(team.viewer).get(TEAM).text
    assert Client().post("/accounts/sign-in/", {"username": "rater-a", "password": PASSWORD}).status_code == 302
    assert old_session.get(TEAM).url.startswith("/accounts/sign-in/")
    assert not team.rater_a.user.api_tokens.filter(revoked_at=None).exists()
    assert Client().post(link, NEW_PASSWORD).status_code == 403


def becomes_the_owner(team):
    User.objects.filter(id=team.rater_a.user_id).update(is_superuser=True)


def joins_a_study_where_the_lead_only_looks(team):
    study_create(slug="other", name="Other", lead=team.rater_a.user).members.create(user=team.lead.user, name="lead")


def rates_with_the_lead(team):
    team.open_round(team.candidates(1), [team.lead, team.rater_a])


def sees_decisions_that_the_lead_rates_again(team):
    team.open_round(team.decide(team.answer()), [team.lead, team.rater_b])


def rates_with_the_lead_in_another_study(team):
    other = type(team)("other")
    other.open_round(other.candidates(1), [other.lead, other.rater_a])


@pytest.mark.parametrize(
    "event",
    [
        becomes_the_owner,
        joins_a_study_where_the_lead_only_looks,
        rates_with_the_lead,
        sees_decisions_that_the_lead_rates_again,
        rates_with_the_lead_in_another_study,
    ],
)
def test_a_reset_opens_nothing_that_the_lead_may_not_see_even_by_a_link_made_earlier(team, event):
    link = reset(team, team.rater_a).context["link"]
    event(team)

    assert reset(team, team.rater_a).status_code == 403
    assert Client().post(link, NEW_PASSWORD).status_code == 403
    assert not User.objects.get(username="rater-a").has_usable_password()


def test_a_reset_works_for_a_lead_outside_the_round_and_after_the_close(team):
    round = team.open_round(team.candidates(1), [team.lead, team.rater_a])
    assert reset(team, team.rater_a, by=team.member("second-lead", is_lead=True)).status_code == 200
    round_close(round=round, member=team.lead, allow_unfinished=True)
    link = reset(team, team.rater_a).context["link"]

    PasswordReset.objects.update(expires_at=timezone.now())

    assert PasswordReset.objects.count() == 1
    assert Client().get(link).status_code == 403


@pytest.mark.parametrize("state", [{}, {"user": None}, {"has_left": True}])
def test_a_lead_marks_any_member_as_a_model_and_takes_it_back(team, state):
    members = team.study.members.filter(id=team.rater_b.id)
    members.update(**state)
    path, roles, id = f"{TEAM}roles/", [] if state else ["rater"], team.rater_b.id
    marking = {f"shown-{id}": " ".join(roles), f"roles-{id}": [*roles, "model"]}
    assert f'name="roles-{id}" value="model"' in team.client(team.lead).get(TEAM).text
    assert team.client(team.rater_a).post(path, marking).status_code == 403

    team.client(team.lead).post(path, marking)
    assert members.values_list("is_model", "is_rater").get() == (True, True)
    assert "lead marked rater-b as a model." in team.client(team.viewer).get(TEAM).text

    team.client(team.lead).post(path, {f"shown-{id}": " ".join([*roles, "model"]), f"roles-{id}": roles})
    assert members.values_list("is_model", "is_rater").get() == (False, True)
