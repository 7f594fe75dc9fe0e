"""The `bugstudy` command."""

import atexit
import gc
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import get_commands, load_command_class
from django.db import DatabaseError, OperationalError

from bugstudy.commands import CommandLine, as_own
from bugstudy.database.use import mark_in_use
from bugstudy.errors import Refusal
from bugstudy.failures import BUSY_MESSAGE, FULL_DISK_MESSAGE, failure_at_hand, is_full_disk
from bugstudy.processes import limit_numerical_threads
from bugstudy.upgrading import prepare_database

# These must work on a database that is absent, out of date or broken.
COMMANDS_WITHOUT_MIGRATION = {"check", "makemigrations", "restore", "showmigrations", "sqlmigrate"}


def set_up_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "bugstudy.settings")
    # A study is read into many small objects, which Python's default would look through again and again.
    gc.set_threshold(50_000, 20, 20)
    django.setup()


def _set_up_for_a_command() -> None:
    """Keep the garbage collector away from modules, which stay until the end, and from what is left at the end."""
    gc.disable()
    try:
        set_up_django()
    finally:
        gc.freeze()
        gc.enable()
    atexit.register(gc.freeze)


def main() -> None:
    arguments = sys.argv[1:] or ["up"]
    # A notebook runs the user's own code, which may have a use for every core.
    if arguments[0] != "notebook":
        limit_numerical_threads()
    try:
        if arguments[0] == "mcp":
            # It only calls a server, so it needs no settings, data folder or database.
            return as_own(load_command_class("bugstudy", "mcp")).run_from_argv(["bugstudy", *arguments])
        _set_up_for_a_command()
        wants_help = {"-h", "--help"} & set(arguments)
        if arguments[0] in get_commands().keys() - COMMANDS_WITHOUT_MIGRATION and not wants_help:
            mark_in_use()
            prepare_database(arguments[0])
        CommandLine(["bugstudy", *arguments]).execute()
    except (Refusal, ImproperlyConfigured) as refusal:
        sys.exit(str(refusal))
    except DatabaseError as error:
        # The bare class is what SQLite raises for a corrupt file. Its other subclasses are faults of ours.
        if type(error) not in (DatabaseError, OperationalError):
            raise
        if failure_at_hand()[1] == BUSY_MESSAGE:
            sys.exit(BUSY_MESSAGE)
        reason = " ".join(str(error).split())
        sys.exit(f"The database cannot be used: {reason}. Check DATABASE_URL and the disk, or restore a backup.")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader left, as `head` does. Python would report that again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        if not is_full_disk(error):
            raise
        sys.exit(FULL_DISK_MESSAGE)
