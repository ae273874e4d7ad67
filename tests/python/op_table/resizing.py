"""Interpolations."""

import numpy as np

from . import Row, integers, normal


def _cubic(distance):
    near, far = np.polyval([1.25, -2.25, 0, 1], distance), np.polyval([-0.75, 3.75, -6, 3], distance)
    return near if distance <= 1 else far


def _matrix(size, places, method, align_corners, align_mode, scale):
    """The weight of each element in each place."""
    ratio = (size - 1) / max(places - 1, 1) if align_corners else 1 / scale if scale else size / places
    centred = not align_corners and method != "nearest" and (method == "bicubic" or align_mode == 0)
    matrix = np.zeros((places, size))
    for place in range(places):
        at = (place + 0.5) * ratio - 0.5 if centred else place * ratio
        low = int(np.floor(at))
        if method == "nearest":
            taps = {int(at + align_corners / 2): 1}
        elif method == "bicubic":
            taps = {tap: _cubic(abs(at - tap)) for tap in range(low - 1, low + 3)}
        else:
            taps = {low: low + 1 - at, low + 1: at - low}
        for tap, weight in taps.items():
            matrix[place, np.clip(tap, 0, size - 1)] += weight
    return matrix


def resize(x, sizes, method, align_corners=True, align_mode=1, data_layout="NCHW", scales=(0, 0, 0)):
    result = x
    for axis, (places, scale) in enumerate(zip(sizes, scales), 2 if data_layout == "NCHW" else 1):
        matrix = _matrix(x.shape[axis], places, method, align_corners, align_mode, scale)
        result = np.moveaxis(np.moveaxis(result, axis, -1) @ matrix.T, -1, axis)
    return result.astype(x.dtype)


def row(op, x, sizes, given=None, scale=None, bad=(), **options):
    """The op gets `sizes` as attributes, unless a scale or the inputs in `given` stand for them."""
    method = op.split("_")[0]
    attrs = {"scale": scale} if scale else {} if given else dict(zip(["out_w", "out_h", "out_d"], sizes[::-1]))
    scales = scale if isinstance(scale, list) else (0, 0, 0)
    return Row(
        op,
        {"X": x, **(given or {})},
        lambda x, *_: resize(x, sizes, method, scales=scales, **options),
        {"interp_method": method, **attrs, **options},
        batch=("X",),
        bad=list(bad),
        tolerance=1e-3,  # Positions are float32 in any type.
    )


IMAGES = normal(2, 3, 5, 7)
LOOSE = {"align_corners": False}
CENTRED = {"align_corners": False, "align_mode": 0}

ROWS = [
    row("nearest_interp", IMAGES, [10, 14], scale=2.0, **LOOSE),
    row("nearest_interp", normal(2, 1, 6, 70), [4, 8], bad=[({"out_h": 0}, "spatial axis 0, not 0")]),
    row("nearest_interp_v2", IMAGES, [12, 56], scale=[2.5, 8.0], bad=[({"scale": [2.0, -1.0]}, "positive")], **LOOSE),
    row("nearest_interp_v2", integers(0, 99, 2, 2, 3, 2, 3), [4, 6, 4], data_layout="NHWC", **LOOSE),
    row("linear_interp", normal(2, 3, 40), [90]),
    row("linear_interp_v2", normal(2, 9, 20), [4], data_layout="NHWC", **CENTRED),
    row("bilinear_interp", IMAGES, [3, 20], {"OutSize": np.int32([3, 20])}, **CENTRED),
    row("bilinear_interp", IMAGES, [9, 4], {"SizeTensor": [np.int32([9]), np.int32([4])]}, **LOOSE),
    row("bilinear_interp", IMAGES, [1, 1]),
    row("bilinear_interp", IMAGES, [5, 7]),
    row("bilinear_interp_v2", IMAGES, [7, 5], scale=[1.5, 0.75], **CENTRED),
    row("bicubic_interp", IMAGES, [8, 19], **LOOSE),
    row("bicubic_interp_v2", normal(2, 6, 5, 3), [4, 11], data_layout="NHWC"),
    row("trilinear_interp", normal(2, 2, 3, 4, 5), [5, 2, 9]),
    row("trilinear_interp_v2", normal(2, 2, 3, 4, 5), [6, 6, 5], scale=[2.0, 1.5, 1.0], **CENTRED),
]
