from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.urls import reverse

from bugstudy.accounts.models import User
from bugstudy.accounts.services import owner_get_or_create, sign_in_link_create
from bugstudy.errors import Refusal


class Command(BaseCommand):
    help = "Print a one-time sign-in link for an account."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", help="default: the owner")
        usual_url = settings.PUBLIC_URL or "http://127.0.0.1:8000"
        parser.add_argument("--url", default=usual_url, help="where BugStudy runs (default: %(default)s)")

    def handle(self, *, username: str | None, url: str, **options: Any) -> None:
        user = User.objects.filter(username=username, is_active=True).first() if username else owner_get_or_create()
        if user is None:
            raise Refusal(f"There is no account named {username!r}. Leave the name out to sign in as the owner.")
        self.stdout.write(url.rstrip("/") + reverse("sign-in-link", args=[sign_in_link_create(user=user)]))
