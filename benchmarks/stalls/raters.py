"""Prepares the people who use the server. This runs inside an installation, of either release."""

from django.test import Client

from bugstudy.accounts.models import User
from bugstudy.accounts.services import api_token_create
from tests.team import Team

ITEMS = 8000


def client_of(name):
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.get(username=name), "django.contrib.auth.backends.ModelBackend")
    return client


def prepare():
    """Opens a round in a further study, and prints the session and API token of the lead and of its rater."""
    team = Team("open")
    team.open_round(team.candidates(ITEMS, title="A synthetic item", body="Some text. " * 100), [team.rater_a])
    for name in ("lead", "rater-a"):
        token = api_token_create(user=User.objects.get(username=name), name="benchmark", can_write=True)
        print(client_of(name).cookies["bugstudy_session"].value, token)
