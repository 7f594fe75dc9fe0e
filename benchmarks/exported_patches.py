"""The benchmark export on real clones: do each bug's two patches lead from `base_commit` to the tree of `commit`?

python -m benchmarks.exported_patches pallets/flask=CLONE apache/bookkeeper=CLONE [--since DAY --until DAY]

Every landed pull request with "fix" or "bug" in its title stands for a bug. The targets are that every exported bug
applies, and that 90% of the bugs are exported.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.scrape_git import plain_clone
from tests.processes import Installation

FEATURES = {
    "a rename": r"^rename from ",
    "a change of mode": r"^old mode ",
    "a new executable or link": r"^new file mode (?:100755|120000)",
    "no final newline": r"^\\ No newline",
}


def applies(clone: Path, row: dict[str, Any], work: Path) -> bool:
    """In a real checkout, as a user of the benchmark would."""

    def git(*arguments: str, given: str = "") -> str:
        call = ["git", f"--git-dir={clone}", "--work-tree=.", *arguments]
        return subprocess.run(call, cwd=work, input=given.encode(), capture_output=True, check=True).stdout.decode()

    # Files that a snapshot lacks cannot be checked out, so only those that the fix touches are.
    paths = git("diff-tree", "-r", "-z", "--name-only", "--no-renames", row["base_commit"], row["commit"])
    before = git("diff-tree", "-r", "-z", "--name-only", "--diff-filter=a", row["base_commit"], row["commit"])
    git("read-tree", row["base_commit"])
    git("checkout-index", "-z", "--stdin", given=before)
    try:
        for patch in filter(None, (row["patch"], row["test_patch"])):
            git("apply", given=patch)
    except subprocess.CalledProcessError:
        return False
    written = "".join(f"{path.relative_to(work)}\0" for path in work.rglob("*") if path.is_symlink() or path.is_file())
    git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", given=paths + written)
    return git("write-tree", "--missing-ok") == git("rev-parse", f"{row['commit']}^{{tree}}")


def check(name: str, source: str, since: str, until: str) -> bool:
    with tempfile.TemporaryDirectory() as home:
        clone, bugstudy = plain_clone(source, Path(home, "clone")), Installation(home).run
        bugstudy("scrape", name, "--git", clone, "--since", since, "--until", until)
        items = map(json.loads, bugstudy("export_items", name).stdout.splitlines())
        links = [item["url"] for item in items if item["number"] and re.search("(?i)fix|bug", item["title"])]
        (sheet := Path(home, "bugs.csv")).write_text("link,sort\n" + "".join(f"{link},Fix\n" for link in links))
        bugstudy("import_labels", sheet, "--study", "bugs", "--item", "link", "--label", "sort", "--new-codes")
        exported = bugstudy("export_labels", "--study", "bugs", "--layout", "benchmark", "--private", "include")
        rows, wrong = [json.loads(line) for line in exported.stdout.splitlines()], []
        for row in rows:
            with tempfile.TemporaryDirectory() as work:
                wrong += [] if applies(clone, row, Path(work)) else [row["instance_id"]]
    texts = [row["patch"] + row["test_patch"] for row in rows]
    seen = {feature: sum(bool(re.search(sign, text, re.M)) for text in texts) for feature, sign in FEATURES.items()}
    left_out = [line for line in exported.stderr.splitlines() if " is left out. " in line]
    reasons = Counter(re.sub(r"^.*: |^\S+ is left out\. \S+ ", "", line) for line in left_out)
    print(
        f"{name}: {len(rows):,} of {len(links):,} bugs exported ({len(rows) / len(links):.1%}), and "
        f"{len(rows) - len(wrong):,} give the fixed tree {wrong[:10]}\n  with {seen}\n  left out: {dict(reasons)}",
        flush=True,
    )
    return not wrong and len(rows) >= 0.9 * len(links)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="OWNER/NAME=PATH", help="a bare clone, or a clone's .git")
    parser.add_argument("--since", default="2015-01-01")
    parser.add_argument("--until", default="2025-12-31")
    options = parser.parse_args()
    results = [check(*clone.split("=", 1), options.since, options.until) for clone in options.clones]
    raise SystemExit(not all(results))


if __name__ == "__main__":
    main()
