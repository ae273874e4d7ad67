"""Pooling regions of NCHW images to [regions, channels, height, width]. The regions are a sequence for each image."""

from __future__ import annotations

from collections.abc import Sequence

from ..framework import Variable
from ..layer_helper import LayerHelper, call
from .utils import convert_to_list

__all__ = ["deformable_roi_pooling", "prroi_pool", "psroi_pool", "roi_align", "roi_pool"]


def _bins(height: int, width: int, scale: float, **more: object) -> dict[str, object]:
    return {"pooled_height": height, "pooled_width": width, "spatial_scale": scale, **more}


def roi_pool(
    input: Variable,
    rois: Variable,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    rois_lod: Variable | None = None,
) -> Variable:
    """The maximum of each bin. `rois_lod` holds offsets that replace the LoD."""
    inputs = {"X": input, "ROIs": rois, "RoisLod": rois_lod}
    attrs = _bins(pooled_height, pooled_width, spatial_scale)
    return LayerHelper("roi_pool").call_many("roi_pool", inputs, attrs, ["Out", "Argmax"])[0]


def roi_align(
    input: Variable,
    rois: Variable,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    name: str | None = None,
    rois_lod: Variable | None = None,
) -> Variable:
    """The mean of `sampling_ratio` squared bilinear samples of each bin; by default, about one for each pixel."""
    attrs = _bins(pooled_height, pooled_width, spatial_scale, sampling_ratio=sampling_ratio)
    return call("roi_align", {"X": input, "ROIs": rois, "RoisLod": rois_lod}, attrs, name=name)


def psroi_pool(
    input: Variable,
    rois: Variable,
    output_channels: int,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    name: str | None = None,
) -> Variable:
    """The mean of each bin, where the input has a channel for each output channel and bin."""
    attrs = _bins(pooled_height, pooled_width, spatial_scale, output_channels=output_channels)
    return call("psroi_pool", {"X": input, "ROIs": rois}, attrs, name=name)


def prroi_pool(
    input: Variable,
    rois: Variable,
    spatial_scale: float = 1.0,
    pooled_height: int = 1,
    pooled_width: int = 1,
    batch_roi_nums: Variable | None = None,
    name: str | None = None,
) -> Variable:
    """The exact mean of the bilinear surface over each bin, which also has a gradient for the regions."""
    inputs = {"X": input, "ROIs": rois, "BatchRoINums": batch_roi_nums}
    return call("prroi_pool", inputs, _bins(pooled_height, pooled_width, spatial_scale), name=name)


def deformable_roi_pooling(
    input: Variable,
    rois: Variable,
    trans: Variable,
    no_trans: bool = False,
    spatial_scale: float = 1.0,
    group_size: Sequence[int] = (1, 1),
    pooled_height: int = 1,
    pooled_width: int = 1,
    part_size: Sequence[int] | None = None,
    sample_per_part: int = 1,
    trans_std: float = 0.1,
    position_sensitive: bool = False,
    name: str | None = None,
) -> Variable:
    """The mean of samples of each bin, after `trans` has moved it by multiples of `trans_std` of the region's size."""
    attrs = _bins(
        pooled_height,
        pooled_width,
        spatial_scale,
        no_trans=no_trans,
        output_dim=input.shape[1] // (pooled_height * pooled_width if position_sensitive else 1),
        group_size=convert_to_list(group_size, 2, "group_size"),
        part_size=convert_to_list(part_size or (pooled_height, pooled_width), 2, "part_size"),
        sample_per_part=sample_per_part,
        trans_std=trans_std,
    )
    helper = LayerHelper("deformable_psroi_pooling", name=name)
    inputs = {"Input": input, "ROIs": rois, "Trans": trans}
    return helper.call_many(helper.layer_type, inputs, attrs, ["Output", "TopCount"])[0]


def roi_perspective_transform(
    input: Variable,
    rois: Variable,
    transformed_height: int,
    transformed_width: int,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> tuple[Variable, ...]:
    """Straightens quadrilaterals, given clockwise from the top left. Also gives a mask and the matrices."""
    attrs = {
        "transformed_height": transformed_height,
        "transformed_width": transformed_width,
        "spatial_scale": spatial_scale,
    }
    outputs = ["Out", "Mask", "TransformMatrix", "Out2InIdx", "Out2InWeights"]
    helper = LayerHelper("roi_perspective_transform", name=name)
    return tuple(helper.call_many(helper.layer_type, {"X": input, "ROIs": rois}, attrs, outputs)[:3])
