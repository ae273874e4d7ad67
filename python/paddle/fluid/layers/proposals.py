"""Region proposals, and the training targets of anchors, regions and masks.

Boxes come as a sequence for each image. A row of `im_info` is an image's height, width and scale.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..framework import Variable
from ..layer_helper import Attrs, LayerHelper, Slots, call, constant
from . import nn
from .boxes import constants
from .regions import roi_perspective_transform

__all__ = [
    "collect_fpn_proposals",
    "distribute_fpn_proposals",
    "generate_mask_labels",
    "generate_proposal_labels",
    "generate_proposals",
    "retinanet_target_assign",
    "roi_perspective_transform",
    "rpn_target_assign",
]


def generate_proposals(
    scores: Variable,
    bbox_deltas: Variable,
    im_info: Variable,
    anchors: Variable,
    variances: Variable,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    name: str | None = None,
    return_rois_num: bool = False,
) -> tuple[Variable, ...]:
    """The decoded best anchors after suppression, their scores, and if asked where each image's rows end."""
    inputs = {
        "Scores": scores,
        "BboxDeltas": bbox_deltas,
        "ImInfo": im_info,
        "Anchors": anchors,
        "Variances": variances,
    }
    attrs = {
        "pre_nms_topN": pre_nms_top_n,
        "post_nms_topN": post_nms_top_n,
        "nms_thresh": nms_thresh,
        "min_size": min_size,
        "eta": eta,
    }
    helper = LayerHelper("generate_proposals", name=name)
    return constants(helper, inputs, attrs, "RpnRois", "RpnRoiProbs", "RpnRoisLod")[: 3 if return_rois_num else 2]


def _anchor_targets(
    op: str, deltas: Variable, logits: Variable, classes: int, inputs: Slots, attrs: Attrs, *more: str
) -> tuple[Variable, ...]:
    outputs = ("LocationIndex", "ScoreIndex", "TargetLabel", "TargetBBox", "BBoxInsideWeight", *more)
    located, scored, *targets = constants(LayerHelper(op), inputs, attrs, *outputs)
    logits, deltas = nn.reshape(logits, [-1, classes]), nn.reshape(deltas, [-1, 4])
    return nn.gather(logits, scored), nn.gather(deltas, located), *targets


def rpn_target_assign(
    bbox_pred: Variable,
    cls_logits: Variable,
    anchor_box: Variable,
    anchor_var: Variable,
    gt_boxes: Variable,
    is_crowd: Variable,
    im_info: Variable,
    rpn_batch_size_per_im: int = 256,
    rpn_straddle_thresh: float = 0.0,
    rpn_fg_fraction: float = 0.5,
    rpn_positive_overlap: float = 0.7,
    rpn_negative_overlap: float = 0.3,
    use_random: bool = True,
) -> tuple[Variable, ...]:
    """For a sample of the anchors: their logits, the positives' deltas, the targets of both, and the deltas' weights.

    As in Paddle, the targets are not in units of `anchor_var`.
    """
    inputs = {"Anchor": anchor_box, "GtBoxes": gt_boxes, "IsCrowd": is_crowd, "ImInfo": im_info}
    attrs = {
        "rpn_batch_size_per_im": rpn_batch_size_per_im,
        "rpn_straddle_thresh": rpn_straddle_thresh,
        "rpn_fg_fraction": rpn_fg_fraction,
        "rpn_positive_overlap": rpn_positive_overlap,
        "rpn_negative_overlap": rpn_negative_overlap,
        "use_random": use_random,
    }
    return _anchor_targets("rpn_target_assign", bbox_pred, cls_logits, 1, inputs, attrs)


def retinanet_target_assign(
    bbox_pred: Variable,
    cls_logits: Variable,
    anchor_box: Variable,
    anchor_var: Variable,
    gt_boxes: Variable,
    gt_labels: Variable,
    is_crowd: Variable,
    im_info: Variable,
    num_classes: int = 1,
    positive_overlap: float = 0.5,
    negative_overlap: float = 0.4,
) -> tuple[Variable, ...]:
    """As `rpn_target_assign`, with classes and without sampling; then each image's number of positives, plus 1."""
    inputs = {"Anchor": anchor_box, "GtBoxes": gt_boxes, "GtLabels": gt_labels, "IsCrowd": is_crowd, "ImInfo": im_info}
    attrs = {"positive_overlap": positive_overlap, "negative_overlap": negative_overlap}
    op = "retinanet_target_assign"
    return _anchor_targets(op, bbox_pred, cls_logits, num_classes, inputs, attrs, "ForegroundNumber")


