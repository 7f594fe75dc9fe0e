"""Operators that read or write elements by their position."""

from typing import Any

import numpy as np

from tvmfuzz.draw import Draw, require
from tvmfuzz.operators.base import INTEGERS, NUMBERS, Array, Drawn, define, resized

REDUCTIONS: dict[str, Any] = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def inside(indices: Array, length: Any) -> Array:
    require(indices.dtype.kind in INTEGERS and ((indices >= 0) & (indices < length)).all())
    return indices.astype("int64")


def sample_take(draw: Draw, x: Array) -> Drawn:
    axis, mode = draw.axis(x.ndim), draw.pick("fast", "fast", "wrap", "clip")
    beyond = 0 if mode == "fast" else 6
    indices = draw.indices(draw.shape(draw.between(0, 2)), -beyond, x.shape[axis] - 1 + beyond)
    return [x, indices], {"axis": axis, "mode": mode}


def take(x: Array, indices: Array, axis: int | None = None, mode: Any = "fast") -> Any:
    require((axis is not None or x.ndim == 1) and x.shape[axis or 0] and indices.dtype.kind == "i")
    if mode == "fast":
        return np.take(x, inside(indices, x.shape[axis or 0]), axis)
    require((np.abs(indices.astype(float)) < 1000).all())  # NumPy wraps one step at a time
    return np.take(x, indices, axis, mode=mode)


def sample_slice(draw: Draw, x: Array) -> Drawn:
    axes = draw.axes(x.ndim)
    begin, end, strides = [], [], []
    for axis in axes:
        length, stride = x.shape[axis], draw.pick(1, 1, 2, 3, -1, -2)
        low = draw.between(0, max(length - 1, 0))
        ends = [low, draw.between(low + 1, length + 1)] if stride > 0 else [low, draw.pick(-length - 1, -99)]
        if draw.odd_shapes:
            ends = draw.several(2, -length - 2, length + 2)
        begin.append(ends[0])
        end.append(ends[1])
        strides.append(stride)
    return [x], {"axes": axes, "begin": begin, "end": end, "strides": strides}


def strided_slice(x: Array, axes: Any, begin: Any, end: Any, strides: Any = None) -> Array:
    slices = [slice(None)] * x.ndim
    require(len({axis % x.ndim for axis in axes}) == len(axes))
    for axis, *limits in zip(axes, begin, end, [1] * len(axes) if strides is None else strides, strict=True):
        slices[axis] = slice(*limits)
    return x[tuple(slices)]


def sample_dynamic_slice(draw: Draw, x: Array) -> Drawn:
    strides = np.array([draw.pick(1, 1, 2, -1) for _ in x.shape], "int64")
    return [x, draw.indices([x.ndim], -4, 2, "int64"), draw.indices([x.ndim], -6, 6, "int64"), strides], {}


def dynamic_slice(x: Array, *limits: Array) -> Array:
    require(all(limit.dtype == "int64" for limit in limits))
    return strided_slice(x, range(x.ndim), *limits)


def sample_gather(draw: Draw, x: Array) -> Drawn:
    axis = draw.axis(x.ndim)
    return [x, draw.indices(resized(x.shape, axis, draw.length()), 0, x.shape[axis] - 1)], {"axis": axis}


def gather_elements(x: Array, indices: Array, axis: int = 0) -> Array:
    require(resized(x.shape, axis, 0) == resized(indices.shape, axis, 0))
    return np.take_along_axis(x, inside(indices, x.shape[axis]), axis)


def coordinates(draw: Draw, x: Array, count: int) -> list[Array]:
    shape = draw.shape(draw.between(1, 2))
    return [draw.indices(shape, 0, length - 1, "int64") for length in x.shape[:count]]


def sample_points(draw: Draw, x: Array) -> Drawn:
    return [x, np.stack(coordinates(draw, x, draw.between(1, x.ndim)), -1)], {}


def points(x: Array, indices: Array) -> tuple[Array, ...]:
    require(indices.ndim > 1 and indices.dtype == "int64" and indices.shape[-1] > 0)
    return tuple(np.moveaxis(inside(indices, x.shape[: indices.shape[-1]]), -1, 0))


def scatter(x: Array, places: tuple[Array, ...], updates: Array, reduction: str) -> Array:
    result = x.copy()
    require(result[places].shape == updates.shape)
    if reduction == "update":
        # Which of two writes to one place wins is not defined.
        require(len(set(zip(*(place.ravel() for place in places), strict=True))) == places[0].size)
        result[places] = updates
    else:
        REDUCTIONS[reduction].at(result, places, updates)
    return result


def scatter_elements(x: Array, indices: Array, updates: Array, axis: int = 0, reduction: str = "update") -> Array:
    require(indices.ndim == x.ndim)
    places: list[Any] = list(np.indices(indices.shape))
    places[axis] = inside(indices.astype("int64"), x.shape[axis])
    return scatter(x, tuple(places), updates, reduction)


