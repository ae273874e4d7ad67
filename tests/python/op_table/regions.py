"""Ops that read images at given positions, or pool regions of them."""

from functools import partial

import numpy as np

from . import Row, Seq, normal, uniform
from .images import pool


def tent(at, size):
    """Each pixel's weight in the linear interpolation at those positions, with zeros around the axis."""
    return np.maximum(1 - np.abs(np.asarray(at)[..., None] - np.arange(size)), 0)


def images_of(rois):
    return np.repeat(np.arange(len(rois.lengths[0])), rois.lengths[0])


def separable(x, rois, weights, maps=lambda i, j: slice(None), channels=None):
    """Pools to 2 by 3 bins. weights(region, axis, bin, start, end, bins, size) gives those of an axis's pixels."""
    result = np.zeros((len(rois), channels or x.shape[1], 2, 3))
    for (r, image), (i, j) in ((each, place) for each in enumerate(images_of(rois)) for place in np.ndindex(2, 3)):
        left, top, right, bottom = np.asarray(rois[r])
        down = weights(r, 1, (i, j), top, bottom, 2, x.shape[2])
        across = weights(r, 0, (i, j), left, right, 3, x.shape[3])
        result[r, :, i, j] = down @ x[image, maps(i, j)] @ across
    return result


def aligned(samples, shift):
    def weights(_, axis, place, start, end, bins, size):
        step = ((end - start) / 2 if shift else max((end - start) / 2, 1)) / bins
        count = samples or int(np.ceil(step))
        at = start / 2 - shift + (place[1 - axis] + (np.arange(count) + 0.5) / count) * step
        return tent(at[(at >= -1) & (at <= size)].clip(0, size - 1), size).sum(0) / count

    return weights


def covered(_, axis, place, start, end, bins, size):
    step = (round(end) + 1 - round(start)) / 2 / bins
    low = round(start) / 2 + place[1 - axis] * step
    inside = (np.arange(size) >= np.floor(low)) & (np.arange(size) < low + step)
    return inside / max(inside.sum(), 1)


def integrated(_, axis, place, start, end, bins, size):
    low, high = (start + (end - start) * (place[1 - axis] + np.arange(2)) / bins) / 2
    knots = np.unique(np.r_[low, high, np.arange(-1, size + 1)].clip(low, high))
    return np.diff(knots) @ tent((knots[1:] + knots[:-1]) / 2, size) / (high - low)


def deformed_pool(x, rois, shifts):
    def weights(shifts, r, axis, place, start, end, bins, size):
        extent = (round(end) + 1 - round(start)) / 2
        at = (
            round(start) / 2 - 0.5 + (shifts[r, axis][place] / 8 + (place[1 - axis] + np.arange(2) / 2) / bins) * extent
        )
        at = at[(at >= -0.5) & (at <= size - 0.5)]
        return tent(at.clip(0, size - 1), size).sum(0) / max(len(at), 1)

    halves = zip(np.split(x, 2, 1), np.split(shifts, 2, 1))
    return {"Output": np.hstack([separable(part, rois, partial(weights, pair)) for part, pair in halves])}


def region_maxima(x, rois):
    result = np.zeros((len(rois), x.shape[1], 2, 3))
    for r, image in enumerate(images_of(rois)):
        left, top, right, bottom = np.round(np.asarray(rois[r]) / 2).astype(int)
        result[r] = pool(x[image, None, :, top : bottom + 1, left : right + 1], "max", [2, 3], adaptive=True)[0]
    return result


def straightened(x, rois):
    """For parallelograms wide enough to fill 3 by 4 bins."""
    corners = np.asarray(rois).reshape(-1, 4, 2)
    matrices = np.zeros((len(rois), 3, 3))
    matrices[:, :2] = np.stack(
        [(corners[:, 1] - corners[:, 0]) / 3, (corners[:, 3] - corners[:, 0]) / 2, corners[:, 0]], 2
    )
    matrices[:, 2, 2] = 1
    points = matrices @ np.stack([*np.indices((3, 4))[::-1], np.ones((3, 4))]).reshape(3, 12)
    down, across = tent(points[:, 1], x.shape[2]), tent(points[:, 0], x.shape[3])
    result = np.einsum("rcyx,rpy,rpx->rcp", x[images_of(rois)], down, across).reshape(-1, x.shape[1], 3, 4)
    mask = np.ones((len(rois), 1, 3, 4), "int32")
    return {"Out": Seq(result, *rois.lengths), "Mask": mask, "TransformMatrix": matrices.reshape(-1, 9)}


