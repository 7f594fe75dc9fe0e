"""A repository that lives on the stand-in and in a real clone, and a study of its issues."""

from annotations.evidence.fixes.naming import fixes_named
from annotations.evidence.measuring.values import Measurer
from annotations.models import Allowance
from annotations.rounds.closing import round_close
from annotations.selection.projects import project_save
from annotations.selection.rules import Rule
from annotations.selection.services import selection_apply
from scrapers.items.repositories import repository_find
from scrapers.sources.git.locations import GitLocation
from tests.github_standin.world import shifted
from tests.scrapers.clones import Clone
from tests.scrapers.scraping import scrape

NAME = "acme/kiln"


def lines(count, word="line"):
    return "".join(f"{word} {number}\n" for number in range(count))


class Kiln:
    def __init__(self, team, github, path):
        self.team, self.study, self.tracker, self.clone = team, team.study, github.add(NAME), Clone(path)
        self.now = "2020-03-01T00:00:00Z"
        self.clone.commit("Begin", {"README": "A kiln\n"}, at=self.now)
        self.project = project_save(study=self.study, name="Kiln", repositories=[NAME])

    def issue(self, number, title="It breaks", **fields):
        usual = {"labels": ["bug"], "at": "2020-04-01T00:00:00Z", "created_at": "2020-02-01T00:00:00Z"}
        return self.tracker.issue(number, title, **usual | fields)

    def pull(self, number, title, body, files, **fields):
        """Squashed onto the current branch, a day after the last."""
        self.now = shifted(self.now, days=1)
        commit = self.clone.commit(f"{title} (#{number})\n\n{body}", files, at=self.now)
        listed = self.clone.files(f"{commit}^", commit)
        self.tracker.pull(number, title, body=body, commit=commit, files=listed, at=self.now, **fields)
        return commit

    def read_git(self):
        Allowance.objects.get_or_create(repository=repository_find(NAME), study=self.study)
        scrape(NAME, git=GitLocation.typed(str(self.clone.path)))

    def collect(self, *, git=True, **rule):
        scrape(NAME)
        if git:
            self.read_git()
        return self.select(**rule)

    def select(self, **rule):
        return selection_apply(study=self.study, rule=Rule.from_json({"kinds": ["issue"]} | rule))

    def candidate(self, number):
        return self.study.candidates.get(item__number=number)

    def fixes(self, number):
        """By name, where each of the report's fixes came from."""
        item_id = self.candidate(number).item_id
        return {fix.reference.removeprefix(NAME): fix.origin for fix in fixes_named(self.study.id, [item_id])[item_id]}

    def size(self, number):
        id = self.candidate(number).id
        return Measurer(self.study.id, [id]).changed_lines().get(id)

    def decide(self, *numbers):
        self.team.closed_round({self.candidate(number): [self.team.answer()] * 2 for number in numbers})

    def close(self, round, number):
        for rater in (self.team.rater_a, self.team.rater_b):
            self.team.submit(round, rater, self.candidate(number), self.team.answer())
        round_close(member=self.team.lead, round=round)

    def with_two_fixes_and_a_backport(self):
        """Issue 1 is fixed by 30 lines in #2 and 12 lines in #3. #4 repeats #2 on a release branch."""
        self.issue(1, "The door jams")
        self.base = self.clone.git("rev-parse", "HEAD")
        self.pull(2, "Oil the hinge", "Fixes #1", {"hinge.c": lines(30, "oil")})
        self.tip = self.pull(3, "Test the latch", "See the tracker.", {"latch_test.c": lines(12, "latch")}, closes=[1])
        self.clone.git("checkout", "-b", "1.x", self.base)
        self.pull(4, "[1.x] Oil the hinge", "Backport of #2\n\nFixes #1", {"old.c": lines(500, "older")}, base="1.x")
        self.clone.git("checkout", "main")
