"""Ops on boxes."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle.fluid import layers as L

from .dense import Case
from .inputs import Inputs


def count(i: Inputs) -> int:
    return 32 * i.n


def fixed(i: Inputs, channels: int) -> Any:
    return i.given(i.random.rand(1, channels, 8 + i.n, 8 + i.n))


def boxes(i: Inputs, side: float = 1) -> Any:
    return i.given(i.boxes(count(i), side=side), [count(i)])


def candidates(i: Inputs) -> tuple[Any, Any]:
    return i.given(i.boxes(1, count(i))), i.given(i.random.rand(1, 20, count(i)) ** 8)


def proposals(i: Inputs) -> Any:
    anchors = i.boxes(8 + i.n, 8 + i.n, 3, side=600)
    image = i.given([[600.0, 600, 1]])
    return L.generate_proposals(fixed(i, 3), fixed(i, 12), image, i.given(anchors), i.given(np.ones(anchors.shape)))


def multibox_loss(i: Inputs) -> Any:
    truths, labels = i.given(i.boxes(8), [3, 5]), i.given(i.random.randint(1, 20, (8, 1), "int32"), [3, 5])
    priors, variances = i.given(i.boxes(count(i))), i.given(np.full((count(i), 4), 0.1))
    shifts, scores = i.reals(2, count(i), 4), i.reals(2, count(i), 20)
    for each in (shifts, scores, truths, labels):
        each.desc.set_shape([-1, *each.shape[1:]])
    return L.ssd_loss(shifts, scores, truths, labels, priors, variances)


def collected(i: Inputs) -> Any:
    scores = [i.given(i.random.rand(count(i), 1), [count(i)]) for _ in range(4)]
    return L.collect_fpn_proposals([boxes(i) for _ in scores], scores, 2, 5, count(i))


CASES: dict[str, Case] = {
    "anchor_generator": lambda i: L.anchor_generator(fixed(i, 1), [64.0, 128.0], [0.5, 1.0, 2.0], stride=[16.0, 16.0]),
    "prior_box": lambda i: L.prior_box(fixed(i, 1), fixed(i, 3), [30.0], [60.0], [2.0, 3.0], flip=True),
    "box_clip": lambda i: L.box_clip(boxes(i, 700), i.given([[600.0, 600, 1]])),
    "box_coder": lambda i: L.box_coder(
        i.given(i.boxes(count(i))), [0.1] * 4, i.given(i.random.randn(8, count(i), 4)), "decode_center_size"
    ),
    "iou_similarity": lambda i: L.iou_similarity(i.given(i.boxes(32)), i.given(i.boxes(count(i)))),
    "bipartite_match": lambda i: L.bipartite_match(i.given(i.random.rand(16, count(i)), [6, 10])),
    "ssd_loss": multibox_loss,
    "multiclass_nms": lambda i: L.multiclass_nms(*candidates(i), 0.05, 400, 100),
    "matrix_nms": lambda i: L.matrix_nms(*candidates(i), 0.05, 0.05, 400, 100),
    "generate_proposals": proposals,
    "distribute_fpn_proposals": lambda i: L.distribute_fpn_proposals(boxes(i, 2000), 2, 5, 4, 224)[0],
    "collect_fpn_proposals": collected,
    "roi_align": lambda i: L.roi_align(
        i.reals(1, 8 + i.n, 8 + i.n, 8 + i.n), i.given(i.boxes(4 * i.n, side=8 + i.n), [4 * i.n]), 7, 7
    ),
    "yolo_box": lambda i: L.yolo_box(
        fixed(i, 75), i.given(np.full((1, 2), 416, "int32")), [10, 13, 16, 30, 33, 23], 20, 0.01, 32
    ),
}
