"""Normalisation, attention, losses and image layers."""

from typing import Any

import numpy as np

from tvmfuzz.draw import Draw, require
from tvmfuzz.operators.base import ACCUMULATES, Array, Drawn, along, define
from tvmfuzz.operators.indexing import inside
from tvmfuzz.operators.shapes import small

FLOATS: dict[str, Any] = {"kinds": "f", **ACCUMULATES}


def log_softmax(x: Array, axis: int = -1) -> Array:
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax(x: Array, axis: int = -1) -> Array:
    return np.exp(log_softmax(x, axis))


for name, function in {"softmax": softmax, "log_softmax": log_softmax}.items():
    define(f"nn.{name}", "@data axis", function, lambda d, x: ([x], {"axis": d.axis(x.ndim)}), ranks=(1, 4), **FLOATS)


def standardised(x: Array, axes: Any, epsilon: float) -> Array:
    require(x.size)
    variance = x.var(tuple(axes), keepdims=True)
    require((variance > 0.02 * (x**2).mean(tuple(axes), keepdims=True)).all())  # else rounding decides the result
    return (x - x.mean(tuple(axes), keepdims=True)) / np.sqrt(variance + epsilon)


def over(x: Array, parameter: Array, axes: Any) -> Array:
    """Shape a parameter that has one axis for each of `axes`, so that it broadcasts against x."""
    axes = [range(x.ndim)[axis] for axis in np.ravel(axes)]
    require(axes == sorted(set(axes)) and parameter.shape == tuple(x.shape[axis] for axis in axes))
    return parameter.reshape([x.shape[axis] if axis in axes else 1 for axis in range(x.ndim)])


def affine(x: Array, gamma: Array, beta: Array, axes: Any, center: bool = True, scale: bool = True) -> Array:
    gamma, beta = over(x, gamma, axes), over(x, beta, axes)
    return x * (gamma if scale else 1) + (beta if center else 0)


def layer_norm(x: Array, gamma: Array, beta: Array, axes: Any, epsilon: float = 1e-5, **flags: bool) -> Array:
    return affine(standardised(x, np.ravel(axes), epsilon), gamma, beta, axes, **flags)


def rms_norm(x: Array, weight: Array, axes: Any = -1, epsilon: float = 1e-5) -> Array:
    require(x.size)
    return x / np.sqrt((x**2).mean(tuple(np.ravel(axes)), keepdims=True) + epsilon) * over(x, weight, axes)


def group_norm(
    x: Array,
    gamma: Array,
    beta: Array,
    num_groups: int,
    channel_axis: int,
    axes: Any,
    epsilon: float = 1e-5,
    **flags: bool,
) -> Array:
    require(channel_axis == 1 and list(axes) == list(range(2, x.ndim)) and x.shape[1] % num_groups == 0)
    groups = standardised(x.reshape(len(x), num_groups, -1), [2], epsilon)
    return affine(groups.reshape(x.shape), gamma, beta, 1, **flags)


def instance_norm(
    x: Array, gamma: Array, beta: Array, channel_axis: int, axes: Any, epsilon: float = 1e-5, **flags: bool
) -> Array:
    require(channel_axis == 1 and list(axes) == list(range(2, x.ndim)))
    return affine(standardised(x, axes, epsilon), gamma, beta, 1, **flags)


def batch_norm(
    x: Array,
    gamma: Array,
    beta: Array,
    mean: Array,
    variance: Array,
    axis: int,
    epsilon: float = 1e-5,
    *,
    training: bool,
    item: int = 0,
    **flags: bool,
) -> Array:
    # In training mode, passes for inference change the result on purpose.
    require(not training and item == 0 and (variance > 0).all() and mean.shape == variance.shape == gamma.shape)
    normal = (x - along(mean, axis, x.ndim)) / np.sqrt(along(variance, axis, x.ndim) + epsilon)
    return affine(normal, gamma, beta, axis, **flags)


def sample_affine(draw: Draw, x: Array, axes: list[int]) -> tuple[list[Array], dict[str, Any]]:
    shape = [x.shape[axis] for axis in axes]
    flags = {flag: False for flag in ("center", "scale") if draw.chance(0.2)}
    return [x, draw.tensor(shape, x.dtype), draw.tensor(shape, x.dtype)], flags


def sample_layer_norm(draw: Draw, x: Array) -> Drawn:
    axes = sorted(draw.axes(x.ndim), key=lambda axis: axis % x.ndim)
    operands, flags = sample_affine(draw, x, axes)
    return operands, {"axes": axes, **flags}


def sample_rms_norm(draw: Draw, x: Array) -> Drawn:
    operands, arguments = sample_layer_norm(draw, x)
    return operands[:2], {"axes": arguments["axes"]}


def sample_instance_norm(draw: Draw, x: Array) -> Drawn:
    operands, flags = sample_affine(draw, x, [1])
    return operands, {"channel_axis": 1, "axes": list(range(2, x.ndim)), **flags}


