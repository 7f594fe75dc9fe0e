"""The `bugstudy` command."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands
from django.db import OperationalError

from bugstudy.errors import Refusal

# These must work on a database that is absent, out of date or broken.
COMMANDS_WITHOUT_MIGRATION = {"check", "makemigrations", "migrate", "restore", "showmigrations", "sqlmigrate"}


def set_up_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "bugstudy.settings")
    django.setup()


def main() -> None:
    arguments = sys.argv[1:] or ["up"]
    try:
        set_up_django()
        wants_help = {"-h", "--help"} & set(arguments)
        if arguments[0] in get_commands().keys() - COMMANDS_WITHOUT_MIGRATION and not wants_help:
            from bugstudy.database import prepare_database

            prepare_database()
        execute_from_command_line(["bugstudy", *arguments])
    except (Refusal, ImproperlyConfigured) as refusal:
        sys.exit(str(refusal))
    except OperationalError as error:
        sys.exit(f"The database cannot be used: {str(error).strip()}\nCheck DATABASE_URL, BUGSTUDY_HOME and the disk.")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader left, as `head` does. Python would report that again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
