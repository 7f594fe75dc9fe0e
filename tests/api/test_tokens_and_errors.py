from base64 import b64encode
from io import StringIO

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.test import Client

from annotations.api.studies import StudyDetail
from bugstudy.accounts.models import ApiToken
from bugstudy.accounts.services import api_token_revoke
from bugstudy.api.settings import rest_framework_settings
from bugstudy.errors import Refusal


@pytest.mark.parametrize("scheme", ["Bearer", "Token", "bearer"])
def test_a_token_lists_its_owners_studies(team, caller, scheme):
    headers = {"Authorization": f"{scheme} {caller(team.viewer).token}"}
    assert [study["slug"] for study in Client().get("/api/v1/studies/", headers=headers).json()["results"]] == [
        "compilers"
    ]
    assert caller(team.outsider).rows("/api/v1/studies/") == []


def test_without_a_live_token_nothing_is_given(team, caller):
    signed_in = team.client(team.lead).get("/api/v1/studies/")
    assert "needs a token" in caller.refusal(signed_in, 401)
    assert signed_in["WWW-Authenticate"] == "Bearer"

    lead, viewer = caller(team.lead), caller(team.viewer)
    api_token_revoke(user=team.lead.user, token_id=team.lead.user.api_tokens.get().id)
    assert "revoked" in caller.refusal(lead.get(""), 401)
    team.viewer.user.is_active = False
    team.viewer.user.save()
    caller.refusal(viewer.get(""), 401)


def test_a_read_only_token_cannot_submit(team, caller):
    round = team.open_round(team.candidates(1))
    body = {"assignment": round.assignments.get(rater=team.rater_a).id, "exclusion": "Not a bug fix"}
    assert "read-only" in caller.refusal(caller(team.rater_a, can_write=False).post("annotations/", body), 403)
    assert caller(team.rater_a).post("annotations", body).status_code == 201


def test_the_command_makes_a_token_that_is_stored_hashed(team):
    call_command("create_token", "rater-a", "--write", stdout=(output := StringIO()))
    secret = output.getvalue().strip()
    assert Client().get("/api/v1/studies/", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    [stored] = ApiToken.objects.values()
    assert stored["can_write"] and secret not in str(stored)
    with pytest.raises(Refusal, match="no account named"):
        call_command("create_token", "nobody")


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/api", 404, "/api/v1/docs/"),
        ("/api/v2/studies/", 404, "no such route"),
        ("/api/v1/studies/other/", 404, "no such study"),
        ("items/abc/", 404, "no such route"),
        (f"items/{10**30}/", 404, "no such item"),
        ("items/?projcet=TVM", 400, "The parameters are: project"),
        ("items/?project=", 400, "exactly one value"),
        ("items/?project=TVM&project=Glow", 400, "exactly one value"),
        ("items/?project=%00", 400, "Null characters"),
        ("items/?is_selected=maybe", 400, "true or false"),
        ("items/?number=1.5", 400, "whole number"),
        ("items/?page_size=0", 400, "from 1 to 1000"),
        ("items/?cursor=x", 400, "cursor"),
        (f"items/?cursor={b64encode(b'p=abc').decode()}", 400, "cursor"),
        (f"annotations/?round={2**63}", 400, "round"),
        ("decisions/?history=perhaps", 400, "history"),
        ("decisions/?code=symptom:Crahs", 400, "Did you mean 'Crash'?"),
    ],
)
def test_a_wrong_address_is_explained(team, caller, path, status, words):
    assert words in caller.refusal(caller(team.lead).get(path), status)


def test_a_wrong_body_or_method_is_explained(team, caller):
    rater = caller(team.rater_a)

    def send(body, content_type="application/json"):
        return rater.client.post(rater.url("annotations/"), body, content_type=content_type)

    assert "JSON parse error" in caller.refusal(send("{"), 400)
    assert "nested too deeply" in caller.refusal(send("[" * 200_000), 400)
    assert "Expected a dictionary" in caller.refusal(send("[]"), 400)
    assert "at most" in caller.refusal(send('"' + "x" * 3_000_000 + '"'), 413)
    assert "Content-Type" in caller.refusal(send("assignment=1", "application/x-www-form-urlencoded"), 415)
    assert "no such field" in caller.refusal(send('{"\\ud800": 1}'), 400)
    nested = send('{"assignment": 1, "support": [{"quote": "a"}, {}]}')
    assert nested.json()["error"]["fields"] == {"support.1.quote": "This field is required."}
    caller.refusal(rater.client.delete(rater.url("annotations/")), 405)
    caller.refusal(rater.post("/api/v1/schema/"), 405)
    caller.refusal(rater.client.get(rater.url(""), headers={"Host": "unlisted.invalid"}), 400)


def test_an_unexpected_error_has_the_same_shape_and_no_details(team, caller, monkeypatch):
    monkeypatch.setattr(StudyDetail, "get", lambda *arguments, **named: 1 / 0)
    lead = caller(team.lead)
    lead.client.raise_request_exception = False
    assert "division" not in caller.refusal(lead.get(""), 500)


def test_throttling_counts_an_accounts_requests(team, caller, settings):
    settings.REST_FRAMEWORK = rest_framework_settings("3/minute")
    assert [caller(team.lead).get("").status_code for _ in range(3)] == [200] * 3
    throttled = caller(team.lead).get("")
    assert "throttled" in caller.refusal(throttled, 429)
    assert 1 <= int(throttled["Retry-After"]) <= 60
    assert caller(team.viewer).get("").status_code == 200
    with pytest.raises(ImproperlyConfigured, match="BUGSTUDY_API_RATE"):
        rest_framework_settings("fast")
