"""Convolutions, pools and normalisations."""

import itertools

import numpy as np

from . import Row, Seq, normal, uniform


def _taps(padded, taps, places, strides, dilations):
    """Each tap with the slices that pick its elements."""
    for tap in np.ndindex(*taps):
        ranges = zip(tap, places, strides, dilations)
        yield tap, padded[(..., *(slice(t * d, t * d + (p - 1) * s + 1, s) for t, p, s, d in ranges))]


def _pairs(paddings, axes):
    return list(zip(paddings, paddings) if len(paddings) == axes else zip(paddings[::2], paddings[1::2]))


def convolve(x, w, strides=(1, 1, 1), paddings=None, dilations=(1, 1, 1), groups=1):
    axes = x.ndim - 2
    x = np.pad(x, [(0, 0), (0, 0), *_pairs(paddings or [0] * axes, axes)])
    places = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in zip(x.shape[2:], w.shape[2:], strides, dilations)]
    total = 0
    for tap, part in _taps(x, w.shape[2:], places, strides, dilations):
        weights = w[(..., *tap)].reshape(groups, -1, w.shape[1])
        total = total + weights @ part.reshape(len(x), groups, w.shape[1], np.prod(places))
    return total.reshape(len(x), len(w), *places)


def spread(y, w, strides=(1, 1, 1), paddings=None, dilations=(1, 1, 1), groups=1, output_size=None):
    """The transposed convolution."""
    pairs = _pairs(paddings or [0] * (y.ndim - 2), y.ndim - 2)
    whole = [(n - 1) * s + (k - 1) * d + 1 for n, k, s, d in zip(y.shape[2:], w.shape[2:], strides, dilations)]
    sizes = output_size or [n - sum(pair) for n, pair in zip(whole, pairs)]
    x = np.zeros((len(y), groups * w.shape[1], *(max(n, size + p[0]) for n, size, p in zip(whole, sizes, pairs))))
    rows = y.reshape(len(y), groups, len(w) // groups, np.prod(y.shape[2:]))
    for tap, part in _taps(x, w.shape[2:], y.shape[2:], strides, dilations):
        part += (w[(..., *tap)].reshape(groups, -1, w.shape[1]).swapaxes(1, 2) @ rows).reshape(part.shape)
    return x[(..., *(slice(pair[0], pair[0] + size) for pair, size in zip(pairs, sizes)))]


def pool(x, pooling_type, ksize, strides=(1, 1, 1), paddings=None, exclusive=True, ceil_mode=False, adaptive=False):
    """The result, and for "max" each one's place in its plane."""
    windows = []
    for n, k, s, (before, after) in zip(x.shape[2:], ksize, strides, _pairs(paddings or [0] * len(ksize), len(ksize))):
        starts = range(-before, n + after - k + (s if ceil_mode else 1), s)
        even = [slice(max(start, 0), start + k) for start in starts]
        windows.append([slice(i * n // k, -(-(i + 1) * n // k)) for i in range(k)] if adaptive else even)
    numbers = np.arange(np.prod(x.shape[2:]), dtype="int32").reshape(x.shape[2:])
    values, places = [], []
    for window in itertools.product(*windows):
        part = x[(..., *window)].reshape(*x.shape[:2], numbers[window].size)
        count = part.shape[-1] if exclusive else np.prod(ksize)
        values.append(part.max(-1) if pooling_type == "max" else part.sum(-1) / count)
        places.append(numbers[window].ravel()[part.argmax(-1)])
    return [np.stack(each, -1).reshape(*x.shape[:2], *map(len, windows)) for each in (values, places)]


def channels_last(function):
    return lambda x, *rest: np.moveaxis(function(np.moveaxis(x, -1, 1), *rest), 1, -1)


def conv_row(op, x, w, last=False, bad=(), **attrs):
    def plain(x, w):
        return (spread if "transpose" in op else convolve)(x, w, **attrs)

    function = channels_last(plain) if last else plain
    given = {**attrs, "data_format": "NHWC" if last else "NCHW"}
    inputs = {"Input": normal(*x), "Filter": normal(*w)}
    return Row(op, inputs, lambda x, w: {"Output": function(x, w)}, given, batch=["Input"], bad=list(bad))


def pool_row(op, shape, last=False, bad=(), **attrs):
    def plain(x):
        return pool(x, **attrs)[0]

    given = {**attrs, "data_format": "NHWC" if last else "NCHW"}
    return Row(op, {"X": normal(*shape)}, channels_last(plain) if last else plain, given, bad=list(bad))


def indexed_row(op, shape, **attrs):
    return Row(op, {"X": normal(*shape)}, lambda x: dict(zip(("Out", "Mask"), pool(x, "max", **attrs))), attrs)


def standardize(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def by_channel(values, x):
    return values.reshape(-1, *[1] * (x.ndim - 2))


def affine(x, scale, bias):
    return x * by_channel(scale, x) + by_channel(bias, x)


def batch_norm(x, scale, bias, *moving):
    return affine(standardize(x, (0, *range(2, x.ndim))), scale, bias)


def frozen_batch_norm(x, scale, bias, mean, variance):
    return affine((x - by_channel(mean, x)) / by_channel(np.sqrt(variance + 1e-5), x), scale, bias)


def group_norm(x, scale, bias):
    return affine(standardize(x.reshape(len(x), 2, np.prod(x.shape[1:]) // 2), 2).reshape(x.shape), scale, bias)


def norm_row(op, shape, count, function, attrs=None, bad=()):
    inputs = {"X": normal(*shape), "Scale": normal(count), "Bias": normal(count)}
    moving = {"Mean": normal(count), "Variance": uniform(0.5, 2, count)} if op.endswith("batch_norm") else {}
    bad = [({"Scale": normal(count + 1)}, f"Scale must have {count} elements"), *bad]
    return Row(op, inputs | moving, lambda *xs: {"Y": function(*xs)}, attrs or {}, list(moving), ["X"], bad=bad)


def lrn(x):
    squares = np.pad(x**2, [(0, 0), (1, 1), (0, 0), (0, 0)])
    return x / (2 + 0.5 * (squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:])) ** 0.75


def spectral_norm(weight, u, v):
    matrix = weight.swapaxes(0, 1).reshape(len(u), -1)
    for _ in range(2):
        v = u @ matrix / np.linalg.norm(u @ matrix)
        u = matrix @ v / np.linalg.norm(matrix @ v)
    return weight / (u @ matrix @ v)


def data_norm(x, size, total, squares, scale, bias):
    return {"Y": (x - total / size) * np.sqrt(size / squares) * scale + bias}


NHWC = {"data_layout": "NHWC"}
SUMMARIES = {"BatchSize": uniform(1, 9, 4), "BatchSum": normal(4), "BatchSquareSum": uniform(1, 9, 4)}
# Its gradient is Paddle's rule and no derivative; test_images.py checks it.
TESTED_IN_PROGRAMS = ["spectral_norm_grad"]

ROWS = [
    conv_row(
        "conv2d",
        (2, 3, 7, 6),
        (4, 3, 3, 2),
        bad=[
            ({"Filter": normal(4, 2, 3, 2)}, "Input has 3 channels on axis 1 but Filter is for 2"),
            ({"Filter": normal(4, 3, 9, 2)}, "a window of 9 does not fit"),
            ({"strides": [0, 1]}, "strides must be positive"),
            ({"paddings": [1, 1, 1]}, "paddings must have 2 or 4"),
            ({"fuse_relu": True}, "export the plain model"),
        ],
    ),
    conv_row(
        "conv2d", (2, 9, 8, 4), (6, 2, 3, 3), True, groups=2, strides=[2, 1], dilations=[1, 2], paddings=[1, 0, 2, 3]
    ),
    Row(
        "conv2d",
        {"Input": normal(2, 3, 5, 6), "Filter": normal(4, 3, 3, 3), "Bias": normal(4)},
        lambda x, w, b: {"Output": convolve(x, w, [2, 2], [1, 1, 0, 1]) + b[:, None, None]},
        {"padding_algorithm": "SAME", "strides": [2, 2]},
    ),
    conv_row("depthwise_conv2d", (2, 3, 7, 6), (6, 1, 3, 3), groups=3, strides=[2, 2], paddings=[1, 1]),
    conv_row("conv3d", (2, 3, 4, 5, 4), (4, 3, 2, 3, 2), strides=[2, 1, 2], paddings=[1, 0, 1]),
    conv_row(
        "conv2d_transpose",
        (2, 4, 3, 4),
        (4, 3, 3, 3),
        groups=2,
        strides=[2, 3],
        paddings=[1, 0],
        output_size=[6, 12],
        bad=[({"output_size": [7, 12]}, "output_size must be from 5 to 6")],
    ),
    conv_row("depthwise_conv2d_transpose", (2, 4, 3, 3), (3, 1, 3, 2), True, groups=3, dilations=[2, 1]),
    conv_row("conv3d_transpose", (2, 3, 2, 3, 2), (3, 2, 2, 3, 2), strides=[2, 1, 2], paddings=[0, 1, 0]),
    pool_row(
        "pool2d",
        (2, 3, 7, 6),
        pooling_type="max",
        ksize=[3, 2],
        strides=[2, 2],
        paddings=[1, 0],
        bad=[({"ksize": [0, 2]}, "ksize must be positive"), ({"pooling_type": "sum"}, "pooling_type")],
    ),
    pool_row("pool2d", (2, 6, 6, 3), True, pooling_type="avg", ksize=[3, 3], strides=[2, 2], ceil_mode=True),
    pool_row("pool2d", (2, 3, 7, 5), pooling_type="avg", ksize=[3, 2], adaptive=True),
    Row(
        "pool2d",
        {"X": normal(2, 3, 5, 7)},
        lambda x: x.mean((2, 3), keepdims=True),
        {"pooling_type": "avg", "global_pooling": True},
    ),
    pool_row("pool3d", (2, 2, 4, 3, 5), pooling_type="avg", ksize=[2, 2, 3], paddings=[1, 0, 1], exclusive=False),
    pool_row("pool3d", (2, 4, 3, 5, 2), True, pooling_type="max", ksize=[2, 2, 3]),
    indexed_row("max_pool2d_with_index", (2, 3, 6, 5), ksize=[3, 2], strides=[2, 1], paddings=[1, 1]),
    indexed_row("max_pool3d_with_index", (2, 2, 4, 5, 3), ksize=[2, 3, 2], adaptive=True),
    Row(
        "maxout",
        {"X": normal(2, 6, 2, 3)},
        lambda x: x.reshape(len(x), 2, 3, 2, 3).max(2),
        {"groups": 3},
        bad=[({"groups": 4}, "6 channels do not divide")],
    ),
    norm_row("batch_norm", (2, 3, 5, 7), 3, batch_norm),
    norm_row("batch_norm", (5, 3), 3, batch_norm),
    norm_row("sync_batch_norm", (5, 3), 3, batch_norm),
    norm_row("batch_norm", (2, 4, 2, 3), 3, channels_last(batch_norm), NHWC),
    norm_row("batch_norm", (2, 3, 4), 3, frozen_batch_norm, {"is_test": True}),
    norm_row("batch_norm", (2, 4, 2, 3), 3, channels_last(frozen_batch_norm), {"use_global_stats": True, **NHWC}),
    norm_row("layer_norm", (6, 7, 37), 37, lambda x, s, b: standardize(x, 2) * s + b, {"begin_norm_axis": 2}),
    Row("layer_norm", {"X": Seq(normal(5, 4), [2, 3])}, lambda x: {"Y": Seq(standardize(x, 1), *x.lengths)}),
    norm_row("group_norm", (3, 4, 2, 3), 4, group_norm, {"groups": 2}, [({"groups": 3}, "do not divide")]),
    norm_row("group_norm", (3, 2, 3, 4), 4, channels_last(group_norm), {"groups": 2, **NHWC}),
    norm_row("instance_norm", (2, 3, 4, 5), 3, lambda x, s, b: affine(standardize(x, (2, 3)), s, b)),
    Row("affine_channel", {"X": normal(2, 3, 4, 5), "Scale": normal(3), "Bias": normal(3)}, affine),
    Row(
        "affine_channel", {"X": normal(2, 4, 5, 3), "Scale": normal(3), "Bias": normal(3)}, channels_last(affine), NHWC
    ),
    *(
        Row(
            "prelu",
            {"X": normal(2, 3, 4, 2), "Alpha": normal(*shape)},
            lambda x, a: np.where(x > 0, x, a * x),
            {"mode": mode},
            bad=[({"Alpha": normal(7)}, "Alpha must have")],
        )
        for mode, shape in {"all": (1,), "channel": (1, 3, 1, 1), "element": (1, 3, 4, 2)}.items()
    ),
    Row(
        "norm",
        {"X": normal(2, 3, 4)},
        lambda x: x / np.sqrt((x**2).sum(1, keepdims=True) + 0.5),
        {"axis": -2, "epsilon": 0.5},
    ),
    Row("lrn", {"X": normal(2, 5, 3, 2)}, lrn, {"n": 3, "alpha": 0.5}, bad=[({"n": 4}, "odd")]),
    Row("lrn", {"X": normal(2, 3, 2, 5)}, channels_last(lrn), {"n": 3, "alpha": 0.5, "data_format": "NHWC"}),
    Row(
        "spectral_norm",
        {"Weight": normal(2, 3, 4), "U": normal(3), "V": normal(8)},
        spectral_norm,
        {"dim": 1, "power_iters": 2},
        no_gradient=True,
        batch=(),
        bad=[({"dim": 0}, "U must have 2 elements and V 12")],
    ),
    Row(
        "data_norm",
        {"X": normal(3, 4), **SUMMARIES, "scale_w": normal(4), "bias": normal(4)},
        data_norm,
        {"enable_scale_and_shift": True, "slot_dim": 2},
        list(SUMMARIES),
        bad=[({"slot_dim": 3}, "slot_dim must divide")],
    ),
]
