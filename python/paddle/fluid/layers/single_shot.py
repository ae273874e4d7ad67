"""The heads and losses of SSD, YOLOv3 and RetinaNet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..framework import Variable, as_list
from ..layer_helper import LayerHelper, call, constant
from . import nn
from .anchors import prior_box
from .boxes import bipartite_match, box_coder, constants, iou_similarity, target_assign
from .tensor import cast, concat

__all__ = ["multi_box_head", "sigmoid_focal_loss", "ssd_loss", "yolo_box", "yolov3_loss"]


def _spread_sizes(count: int, base_size: float, min_ratio: Any, max_ratio: Any) -> tuple[list[float], list[float]]:
    """The first map gets 10 to 20 percent of `base_size`, and the others even steps of whole percents."""
    if count <= 2 or min_ratio is None or max_ratio is None:
        raise ValueError("give min_sizes and max_sizes; or for three or more inputs, min_ratio and max_ratio")
    step = (max_ratio - min_ratio) // (count - 2)
    ranges = [(10, 20)] + [(min_ratio + i * step, min_ratio + (i + 1) * step) for i in range(count - 1)]
    return [base_size * low / 100 for low, _ in ranges], [base_size * high / 100 for _, high in ranges]


def multi_box_head(
    inputs: Sequence[Variable],
    image: Variable,
    base_size: int,
    num_classes: int,
    aspect_ratios: Sequence[Any],
    min_ratio: int | None = None,
    max_ratio: int | None = None,
    min_sizes: Sequence[Any] | None = None,
    max_sizes: Sequence[Any] | None = None,
    steps: Sequence[float] | None = None,
    step_w: Sequence[float] | None = None,
    step_h: Sequence[float] | None = None,
    offset: float = 0.5,
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    flip: bool = True,
    clip: bool = False,
    kernel_size: int = 1,
    pad: int = 0,
    stride: int = 1,
    name: str | None = None,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Variable, ...]:
    """SSD's head on several feature maps: the deltas and the class logits of all priors, the priors and variances."""
    count = len(inputs)
    if min_sizes is None:
        min_sizes, max_sizes = _spread_sizes(count, base_size, min_ratio, max_ratio)
    settings = [min_sizes, max_sizes or [None] * count, aspect_ratios or [[]] * count]
    settings += [steps or each or [0.0] * count for each in (step_w, step_h)]
    if any(len(each) != count for each in settings):
        raise ValueError(f"the sizes, aspect ratios and steps must each have an entry for each of the {count} inputs")
    deltas: list[Variable] = []
    logits: list[Variable] = []
    priors = []
    for features, small, large, ratios, *step in zip(inputs, *settings):
        options = (variance, flip, clip, step, offset, None, min_max_aspect_ratios_order)
        priors.append(prior_box(features, image, small, large, as_list(ratios), *options))
        for results, width in ((deltas, 4), (logits, num_classes)):
            maps = nn.conv2d(features, priors[-1][0].shape[2] * width, kernel_size, stride, pad)
            results.append(nn.flatten(nn.transpose(maps, [0, 2, 3, 1])))
    joined = [constant(concat([nn.flatten(each, 3) for each in side])) for side in zip(*priors)]
    return nn.reshape(concat(deltas, 1), [0, -1, 4]), nn.reshape(concat(logits, 1), [0, -1, num_classes]), *joined


