"""Every number, date and name of the methods, in order, against a recount that shares no code with them."""

import re
from collections import Counter
from itertools import combinations, permutations
from types import SimpleNamespace
from unittest.mock import ANY

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from annotations.access.viewer import Owner
from findings.replication.contents import Contents
from findings.replication.methods import (
    agreement,
    data,
    estimates,
    evidence,
    models,
    rating,
    sampling,
    selection,
    settling,
    taxonomy,
)
from findings.replication.methods.document import Exhibit
from findings.tables.selectors import study_tables
from tests.annotations.predictions.conftest import server  # noqa: F401
from tests.findings.replication.histories import EXCLUDED, REPOSITORIES, History
from tests.findings.replication.own_study import CODES, OwnStudy
from tests.methods import assert_pages_say_what_a_package_says

NAME = r"Rater \d|Batch\d+|(?:New)?(?:TVM|Glow|nGraph)|\w+/[\w-]+|Symptom|Inclusion|kappa was|alpha was|or a label|typo"
FACT = re.compile(rf"({NAME}|none had|undefined|training|below|\d{{4}}-(?:\d\d-\d\d|Q\d))|(-?\d+(?:\.\d+)?)")


def text_of(topic, contents):
    """A topic's sentences and the rows of its tables, in its own order."""
    texts = []
    for _, piece in topic.pieces(contents):
        is_table = isinstance(piece, Exhibit)
        texts += [" ".join([name, *piece.texts(name)]) for name in piece.table.rows] if is_table else [piece]
    return "\n".join(texts)


def facts_in(text):
    return [words or float(number) for words, number in FACT.findall(text)]


def near(value, decimals=2):
    return pytest.approx(value, abs=0.501 * 10**-decimals)


def span(first, last):
    return [str(day) for day in dict.fromkeys([first, last]) if day]


def some(*counts):
    return [count for count in counts if count]


def data_facts(history):
    selected = history.selected
    yield from some(len(selected))
    for key, name in history.names.items():
        if own := [entry for entry in selected if entry.project == key]:
            yield from (*([len(own)] if len(own) < len(selected) else []), name, REPOSITORIES[key])
            if days := [entry.day for entry in own if entry.day]:
                yield from (*span(min(days), max(days)), *some(len(own) - len(days)))


def selection_facts(history):
    applied, removed = history.applied, sum(entry.is_removed for entry in history.entries)
    others = Counter(entry.origin for entry in history.entries if not entry.is_matched)
    funnel, steps = [], []
    if applied:
        no_keyword = sum(not entry.has_keyword for entry in applied.searched)
        steps = [len(applied.searched) - applied.scraped, -no_keyword, -history.screened]
    if matched := sum(entry.is_matched for entry in history.entries):
        keys = [key for key in REPOSITORIES if any(e.is_matched and e.project == key for e in history.entries)]
        searched = [entry for entry in applied.searched if entry.project in keys]
        unlabelled = sum(not entry.has_labels for entry in searched)
        windows = {applied.windows[key] for key in keys}
        yield from (str(applied.day), *(span(*applied.windows[keys[0]]) if len(windows) == 1 else []))
        yield from (*(["or a label"] if unlabelled < len(searched) else []), *(["typo"] if applied.screens else []))
        for key in keys if len(windows) > 1 else ():
            yield from (history.names[key], *span(*applied.windows[key]))
        # The items were stored without a scrape, so no window is covered.
        yield from map(history.names.get, keys)
        yield from dict.fromkeys([unlabelled, len(searched)]) if unlabelled else ()
        funnel += [(applied.scraped, steps)]
        funnel += [(matched, [others["import"], others["rule"], -removed])]
    elif others["import"] or others["rule"]:
        yield from some(others["import"], others["rule"], removed)
    elif applied:
        funnel += [(applied.scraped, steps)]
    yield from funnel_facts(history, funnel)


def funnel_facts(history, funnel):
    """`funnel` has each stage so far, with the steps after it. A stage with no step after it gives way to the next."""
    selected = history.selected
    last = len(selected)
    if decided := [entry for entry in selected if entry.decision]:
        waiting = sum(bool(entry.ratings) and not entry.decision for entry in selected)
        last = sum(entry.decision != EXCLUDED for entry in decided)
        funnel = [*funnel, (len(selected), [len(decided) + waiting - len(selected), -waiting])]
        funnel += [(len(decided), [last - len(decided)])]
    if facts := [number for stage, steps in funnel if any(steps) for number in (stage, *some(*steps))]:
        yield from (*facts, last)


def kappa_facts(pairs):
    """With the standard error of Fleiss, Cohen and Everitt (1969)."""
    if len({label for pair in pairs for label in pair}) < 2:
        return "undefined", []
    first, second = zip(*pairs, strict=True)
    kappa, shares = cohen_kappa_score(first, second), confusion_matrix(first, second) / len(pairs)
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    chance, terms = rows @ columns, np.eye(len(rows)) - np.add.outer(columns, rows) * (1 - kappa)
    variance = ((shares * terms**2).sum() - (kappa - chance * (1 - kappa)) ** 2) / (len(pairs) * (1 - chance) ** 2)
    margin = 1.96 * max(variance, 0) ** 0.5
    interval = [near(max(kappa - margin, -1)), near(min(kappa + margin, 1))]
    return kappa, interval if margin > 1e-5 else []


