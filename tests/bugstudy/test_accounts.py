import logging
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from bugstudy.accounts.models import ApiToken, SignInLink, User
from bugstudy.accounts.services import owner_get_or_create, sign_in_link_create
from bugstudy.failures import ReadableLog

pytestmark = pytest.mark.django_db


def link_for(user):
    return reverse("sign-in-link", args=[sign_in_link_create(user=user)])


def is_signed_in(client):
    return client.get("/").status_code == 200


def test_the_owner_has_no_password_and_a_link_works_once(client):
    owner = owner_get_or_create()
    link = link_for(owner)
    assert not owner.has_usable_password()
    assert not is_signed_in(client)

    client.post(link)

    assert is_signed_in(client)
    assert (second := Client()).get(link).status_code == 403
    assert not is_signed_in(second)


def test_an_expired_or_replaced_link_does_not_work(client):
    replaced, expired = link_for(owner_get_or_create()), link_for(owner_get_or_create())
    assert client.get(replaced).status_code == 403
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert b"has expired" in client.get(expired).content


def test_a_link_lets_its_user_set_a_password_once_without_the_old_one(client):
    user = User.objects.create_user("rater-a", password="the forgotten one")
    client.post(link_for(user))
    for password in ("a new passphrase", "somebody else's"):
        client.post(reverse("password"), {"new_password1": password, "new_password2": password})
    user.refresh_from_db()
    assert user.check_password("a new passphrase")


@pytest.mark.parametrize("is_owner", [False, True])
def test_a_preview_in_a_chat_does_not_use_up_a_link_that_was_sent(client, is_owner):
    link = link_for(User.objects.create_user("rater-a", is_superuser=is_owner))
    assert "rater-a" in (chat := Client()).get(link).text
    assert "rater-a" in chat.get(link, {"opened": "1"}).text
    assert not is_signed_in(chat)

    client.post(link)

    assert is_signed_in(client)
    assert chat.get(link).status_code == chat.post(link).status_code == 403


def test_the_pause_ends_after_15_minutes_however_often_one_tries(client):
    User.objects.create_user("rater-a", password="a long passphrase")

    def attempt(password, minutes_later=0):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes_later))
        return client.post(reverse("sign-in"), {"username": "rater-a", "password": password}).status_code

    assert [attempt("a guess") for _ in range(10)] == [200] * 9 + [429]
    assert [attempt("a long passphrase", 14), attempt("a long passphrase", 2)] == [429, 302]


def test_guessing_pauses_sign_in_for_that_account_only(client):
    for name in ("rater-a", "rater-b"):
        User.objects.create_user(name, password="a long passphrase")
    for _ in range(10):
        client.post(reverse("sign-in"), {"username": "rater-a", "password": "a guess"})

    assert client.post(reverse("sign-in"), {"username": "rater-a", "password": "a long passphrase"}).status_code == 429
    assert client.post(reverse("sign-in"), {"username": "rater-b", "password": "a long passphrase"}).status_code == 302


def test_a_token_is_shown_once_stored_hashed_and_revoked_only_by_its_user(team):
    client = team.client(team.lead)
    secret = client.post(reverse("tokens"), {"name": "R script"}).context["secret"]
    token = ApiToken.objects.get()
    assert secret not in str(ApiToken.objects.values().get()) + client.get(reverse("tokens")).text

    team.client(team.outsider).post(reverse("token-revoke", args=[token.id]))
    assert ApiToken.objects.get().revoked_at is None
    client.post(reverse("token-revoke", args=[token.id]))
    assert ApiToken.objects.get().revoked_at is not None


def test_a_change_without_the_csrf_token_is_refused():
    client = Client(enforce_csrf_checks=True)
    client.get(link_for(owner_get_or_create()))
    assert client.post(reverse("tokens"), {"name": "forged"}).status_code == 403
    assert not ApiToken.objects.exists()


def test_a_link_stays_out_of_the_log():
    record = logging.makeLogRecord({"msg": "Failed: %s", "args": (link_for(owner_get_or_create()),)})
    ReadableLog().filter(record)
    assert record.getMessage() == "Failed: /accounts/sign-in/…/"