def ssd_loss(
    location: Variable,
    confidence: Variable,
    gt_box: Variable,
    gt_label: Variable,
    prior_box: Variable,
    prior_box_var: Variable | None = None,
    background_label: int = 0,
    overlap_threshold: float = 0.5,
    neg_pos_ratio: float = 3.0,
    neg_overlap: float = 0.5,
    loc_loss_weight: float = 1.0,
    conf_loss_weight: float = 1.0,
    match_type: str = "per_prediction",
    mining_type: str = "max_negative",
    normalize: bool = True,
    sample_size: int | None = None,
) -> Variable:
    """Each image's loss, [images, 1]: smooth L1 for the matched priors, cross entropy for them and the hardest others.

    With `normalize` it is divided by the number of matched priors in the batch, if there are any.
    """
    if mining_type != "max_negative":
        raise ValueError(f"mining_type must be 'max_negative', not {mining_type!r}")
    helper = LayerHelper("ssd_loss")
    images_and_priors = constant(nn.slice(nn.shape(confidence), [0], [0], [2]))
    logits = nn.flatten(confidence, 2)
    labels = constant(nn.reshape(gt_label, [0, -1, 1]))

    def by_image(losses: Variable) -> Variable:
        return nn.reshape(losses, images_and_priors)

    def class_losses(targets: Variable) -> Variable:
        return nn.softmax_with_cross_entropy(logits, constant(cast(nn.flatten(targets, 2), "int64")))

    matches, overlaps = bipartite_match(iou_similarity(gt_box, prior_box), match_type, overlap_threshold)
    hardness = by_image(class_losses(target_assign(labels, matches, None, background_label)[0]))
    negatives, matches = helper.call_many(
        "mine_hard_examples",
        {"ClsLoss": hardness, "MatchIndices": matches, "MatchDist": overlaps},
        {"neg_pos_ratio": neg_pos_ratio, "neg_dist_threshold": neg_overlap, "sample_size": sample_size},
        ["NegIndices", "UpdatedMatchIndices"],
    )
    classes, class_weights = target_assign(labels, matches, negatives, background_label)
    deltas, box_weights = target_assign(box_coder(prior_box, prior_box_var, gt_box), matches)
    class_weights, box_weights = (nn.flatten(cast(each, location.dtype), 2) for each in (class_weights, box_weights))
    box_losses = nn.smooth_l1(nn.flatten(location, 2), nn.flatten(deltas, 2))
    losses = conf_loss_weight * class_losses(classes) * class_weights + loc_loss_weight * box_losses * box_weights
    loss = nn.reduce_sum(by_image(losses), 1, keep_dim=True)
    return loss / nn.clip(nn.reduce_sum(box_weights), 1.0, float(2**62)) if normalize else loss


def yolo_box(
    x: Variable,
    img_size: Variable,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> tuple[Variable, ...]:
    """The boxes, in pixels of `img_size`, and class scores of a YOLOv3 head. Those below `conf_thresh` are zeros."""
    attrs = {
        "anchors": anchors,
        "class_num": class_num,
        "conf_thresh": conf_thresh,
        "downsample_ratio": downsample_ratio,
        "clip_bbox": clip_bbox,
        "scale_x_y": scale_x_y,
    }
    return constants(LayerHelper("yolo_box", name=name), {"X": x, "ImgSize": img_size}, attrs, "Boxes", "Scores")


def yolov3_loss(
    x: Variable,
    gt_box: Variable,
    gt_label: Variable,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Variable | None = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> Variable:
    """Each image's loss for the head of the anchors that `anchor_mask` numbers.

    A true box is a centre and a size, as fractions of the image; one without a size is padding.
    """
    inputs = {"X": x, "GTBox": gt_box, "GTLabel": gt_label, "GTScore": gt_score}
    attrs = {
        "anchors": anchors,
        "anchor_mask": anchor_mask,
        "class_num": class_num,
        "ignore_thresh": ignore_thresh,
        "downsample_ratio": downsample_ratio,
        "use_label_smooth": use_label_smooth,
        "scale_x_y": scale_x_y,
    }
    outputs = ["Loss", "ObjectnessMask", "GTMatchMask"]
    return LayerHelper("yolov3_loss", name=name).call_many("yolov3_loss", inputs, attrs, outputs)[0]


def sigmoid_focal_loss(
    x: Variable, label: Variable, fg_num: Variable, gamma: float = 2.0, alpha: float = 0.25
) -> Variable:
    """Each logit's focal loss, divided by `fg_num`. Labels count from 1; 0 is the background, and -1 is left out."""
    return call("sigmoid_focal_loss", {"X": x, "Label": label, "FgNum": fg_num}, {"gamma": gamma, "alpha": alpha})
