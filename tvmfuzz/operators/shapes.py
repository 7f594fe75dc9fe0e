"""Operators that make tensors, or move their elements about."""

import math
from typing import Any

import numpy as np

from tvmfuzz.draw import MAX_ELEMENTS, Draw, require
from tvmfuzz.operators.base import NUMBERS, Array, Drawn, define, resized

Axes = int | list[int] | None


def as_tuple(axes: Axes) -> Any:
    return tuple(axes) if isinstance(axes, list | tuple) else axes


def small(*shape: int) -> tuple[int, ...]:
    """Check a size taken from a test before memory is spent on it."""
    require(math.prod(max(length, 1) for length in shape) <= MAX_ELEMENTS)
    return shape


def sample_reshape(draw: Draw, x: Array) -> Drawn:
    shape = [*x.shape, *[1] * draw.between(0, 1)]
    draw.rng.shuffle(shape)
    if len(shape) > 1 and draw.chance():
        shape[:2] = [shape[0] * shape[1]]
    if shape and draw.chance(0.3):
        shape[draw.axis(len(shape))] = -1
    return [x], {"shape": shape}


def reshape(x: Array, shape: list[int]) -> Array:
    require(0 not in shape)  # to TVM, 0 means "as it was"
    return x.reshape(shape)


def sample_permutation(draw: Draw, x: Array) -> Drawn:
    return [x], {} if draw.chance(0.3) else {"axes": draw.axes(x.ndim, least=x.ndim)}


def sample_squeeze(draw: Draw, x: Array) -> Drawn:
    ones = [axis - draw.pick(0, x.ndim) for axis in range(x.ndim) if x.shape[axis] == 1 and draw.chance(0.7)]
    return [x], {"axis": ones} if draw.chance(0.7) else {}


def sample_broadcast(draw: Draw, x: Array) -> Drawn:
    shape = draw.shape(draw.between(0, 2)) + [draw.length() if length == 1 else length for length in x.shape]
    return [x], {"shape": shape}


def sample_concat(draw: Draw, x: Array) -> Drawn:
    axis = draw.axis(x.ndim)
    others = [draw.tensor(resized(x.shape, axis, draw.length()), x.dtype) for _ in range(draw.between(0, 2))]
    return [x, *others], {"axis": axis}


def sample_stack(draw: Draw, x: Array) -> Drawn:
    return [x, *(draw.tensor(x.shape, x.dtype) for _ in range(draw.between(0, 2)))], {"axis": draw.axis(x.ndim + 1)}


def sample_split(draw: Draw, x: Array) -> Drawn:
    axis = draw.axis(x.ndim)
    cuts = sorted(draw.several(draw.between(1, 2), 0, x.shape[axis] + draw.odd_shapes))
    return [x], {"indices_or_sections": draw.pick(cuts, 2), "axis": axis, "item": draw.between(0, 1)}


def split(x: Array, indices_or_sections: Any, axis: int = 0, item: int = 0) -> Array:
    parts = np.split(x, indices_or_sections, axis)
    require(len(parts) > 1)
    return parts[item]


def sample_pad(draw: Draw, x: Array) -> Drawn:
    mode = draw.pick("constant", "constant", "reflect", "replicate", "circular")
    widths = [draw.pick(0, 0, 1, 2) for _ in range(2 * x.ndim)]
    return [x], {"pad_width": widths, "pad_mode": mode, "pad_value": draw.pick(0.0, 1.0)}


def pad(x: Array, pad_width: list[int], pad_mode: str = "constant", pad_value: float = 0.0) -> Array:
    widths = np.reshape(pad_width, (x.ndim, 2))
    small(*(x.shape + widths.sum(1)))
    if pad_mode == "constant":
        return np.pad(x, widths, constant_values=pad_value)
    require(pad_mode == "replicate" or (widths.max(1) < x.shape).all())  # no mirror of a mirror
    mode: Any = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}[pad_mode]
    return np.pad(x, widths, mode)


