"""The kinds of boundary value, and which of them give an operator a defined result."""

import numpy as np

from tvmfuzz.operators import Operator

Array = np.ndarray

LARGE = 100
BOUNDARIES = ("zero", "nan", "infinite", "large")


def boundary_places(x: Array) -> dict[str, Array]:
    """For each kind of boundary value that x holds, a mask of the elements."""
    if x.dtype.kind == "b" or not x.size:
        return {}
    size = np.abs(x.astype("float64"))
    if size.min() > 0 and size.max() < LARGE:
        return {}
    held = {"zero": size == 0, "nan": np.isnan(size), "infinite": np.isinf(size)}
    held["large"] = (size >= LARGE) & np.isfinite(size)
    return {name: places for name, places in held.items() if places.any()}


def boundaries(*arrays: Array) -> list[str]:
    """The kinds of boundary value that any of the arrays holds."""
    return sorted({name for x in arrays for name in boundary_places(x)})


def defined_boundaries(operator: Operator, dtype: str) -> list[str]:
    """The kinds of boundary value for which some call of this operator, on this type, has a defined result."""
    if dtype == "bool" or not any(parameter[0] in "@*" for parameter in operator.parameters):
        return []
    kinds = ["zero", "large"]
    if dtype[0] == "f":
        kinds += {"any": ["infinite", "nan"], "ordered": ["infinite"], "moderate": []}[operator.values]
    if operator.largest(dtype) < LARGE:
        kinds.remove("large")
    return [kind for kind in kinds if {kind, f"{kind} {dtype}"}.isdisjoint(operator.undefined_for)]
