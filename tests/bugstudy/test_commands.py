"""The command line shows our commands, and pages show none of its flags."""

import ast
import re

import pytest
from django.core.management import BaseCommand, get_commands

from annotations.spreadsheets.imports.remedies import ADVICE, ANSWERS, remedy
from bugstudy.commands import OWN_COMMANDS, CommandLine
from tests.processes import ROOT

STOCK = "--verbosity 2 --settings tests.settings --pythonpath . --traceback --no-color --force-color --skip-checks"
FLAG = re.compile(r"(?<![\w-])(?<!var\()--[a-z]")
# No page shows what these say. Each of the imports' remedies has words for the page too.
NOT_FOR_PAGES = (
    "/management/",
    "/migrations/",
    "bugstudy/commands.py",
    "bugstudy/launcher.py",
    "bugstudy/backups/restoring.py",
    "scrapers/items/exports.py",
    "scrapers/sources/git/locations.py",
    "annotations/spreadsheets/imports/remedies.py",
    "findings/replication/names.py",
)


def run(*arguments):
    CommandLine(["bugstudy", *arguments]).execute()


def test_every_command_of_ours_has_its_place():
    ours = [name for name, app in get_commands().items() if (ROOT / str(app).split(".")[0]).is_dir()]
    assert sorted(OWN_COMMANDS) == sorted(ours)


@pytest.mark.parametrize("word", ["--help", "-h", "help"])
def test_the_help_lists_our_commands_in_the_order_of_a_study(word, capsys):
    run(word)
    text = capsys.readouterr().out
    listed = re.findall(r"^  (\w+)  +\w", text, re.MULTILINE)
    assert listed == OWN_COMMANDS and max(map(len, text.splitlines())) <= 80
    steps = ["scrape", "select", "agreement", "tables", "export_package"]
    assert [name for name in listed if name in steps] == steps
    assert not re.search("flush|startproject|axes_reset", text)


def test_an_unknown_command_gets_the_list_and_the_nearest():
    with pytest.raises(SystemExit, match=r"(?s)export_package.*no command 'scarpe'\. Did you mean scrape\?$"):
        run("scarpe")


@pytest.mark.parametrize("name", OWN_COMMANDS)
def test_a_command_s_help_leaves_out_django_s_options(name, capsys):
    run("help", name)
    text = capsys.readouterr().out
    assert text.startswith(f"usage: bugstudy {name} ")
    assert not {"--version", *re.findall(r"--[\w-]+", STOCK)} & set(re.findall(r"--[\w-]+", text))


def test_django_s_options_are_still_accepted():
    parser = CommandLine().fetch_command("tables").create_parser("bugstudy", "tables")
    assert parser.parse_args(["--study", "any", *STOCK.split()]).verbosity == 2


def test_django_s_commands_run_with_its_checks_and_ours_without(team, capsys, monkeypatch):
    checked = []
    monkeypatch.setattr(BaseCommand, "check", lambda self, *args, **options: checked.append(self))
    monkeypatch.setattr("django.db.connections.close_all", lambda: None)
    run("create_token", "lead")
    assert capsys.readouterr().out.strip() and not checked
    run("showmigrations", "jobs")
    assert "0001_initial" in capsys.readouterr().out and checked


def texts_of(path):
    """Without docstrings, and without single words, such as the options that git is given."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [text for text in constants if isinstance(text, str) and " " in text]


def test_no_message_that_a_page_can_show_names_a_flag():
    texts = []
    for app in ("annotations", "bugstudy", "findings", "scrapers"):
        for path in ROOT.glob(f"{app}/**/*.py"):
            if not any(part in path.as_posix() for part in NOT_FOR_PAGES) and b"--" in path.read_bytes():
                texts += ((path, text) for text in texts_of(path))
    texts += ((name, remedy(name, ("a", "b")).worded("page")) for name in [*ADVICE, *ANSWERS])
    assert [(place, text) for place, text in texts if FLAG.search(text)] == []


def test_no_page_names_a_flag():
    pages = {path.name: path.read_text() for path in ROOT.glob("templates/**/*.html")}
    assert len(pages) > 50
    assert [name for name, text in pages.items() if re.search(r"[ >]--[a-z]{3}", text)] == []
