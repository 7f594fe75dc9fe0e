"""Every number, date and name of the methods, in order, against a recount that shares no code with them."""

import re
from collections import Counter
from itertools import combinations, permutations
from unittest.mock import ANY

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from annotations.access.viewer import Owner
from findings.replication.contents import Contents
from findings.replication.methods import evidence, rating, screening, selection, settling
from findings.tables.selectors import study_tables
from tests.findings.replication.histories import EXCLUDED, REPOSITORIES, History

NAME = r"Rater \d|Batch\d+|(?:New)?(?:TVM|Glow|nGraph)|\w+/[\w-]+|Symptom|inclusion|kappa was|alpha was|or a label|typo"
FACT = re.compile(rf"({NAME}|training round|\d{{4}}-(?:\d\d-\d\d|Q\d))|(-?\d+(?:\.\d+)?)")


def facts_in(topic, contents):
    text = " ".join(topic.paragraphs(contents))
    return [words or float(number) for words, number in FACT.findall(text)]


def near(value, decimals=2):
    return pytest.approx(value, abs=0.501 * 10**-decimals)


def span(first, last):
    return [str(day) for day in dict.fromkeys([first, last]) if day]


def some(*counts):
    return [count for count in counts if count]


def selection_facts(history):
    selected = history.selected
    yield len(selected)
    for key, name in history.names.items():
        if own := [entry for entry in selected if entry.project == key]:
            yield from (len(own), name)
            if days := [entry.day for entry in own if entry.day]:
                yield from (*span(min(days), max(days)), *some(len(own) - len(days)))
    if matched := sum(entry.is_matched for entry in selected):
        keys = [key for key in REPOSITORIES if any(e.is_matched and e.project == key for e in history.entries)]
        searched = [entry for entry in history.applied.searched if entry.project in keys]
        unlabelled = sum(not entry.has_labels for entry in searched)
        yield from (matched, *(["or a label"] if unlabelled < len(searched) else []))
        yield from (*(["typo"] if history.applied.screens else []), str(history.applied.day))
        for key in keys:
            yield from (history.names[key], REPOSITORIES[key], *span(*history.applied.windows[key]))
        yield from (unlabelled, len(searched)) if unlabelled else ()
    others = Counter(entry.origin for entry in selected if not entry.is_matched)
    yield from some(others["import"], others["rule"], sum(entry.is_removed for entry in history.entries))


def kappa_facts(pairs):
    """With the standard error of Fleiss, Cohen and Everitt (1969)."""
    if len({label for pair in pairs for label in pair}) < 2:
        return [], []
    first, second = zip(*pairs, strict=True)
    kappa, shares = cohen_kappa_score(first, second), confusion_matrix(first, second) / len(pairs)
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    chance, terms = rows @ columns, np.eye(len(rows)) - np.add.outer(columns, rows) * (1 - kappa)
    variance = ((shares * terms**2).sum() - (kappa - chance * (1 - kappa)) ** 2) / (len(pairs) * (1 - chance) ** 2)
    margin = 1.96 * max(variance, 0) ** 0.5
    interval = [95, near(max(kappa - margin, -1)), near(min(kappa + margin, 1))]
    return [near(kappa)], interval if margin > 1e-5 else []


def alpha_facts(units):
    labels = [label for unit in units for label in unit]
    if len(set(labels)) < 2:
        return [], []
    observed = sum((a != b) / (len(unit) - 1) for unit in units for a, b in permutations(unit, 2))
    expected = sum(a != b for a, b in permutations(labels, 2)) / (len(labels) - 1)
    # The bounds are a bootstrap's, which has tests of its own.
    return [near(1 - observed / expected)], [95, ANY, ANY]