def generate_proposal_labels(
    rpn_rois: Variable,
    gt_classes: Variable,
    is_crowd: Variable,
    gt_boxes: Variable,
    im_info: Variable,
    batch_size_per_im: int = 256,
    fg_fraction: float = 0.25,
    fg_thresh: float = 0.25,
    bg_thresh_hi: float = 0.5,
    bg_thresh_lo: float = 0.0,
    bbox_reg_weights: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    class_nums: int | None = None,
    use_random: bool = True,
    is_cls_agnostic: bool = False,
    is_cascade_rcnn: bool = False,
) -> tuple[Variable, ...]:
    """A sample of the true boxes and proposals, their classes, their deltas by class, and twice the deltas' weights."""
    if class_nums is None:
        raise ValueError("class_nums must be given")
    inputs = {"RpnRois": rpn_rois, "GtClasses": gt_classes, "IsCrowd": is_crowd, "GtBoxes": gt_boxes, "ImInfo": im_info}
    attrs = {
        "batch_size_per_im": batch_size_per_im,
        "fg_fraction": fg_fraction,
        "fg_thresh": fg_thresh,
        "bg_thresh_hi": bg_thresh_hi,
        "bg_thresh_lo": bg_thresh_lo,
        "bbox_reg_weights": bbox_reg_weights,
        "class_nums": class_nums,
        "use_random": use_random,
        "is_cls_agnostic": is_cls_agnostic,
        "is_cascade_rcnn": is_cascade_rcnn,
    }
    outputs = ("Rois", "LabelsInt32", "BboxTargets", "BboxInsideWeights", "BboxOutsideWeights")
    return constants(LayerHelper("generate_proposal_labels"), inputs, attrs, *outputs)


def generate_mask_labels(
    im_info: Variable,
    gt_classes: Variable,
    is_crowd: Variable,
    gt_segms: Variable,
    rois: Variable,
    labels_int32: Variable,
    num_classes: int,
    resolution: int,
) -> tuple[Variable, ...]:
    """The positive regions, their indices within their images, and a mask for each class: -1 for all but their own.

    `gt_segms` holds points, with LoD levels for the images, the objects and the polygons.
    """
    inputs = {
        "ImInfo": im_info,
        "GtClasses": gt_classes,
        "IsCrowd": is_crowd,
        "GtSegms": gt_segms,
        "Rois": rois,
        "LabelsInt32": labels_int32,
    }
    attrs = {"num_classes": num_classes, "resolution": resolution}
    return constants(LayerHelper("generate_mask_labels"), inputs, attrs, "MaskRois", "RoiHasMaskInt32", "MaskInt32")


def distribute_fpn_proposals(
    fpn_rois: Variable, min_level: int, max_level: int, refer_level: int, refer_scale: int, name: str | None = None
) -> tuple[list[Variable], Variable]:
    """The regions of each level, by their size; and the indices that gather the joined levels back into order."""
    attrs = {"min_level": min_level, "max_level": max_level, "refer_level": refer_level, "refer_scale": refer_scale}
    outputs = {"MultiFpnRois": max_level - min_level + 1, "RestoreIndex": None}
    helper = LayerHelper("distribute_fpn_proposals", name=name)
    levels, order = helper.call_many(helper.layer_type, {"FpnRois": fpn_rois}, attrs, outputs)
    return levels, order


def collect_fpn_proposals(
    multi_rois: Sequence[Variable],
    multi_scores: Sequence[Variable],
    min_level: int,
    max_level: int,
    post_nms_top_n: int,
    name: str | None = None,
) -> Variable:
    """The `post_nms_top_n` best regions of the whole batch, from all levels."""
    count = max_level - min_level + 1
    inputs = {"MultiLevelRois": multi_rois[:count], "MultiLevelScores": multi_scores[:count]}
    return constant(call("collect_fpn_proposals", inputs, {"post_nms_topN": post_nms_top_n}, name=name, slot="FpnRois"))