def sample_scatter_elements(draw: Draw, x: Array) -> Drawn:
    (_, indices), arguments = sample_gather(draw, x)
    reduction = draw.pick("update", "update", *REDUCTIONS)
    return [x, indices, draw.tensor(indices.shape, x.dtype)], {**arguments, "reduction": reduction}


def sample_scatter_nd(draw: Draw, x: Array) -> Drawn:
    (_, indices), _ = sample_points(draw, x)
    updates = draw.tensor(x[points(x, indices)].shape, x.dtype)
    return [x, indices, updates], {"reduction": draw.pick("update", "update", *REDUCTIONS)}


def sample_slice_scatter(draw: Draw, x: Array) -> Drawn:
    axis, step = draw.axis(x.ndim), draw.between(1, 3)
    start = draw.between(0, x.shape[axis] - 1)
    end = draw.between(start + 1, x.shape[axis])
    source = draw.tensor(resized(x.shape, axis, len(range(start, end, step))), x.dtype)
    return [x, source], {"start": start, "end": end, "step": step, "axis": axis}


def slice_scatter(x: Array, source: Array, start: int, end: int, step: int, axis: int = 0) -> Array:
    result = x.copy()
    window = strided_slice(result, [axis], [start], [end], [step])
    require(window.shape == source.shape and 0 <= start < end <= x.shape[axis])
    window[...] = source
    return result


def one_hot(indices: Array, on_value: float, off_value: float, depth: int, axis: int = -1) -> Array:
    require(0 < depth < 100 and isinstance(on_value, int) and isinstance(off_value, int))
    return np.moveaxis(np.where(indices[..., None] == np.arange(depth), on_value, off_value), -1, axis)


def sample_one_hot(draw: Draw, x: Array) -> Drawn:
    return [x], {"on_value": 1, "off_value": draw.pick(0, -2), "depth": draw.length(), "axis": draw.axis(x.ndim + 1)}


def index_tensor(x: Array, *indices: Array) -> Array:
    require(indices)
    return x[tuple(inside(index, length) for index, length in zip(indices, x.shape[: len(indices)], strict=True))]


def bucketize(x: Array, boundaries: Array, out_int32: bool = False, right: bool = False) -> Any:
    require(boundaries.ndim == 1 and (boundaries[1:] > boundaries[:-1]).all())
    return np.searchsorted(boundaries, x, "right" if right else "left")


def sample_bucketize(draw: Draw, x: Array) -> Drawn:
    return [x, np.unique(draw.fresh([4], x.dtype))], {"out_int32": draw.chance(), "right": draw.chance()}


INDEXED: dict[str, Any] = {"ranks": (1, 4), "own_type": (1,)}
SCATTERS: dict[str, Any] = {**INDEXED, "kinds": NUMBERS, "values": "moderate", "exact": False}

define("take", "@x @indices axis mode", take, sample_take, **INDEXED)
define("strided_slice", "@x axes begin end strides", strided_slice, sample_slice, ranks=(1, 5))
define(
    "dynamic_strided_slice",
    "@x @begin @end @strides",
    dynamic_slice,
    sample_dynamic_slice,
    ranks=(1, 3),
    own_type=(1, 2, 3),
    last=True,
)
define("gather_elements", "@data @indices axis", gather_elements, sample_gather, **INDEXED)
define("gather_nd", "@data @indices", lambda x, indices: x[points(x, indices)], sample_points, **INDEXED)
define(
    "scatter_elements", "@data @indices @updates axis reduction", scatter_elements, sample_scatter_elements, **SCATTERS
)
define(
    "scatter_nd",
    "@data @indices @updates reduction",
    lambda x, indices, updates, reduction="update": scatter(x, points(x, indices), updates, reduction),
    sample_scatter_nd,
    **SCATTERS,
)
define("slice_scatter", "@input_tensor @src start end step axis", slice_scatter, sample_slice_scatter, ranks=(1, 4))
define(
    "index_tensor",
    "@data *indices",
    index_tensor,
    lambda draw, x: ([x, *coordinates(draw, x, draw.between(1, x.ndim))], {}),
    ranks=(1, 4),
    own_type=(1, 2, 3, 4),
)
define(
    "one_hot",
    "@indices on_value off_value depth axis",
    one_hot,
    sample_one_hot,
    kinds=INTEGERS,
    ranks=(0, 4),
    result="int64",
)
define(
    "bucketize",
    "@input_tensor @boundaries out_int32 right",
    bucketize,
    sample_bucketize,
    kinds=NUMBERS,
    ranks=(1, 4),
    values="ordered",
    result=lambda _dtype, arguments: "int32" if arguments.get("out_int32") else "int64",
)
define("unique", "@x", np.unique, kinds=NUMBERS, ranks=(1, 4), values="ordered", last=True)
