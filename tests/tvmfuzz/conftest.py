import numpy as np
import pytest

from tvmfuzz.environments import interpreter
from tvmfuzz.graph import SEEDS, read_tests
from tvmfuzz.program import Call, Program, Tensor


@pytest.fixture(scope="session")
def graph():
    return read_tests(SEEDS)


@pytest.fixture(scope="session")
def tvm_python():
    """Real TVM, from the user's cache or else installed into it."""
    return interpreter("0.26.0", print)


@pytest.fixture(scope="session")
def chain():
    """`chain(x, "exp", ("sum", {"axis": 0}))` is a program in which each call takes the result of the last."""

    def chain(data, *steps, **fields):
        calls = []
        for step in steps:
            operator, arguments = (step, {}) if isinstance(step, str) else step
            calls.append(Call(f"v{len(calls)}", operator, (calls[-1].name if calls else "x0",), arguments))
        data = data if isinstance(data, np.ndarray) else np.array(data, "float32")
        return Program((Tensor("x0", data),), tuple(calls), (calls[-1].name,), **fields)

    return chain