def agreement_facts(entries, pseudonyms):
    rated = [entry.ratings for entry in entries if len(entry.ratings) > 1]
    scales = {"Symptom": [{id: label for id, label in each.items() if label != EXCLUDED} for each in rated]}
    if any(EXCLUDED in each.values() for each in rated):
        scales["inclusion"] = [{id: label == EXCLUDED for id, label in each.items()} for each in rated]
    kappas, alphas = {}, {}
    for name, units in scales.items():
        for a, b in combinations(pseudonyms, 2):
            if pairs := [(unit[a], unit[b]) for unit in units if a in unit and b in unit]:
                left_out = sum(a in each and b in each for each in rated) - len(pairs)
                value, interval = kappa_facts(pairs)
                kappas.setdefault((a, b), []).extend([*value, name, *interval, len(pairs), *some(left_out)])
        shared = [unit for unit in units if len(unit) > 1]
        if len(team := tuple(sorted({id for unit in shared for id in unit}))) > 2:
            value, interval = alpha_facts([list(unit.values()) for unit in shared])
            alphas.setdefault(team, []).extend([*value, name, *interval, len(shared)])
    for words, figures in (("kappa was", kappas), ("alpha was", alphas)):
        for team, facts in figures.items():
            yield from (words, *facts, *map(pseudonyms.get, team))


def rating_facts(history):
    if not (rounds := history.rounds):
        return
    rater_ids = sorted({id for round in rounds for id in round.raters})
    pseudonyms = {id: f"Rater {place}" for place, id in enumerate(rater_ids, 1)}
    rated = [entry for round in rounds for entry in round.entries]
    twice = sum(len(entry.ratings) > 1 for entry in rated)
    yield from (len(rounds), len(rater_ids), len(rated), twice, near(100 * twice / len(rated), 1))
    for round in rounds:
        size, raters = min(round.count, round.pool), len(round.raters)
        yield from (round.name, size, size, *((round.pool, round.seed) if size < round.pool else ()))
        yield from (*([raters] if raters > 1 else []), *map(pseudonyms.get, round.raters), size, raters)
        yield from (*span(round.opened, round.closed), *(["training round"] if round.is_training else []))
        yield from agreement_facts(round.entries, pseudonyms)
    if len(rounds) > 1:
        yield from agreement_facts(rated, pseudonyms)
        if any(round.is_training for round in rounds):
            yield from agreement_facts([e for r in rounds if not r.is_training for e in r.entries], pseudonyms)


def share_facts(held):
    yield from (sum(parts[place] for parts in held.values()) for place in range(3))
    dated = sorted((entry for entry in held if entry.day), key=lambda entry: entry.day)
    years, periods = {entry.day.year for entry in dated}, {}
    for entry in dated:
        period = entry.day.year if len(years) > 1 else f"{entry.day.year}-Q{(entry.day.month - 1) // 3 + 1}"
        periods.setdefault(period, []).append(held[entry])
    for place in range(3):
        shares = {period: 100 * sum(parts[place] for parts in own) / len(own) for period, own in periods.items()}
        if len(set(shares.values())) > 1:
            for period, share in shares.items():
                yield from (near(share, 0), len(periods[period]), period)


def evidence_facts(history):
    if seen := {entry: entry.seen for entry in history.selected if entry.seen}:
        yield from (len(seen), *share_facts(seen))
    yield from some(sum(entry.origin == "import" for entry in history.selected))


def settling_facts(history):
    selected = history.selected
    if not (decided := [entry for entry in selected if entry.decision]):
        return
    ways = Counter(entry.decided_by for entry in decided)
    yield from (len(decided), *some(*(ways[way] for way in ("agreement", "adjudication", "one rater", "import"))))
    yield from [1] if ways["adjudication"] else []
    yield from some(sum(bool(entry.ratings) and not entry.decision for entry in selected), len(selected) - len(decided))
    bugs = sum(entry.decision != EXCLUDED for entry in decided)
    yield from (bugs, bugs, *some(len(decided) - bugs))


RECOUNTS = {
    selection: selection_facts,
    screening: lambda history: some(history.screened),
    rating: rating_facts,
    evidence: evidence_facts,
    settling: settling_facts,
}


@pytest.mark.parametrize("seed", range(6))
def test_the_methods_and_the_windows_equal_a_recount(team, seed, tmp_path):
    history = History(team, seed, tmp_path)
    for _ in range(3):
        history.run(14)

        contents = Contents(Owner(team.study))
        for topic, recount in RECOUNTS.items():
            assert facts_in(topic, contents) == list(recount(history)), list(topic.paragraphs(contents))
        table = study_tables(team.study)["collection"]
        for entry in history.selected:
            since, until, *_ = table.rows[history.names[entry.project]]
            if entry.day and entry.decision not in (None, EXCLUDED):
                assert (since or "0") <= str(entry.day) <= (until or "9")
    assert history.rounds
