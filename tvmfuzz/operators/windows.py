"""Convolution and pooling, in one to three dimensions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tvmfuzz.draw import Draw, require
from tvmfuzz.operators.base import ACCUMULATES, Array, Drawn, define
from tvmfuzz.operators.reductions import wider
from tvmfuzz.operators.shapes import small


def spatial(x: Array) -> str:
    return "DHW"[5 - x.ndim :]


def relaid(x: Array, source: str, target: str) -> Array:
    require(sorted(source) == sorted(target))
    return x.transpose([source.index(letter) for letter in target])


def each(value: Any, rank: int, least: int = 1) -> Array:
    values = np.broadcast_to(value, rank)
    require((values >= least).all() and (values < 10).all())
    return values


def margins(padding: Any, rank: int) -> tuple[Array, Array]:
    if np.size(padding) == 2 * rank:
        return each(padding[:rank], rank, 0), each(padding[rank:], rank, 0)
    return each(padding, rank, 0), each(padding, rank, 0)


def taps(kernel: Any, counts: Any, strides: Array, dilation: Array) -> Iterator[tuple[Any, Any]]:
    """For each place in the kernel, the index of the elements that it meets as the window moves."""
    for place in np.ndindex(*kernel):
        starts = place * dilation
        yield place, (..., *map(slice, starts, starts + (np.array(counts) - 1) * strides + 1, strides))


def padded(x: Array, before: Array, after: Array, value: float = 0) -> Array:
    return np.pad(x, [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=value)


def convolve(
    transposed: bool,
    x: Array,
    weight: Array,
    strides: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_layout: str | None = None,
    kernel_layout: str | None = None,
    out_layout: str | None = None,
    out_dtype: str | None = None,
    output_padding: Any = 0,
) -> Array:
    require(
        x.size and weight.size and (out_dtype is None or (np.dtype(out_dtype).kind == "f") == (x.dtype.kind == "f"))
    )
    rank, plain, plain_kernel = x.ndim - 2, "NC" + spatial(x), ("IO" if transposed else "OI") + spatial(x)
    x = relaid(x, data_layout or plain, plain).astype("float64")
    weight = relaid(weight, kernel_layout or plain_kernel, plain_kernel)
    strides, dilation, (before, after) = each(strides, rank), each(dilation, rank), margins(padding, rank)
    kernel = weight.shape[2:]
    span = (np.array(kernel) - 1) * dilation + 1
    weight = weight.reshape(groups, -1, *weight.shape[1:])
    if transposed:
        extra = each(output_padding, rank, 0)
        require((extra < strides).all() and x.shape[1] == groups * weight.shape[1])
        lengths = (np.array(x.shape[2:]) - 1) * strides + span + extra
        result = np.zeros(small(len(x), groups, weight.shape[2], *lengths))
        grouped = x.reshape(len(x), groups, -1, *x.shape[2:])
        for place, index in taps(kernel, x.shape[2:], strides, dilation):
            result[index] += np.einsum("ngi...,gio->ngo...", grouped, weight[(..., *place)])
        require((lengths > before + after).all())
        inner: Any = (..., *map(slice, before, lengths - after))
        result = result[inner]
    else:
        x = padded(x, before, after)
        counts = (x.shape[2:] - span) // strides + 1
        require((counts > 0).all() and x.shape[1] == groups * weight.shape[2])
        grouped = x.reshape(len(x), groups, -1, *x.shape[2:])
        result = np.zeros(small(len(x), groups, weight.shape[1], *counts))
        for place, index in taps(kernel, counts, strides, dilation):
            result += np.einsum("ngi...,goi->ngo...", grouped[index], weight[(..., *place)])
    return relaid(result.reshape(len(x), -1, *result.shape[3:]), plain, out_layout or data_layout or plain)


def sample_window(draw: Draw, rank: int) -> dict[str, Any]:
    options = {"strides": (rank, 1, 2), "padding": (2 * rank, 0, 1), "dilation": (rank, 1, 2)}
    return {name: draw.several(*limits) for name, limits in options.items() if draw.chance()}


def sample_convolution(transposed: bool, draw: Draw, x: Array) -> Drawn:
    rank, arguments = x.ndim - 2, sample_window(draw, x.ndim - 2) | wider(draw, x)
    last = not transposed and draw.chance(0.3)
    channels = x.shape[-1 if last else 1]
    require(channels)
    groups = draw.pick(1, 1, channels)
    outputs = draw.between(1, 2)
    shape = [channels, outputs] if transposed else [outputs * groups, channels // groups]
    weight = draw.tensor(shape + draw.several(rank, 1, 2), x.dtype)
    if groups > 1:
        arguments["groups"] = groups
    if last:
        arguments["data_layout"] = f"N{spatial(x)}C"
    if transposed and "strides" in arguments:
        arguments["output_padding"] = [draw.between(0, stride - 1) for stride in arguments["strides"]]
    return [x, weight], arguments


def pool(
    average: bool,
    x: Array,
    pool_size: Any = 1,
    strides: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    count_include_pad: bool | None = None,
    layout: str | None = None,
    out_layout: str | None = None,
) -> Array:
    rank, plain = x.ndim - 2, "NC" + spatial(x)
    require(x.size and out_layout in (None, layout or plain))
    x = relaid(x, layout or plain, plain).astype("float64")
    kernel, strides, dilation = each(pool_size, rank), each(strides, rank), each(dilation, rank)
    before, after = margins(padding, rank)
    room = x.shape[2:] + before + after - (kernel - 1) * dilation - 1
    require((room >= 0).all())
    counts = (-(-room // strides) if ceil_mode else room // strides) + 1
    # Frameworks disagree on windows that hold no element, and on counting the overhang of ceil_mode.
    windows = [padded(x, before, after + strides, np.nan)[i] for _, i in taps(kernel, counts, strides, dilation)]
    require(not np.isnan(windows).all(0).any())
    if not average:
        result = np.nanmax(windows, 0)
    elif count_include_pad or (count_include_pad is None and rank != 2):
        require(not ceil_mode)
        result = np.nansum(windows, 0) / len(windows)
    else:
        result = np.nanmean(windows, 0)
    return relaid(result, plain, layout or plain)


def sample_layout(draw: Draw, x: Array) -> dict[str, Any]:
    return {"layout": f"N{spatial(x)}C"} if draw.chance(0.3) else {}


def sample_pool(draw: Draw, x: Array) -> Drawn:
    flags = {"ceil_mode": draw.chance(0.3), "count_include_pad": draw.chance()}
    window = {"pool_size": draw.several(x.ndim - 2, 1, 3), **sample_window(draw, x.ndim - 2)}
    return [x], window | flags | sample_layout(draw, x)


def adaptive_pool(x: Array, output_size: Any = None, layout: str | None = None) -> Array:
    require(x.size)
    plain = "NC" + spatial(x)
    x = relaid(x, layout or plain, plain)
    for axis, count in enumerate(each(x.shape[2:] if output_size is None else output_size, x.ndim - 2), 2):
        length = x.shape[axis]
        parts = [x.take(range(i * length // count, -(-(i + 1) * length // count)), axis) for i in range(count)]
        x = np.stack([part.mean(axis) for part in parts], axis)
    return relaid(x, plain, layout or plain)


def sample_adaptive_pool(draw: Draw, x: Array) -> Drawn:
    return [x], {"output_size": draw.several(x.ndim - 2, 1, 4), **sample_layout(draw, x)}


CONVOLUTION = "@data @weight strides padding {} dilation groups data_layout kernel_layout out_layout out_dtype"
POOL = "@data pool_size strides padding dilation ceil_mode count_include_pad layout out_layout"
for n in (1, 2, 3):
    traits: dict[str, Any] = {"ranks": (n + 2, n + 2), **ACCUMULATES}
    for suffix, extra in (("", ""), ("_transpose", "output_padding")):
        define(
            f"nn.conv{n}d{suffix}",
            CONVOLUTION.format(extra),
            partial(convolve, bool(suffix)),
            partial(sample_convolution, bool(suffix)),
            kinds="fi",
            family=f"nn.conv{suffix}",
            **traits,
        )
    define(f"nn.max_pool{n}d", POOL, partial(pool, False), sample_pool, kinds="fiu", family="nn.max_pool", **traits)
    define(f"nn.avg_pool{n}d", POOL, partial(pool, True), sample_pool, kinds="f", family="nn.avg_pool", **traits)
    define(
        f"nn.adaptive_avg_pool{n}d",
        "@data output_size layout",
        adaptive_pool,
        sample_adaptive_pool,
        kinds="f",
        family="nn.adaptive_avg_pool",
        **traits,
    )
