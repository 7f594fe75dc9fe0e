"""Operators that work on each element alone."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tvmfuzz.draw import Draw, require
from tvmfuzz.operators.base import ACCUMULATES, INTEGERS, NUMBERS, Array, Drawn, along, define

erf = np.vectorize(math.erf, otypes=["float64"])


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def nonzero(x: Array) -> Array:
    """Refuse zeros where their sign, which a compiler need not keep, decides the result."""
    require((x != 0).all())
    return x


def rounded(function: Callable[[Array], Array], x: Array) -> Array:
    return function(x) if x.dtype.kind == "f" else x


def pair(draw: Draw, x: Array) -> Drawn:
    other = draw.tensor(draw.broadcastable(x.shape), x.dtype)
    return ([x, other] if draw.chance(0.7) else [other, x]), {}


FLOAT_FUNCTIONS: dict[str, Callable[[Array], Any]] = {
    **{name: getattr(np, name) for name in ("cos", "cosh", "exp", "log", "sin", "sinh", "sqrt", "tan", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    "erf": erf,
    "sigmoid": sigmoid,
}
for name, function in FLOAT_FUNCTIONS.items():
    define(name, "@x", function, kinds="f", exact=False)
define("rsqrt", "@x", lambda x: 1 / np.sqrt(nonzero(x)), kinds="f", exact=False, undefined_for=("zero",))

ACTIVATIONS: dict[str, Callable[[Array], Any]] = {
    "gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "selu": lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)),
    "silu": lambda x: x * sigmoid(x),
}
for name, function in ACTIVATIONS.items():
    define(f"nn.{name}", "@data", function, kinds="f", **ACCUMULATES)

for name in ("ceil", "floor", "round", "trunc"):
    define(name, "@x", partial(rounded, getattr(np, name)), kinds=NUMBERS)
for name in ("isfinite", "isinf", "isnan"):
    define(name, "@x", getattr(np, name), kinds="f", result="bool")
define("abs", "@x", np.abs, kinds=NUMBERS, arithmetic=True)
define("negative", "@x", np.negative, kinds="fi", arithmetic=True)
define(
    "square",
    "@x",
    lambda x: x * x,
    kinds=NUMBERS,
    arithmetic=True,
    exact=False,
    undefined_for=("large int8", "large uint8"),
)
define("sign", "@x", np.sign, kinds=NUMBERS, values="ordered")
define("bitwise_not", "@x", np.invert, kinds="iub")
define("logical_not", "@x", np.logical_not, kinds="b")
define("nn.relu", "@data", lambda x: np.maximum(x, 0), kinds=NUMBERS, values="ordered")
define("nn.relu6", "@data", lambda x: np.clip(x, 0, 6), kinds=NUMBERS, values="ordered")
define(
    "nn.leakyrelu",
    "@data alpha",
    lambda x, alpha=0.01: np.where(x > 0, x, alpha * x),
    lambda draw, x: ([x], {"alpha": draw.pick(0.25, 2.0, -0.5)}),
    kinds="f",
    exact=False,
)
define(
    "nn.softplus",
    "@data beta threshold",
    lambda x, beta=1.0, threshold=20.0: np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta),
    lambda draw, x: ([x], {"beta": draw.pick(1.0, 0.5, 2.0)}),
    kinds="f",
    exact=False,
)


def sample_prelu(draw: Draw, x: Array) -> Drawn:
    axis = draw.axis(x.ndim)
    return [x, draw.tensor([x.shape[axis]], x.dtype)], {"axis": axis}


def prelu(x: Array, alpha: Array, axis: int = 1) -> Array:
    require(alpha.shape == (x.shape[axis],))
    return np.where(x > 0, x, along(alpha, axis, x.ndim) * x)


define("nn.prelu", "@data @alpha axis", prelu, sample_prelu, kinds="f", ranks=(1, 5), exact=False)


def sample_clip(draw: Draw, x: Array) -> Drawn:
    low = draw.between(0 if x.dtype.kind == "u" else -3, 2) + (0.5 if x.dtype.kind == "f" else 0)
    return [x], {"min": low, "max": low + draw.between(0, 4)}


def clip(x: Array, min: float, max: float) -> Array:
    require(min <= max and (x.dtype.kind == "f" or all(isinstance(limit, int) for limit in (min, max))))
    return np.clip(x, x.dtype.type(min), x.dtype.type(max))


define("clip", "@x min max", clip, sample_clip, kinds=NUMBERS, values="ordered")
define("astype", "@x dtype", lambda x, dtype: x, lambda draw, x: ([x], {"dtype": draw.dtype()}), values="ordered")


def divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / nonzero(b)
    return np.frompyfunc(lambda p, q: abs(p) // abs(q) * (1 if (p < 0) == (q < 0) else -1), 2, 1)(a, b)


def divisor(a: Array, b: Array) -> Array:
    """Refuse a quotient that rounds to a whole number without being one, since rounding then decides its floor."""
    if a.dtype.kind == "f":
        require((((a / b).astype("float32") % 1 != 0) | (a % b == 0)).all())
    return nonzero(b)


def floor_mod(a: Array, b: Array) -> Any:
    # The smallest integer over -1 traps, though its remainder would fit.
    require(a.dtype.kind == "f" or not ((a < -100) & (b == -1)).any())
    return a % divisor(a, b)


def mod(a: Array, b: Array) -> Any:
    floor_mod(a, b)
    return np.fmod(a, b)


def shift(direction: Callable[..., Any]) -> Callable[..., Any]:
    def model(a: Array, b: Array) -> Any:
        require(((b >= 0) & (b < 8)).all() and (direction is np.right_shift or (a >= 0).all()))
        return direction(a, b)

    return model


def sample_shift(draw: Draw, x: Array) -> Drawn:
    return [x, draw.indices(draw.broadcastable(x.shape), 0, 4, x.dtype.name)], {}


def binary(name: str, model: Callable[..., Any], **traits: Any) -> None:
    define(name, "@x1 @x2", model, pair, **traits)


for name in ("add", "subtract", "multiply", "divide"):
    binary(name, divide if name == "divide" else getattr(np, name), kinds=NUMBERS, arithmetic=True, exact=False)
binary("floor_divide", lambda a, b: a // divisor(a, b), kinds=NUMBERS, arithmetic=True, values="moderate")
binary("floor_mod", floor_mod, kinds=NUMBERS, **ACCUMULATES)
binary("mod", mod, kinds=NUMBERS, **ACCUMULATES)
binary("power", lambda a, b: np.power(nonzero(a), b), kinds="f", **ACCUMULATES)
binary("atan2", lambda a, b: np.arctan2(nonzero(a), b), kinds="f", exact=False)
binary("log_add_exp", np.logaddexp, kinds="f", values="ordered", exact=False)
for name in ("maximum", "minimum"):
    binary(name, getattr(np, name), values="ordered", family="maximum")
for name in ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal"):
    binary(name, getattr(np, name), result="bool")
for name in ("and", "or", "xor"):
    binary(f"bitwise_{name}", getattr(np, f"bitwise_{name}"), kinds="iub")
    binary(f"logical_{name}", getattr(np, f"logical_{name}"), kinds="b")
for name in ("left_shift", "right_shift"):
    define(name, "@x1 @x2", shift(getattr(np, name)), sample_shift, kinds=INTEGERS, arithmetic=True)


def where(condition: Array, a: Array, b: Array) -> Array:
    require(condition.dtype == bool)
    return np.where(condition, a, b)


def sample_where(draw: Draw, x: Array) -> Drawn:
    return [draw.tensor(draw.broadcastable(x.shape), "bool"), *pair(draw, x)[0]], {}


def fma(a: Array, b: Array, c: Array) -> Any:
    require(a.shape == b.shape == c.shape)
    return a * b + c


define("where", "@condition @x1 @x2", where, sample_where, main=1, own_type=(0,))
define(
    "ewise_fma",
    "@x1 @x2 @x3",
    fma,
    lambda draw, x: ([x, draw.tensor(x.shape, x.dtype), draw.tensor(x.shape, x.dtype)], {}),
    kinds=NUMBERS,
    arithmetic=True,
    **ACCUMULATES,
)


def sample_scaling(draw: Draw, x: Array) -> Drawn:
    axis = draw.axis(x.ndim)
    shape = draw.pick([], [x.shape[axis]])
    out_dtype = draw.pick("int8", "uint8", "int16") if x.dtype.kind == "f" else draw.pick("float32", "float16")
    scale = draw.fresh(shape, "float32", positive=True)
    return [x, scale, draw.indices(shape, 0, 5, "int8")], {"axis": axis, "out_dtype": out_dtype}


def per_axis(x: Array, parameter: Array, axis: int) -> Array:
    require(parameter.shape in ((), (x.shape[axis],)))
    return (along(parameter, axis, x.ndim) if parameter.ndim else parameter).astype("float64")


def quantize(x: Array, scale: Array, zero: Array, axis: int = -1, out_dtype: str = "int8") -> Array:
    steps, limits = x / nonzero(per_axis(x, scale, axis)), np.iinfo(out_dtype)
    require((np.abs(steps % 1 - 0.5) > 1e-3).all())  # TVM does not say which way a tie goes
    return np.clip(np.round(steps) + per_axis(x, zero, axis), limits.min, limits.max)


def dequantize(x: Array, scale: Array, zero: Array, axis: int = -1, out_dtype: str = "float32") -> Array:
    return (x - per_axis(x, zero, axis)) * per_axis(x, scale, axis)


for name, model, kinds, default in (("quantize", quantize, "f", "int8"), ("dequantize", dequantize, "iu", "float32")):
    define(
        name,
        "@data @scale @zero_point axis out_dtype",
        model,
        sample_scaling,
        kinds=kinds,
        ranks=(1, 5),
        own_type=(1, 2),
        undefined_for=("int64", "uint32", "uint64"),
        result=lambda _dtype, arguments, default=default: arguments.get("out_dtype", default),
        **ACCUMULATES,
    )
