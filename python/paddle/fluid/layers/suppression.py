"""From scored boxes to detections, and their precision. A detection is a row of a label, a score and coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..framework import Variable
from ..layer_helper import LayerHelper, call, constant
from . import nn
from .boxes import box_coder, constants

__all__ = [
    "detection_map",
    "detection_output",
    "locality_aware_nms",
    "matrix_nms",
    "multiclass_nms",
    "retinanet_detection_output",
]

_ATTRS = ("score_threshold", "nms_top_k", "keep_top_k", "nms_threshold", "normalized", "nms_eta", "background_label")


def suppress(op: str, helper: LayerHelper, bboxes: Variable, scores: Variable, *values: Any) -> tuple[Variable, ...]:
    """Appends an op of the multiclass_nms family. `values` are that layer's arguments, in their order."""
    outputs = ["Out", "Index"] if op == "multiclass_nms2" else ["Out"]
    results = helper.call_many(op, {"BBoxes": bboxes, "Scores": scores}, dict(zip(_ATTRS, values)), outputs)
    return tuple(map(constant, results))


def multiclass_nms(
    bboxes: Variable,
    scores: Variable,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
    name: str | None = None,
) -> Variable:
    """Each class's boxes that no better one overlaps, as a sequence for each image; [[-1]] if there are none at all.

    Boxes are [images, boxes, 4 or more] with scores [images, classes, boxes], or sequences of [classes, 4] with scores
    [classes]. `nms_top_k` limits a class's candidates, and `keep_top_k` an image's results; -1 is no limit.
    """
    values = (score_threshold, nms_top_k, keep_top_k, nms_threshold, normalized, nms_eta, background_label)
    return suppress("multiclass_nms", LayerHelper("multiclass_nms", name=name), bboxes, scores, *values)[0]


def locality_aware_nms(
    bboxes: Variable,
    scores: Variable,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = -1,
    name: str | None = None,
) -> Variable:
    """`multiclass_nms` after each run of overlapping boxes is merged into its weighted mean, with the scores added."""
    values = (score_threshold, nms_top_k, keep_top_k, nms_threshold, normalized, nms_eta, background_label)
    return suppress("locality_aware_nms", LayerHelper("locality_aware_nms", name=name), bboxes, scores, *values)[0]


def matrix_nms(
    bboxes: Variable,
    scores: Variable,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    name: str | None = None,
) -> Any:
    """Lowers the score of each box by its overlaps with better ones, and keeps those still above `post_threshold`."""
    attrs = {
        "score_threshold": score_threshold,
        "post_threshold": post_threshold,
        "nms_top_k": nms_top_k,
        "keep_top_k": keep_top_k,
        "use_gaussian": use_gaussian,
        "gaussian_sigma": gaussian_sigma,
        "background_label": background_label,
        "normalized": normalized,
    }
    results = constants(
        LayerHelper("matrix_nms", name=name), {"BBoxes": bboxes, "Scores": scores}, attrs, "Out", "Index"
    )
    return results if return_index else results[0]


def detection_output(
    loc: Variable,
    scores: Variable,
    prior_box: Variable,
    prior_box_var: Variable,
    background_label: int = 0,
    nms_threshold: float = 0.3,
    nms_top_k: int = 400,
    keep_top_k: int = 200,
    score_threshold: float = 0.01,
    nms_eta: float = 1.0,
    return_index: bool = False,
) -> Any:
    """SSD's detections: `multiclass_nms` of the decoded `loc`, by the softmax of `scores` [images, priors, classes]."""
    helper = LayerHelper("detection_output")
    boxes = box_coder(prior_box, prior_box_var, loc, "decode_center_size")
    by_class = nn.transpose(nn.softmax(scores), [0, 2, 1])
    values = (score_threshold, nms_top_k, keep_top_k, nms_threshold, True, nms_eta, background_label)
    results = suppress("multiclass_nms2" if return_index else "multiclass_nms", helper, boxes, by_class, *values)
    return results if return_index else results[0]


def retinanet_detection_output(
    bboxes: Sequence[Variable],
    scores: Sequence[Variable],
    anchors: Sequence[Variable],
    im_info: Variable,
    score_threshold: float = 0.05,
    nms_top_k: int = 1000,
    keep_top_k: int = 100,
    nms_threshold: float = 0.3,
    nms_eta: float = 1.0,
) -> Variable:
    """The detections of all pyramid levels in the unscaled image, best first. Labels count from 1."""
    inputs = {"BBoxes": bboxes, "Scores": scores, "Anchors": anchors, "ImInfo": im_info}
    attrs = dict(zip(_ATTRS, (score_threshold, nms_top_k, keep_top_k, nms_threshold)), nms_eta=nms_eta)
    return constant(call("retinanet_detection_output", inputs, attrs))


def detection_map(
    detect_res: Variable,
    label: Variable,
    class_num: int,
    background_label: int = 0,
    overlap_threshold: float = 0.3,
    evaluate_difficult: bool = True,
    has_state: Variable | None = None,
    input_states: Sequence[Variable] | None = None,
    out_states: Sequence[Variable] | None = None,
    ap_version: str = "integral",
) -> Variable:
    """The mean average precision. A row of `label` is a class, optionally whether it is difficult, and a box.

    The states are the counts of objects, the true and the false positives; they are read if `has_state` is not 0.
    """
    states = ("PosCount", "TruePos", "FalsePos")
    inputs = {"DetectRes": detect_res, "Label": label, "HasState": has_state, **dict(zip(states, input_states or ()))}
    outputs = {"MAP": None, **{f"Accum{slot}": out_states[i] if out_states else None for i, slot in enumerate(states)}}
    attrs = {
        "class_num": class_num,
        "background_label": background_label,
        "overlap_threshold": overlap_threshold,
        "evaluate_difficult": evaluate_difficult,
        "ap_type": ap_version,
    }
    return LayerHelper("detection_map").call_many("detection_map", inputs, attrs, outputs)[0]