def alpha_facts(units):
    labels = [label for unit in units for label in unit]
    if len(set(labels)) < 2:
        return "undefined", []
    observed = sum((a != b) / (len(unit) - 1) for unit in units for a, b in permutations(unit, 2))
    expected = sum(a != b for a, b in permutations(labels, 2)) / (len(labels) - 1)
    # The bounds are a bootstrap's, which has tests of its own.
    return 1 - observed / expected, [ANY, ANY]


def coefficients(entries):
    """By name: kappa for two raters or alpha for more, with each pair's own kappa."""
    rated = [entry.ratings for entry in entries if len(entry.ratings) > 1]
    scales = {"Symptom": [{id: label for id, label in each.items() if label != EXCLUDED} for each in rated]}
    if any(EXCLUDED in each.values() for each in rated):
        scales["Inclusion"] = [{id: label == EXCLUDED for id, label in each.items()} for each in rated]
    found = {}
    for name, units in scales.items():
        shared, by_pair = [unit for unit in units if len(unit) > 1], {}
        team = sorted({id for unit in shared for id in unit})
        for a, b in combinations(team, 2):
            if pairs := [(unit[a], unit[b]) for unit in units if a in unit and b in unit]:
                left_out = sum(a in each and b in each for each in rated) - len(pairs)
                by_pair[a, b] = (*kappa_facts(pairs), len(pairs), left_out)
        if team:
            alpha = (*alpha_facts([list(unit.values()) for unit in shared]), len(shared), None)
            value, interval, n, left_out = alpha if len(team) > 2 else by_pair[tuple(team)]
            found[name] = SimpleNamespace(value=value, interval=interval, n=n, left_out=left_out, by_pair=by_pair)
            found[name].is_alpha = len(team) > 2
    return found


def printed(value):
    return value if value == "undefined" else near(value)


def pseudonyms_of(history):
    rater_ids = sorted({id for round in history.rounds for id in round.raters})
    return {id: f"Rater {place}" for place, id in enumerate(rater_ids, 1)}


def shared_by(rounds):
    return [entry for round in rounds for entry in round.entries if len(entry.ratings) > 1]


def agreement_facts(history):
    rounds = history.rounds
    measured = [round for round in rounds if coefficients(round.entries)]
    counting = [round for round in measured if not round.is_training] or measured
    tabled = {(round.name,): coefficients(round.entries) for round in measured}
    in_text, scope = {}, ()
    if len(counting) > 1:
        in_text, scope = coefficients(shared_by(counting)), [each.name for each in measured if each not in counting]
    elif len(measured) == 1:
        scope, in_text = tabled.popitem()
    if len(counting) < len(measured):
        tabled["training",] = coefficients(shared_by(measured))

    columns = list(dict.fromkeys(name for found in tabled.values() for name in found))
    rows = {(round.name,): ["training"] * round.is_training + [len(round.raters)] for round in rounds}
    for round in rounds:
        rows[round.name,] += [len(round.entries), len(shared_by([round]))]
    for row in rows | tabled:
        found = tabled.get(row, {})
        yield from (*row, *rows.get(row, ()), *(printed(found[name].value) for name in columns if name in found))
    if not measured:
        return

    yield 0.8
    for words, is_alpha in (("kappa was", False), ("alpha was", True)):
        if own := {name: each for name, each in in_text.items() if each.is_alpha == is_alpha}:
            yield from (*scope, words)
        for name, each in own.items():
            yield from (printed(each.value), name, *([95, *each.interval] if each.interval else []))
            yield from (each.n, *some(each.left_out))
    judged = {}
    for entries in (*(round.entries for round in measured), shared_by(measured), shared_by(counting)):
        judged |= {name: each.value for name, each in coefficients(entries).items()}
    if below := [name for name, value in judged.items() if value != "undefined" and value < 0.8 - 1e-9]:
        yield from (*below, "below")
    elif not in_text and "undefined" not in judged.values():
        yield from judged
    if "Symptom" not in judged and any(entry.decision not in (None, EXCLUDED) for entry in history.selected):
        yield "Symptom"

    for row, found in tabled.items():
        for name, each in found.items():
            yield from (*row, name, *each.interval, each.n, *([] if each.is_alpha else [each.left_out]))
    for row, found in (*tabled.items(), (scope, in_text)):
        for name, each in found.items():
            for pair, (value, interval, n, left_out) in each.by_pair.items() if each.is_alpha else ():
                yield from (*row, name, *map(pseudonyms_of(history).get, pair), printed(value), *interval, n, left_out)


def rating_facts(history):
    if rounds := history.rounds:
        rated, twice = sum(len(round.entries) for round in rounds), len(shared_by(rounds))
        yield from (len(rounds), len(pseudonyms_of(history)), rated)
        yield from (twice, near(100 * twice / rated, 1)) if 0 < twice < rated else ()
        yield from some(sum(bool(entry.ratings) and not entry.is_selected for entry in history.entries))


