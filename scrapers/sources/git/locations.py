"""Where git history is read from: a folder, or a clone that is kept in the data folder."""

import base64
import hashlib
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from bugstudy.errors import Refusal
from bugstudy.home import locked
from scrapers.items.hosts import web_url
from scrapers.sources.git.commands import Git, GitFailed

URL = re.compile(r"(?:https?://|git://|ssh://(?:\w[\w.-]*@)?)[\w\[][^\s@?#]*|file:///.+|\w[\w.-]*@\w[\w.-]*:[^\s-]\S*")


@dataclass(frozen=True)
class GitLocation:
    """A path or URL that may be read. Only someone at the server's own command line may choose one."""

    address: str

    @classmethod
    def on_github(cls, name: str) -> "GitLocation":
        return cls(f"{web_url()}/{name}.git")

    @classmethod
    def typed(cls, text: str) -> "GitLocation":
        if URL.fullmatch(text):
            return cls(text)
        if "://" in text:
            # Not repeated, as it may hold a token.
            raise Refusal("--git takes an https, ssh, git or file URL with no password or token in it.")
        folder = Path(text).expanduser().resolve()
        if not text or not folder.is_dir():
            raise Refusal(f"There is no folder {text!r}. Give --git the path of a clone, or a URL to clone from.")
        head_of(Git(folder))
        return cls(str(folder))

    def opened(self, *, fetch: bool) -> Git:
        if not URL.fullmatch(self.address):
            return Git(Path(self.address))
        clones = settings.BUGSTUDY_HOME / "clones"
        clones.mkdir(exist_ok=True)
        folder = clones / hashlib.sha256(self.address.encode()).hexdigest()[:20]
        with locked(folder.with_suffix(".lock")):
            try:
                if not folder.exists():
                    # Under another name until it is whole, so that a killed clone is never taken for one.
                    shutil.rmtree(unfinished := folder.with_suffix(".part"), ignore_errors=True)
                    options = ("--bare", "--quiet", "--single-branch", "--no-tags")
                    self._online(clones).run("clone", *options, "--", self.address, str(unfinished))
                    unfinished.rename(folder)
                elif fetch:
                    git = self._online(folder)
                    git.run(
                        "fetch", "--quiet", "--no-tags", "--", self.address, f"+HEAD:{git.run('symbolic-ref', 'HEAD')}"
                    )
            except GitFailed as failure:
                raise Refusal(
                    f"{self.address} cannot be cloned. Check the address and the network. {failure}"
                ) from None
        return Git(folder)

    def _online(self, folder: Path) -> Git:
        variables = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
        variables |= {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "300"}
        if settings.GITHUB_TOKEN and self.address.startswith(f"{web_url()}/"):
            # In the environment, where neither a list of processes nor the clone's own settings show it.
            secret = base64.b64encode(f"x-access-token:{settings.GITHUB_TOKEN}".encode()).decode()
            variables |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"http.{web_url()}/.extraHeader"}
            variables |= {"GIT_CONFIG_VALUE_0": f"Authorization: Basic {secret}"}
        return Git(folder, **variables)


def head_of(git: Git) -> str:
    """The tip of the main line. A bare repository's HEAD often names a branch that was never pushed."""
    try:
        answers = git.run("cat-file", "--batch-check", lines=["HEAD", "refs/heads/main", "refs/heads/master"])
    except GitFailed as failure:
        raise Refusal(
            f"{git.folder} cannot be read as a git repository. Give a clone's top folder. {failure}"
        ) from None
    if tip := re.search(r"^([0-9a-f]+) commit ", answers, re.MULTILINE):
        return tip[1]
    raise Refusal(f"{git.folder} has no commits on its current branch. Check out the branch to be read.")
