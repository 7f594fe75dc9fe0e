"""The operators that programs are made of, each with a NumPy model and a way to draw fitting arguments."""

from tvmfuzz.operators import elementwise, indexing, layers, reductions, shapes, windows  # noqa: F401
from tvmfuzz.operators.base import OPERATORS, Operator

__all__ = ["OPERATORS", "Operator"]
