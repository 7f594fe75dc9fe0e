from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from bugstudy.accounts.models import User
from bugstudy.accounts.services import api_token_create, owner_get_or_create
from bugstudy.errors import Refusal


class Command(BaseCommand):
    help = "Print a new token for the REST API. Revoke it on the API tokens page."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", help="default: the owner")
        parser.add_argument("--name", default="Command line", help="what it is for (default: %(default)s)")
        parser.add_argument("--write", action="store_true", help="also allow changes, such as submitting labels")

    def handle(self, *, username: str | None, name: str, write: bool, **options: Any) -> None:
        if not (0 < len(name.strip()) <= 100 and name.isprintable()):
            raise Refusal("A token's name is one line of up to 100 characters.")
        user = User.objects.filter(username=username, is_active=True).first() if username else owner_get_or_create()
        if user is None:
            raise Refusal(f"There is no account named {username!r}. Leave the name out for the owner's token.")
        self.stdout.write(api_token_create(user=user, name=name.strip(), can_write=write))