def grid_row(x, grid, mode="bilinear", padding_mode="zeros", align_corners=True):
    def sample(x, grid):
        result = x.reshape(*x.shape[:2], 1, *x.shape[2:])
        for axis in range(grid.shape[-1]):
            size = x.shape[-1 - axis]
            at = grid[..., axis].reshape(len(x), np.prod(grid.shape[1:-1]))
            if padding_mode == "reflection":
                at = 1 - np.abs((at + 1) % 4 - 2)
            at = (at + 1) / 2 * (size - 1) if align_corners else (at + 1) / 2 * size - 0.5
            at = at if padding_mode == "zeros" else at.clip(0, size - 1)
            weights = tent(np.round(at) if mode == "nearest" else at, size)
            result = (result * np.expand_dims(weights, (1, *range(3, result.ndim - 1)))).sum(-1)
        return {"Output": result.reshape(*x.shape[:2], *grid.shape[1:-1])}

    attrs = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    return Row("grid_sampler", {"X": x, "Grid": grid}, sample, attrs, bad=[({"Grid": grid[..., :1]}, "Grid must have")])


def affine_grid(theta, sizes, align_corners):
    lines = [np.linspace(-1, 1, size) * (1 if align_corners else 1 - 1 / size) for size in sizes]
    base = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(sizes)], -1)
    return {"Output": np.einsum("...k,njk->n...j", base, theta)}


def deformable_conv(x, offset, w, mask=1):
    """With 2 by 2 taps, strides (1, 2), padding (1, 0), and two groups of either kind."""
    offset = offset.reshape(len(x), 2, 2, 2, 2, 5, 2)
    i, j, row, column = np.indices((2, 2, 5, 2))
    down = tent(offset[:, :, :, :, 0] + i + row - 1, 4)
    across = tent(offset[:, :, :, :, 1] + j + 2 * column, 5)
    down = down * (np.ones((len(x), 8, 5, 2)) * mask).reshape(*down.shape[:-1], 1)
    patches = np.einsum("ngcyx,ngijpqy,ngijpqx->ngcijpq", x.reshape(-1, 2, 2, 4, 5), down, across)
    return {"Output": np.einsum("ngcijpq,gfcij->ngfpq", patches, w.reshape(2, 3, 2, 2, 2)).reshape(-1, 6, 5, 2)}


def unpool(x, places, sizes):
    result = np.zeros((*x.shape[:2], np.prod(sizes)))
    for at in np.ndindex(*x.shape):
        result[(*at[:2], places[at])] = x[at]
    return result.reshape(*x.shape[:2], *sizes)


