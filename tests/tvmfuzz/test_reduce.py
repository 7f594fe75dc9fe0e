from dataclasses import replace

import numpy as np

from tvmfuzz.causes import traits
from tvmfuzz.generator import Generator
from tvmfuzz.passes import FUSION
from tvmfuzz.program import Pass
from tvmfuzz.reduce import reduce
from tvmfuzz.reference import is_defined


def test_only_what_the_fault_needs_is_left(chain):
    data = np.linspace(-500, 500, 60).astype("float16").reshape(3, 4, 5)
    steps = "abs", ("flip", {"axis": 1}), "tanh", ("sum", {"axis": [0], "keepdims": True}), "negative"
    program = chain(data, *steps, passes=(*FUSION, Pass("Normalize")), hints={"x0": "main"}, symbolic=4)

    def fails(candidate):
        sums = [call for call in candidate.calls if call.operator == "sum" and call.arguments.get("keepdims")]
        return bool(sums) and "tanh" in candidate.operators and Pass("FoldConstant") in candidate.passes

    small = reduce(program, fails)
    assert traits(small) == {"tanh", "sum", "sum: keepdims=True", "FoldConstant"}
    assert [(tensor.data.dtype.name, tensor.data.size) for tensor in small.tensors] == [("float32", 1)]
    assert traits(small) < traits(program)


def test_what_matters_is_named_among_the_traits(chain):
    program = chain(np.array([[0, np.inf, 1]], "float64"), "exp")
    small = reduce(program, lambda p: p.tensors[0].data.dtype == "float64" and np.isinf(p.tensors[0].data).any())
    assert traits(small) == {"exp", "exp: float64", "exp: extreme values", "exp: infinite"}


def test_a_symbolic_length_never_becomes_one(chain):
    program = chain(np.ones((5, 3), "float32"), "squeeze", symbolic=5)
    small = reduce(program, lambda p: p.symbolic is not None)
    assert (small.symbolic, small.tensors[0].data.shape) == (2, (2, 1))


def test_no_step_changes_whether_a_program_is_valid(graph):
    generator, rng = Generator(graph, 9), np.random.default_rng(0)
    programs = [generator.program(index) for index in range(200)]

    def fails(candidate):
        assert is_defined(candidate) == candidate.valid
        assert is_defined(replace(candidate, calls=candidate.calls[:-1]))
        return rng.random() < 0.5

    for program in programs[:50] + [program for program in programs if not program.valid]:
        assert traits(reduce(program, fails))
