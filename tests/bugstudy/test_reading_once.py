"""What is read once lasts for one consistent read, in one thread."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from annotations.access.blindness import figures_are_withheld
from bugstudy.database.transactions import consistent_read, read_once


def test_a_result_is_shared_only_within_a_read_and_for_the_same_arguments(db):
    calls = count(1)
    read = read_once(lambda name="": next(calls))

    assert [read(), read()] == [1, 2]
    with consistent_read():
        with consistent_read():
            assert [read(), read("a"), read(name="b")] == [3, 4, 5]
        assert [read(), read("a"), read(name="b")] == [3, 4, 5]
        with ThreadPoolExecutor() as pool:
            assert pool.submit(read).result() == 6
    with pytest.raises(ZeroDivisionError), consistent_read():
        assert read() == 7
        raise ZeroDivisionError
    assert [read(), read()] == [8, 9]


def test_figures_are_withheld_by_member_and_from_the_next_read_on(team):
    def withheld():
        with consistent_read():
            return [figures_are_withheld(each) for each in (team.lead, team.rater_a)]

    [item] = team.decide(team.answer())
    assert withheld() == [False, False]
    team.open_round([item], raters=[team.rater_a])
    assert withheld() == [False, True]
