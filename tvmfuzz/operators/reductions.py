"""Operators that add up, order or multiply along axes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tvmfuzz.draw import Draw, require
from tvmfuzz.operators.base import ACCUMULATES, NUMBERS, Array, Drawn, define, resized
from tvmfuzz.operators.shapes import Axes, as_tuple

SUMS: dict[str, Any] = {"kinds": NUMBERS, "arithmetic": True, **ACCUMULATES}
ORDERS: dict[str, Any] = {"kinds": NUMBERS, "values": "ordered", "ranks": (1, 4)}


def reduction(function: Callable[..., Any], *, takes_empty: bool = False) -> Callable[..., Any]:
    def model(x: Array, axis: Axes = None, keepdims: bool = False) -> Any:
        require(takes_empty or x.size)
        return function(x, axis=as_tuple(axis), keepdims=keepdims)

    return model


def sample_axes(draw: Draw, x: Array) -> Drawn:
    axes = draw.axes(x.ndim, least=1 - draw.odd_shapes) if x.ndim and draw.chance(0.8) else None
    return [x], {"axis": axes, "keepdims": draw.chance()}


def sample_axis(draw: Draw, x: Array) -> Drawn:
    return [x], {"axis": draw.pick(None, draw.axis(x.ndim), draw.axis(x.ndim)), "keepdims": draw.chance()}


def product(x: Array, **arguments: Any) -> Any:
    # No partial product may leave the range of float16, in any order.
    require(x.dtype.kind != "f" or (np.abs(np.log2(np.abs(x[x != 0]))).sum() < 14))
    return np.prod(x, **arguments)


REDUCE = "@x axis keepdims"
define("sum", REDUCE, reduction(np.sum, takes_empty=True), sample_axes, **SUMS, family="sum")
define("prod", REDUCE, reduction(product, takes_empty=True), sample_axes, **SUMS, family="sum")
for name, function in {"mean": "mean", "variance": "var", "std": "std"}.items():
    define(name, REDUCE, reduction(getattr(np, function)), sample_axes, kinds="f", **ACCUMULATES, family="mean")
for name in ("max", "min"):
    define(name, REDUCE, reduction(getattr(np, name)), sample_axes, values="ordered", family="max")
    define(
        f"arg{name}",
        REDUCE,
        reduction(getattr(np, f"arg{name}")),
        sample_axis,
        **ORDERS,
        result="int64",
        family="argmax",
    )


def scan(function: Any) -> Callable[..., Any]:
    def model(x: Array, axis: int | None = None, dtype: str | None = None, exclusive: bool = False) -> Array:
        require(dtype is None or (np.dtype(dtype).kind == "f") == (x.dtype.kind == "f"))
        if function is np.multiply:
            product(x)
        if axis is None:
            x, axis = x.ravel(), 0
        if exclusive:
            start = np.full(resized(x.shape, axis, 1), function.identity, x.dtype)
            x = np.delete(np.concatenate([start, x], axis), -1, axis)
        return function.accumulate(x, axis)

    return model


def sample_scan(draw: Draw, x: Array) -> Drawn:
    dtype = draw.pick(None, None, draw.dtype(x.dtype.kind))
    return [x], {"axis": draw.pick(None, draw.axis(x.ndim)), "dtype": dtype, "exclusive": draw.chance(0.3)}


for name, ufunc in {"cumsum": np.add, "cumprod": np.multiply}.items():
    define(name, "@data axis dtype exclusive", scan(ufunc), sample_scan, ranks=(1, 4), **SUMS, family="cumsum")


def sort(x: Array, axis: int = -1, descending: bool = False) -> Array:
    return np.flip(np.sort(x, axis), axis) if descending else np.sort(x, axis)


def argsort(x: Array, axis: int = -1, descending: bool = False, dtype: str = "int32") -> Array:
    ordered = np.moveaxis(np.sort(x, axis), axis, 0)
    require((ordered[1:] != ordered[:-1]).all())  # the order of equal elements is not defined
    return np.flip(np.argsort(x, axis), axis) if descending else np.argsort(x, axis)


def topk(x: Array, k: int = 1, axis: int = -1, *, ret_type: str, largest: bool = True) -> Array:
    require(0 < k <= x.shape[axis])
    order: Any = {"values": sort, "indices": argsort}[ret_type]
    return order(x, axis, largest).take(range(k), axis)


def sample_order(draw: Draw, x: Array) -> Drawn:
    return [x], {"axis": draw.axis(x.ndim), "descending": draw.chance()}


def sample_topk(draw: Draw, x: Array) -> Drawn:
    axis, wanted = draw.axis(x.ndim), draw.pick("values", "indices")
    return [x], {"k": draw.between(1, x.shape[axis]), "axis": axis, "ret_type": wanted, "largest": draw.chance()}


define("sort", "@x axis descending", sort, sample_order, **ORDERS, family="sort")
define(
    "argsort",
    "@data axis descending dtype",
    argsort,
    sample_order,
    **ORDERS,
    result=lambda _dtype, arguments: arguments.get("dtype", "int32"),
    family="sort",
)
define(
    "topk",
    "@data k axis ret_type largest",
    topk,
    sample_topk,
    **ORDERS,
    result=lambda dtype, arguments: dtype if arguments["ret_type"] == "values" else "int32",
    family="sort",
)


def collapse_sum(x: Array, shape: list[int]) -> Array:
    require(np.broadcast_shapes(x.shape, shape) == x.shape)
    padded = [1] * (x.ndim - len(shape)) + list(shape)
    return np.reshape(x.sum(tuple(axis for axis in range(x.ndim) if padded[axis] == 1), keepdims=True), shape)


define(
    "collapse_sum_to",
    "@data shape",
    collapse_sum,
    lambda draw, x: ([x], {"shape": draw.broadcastable(x.shape)}),
    **SUMS,
    ranks=(1, 4),
    family="collapse_sum_to",
)
define(
    "collapse_sum_like",
    "@data @collapse_target",
    lambda x, target: collapse_sum(x, target.shape),
    lambda draw, x: ([x, draw.tensor(draw.broadcastable(x.shape), x.dtype)], {}),
    **SUMS,
    ranks=(1, 4),
    family="collapse_sum_to",
)


def wider(draw: Draw, x: Array) -> dict[str, Any]:
    """Now and then, ask for a wider result than the operands."""
    return {"out_dtype": "float32" if x.dtype == "float16" else "int32"} if x.itemsize < 4 and draw.chance() else {}


def matmul(a: Array, b: Array, out_dtype: str | None = None) -> Any:
    require(out_dtype is None or (np.dtype(out_dtype).kind == "f") == (a.dtype.kind == "f"))
    return a @ b


def sample_matmul(draw: Draw, x: Array) -> Drawn:
    batch = draw.broadcastable(x.shape[:-2]) if draw.chance(0.8) else draw.shape(1)
    shape = [x.shape[-1]] if draw.chance(0.15) else [*batch, x.shape[-1], draw.length()]
    return [x, draw.tensor(shape, x.dtype)], wider(draw, x)


def linear(x: Array, weight: Array, bias: Array | int = 0) -> Any:
    require(weight.ndim <= 2)
    return x @ weight.T + bias


def sample_linear(draw: Draw, x: Array) -> Drawn:
    width = draw.length()
    operands = [x, draw.tensor([width, x.shape[-1]], x.dtype), draw.tensor([width], x.dtype)]
    return operands[: draw.between(2, 3)], {}


def sample_einsum(draw: Draw, x: Array) -> Drawn:
    letters = "abcd"[: x.ndim]
    lengths = dict(zip(letters, x.shape, strict=True), z=draw.length())
    second = "".join(draw.rng.sample(list(lengths), draw.between(1, 2)))
    used = sorted(set(letters + second))
    result = "".join(draw.rng.sample(used, draw.between(0, len(used))))
    first = letters if draw.chance(0.8) or letters[0] in second + result else "..." + letters[1:]
    subscripts = f"{first},{second}" + (f"->{result}" if first == letters and draw.chance(0.8) else "")
    return [x, draw.tensor([lengths[letter] for letter in second], x.dtype)], {"subscripts": subscripts}


def outer(a: Array, b: Array) -> Array:
    require(b.ndim == 1)
    return np.outer(a, b)


define("matmul", "@x1 @x2 out_dtype", matmul, sample_matmul, **SUMS, ranks=(1, 4), family="matmul")
define("linear", "@data @weight @bias", linear, sample_linear, **SUMS, ranks=(1, 4), family="matmul")
define(
    "einsum",
    "*operands subscripts",
    lambda *xs, subscripts: np.einsum(subscripts, *xs),
    sample_einsum,
    kinds="f",
    ranks=(1, 3),
    **ACCUMULATES,
)
define("outer", "@x1 @x2", outer, lambda draw, x: ([x, draw.tensor(draw.shape(1), x.dtype)], {}), **SUMS, ranks=(1, 1))
