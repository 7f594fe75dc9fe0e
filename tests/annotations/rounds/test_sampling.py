import random
from collections import Counter, defaultdict
from itertools import combinations

import pytest

from annotations.rounds.sampling import allocate, assign, draw, hand_over, size_for_margin, size_for_percent


def drawn_in_proportion(stratum_of, size, seed):
    return draw(stratum_of, allocate(size, Counter(stratum_of.values()), seed), seed)


@pytest.mark.parametrize(
    ("percent", "population", "size"),
    [(5, 1361, 68), (10, 1361, 136), (10, 25, 3), (0.7, 500, 4), (1, 3, 1), (5, 0, 0)],
)
def test_a_percentage_rounds_half_up_and_is_at_least_one(percent, population, size):
    assert size_for_percent(percent, population) == size


@pytest.mark.parametrize(
    ("confidence", "margin", "population", "size"),
    [(95, 5, 1000, 278), (95, 5, 10_000, 370), (95, 5, 10**9, 385), (99, 5, 10**9, 664), (95, 5, 10, 10)],
)
def test_confidence_and_margin_give_the_textbook_sizes(confidence, margin, population, size):
    assert size_for_margin(confidence, margin, population) == size


def test_strata_get_their_share_to_within_one():
    chance = random.Random(1)
    for seed in range(200):
        strata = {str(n): chance.randint(1, 50) for n in range(chance.randint(1, 8))}
        total = sum(strata.values())
        size = chance.randint(0, total)
        shares = allocate(size, strata, seed)
        assert sum(shares.values()) == size
        assert all(abs(shares[name] - size * count / total) < 1 for name, count in strata.items())


def test_a_draw_depends_on_the_seed_alone_and_favours_no_item():
    items = {f"owner/name#{n}": "" for n in range(20)}
    assert (
        drawn_in_proportion(items, 5, 1)
        == drawn_in_proportion(dict(reversed(items.items())), 5, 1)
        != drawn_in_proportion(items, 5, 2)
    )
    chosen = Counter(key for seed in range(2000) for key in drawn_in_proportion(items, 5, seed))
    # Each expects 500, with a standard deviation of 19.
    assert len(chosen) == 20 and all(420 < count < 580 for count in chosen.values())


@pytest.mark.parametrize(("team_size", "per_item"), [(2, 2), (3, 2), (4, 2), (5, 2), (6, 2), (5, 3), (3, 1)])
def test_loads_are_even_and_partners_rotate(team_size, per_item):
    pairs = assign(list(map(str, range(301))), range(team_size), per_item=per_item, seed=3)
    raters_of = defaultdict(set)
    for key, rater in pairs:
        raters_of[key].add(rater)
    loads = Counter(rater for _, rater in pairs).values()
    assert Counter(map(len, raters_of.values())) == {per_item: 301}
    assert max(loads) - min(loads) <= 1
    if per_item > 1:
        partners = Counter(pair for raters in raters_of.values() for pair in combinations(sorted(raters), 2))
        assert len(partners) == team_size * (team_size - 1) // 2
        assert max(partners.values()) <= 1.25 * min(partners.values())


def test_the_hidden_share_is_spread_through_each_queue():
    pairs = assign(list(map(str, range(1000))), [1, 2], per_item=1, twice_percent=20, seed=5)
    ratings = Counter(key for key, _ in pairs)
    assert Counter(ratings.values()) == {1: 800, 2: 200}
    queue = [ratings[key] == 2 for key, rater in pairs if rater == 1]
    assert len(queue) == 600 and 75 < sum(queue[:300]) < 125


def test_a_hand_over_evens_loads_and_never_gives_an_item_twice():
    assert hand_over({1: {9}, 2: {9, 7}, 3: {9, 7, 8}}, {7: 0, 8: 0}) == {1: 7, 2: 8}