def sample_group_norm(draw: Draw, x: Array) -> Drawn:
    operands, arguments = sample_instance_norm(draw, x)
    return operands, {"num_groups": draw.pick(1, 2, x.shape[1]), **arguments}


def sample_batch_norm(draw: Draw, x: Array) -> Drawn:
    axis = draw.axis(x.ndim)
    operands, flags = sample_affine(draw, x, [axis])
    moments = [draw.tensor([x.shape[axis]], x.dtype), draw.fresh([x.shape[axis]], x.dtype, positive=True)]
    return operands + moments, {"axis": axis, "training": False, **flags}


NORM = "@data @gamma @beta {} epsilon center scale"
define("nn.layer_norm", NORM.format("axes"), layer_norm, sample_layer_norm, ranks=(1, 4), **FLOATS)
define("nn.rms_norm", "@data @weight axes epsilon", rms_norm, sample_rms_norm, ranks=(1, 4), **FLOATS)
define(
    "nn.group_norm", NORM.format("num_groups channel_axis axes"), group_norm, sample_group_norm, ranks=(3, 4), **FLOATS
)
define(
    "nn.instance_norm", NORM.format("channel_axis axes"), instance_norm, sample_instance_norm, ranks=(3, 4), **FLOATS
)
define(
    "nn.batch_norm",
    NORM.format("@moving_mean @moving_var axis") + " momentum training item",
    batch_norm,
    sample_batch_norm,
    ranks=(2, 4),
    **FLOATS,
)


def attention(query: Array, key: Array, value: Array) -> Array:
    require(query.size and key.size and value.size and query.shape[::2] == key.shape[::2] == value.shape[::2])
    scores = np.einsum("bqhd,bkhd->bhqk", query, key) / np.sqrt(query.shape[-1])
    require(np.abs(scores).max() < 20)
    return np.einsum("bhqk,bkhd->bqhd", softmax(scores), value)


def sample_attention(draw: Draw, x: Array) -> Drawn:
    (batch, _, heads, width), length = x.shape, draw.length()
    key, value = (draw.tensor([batch, length, heads, last], x.dtype) for last in (width, draw.length()))
    return [x, key, value], {}


def nll_loss(x: Array, targets: Array, reduction: str = "mean", ignore_index: int = -100) -> Any:
    require(targets.shape == (len(x), *x.shape[2:]))
    counted = targets != ignore_index
    losses = -np.take_along_axis(x, inside(targets, x.shape[1])[:, None], 1)[:, 0] * counted
    require(counted.any())
    return {"none": losses, "sum": losses.sum(), "mean": losses.sum() / counted.sum()}[reduction]


def sample_nll_loss(draw: Draw, x: Array) -> Drawn:
    targets = draw.indices([len(x), *x.shape[2:]], 0, x.shape[1] - 1)
    return [x, targets], {"reduction": draw.pick("none", "sum", "mean"), "ignore_index": draw.pick(-100, 0)}


def cross_entropy(x: Array, labels: Array) -> Any:
    require(x.shape == labels.shape and x.size)
    return -(x * labels).sum() / (len(x) if x.ndim > 1 else 1)


define("nn.attention", "@query @key @value", attention, sample_attention, ranks=(4, 4), **FLOATS)
define(
    "nn.nll_loss",
    "@predictions @targets reduction ignore_index",
    nll_loss,
    sample_nll_loss,
    ranks=(2, 4),
    own_type=(1,),
    **FLOATS,
)
define(
    "nn.cross_entropy_with_logits",
    "@predictions @labels",
    cross_entropy,
    lambda draw, x: ([x, draw.tensor(x.shape, x.dtype)], {}),
    ranks=(1, 3),
    **FLOATS,
)


def resize(x: Array, size: list[int], layout: str = "NCHW", **method: Any) -> Array:
    require(x.size and len(size) == 2 and min(size) > 0 and "out_dtype" not in method)
    require(method.get("coordinate_transformation_mode") != "tf_crop_and_resize")  # which may read outside the image
    return np.full(small(*{"NCHW": (*x.shape[:2], *size), "NHWC": (len(x), *size, x.shape[3])}[layout]), x.flat[0])


def sample_resize(draw: Draw, x: Array) -> Drawn:
    return [x], {
        "size": draw.several(2, 2, 6),
        "layout": draw.pick("NCHW", "NHWC"),
        "method": draw.pick("nearest_neighbor", "linear", "linear"),
        "coordinate_transformation_mode": draw.pick("half_pixel", "align_corners", "asymmetric"),
    }


# Its conventions vary between frameworks. Unless the image has one colour, builds and versions are compared instead.
UNMODELLED: dict[str, Any] = {"ranks": (4, 4), "modelled": False, "last": True, **FLOATS}
define(
    "image.resize2d", "@data size roi layout method coordinate_transformation_mode", resize, sample_resize, **UNMODELLED
)