def pyramid_row(kind):
    def pyramid(x):
        levels = [pool(x, kind, [4 // n, 6 // n], [4 // n, 6 // n])[0].reshape(len(x), 3 * n * n) for n in (1, 2)]
        return np.hstack(levels)

    return Row("spp", {"X": normal(2, 3, 4, 6)}, pyramid, {"pyramid_height": 2, "pooling_type": kind})


def region_row(op, channels, expect, rois=None, more=None, no_gradient=("ROIs",), bad=(), **attrs):
    slot = "Input" if more else "X"
    inputs = {slot: normal(2, channels, 6, 8), "ROIs": ROIS if rois is None else rois, **(more or {})}
    attrs = {"pooled_height": 2, "pooled_width": 3, "spatial_scale": 0.5, **attrs}
    bad = [({slot: normal(3, channels, 6, 8)}, "3 images but boxes for 2"), *bad]
    return Row(op, inputs, expect, attrs, no_gradient, tuple(inputs), bad=bad, tolerance=1e-4)


ROIS = Seq([[0.3, 1.2, 13.4, 9.1], [-3.2, 4.1, 7.7, 14.8], [6.1, 2.2, 7.2, 3.4]], [2, 1])
MANY = Seq(np.tile(ROIS, (3, 1)) + uniform(0, 0.5, 9, 4), [5, 4])  # Enough for the channels to be interleaved.
INSIDE = Seq([[0.3, 1.2, 13.4, 9.1], [2.2, 4.1, 7.7, 8.8], [6.1, 2.2, 7.2, 3.4]], [2, 1])
QUADS = Seq([[1, 1, 6, 1.5, 6.5, 4, 1.5, 3.5], [0.5, 2, 6.5, 2, 6.5, 4, 0.5, 4]], [1, 1])
CONV = {"Input": normal(2, 4, 4, 5), "Offset": normal(2, 16, 5, 2), "Filter": normal(6, 2, 2, 2)}
WINDOW = {"strides": [1, 2], "paddings": [1, 0], "groups": 2, "deformable_groups": 2}
REPEATED = np.int32([0, 5, 5, 15, 3, 2, 1, 9]).reshape(2, 1, 2, 2)

ROWS = [
    region_row("roi_align", 34, lambda x, r: separable(x, r, aligned(0, 0)), bad=[({"pooled_width": 0}, "positive")]),
    region_row("roi_align", 32, lambda x, r: separable(x, r, aligned(2, 0)), MANY, sampling_ratio=2),
    region_row("roi_align", 35, lambda x, r: separable(x, r, aligned(2, 0)), MANY, sampling_ratio=2),
    region_row("roi_align", 2, lambda x, r: separable(x, r, aligned(5, 0.5)), sampling_ratio=5, aligned=True),
    region_row("roi_pool", 2, region_maxima, INSIDE),
    region_row(
        "psroi_pool",
        12,
        lambda x, r: separable(x, r, covered, lambda i, j: slice(3 * i + j, None, 6), 2),
        output_channels=2,
        bad=[({"output_channels": 3}, "X must have the shape")],
    ),
    region_row("prroi_pool", 2, lambda x, r: separable(x, r, integrated), no_gradient=()),
    region_row(
        "deformable_psroi_pooling",
        4,
        deformed_pool,
        more={"Trans": normal(3, 4, 2, 3)},
        output_dim=4,
        part_size=[2, 3],
        sample_per_part=2,
        trans_std=0.125,
        bad=[({"group_size": [2, 2]}, "fewer than output_dim")],
    ),
    Row(
        "roi_perspective_transform",
        {"X": normal(2, 2, 6, 8), "ROIs": QUADS},
        straightened,
        {"transformed_height": 3, "transformed_width": 4},
        ("ROIs",),
    ),
    grid_row(normal(2, 34, 3, 4), uniform(-1.5, 1.5, 2, 2, 5, 2)),
    grid_row(normal(2, 2, 3, 4), uniform(-5, 5, 2, 2, 5, 2), padding_mode="reflection", align_corners=False),
    grid_row(normal(2, 32, 3, 4), uniform(-1.5, 1.5, 2, 3, 5, 2)),
    grid_row(normal(2, 2, 3, 4), uniform(-2, 2, 2, 2, 5, 2), "nearest"),
    grid_row(normal(2, 2, 2, 3, 4), uniform(-1.3, 1.3, 2, 2, 1, 5, 3), padding_mode="border"),
    Row(
        "affine_grid",
        {"Theta": normal(2, 2, 3)},
        lambda t: affine_grid(t, [3, 4], True),
        {"output_shape": [2, 1, 3, 4]},
    ),
    Row(
        "affine_grid",
        {"Theta": normal(2, 3, 4)},
        lambda t: affine_grid(t, [2, 1, 3], False),
        {"output_shape": [2, 1, 2, 1, 3], "align_corners": False},
        bad=[({"output_shape": [2, 1, 3, 4]}, "must have 5 sizes")],
    ),
    Row("deformable_conv", {**CONV, "Mask": normal(2, 8, 5, 2)}, deformable_conv, WINDOW),
    Row("deformable_conv_v1", CONV, deformable_conv, WINDOW, bad=[({"deformable_groups": 1}, "Offset must have")]),
    Row(
        "unpool",
        {"X": normal(2, 1, 2, 2), "Indices": REPEATED},
        lambda x, places: unpool(x, places, [4, 4]),
        {"ksize": [2, 2], "strides": [2, 2]},
        bad=[({"Indices": REPEATED + 1}, r"index 16 .* \[0, 16\)")],
    ),
    Row(
        "unpool3d",
        {"X": normal(2, 1, 1, 2, 2), "Indices": REPEATED[:, None]},
        lambda x, places: unpool(x, places, [2, 3, 3]),
        {"ksize": [2, 2, 2], "output_size": [2, 3, 3]},
    ),
    pyramid_row("max"),
    pyramid_row("avg"),
]
