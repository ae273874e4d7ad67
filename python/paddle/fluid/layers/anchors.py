"""The default boxes of a feature map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Union

from ..framework import Variable, as_list
from ..layer_helper import LayerHelper
from .boxes import constants

__all__ = ["anchor_generator", "density_prior_box", "prior_box"]

Numbers = Union[float, Sequence[float]]


def _floats(numbers: Numbers | None) -> list[float]:
    return [float(each) for each in as_list(numbers)]


def prior_box(
    input: Variable,
    image: Variable,
    min_sizes: Numbers,
    max_sizes: Numbers | None = None,
    aspect_ratios: Numbers = (1.0,),
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    flip: bool = False,
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    name: str | None = None,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Variable, ...]:
    """SSD's boxes as fractions of the image, and their variances: both [height, width, boxes, 4].

    A cell has a box for each of `min_sizes` and each ratio, and a larger square for each of `max_sizes`.
    """
    large = _floats(max_sizes)
    step_w, step_h = steps
    attrs = {
        "min_sizes": _floats(min_sizes),
        "max_sizes": large if large and large[0] > 0 else None,
        "aspect_ratios": _floats(aspect_ratios),
        "variances": variance,
        "flip": flip,
        "clip": clip,
        "step_w": step_w,
        "step_h": step_h,
        "offset": offset,
        "min_max_aspect_ratios_order": min_max_aspect_ratios_order,
    }
    inputs = {"Input": input, "Image": image}
    return constants(LayerHelper("prior_box", name=name), inputs, attrs, "Boxes", "Variances")


def density_prior_box(
    input: Variable,
    image: Variable,
    densities: Sequence[int] | None = None,
    fixed_sizes: Sequence[float] | None = None,
    fixed_ratios: Sequence[float] | None = None,
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    flatten_to_2d: bool = False,
    name: str | None = None,
) -> tuple[Variable, ...]:
    """As `prior_box`, with the boxes of each size repeated on a grid of its density within the cell."""
    if densities is None or fixed_sizes is None or fixed_ratios is None:
        raise TypeError("densities, fixed_sizes and fixed_ratios must each be a list")
    step_w, step_h = steps
    attrs = {
        "densities": [int(each) for each in densities],
        "fixed_sizes": _floats(fixed_sizes),
        "fixed_ratios": _floats(fixed_ratios),
        "variances": variance,
        "clip": clip,
        "step_w": step_w,
        "step_h": step_h,
        "offset": offset,
        "flatten_to_2d": flatten_to_2d,
    }
    inputs = {"Input": input, "Image": image}
    return constants(LayerHelper("density_prior_box", name=name), inputs, attrs, "Boxes", "Variances")


def anchor_generator(
    input: Variable,
    anchor_sizes: Numbers | None = None,
    aspect_ratios: Numbers | None = None,
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    stride: Sequence[float] | None = None,
    offset: float = 0.5,
    name: str | None = None,
) -> tuple[Variable, ...]:
    """An anchor in pixels for each cell, ratio and size, and their variances: both [height, width, anchors, 4]."""
    if anchor_sizes is None or aspect_ratios is None or stride is None:
        raise ValueError("anchor_sizes, aspect_ratios and stride must be given")
    attrs = {
        "anchor_sizes": _floats(anchor_sizes),
        "aspect_ratios": _floats(aspect_ratios),
        "variances": variance,
        "stride": _floats(stride),
        "offset": offset,
    }
    return constants(LayerHelper("anchor_generator", name=name), {"Input": input}, attrs, "Anchors", "Variances")