def pixel_shuffle(x: Array, upscale_factor: int) -> Array:
    *batch, channels, height, width = x.shape
    factor, n = upscale_factor, len(batch)
    blocks = x.reshape(*batch, channels // factor**2, factor, factor, height, width)
    moved = blocks.transpose(*range(n), n, n + 3, n + 1, n + 4, n + 2)
    return moved.reshape(*batch, channels // factor**2, height * factor, width * factor)


def meshgrid(*vectors: Array, indexing: Any = "ij", item: int = 0) -> Array:
    require(len(vectors) > 1 and all(vector.ndim == 1 for vector in vectors))
    return np.meshgrid(*vectors, indexing=indexing)[item]


def sample_meshgrid(draw: Draw, x: Array) -> Drawn:
    return [x, draw.tensor(draw.shape(1), x.dtype)], {"indexing": draw.pick("ij", "xy"), "item": draw.pick(0, 1)}


define("reshape", "@x shape", reshape, sample_reshape)
define("permute_dims", "@x axes", lambda x, axes=None: x.transpose(axes), sample_permutation)
define("flatten", "@x", np.ravel)
define("nn.batch_flatten", "@data", lambda x: x.reshape(len(x), math.prod(x.shape[1:])), ranks=(2, 5))
define("squeeze", "@x axis", lambda x, axis=None: x.squeeze(as_tuple(axis)), sample_squeeze)
define(
    "expand_dims",
    "@x axis",
    lambda x, axis: np.expand_dims(x, as_tuple(axis)),
    lambda draw, x: ([x], {"axis": draw.axes(x.ndim + 2, least=2)[:2] if draw.chance() else draw.axis(x.ndim + 1)}),
)
define("broadcast_to", "@x shape", lambda x, shape: np.broadcast_to(x, small(*shape)), sample_broadcast)
define("concat", "*tensors axis", lambda *xs, axis=0: np.concatenate(xs, int(axis)), sample_concat, ranks=(1, 5))
define("stack", "*tensors axis", lambda *xs, axis=0: np.stack(xs, axis), sample_stack, ranks=(0, 4))
define("split", "@x indices_or_sections axis item", split, sample_split, ranks=(1, 5))
define("meshgrid", "*tensors indexing item", meshgrid, sample_meshgrid, ranks=(1, 1))
define(
    "flip",
    "@data axis",
    lambda x, axis: np.flip(x, int(axis)),
    lambda draw, x: ([x], {"axis": draw.axis(x.ndim)}),
    ranks=(1, 5),
)
define(
    "repeat",
    "@data repeats axis",
    lambda x, repeats, axis=None: np.repeat(x, small(repeats)[0], axis),
    lambda draw, x: ([x], {"repeats": draw.between(1, 3), "axis": draw.pick(None, draw.axis(x.ndim))}),
    ranks=(1, 5),
)
define(
    "tile",
    "@data repeats",
    lambda x, repeats: np.tile(x, small(*np.ravel(repeats))),
    lambda draw, x: ([x], {"repeats": draw.several(draw.between(1, x.ndim + 1), 1 - draw.odd_shapes, 2)}),
)
define("nn.pad", "@data pad_width pad_mode pad_value", pad, sample_pad, ranks=(1, 4))
define(
    "nn.pixel_shuffle",
    "@data upscale_factor",
    pixel_shuffle,
    lambda draw, x: ([x], {"upscale_factor": 1 if x.shape[-3] % 4 else 2}),
    ranks=(3, 5),
)
for name in ("tril", "triu"):
    define(
        name, "@x k", getattr(np, name), lambda draw, x: ([x], {"k": draw.between(-3, 3)}), ranks=(2, 5), family="tril"
    )


def sample_type(draw: Draw, x: Array) -> Drawn:
    return [x], {"dtype": draw.dtype()} if draw.chance() else {}


def fill(shape: Any, value: Array) -> Array:
    require(value.ndim == 0)
    return np.full(small(*shape), value)


def sample_arange(draw: Draw, x: Array) -> Drawn:
    start, step = draw.between(-3, 3), draw.pick(1, 2, 3, -1, -2, *([0.5, -0.25] if x.dtype.kind == "f" else []))
    end = start + draw.between(1 - draw.odd_shapes, 7) * (1 if step > 0 else -1)
    return [], {"start": start, "end": end, "step": step, "dtype": x.dtype.name}


def arange(start: float, end: float, step: float = 1, *, dtype: str) -> Array:
    require(dtype and 0 <= (end - start) / step <= MAX_ELEMENTS)
    return np.arange(start, end, step, dtype="float64")


def eye(shape: tuple[int, ...], k: int) -> Array:
    return np.eye(shape[0], shape[1], k)


def hamming_window(window_size: int, periodic: bool, alpha: float, beta: float, dtype: str) -> Array:
    require(1 < window_size < MAX_ELEMENTS)
    return alpha - beta * np.cos(2 * np.pi * np.arange(window_size) / (window_size - (not periodic)))


for name, element in (("zeros", 0), ("ones", 1)):
    define(
        name,
        "shape dtype",
        lambda shape, dtype, element=element: fill(shape, np.array(element)),
        lambda draw, x: ([], {"shape": list(x.shape), "dtype": x.dtype.name}),
        family="full",
    )
    define(
        f"{name}_like",
        "@x dtype",
        lambda x, dtype=None, element=element: np.full(x.shape, element),
        sample_type,
        family="full",
    )
define(
    "full",
    "shape @fill_value dtype",
    lambda value, shape, dtype=None: fill(shape, value),
    lambda draw, x: ([draw.tensor([], x.dtype)], {"shape": list(x.shape), **sample_type(draw, x)[1]}),
    values="ordered",
    family="full",
)
define(
    "full_like",
    "@x @fill_value dtype",
    lambda x, value, dtype=None: fill(x.shape, value),
    lambda draw, x: ([x, draw.tensor([], x.dtype)], sample_type(draw, x)[1]),
    values="ordered",
    family="full",
)
define("arange", "start end step dtype", arange, sample_arange, kinds=NUMBERS)
define(
    "eye",
    "n m k dtype",
    lambda n, m=None, k=0, dtype="float32": eye(small(n, n if m is None else m), k),
    lambda draw, x: ([], {"n": draw.length(), "m": draw.length(), "k": draw.between(-2, 2), "dtype": x.dtype.name}),
    family="eye",
)
define(
    "eye_like",
    "@x k dtype",
    lambda x, k=0, dtype=None: eye(x.shape, k),
    lambda draw, x: ([x], {"k": draw.between(-2, 2), **sample_type(draw, x)[1]}),
    ranks=(2, 2),
    family="eye",
)
define(
    "hamming_window",
    "window_size periodic alpha beta dtype",
    hamming_window,
    lambda draw, x: (
        [],
        {"window_size": draw.length(), "periodic": draw.chance(), "alpha": 0.54, "beta": 0.46, "dtype": x.dtype.name},
    ),
    kinds="f",
    exact=False,
)
