"""Peak memory of `scrape` at 2,000 and at 20,000 synthetic items, from each source. Needs Linux.

python -m benchmarks.scrape_memory
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.github_standin import File, Remark, StandIn
from tests.processes import ROOT, Installation

TEXT = "A synthetic line.\n" * 100
# The process reads its own peak: `ru_maxrss` would start from that of its parent, which holds the stand-in.
MEASURED = "from bugstudy.launcher import main; main(); print(open('/proc/self/status').read())"


def clone_of(folder: Path, count: int) -> Path:
    commands = []
    for number in range(1, count + 1):
        message, content = f"Fix (#{number})\n\n{TEXT}", TEXT.replace("line", f"line of {number}")
        commands.append(
            f"commit refs/heads/main\ncommitter contributor-1 <> {1_500_000_000 + number} +0000\n"
            f"data {len(message)}\n{message}\nM 644 inline {number % 50}.txt\ndata {len(content)}\n{content}\n"
        )
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", folder], check=True)
    subprocess.run(["git", "-C", folder, "fast-import", "--quiet"], input="".join(commands).encode(), check=True)
    return folder


def peak_megabytes(source: str, count: int) -> float:
    with StandIn() as github, tempfile.TemporaryDirectory() as home:
        installation = Installation(home, (sys.executable, "-c", MEASURED), PYTHONPATH=str(ROOT), **github.environment)
        installation.run("migrate")
        widget = github.add("acme/widget")
        for number in range(1, count + 1) if source == "GitHub" else ():
            widget.pull(number, "Fix", body=TEXT, comments=[Remark(TEXT)], files=[File("a.py")])
        options = ["--git", clone_of(Path(home, "clone"), count)] if source == "git" else []
        output = installation.start("scrape", "acme/widget", *options, stdout=subprocess.PIPE).communicate()[0]
    assert f"{count:,} pull requests" in output
    return int(re.findall(r"VmHWM:\s*(\d+)", output)[0]) / 1024


if __name__ == "__main__":
    for source in ("git", "GitHub"):
        few, many = (peak_megabytes(source, count) for count in (2_000, 20_000))
        print(f"{source}: {few:.0f} MB at 2,000 items, {many:.0f} MB at 20,000", flush=True)
        assert many < 1.15 * few
