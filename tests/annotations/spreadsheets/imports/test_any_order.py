"""The order of a file's rows and columns moves no figure: a shuffled file gives the right ones, or a question."""

import csv
import io
import random
from collections import Counter

import pytest
from django.db import transaction
from sklearn.metrics import cohen_kappa_score

from bugstudy.errors import Refusal
from tests.annotations.spreadsheets.imports.helpers import PULL, agreement, tally

CODES = ["Crash", "Hang", "Leak"]
PARTS = ["door", "fan", "vent"]
# For each layout: its files, each as its options and columns, and whether it has only one reading.
LAYOUTS = {
    "columns": ([("--label s@a=a --label s@b=b", "key a b")], True),
    "a file each": ([("--label s@a=a", "key a"), ("--label s@b=b", "key b")], True),
    "two-part key": ([(f"--item link --item part --label s@{r}={r}", f"link part {r}") for r in "ab"], True),
    "rows with a text": ([(f"--each-row --label s@{r}={r}", f"text {r}") for r in "ab"], True),
    "rows of a link": ([(f"--each-row --label s@{r}={r}", f"link part {r}") for r in "ab"], True),
    "rows with nothing": ([(f"--each-row --label s@{r}={r}", r) for r in "ab"], False),
    "rows that look alike": ([(f"--each-row --label s@{r}={r}", f"part {r}") for r in "ab"], False),
    "rows with a count": ([(f"--each-row --item link --label s@{r}={r}", f"n link part {r}") for r in "ab"], False),
    "half a key": ([("--label s@a=a --label s@b=b", "link part a b")], False),
}


def units(chance):
    found = []
    for number in range(12):
        a = chance.choice(CODES)
        b = a if chance.random() < 0.6 else chance.choice(CODES)
        link, part = f"{PULL}{number // 3 + 1}", PARTS[number % 3]
        found.append({"key": f"KILN-{number}", "link": link, "part": part, "text": f"{part} {'o' * number}h"})
        found[-1] |= {"a": a, "b": b}
    return found


def shuffled(rows, columns, chance):
    columns, rows = chance.sample(columns, len(columns)), chance.sample(rows, len(rows))
    lines = [[(row | {"n": number})[name] for name in columns] for number, row in enumerate(rows, 1)]
    csv.writer(text := io.StringIO()).writerows([columns, *lines])
    return text.getvalue()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_shuffled_file_gives_the_right_figures_or_a_question(load, layout):
    files, has_one_reading = LAYOUTS[layout]
    for seed in range(4):
        chance = random.Random(f"{layout} {seed}")
        rows = units(chance)
        kappa = cohen_kappa_score([row["a"] for row in rows], [row["b"] for row in rows])
        with transaction.atomic():
            try:
                for flags, columns in files:
                    load(shuffled(rows, columns.split(), chance), f"{flags} --new-codes")
            except Refusal as refusal:
                if has_one_reading or not refusal.has_choices:
                    raise
            else:
                assert agreement("n", "kappa")["s"] == (12, pytest.approx(kappa, abs=1e-6))
                assert tally("s") == Counter(row["a"] for row in rows if row["a"] == row["b"])
            transaction.set_rollback(True)
