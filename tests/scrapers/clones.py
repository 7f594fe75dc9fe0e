"""Small real git repositories."""

import os
import subprocess
from contextlib import contextmanager

from scrapers.sources.git.locations import GitLocation
from tests.github_standin import File
from tests.scrapers.scraping import exported, scrape


class Clone:
    def __init__(self, path):
        self.path, self.hour = path, 0
        path.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *arguments, at="2020-01-01T00:00:00Z", author="contributor-1"):
        people = {
            f"GIT_{role}_{part}": "contributor-1" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
        }
        dates = {"GIT_AUTHOR_DATE": "2019-01-01T00:00:00Z", "GIT_COMMITTER_DATE": at}
        environment = os.environ | people | dates | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_AUTHOR_NAME": author}
        done = subprocess.run(["git", "-C", self.path, *arguments], env=environment, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self, message, files=None, **when):
        """`files` maps names to text, bytes, or None for a removal."""
        for name, content in (files or {}).items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message, **when)
        return self.git("rev-parse", "HEAD")

    @contextmanager
    def merged(self, message, start="HEAD"):
        """The block commits to a new branch, which is then merged."""
        target, side = self.git("branch", "--show-current"), f"side-{len(self.git('branch').splitlines())}"
        self.git("checkout", "-b", side, start)
        yield
        self.git("checkout", target)
        self.git("merge", "--no-ff", side, "--message", message)

    def numstat(self, base, tip):
        rows = (line.split("\t") for line in self.git("diff", "--numstat", "--no-renames", base, tip).splitlines())
        return {name: tuple(int(count.replace("-", "0")) for count in counts) for *counts, name in rows}

    def files(self, base, tip):
        """As GitHub would list them."""
        return [File(name, "modified", *counts) for name, counts in self.numstat(base, tip).items()]

    def lose(self, revision):
        name = self.git("rev-parse", revision)
        (self.path / ".git" / "objects" / name[:2] / name[2:]).unlink()


def read(where, **options):
    scrape(git=GitLocation.typed(str(getattr(where, "path", where))), **options)
    return exported()