def sampling_facts(history):
    drawn = [round.name for round in history.rounds if round.count < round.pool]
    yield from drawn if len(drawn) < len(history.rounds) else ()
    for round in history.rounds:
        yield from (round.name, *span(round.opened, round.closed))
        yield from (round.count, round.pool, round.seed) if round.count < round.pool else (round.pool,)
        yield from map(pseudonyms_of(history).get, round.raters)


def taxonomy_facts(history):
    """The codebook is the preset's, of 2021, and no step changes it."""
    return ["Symptom", history.study.dimensions.get(key="symptom").codes.count(), "ESEC/FSE", 2021]


def evidence_facts(history):
    held = {entry: entry.seen for entry in history.selected if entry.seen}
    if missing := some(*(sum(not parts[place] for parts in held.values()) for place in range(3))):
        yield from (len(held), *(count if count < len(held) else "none had" for count in missing))
    dated = sorted((entry for entry in held if entry.day), key=lambda entry: entry.day)
    years, periods = {entry.day.year for entry in dated}, {}
    for entry in dated:
        period = entry.day.year if len(years) > 1 else f"{entry.day.year}-Q{(entry.day.month - 1) // 3 + 1}"
        periods.setdefault(period, []).append(held[entry])
    shares = {
        period: tuple(100 * sum(each) / len(own) for each in zip(*own, strict=True)) for period, own in periods.items()
    }
    for period, row in shares.items() if len(set(shares.values())) > 1 else ():
        yield from (period, len(periods[period]), *(near(share, 0) for share in row))
    yield from some(sum(entry.origin == "import" for entry in history.selected))


def settling_facts(history):
    selected = history.selected
    if not (decided := [entry for entry in selected if entry.decision]):
        return
    ways = Counter(entry.decided_by for entry in decided)
    counts = some(*(ways[way] for way in ("agreement", "adjudication", "one rater", "import")))
    yield from (len(decided), *(counts if len(counts) > 1 else []))
    yield sum(entry.decision != EXCLUDED for entry in decided)


RECOUNTS = {
    data: data_facts,
    selection: selection_facts,
    rating: rating_facts,
    sampling: sampling_facts,
    agreement: agreement_facts,
    taxonomy: taxonomy_facts,
    evidence: evidence_facts,
    settling: settling_facts,
}


def wilson(hits, n):
    """In percent."""
    share, spread = hits / n, 1.96**2 / n
    reach = (spread * share * (1 - share) + spread**2 / 4) ** 0.5
    return [100 * (share + spread / 2 + side * reach) / (1 + spread) for side in (-1, 1)]


def test_the_analysis_and_a_models_appendix_equal_a_recount(db, server):  # noqa: F811
    own = OwnStudy()
    own.round("Batch1", 30)
    own.model_run()
    study, contents = own.study, Contents(Owner(own.study))
    numbers = [number for number in range(1, 121, 2) if 10 * number >= 61]
    rated = study.candidates.filter(assignments__isnull=False).distinct().values_list("item__number", flat=True)
    bugs = [number for number in rated if number % 9 != 1]

    assert facts_in(text := text_of(estimates, contents)) == [len(numbers), 30, 95], text

    # The stand-in takes every item for a bug with the first code, so its kappas are 0 and have no interval.
    rows = []
    for dimension in own.dimensions:
        names, first = CODES[dimension.name], dimension.codes.earliest("id").name
        rows.append((dimension.name, sum(names[number // 2 % len(names)] == first for number in bugs), len(bugs)))
    accuracy = []
    for name, hits, n in (*rows, ("Inclusion", len(bugs), 30)):
        bounds = (near(bound, 1) for bound in wilson(hits, n))
        accuracy += [*facts_in(name), near(100 * hits / n, 1), *bounds, 0, n]
    run, asked = study.model_runs.get(), len(numbers)
    request = [run.id, -2026, 1, f"{run.created_at:%Y-%m-%d}", 0, 2000, 12000, asked, 100 * asked, 10 * asked]
    text = re.sub(r"(?<=\d),(?=\d)", "", text_of(models, contents))
    assert facts_in(text) == ["training", *accuracy, *request], text
    assert_pages_say_what_a_package_says(study)


@pytest.mark.parametrize("seed", range(6))
def test_the_methods_and_the_windows_equal_a_recount(team, seed, tmp_path):
    history = History(team, seed, tmp_path)
    for _ in range(3):
        history.run(14)

        contents = Contents(Owner(team.study), is_for_a_page=bool(seed % 2))
        for topic, recount in RECOUNTS.items():
            assert facts_in(text := text_of(topic, contents)) == list(recount(history)), text
        table = study_tables(team.study)["collection"]
        for entry in history.selected:
            since, until, *_ = table.rows[history.names[entry.project]]
            if entry.day and entry.decision not in (None, EXCLUDED):
                assert (since or "0") <= str(entry.day) <= (until or "9")
    assert history.rounds
    assert_pages_say_what_a_package_says(team.study)
