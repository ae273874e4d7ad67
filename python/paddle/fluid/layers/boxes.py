"""Comparing, encoding and matching boxes, which are rows of left, top, right and bottom. No gradient passes."""

from __future__ import annotations

from collections.abc import Sequence

from ..framework import Variable
from ..layer_helper import Attrs, LayerHelper, Slots, call, constant

__all__ = [
    "bipartite_match",
    "box_clip",
    "box_coder",
    "box_decoder_and_assign",
    "iou_similarity",
    "polygon_box_transform",
    "target_assign",
]


def constants(helper: LayerHelper, inputs: Slots, attrs: Attrs, *outputs: str) -> tuple[Variable, ...]:
    """Appends the op that the layer is named after, and returns those outputs, which have no gradient."""
    return tuple(map(constant, helper.call_many(helper.layer_type, inputs, attrs, outputs)))


def iou_similarity(x: Variable, y: Variable, box_normalized: bool = True, name: str | None = None) -> Variable:
    """The intersection over union of each box of `x` with each of `y`. Boxes in pixels include both their ends."""
    return call("iou_similarity", {"X": x, "Y": y}, {"box_normalized": box_normalized}, name=name)


def box_coder(
    prior_box: Variable,
    prior_box_var: Variable | Sequence[float] | None,
    target_box: Variable,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    name: str | None = None,
    axis: int = 0,
) -> Variable:
    """Encodes N boxes against M priors as [N, M, 4] deltas, in units of the variances.

    "decode_center_size" turns such deltas into boxes. With `axis` 1 it takes N priors, one for each row.
    """
    inputs = {"PriorBox": prior_box, "TargetBox": target_box}
    attrs = {"code_type": code_type, "box_normalized": box_normalized, "axis": axis}
    if isinstance(prior_box_var, Variable):
        inputs["PriorBoxVar"] = prior_box_var
    else:
        attrs["variance"] = prior_box_var
    return call("box_coder", inputs, attrs, name=name, slot="OutputBox")


def box_decoder_and_assign(
    prior_box: Variable,
    prior_box_var: Variable,
    target_box: Variable,
    box_score: Variable,
    box_clip: float,
    name: str | None = None,
) -> tuple[Variable, ...]:
    """Each class's decoded box, and that of the best class but 0. `box_clip` limits the logarithm of the growth."""
    inputs = {"PriorBox": prior_box, "PriorBoxVar": prior_box_var, "TargetBox": target_box, "BoxScore": box_score}
    helper = LayerHelper("box_decoder_and_assign", name=name)
    return constants(helper, inputs, {"box_clip": box_clip}, "DecodeBox", "OutputAssignBox")


def box_clip(input: Variable, im_info: Variable, name: str | None = None) -> Variable:
    """Clips each sequence of boxes to its unscaled image. A row of `im_info` is a height, a width and a scale."""
    return call("box_clip", {"Input": input, "ImInfo": im_info}, name=name, slot="Output")


def polygon_box_transform(input: Variable, name: str | None = None) -> Variable:
    """Turns EAST's offsets into coordinates: 4 * column - input in even channels, and 4 * row - input in odd ones."""
    return call("polygon_box_transform", {"Input": input}, name=name, slot="Output")


def bipartite_match(
    dist_matrix: Variable, match_type: str | None = None, dist_threshold: float | None = None, name: str | None = None
) -> tuple[Variable, ...]:
    """For each sequence and column, the row that it is greedily paired with, or -1; and that pair's score.

    With "per_prediction", a column that is left over takes its best row if that reaches `dist_threshold`.
    """
    attrs = {"match_type": match_type, "dist_threshold": dist_threshold}
    helper = LayerHelper("bipartite_match", name=name)
    return constants(helper, {"DistMat": dist_matrix}, attrs, "ColToRowMatchIndices", "ColToRowMatchDist")


def target_assign(
    input: Variable,
    matched_indices: Variable,
    negative_indices: Variable | None = None,
    mismatch_value: int | None = None,
    name: str | None = None,
) -> tuple[Variable, ...]:
    """Each column's matched row of `input`, or else `mismatch_value`; and weights, 1 if matched or negative."""
    inputs = {"X": input, "MatchIndices": matched_indices, "NegIndices": negative_indices}
    helper = LayerHelper("target_assign", name=name)
    return constants(helper, inputs, {"mismatch_value": mismatch_value}, "Out", "OutWeight")
