"""The sweep's programs, their order, and how their results are judged and counted."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from tvmfuzz import sweep
from tvmfuzz.boundaries import boundaries, defined_boundaries
from tvmfuzz.coverage import VALUES, Covered
from tvmfuzz.draw import boundary_values
from tvmfuzz.operators import OPERATORS
from tvmfuzz.reference import evaluate
from tvmfuzz.variants import call_with_variants


def test_the_variants_reach_just_the_combinations_that_coverage_counts():
    covered = Covered()
    for name, operator in OPERATORS.items():
        for dtype in operator.dtypes:
            _, variants = call_with_variants(name, dtype, Random(0))
            by_kind = {variant.boundary: variant.program for variant in variants if variant.boundary}
            assert set(by_kind) == set(defined_boundaries(operator, dtype)), (name, dtype)
            for program in by_kind.values():
                covered.add(program, evaluate(program), compared=True)
    part = covered.summary()[VALUES]
    assert part["tried"] == part["of"] > 2700


def test_each_operand_holds_each_value_alone_and_among_others():
    _, variants = call_with_variants("scatter_nd", "int32", Random(0))
    for place in (0, 2):
        operands = [variant.program.tensors[place].data for variant in variants]
        assert operands[0].size > 1
        for value in (0, 100, -100):
            shares = {(x == value).mean() for x in operands}
            assert 1 in shares
            assert any(0 < share < 1 for share in shares)


def test_every_boundary_value_is_tried_and_not_only_one_of_each_kind():
    _, variants = call_with_variants("exp", "float32", Random(0))
    held = np.concatenate([variant.program.tensors[0].data.ravel() for variant in variants])
    assert set(map(str, np.array(boundary_values("float32"), "float32"))) <= set(map(str, held))


def test_a_value_that_overflows_among_others_is_tried_among_zeros():
    _, variants = call_with_variants("sum", "int8", Random(0))
    assert any((variant.program.tensors[0].data == 127).any() for variant in variants)


def test_indices_keep_their_values():
    program, variants = call_with_variants("take", "int64", Random(0))
    assert boundaries(*(variant.program.tensors[0].data for variant in variants)) == ["large", "zero"]
    assert all(np.array_equal(variant.program.tensors[1].data, program.tensors[1].data) for variant in variants)


@pytest.fixture
def few_operators(monkeypatch):
    monkeypatch.setattr(sweep, "OPERATORS", {name: OPERATORS[name] for name in ("exp", "isnan")})


def subject(case):
    return case.program.operators[0], case.program.tensors[0].data.dtype.name


@pytest.mark.usefixtures("few_operators")
def test_all_is_run_once_early_and_on_the_other_versions_later():
    plan = sweep.Sweep(1, 3)
    turns = [plan.next_case() for _ in range(200)]
    early = Counter(subject(case) for case in turns[:8] if case)
    assert list(early.values()) == [1] * 6
    assert Counter((subject(case), case.place) for case in turns if case) == {
        (pair, place): 1 for pair in early for place in range(3)
    }


@pytest.mark.usefixtures("few_operators")
def test_a_call_that_fails_is_tried_again_on_each_version_but_not_for_ever():
    plan, places = sweep.Sweep(1, 3), []
    for _ in range(100):
        if plan.is_in_first_round and (case := plan.next_case()) and subject(case) == ("exp", "float16"):
            places.append(case.place)
            plan.try_again(case)
    assert Counter(places) == dict.fromkeys(range(3), sweep.ATTEMPTS // 3)
