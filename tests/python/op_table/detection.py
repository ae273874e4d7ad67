"""Boxes, their suppression, and the targets and losses of detectors. The small cases are worked out by hand."""

import numpy as np

from . import Row, Seq, integers, normal, uniform


def boxes(*shape):
    corner = uniform(0, 20, *shape, 2)
    return np.concatenate([corner, corner + uniform(4, 16, *shape, 2)], -1)


def overlaps(a, b, pixel=0):
    a, b = np.asarray(a)[:, None], np.asarray(b)
    common = (np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2]) + pixel).clip(0).prod(-1)
    return common / (sum((each[..., 2:] - each[..., :2] + pixel).prod(-1) for each in (a, b)) - common)


def around(centre, size):
    return np.concatenate(np.broadcast_arrays(centre - size / 2, centre + size / 2), -1)


def encode(prior, box, pixel=0):
    prior, box = np.asarray(prior, float), np.asarray(box, float)
    size = prior[..., 2:] - prior[..., :2] + pixel
    move = (box[..., :2] + box[..., 2:] - prior[..., :2] - prior[..., 2:]) / 2
    return np.concatenate([move / size, np.log((box[..., 2:] - box[..., :2] + pixel) / size)], -1)


def decode(prior, deltas, pixel=0):
    size = prior[..., 2:] - prior[..., :2] + pixel
    centre = prior[..., :2] + size * (0.5 + deltas[..., :2])
    return around(centre, size * np.exp(deltas[..., 2:])) - [0, 0, pixel, pixel]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def entropy(x, target):
    return np.logaddexp(0, x) - x * target


def flat(op, inputs, expect, attrs=None, batch=(), bad=()):
    """A row without gradients. `expect` may be the result itself."""
    function = expect if callable(expect) else lambda *_: expect
    return Row(op, inputs, function, attrs or {}, True, batch, bad=list(bad), tolerance=1e-4)


def tiled(slot, steps, shift, sizes, unit=(1, 1), moves=0):
    centres = np.indices((2, 3))[::-1].transpose(1, 2, 0)[:, :, None] * steps + shift + moves
    result = around(centres, np.array(sizes, float)) / np.tile(unit, 2)
    return {slot: result, "Variances": np.ones_like(result) * [0.1, 0.1, 0.2, 0.2]}


def assigned(prior, variance, deltas, scores):
    decoded = decode(prior[:, None], np.minimum(deltas.reshape(-1, 3, 4) * variance, [9, 9, 0.25, 0.25]), 1)
    best = decoded[np.arange(len(prior)), 1 + scores[:, 1:].argmax(1)]
    return {"DecodeBox": decoded.reshape(-1, 12), "OutputAssignBox": best}


def clipped(rows, sizes):
    last = np.repeat(np.round(sizes[:, [1, 0, 1, 0]] / sizes[:, 2:]) - 1, rows.lengths[0], 0)
    return {"Output": Seq(np.asarray(rows).clip(0, last), *rows.lengths)}


ANCHORS = np.array([[10, 14], [24, 16], [40, 40]])


def head(x, anchors):
    """[images, anchors, 2, 3, 7] and the boxes, for 2 by 3 cells of 16 pixels."""
    x = x.reshape(len(x), 2, 7, 2, 3).transpose(0, 1, 3, 4, 2)
    centres = (np.indices((2, 3))[::-1].transpose(1, 2, 0) + sigmoid(x[..., :2])) / [3, 2]
    return x, around(centres, np.exp(x[..., 2:4]) * anchors[:, None, None] / [48, 32])


def yolo_box(x, sizes):
    x, found = head(x, ANCHORS[:2])
    confidence = sigmoid(x[..., 4:5]) * (x[..., 4:5] >= 0)
    found = found * sizes[:, None, None, None, [1, 0, 1, 0]] * (confidence > 0)
    return {"Boxes": found.reshape(-1, 12, 4), "Scores": (confidence * sigmoid(x[..., 5:])).reshape(-1, 12, 2)}


def yolo_loss(x, truths, labels, scores):
    x, found = head(x, ANCHORS[1:])
    losses = np.zeros(len(x))
    for n, image in enumerate(x):
        real = truths[n, :, 2] > 0
        nearest = overlaps(found[n].reshape(-1, 4), around(truths[n, real, :2], truths[n, real, 2:])).max(1)
        objects = entropy(image[..., 4], 0) * (nearest.reshape(2, 2, 3) <= 0.25)
        for truth, label, score in zip(truths[n, real], labels[n, real], scores[n, real]):
            anchor = overlaps([around(0, truth[2:] * [48, 32])], around(0, ANCHORS)).argmax()
            if anchor > 0:
                within, cell = np.modf(truth[:2] * [3, 2])
                at = (anchor - 1, int(cell[1]), int(cell[0]))
                size = np.abs(image[at][2:4] - np.log(truth[2:] * [48, 32] / ANCHORS[anchor]))
                losses[n] += (entropy(image[at][:2], within) + size).sum() * (2 - truth[2] * truth[3]) * score
                losses[n] += entropy(image[at][5:], np.where(np.arange(2) == label, 0.975, 0.025)).sum() * score
                objects[at] = entropy(image[at][4], 1) * score
        losses[n] += objects.sum()
    return {"Loss": losses}


def focal(x, label, count):
    positive = label == np.arange(1, 4)
    wrong = np.where(positive, 1 - sigmoid(x), sigmoid(x))
    return np.where(positive, 0.25, 0.75) * (label >= 0) * wrong**2 * entropy(x, positive) / count


def greedy(found, order, threshold, pixel=0):
    kept = []
    for i in order:
        if not (overlaps(found[[i]], found[kept], pixel) > threshold).any():
            kept.append(i)
    return kept


def detections(found, per_image, lod=True):
    """From each image's (label, score, index)."""
    rows = [[label, score, *found[n, i]] for n, each in enumerate(per_image) for label, score, i in each]
    indices = [n * found.shape[1] + i for n, each in enumerate(per_image) for _, _, i in each]
    lengths = [list(map(len, per_image))] if lod else []
    return {"Out": Seq(np.reshape(rows, (-1, 6)), *lengths), "Index": Seq(np.int32(indices).reshape(-1, 1), *lengths)}


def nms_row(op):
    def suppress(found, scores):
        per_image = []
        for image, table in zip(found, scores):
            ranked = {k: [i for i in np.argsort(-table[k])[:8] if table[k, i] > 0.25] for k in (1, 2)}
            kept = [(k, table[k, i], i) for k in ranked for i in greedy(image, ranked[k], 0.3)]
            per_image.append(sorted(sorted(kept, key=lambda each: -each[1])[:7], key=lambda each: each[0]))
        result = detections(found, per_image, op != "multiclass_nms3")
        if op == "multiclass_nms3":
            return {**result, "NmsRoisNum": np.int32([len(each) for each in per_image])}
        return result if op == "multiclass_nms2" else result["Out"]

    attrs = {"score_threshold": 0.25, "nms_top_k": 8, "keep_top_k": 7}
    batch = () if op == "multiclass_nms" else None  # Its marker for no result has another shape.
    return flat(op, SCORED, suppress, attrs, batch, [({"BBoxes": normal(2, 12, 5)}, "4 coordinates")])


def matrix_nms(found, scores):
    per_image = []
    for image, table in zip(found, scores):
        kept = []
        for k in (1, 2):
            order = np.argsort(-table[k])
            pairs = np.triu(overlaps(image[order], image[order]), 1)
            decayed = table[k, order] * ((1 - pairs) / (1 - pairs.max(0))[:, None]).min(0)
            kept += [(k, score, i) for score, i in zip(decayed, order) if score > 0.25]
        per_image.append(sorted(kept, key=lambda each: -each[1]))
    return detections(found, per_image)


def proposals_row(op, sizes, pixel, **attrs):
    def propose(scores, deltas, sizes, anchors, variances):
        rows = []
        for score, delta, size in zip(scores, deltas, sizes):
            score, delta = score.transpose(1, 2, 0).ravel(), delta.transpose(1, 2, 0).reshape(anchors.shape)
            found = decode(anchors, delta * variances, pixel).reshape(-1, 4).clip(0, size[[1, 0, 1, 0]] - pixel)
            order = [i for i in np.argsort(-score)[:10] if (found[i, 2:] - found[i, :2]).min() + pixel >= 5]
            rows.append(np.c_[found, score][greedy(found, order, 0.25, pixel)[:4]])
        counts, joined = [len(each) for each in rows], np.vstack([np.zeros((0, 5)), *rows])
        lengths = [counts] if pixel else []
        return {
            "RpnRois": Seq(joined[:, :4], *lengths),
            "RpnRoiProbs": Seq(joined[:, 4:], *lengths),
            "RpnRoisNum": np.int32(counts),
        }

    inputs = {"Scores": normal(2, 2, 2, 3), "BboxDeltas": normal(2, 8, 2, 3), **sizes}
    attrs.update(pre_nms_topN=10, post_nms_topN=4, nms_thresh=0.25, min_size=5.0)
    return flat(
        op,
        {**inputs, "Anchors": boxes(2, 3, 2), "Variances": uniform(0, 0.3, 2, 3, 2, 4)},
        propose,
        attrs,
        tuple(inputs),
    )


def ints(values, *lengths):
    return Seq(np.int32(values), *lengths)


def column(values, *lengths):
    return ints(np.reshape(values, (-1, 1)), *lengths)


def anchor_targets(scored, labels, counts):
    return {
        "LocationIndex": ints([0], [1, 0]),
        "ScoreIndex": ints(scored, counts),
        "TargetBBox": Seq(encode(FEW[:1], [[0, 0, 9, 8]], 1), [1, 0]),
        "TargetLabel": column(labels, counts),
        "BBoxInsideWeight": Seq(np.ones((1, 4)), [1, 0]),
    }


def region_targets():
    deltas, weights = np.zeros((2, 5, 12))
    deltas[1, 8:], weights[:2, 8:] = encode(FEW[0], [0, 0, 9, 8], 1) / 0.5, 1
    return {
        "Rois": Seq(np.vstack([[0, 0, 9, 8], FEW[[0, 1, 2, 2]]]), [4, 1]),
        "LabelsInt32": column([2, 2, 0, 0, 0], [4, 1]),
        "BboxTargets": Seq(deltas, [4, 1]),
        "BboxInsideWeights": Seq(weights, [4, 1]),
        "BboxOutsideWeights": Seq(weights, [4, 1]),
    }


SCORED = {"BBoxes": boxes(2, 12), "Scores": uniform(0, 1, 2, 3, 12)}
MAP = {"Input": normal(1, 1, 2, 3), "Image": normal(1, 1, 20, 36)}
SIZES = np.array([[30, 26, 1], [24, 40, 1.0]])
FEW = np.array([[0, 0, 9, 9], [0, 5, 9, 14], [15, 15, 28, 22.0]])
# The second image has no object.
TRUTH = {"GtBoxes": Seq([[0, 0, 9, 8.0]], [1, 0]), "IsCrowd": ints([0], [1, 0]), "ImInfo": SIZES}
DIAMOND = np.array([4, 0, 8, 4, 4, 8, 0, 4.0])
YOLO = {"class_num": 2, "downsample_ratio": 16}
TRUTHS = np.array(
    [
        [[0.4, 0.3, 0.5, 0.45], [0.45, 0.2, 0.55, 0.5], [0, 0, 0, 0]],
        [[0.8, 0.7, 0.9, 0.95], [0.1, 0.6, 0.2, 0.4], [0.2, 0.9, 0.6, 0.4]],
    ]
)
LIMITLESS = {"score_threshold": 0.0, "nms_top_k": -1, "keep_top_k": -1}

ROWS = [
    flat(
        "prior_box",
        MAP,
        tiled("Boxes", [12, 10], [6, 5], [[4, 4], [8, 2], [2, 8], [6, 6]], [36, 20]),
        {"min_sizes": [4.0], "max_sizes": [9.0], "aspect_ratios": [4.0, 0.25]},
        bad=[({"max_sizes": [9.0, 9.0]}, "1 min_sizes but 2 max_sizes")],
    ),
    flat(
        "density_prior_box",
        MAP,
        tiled("Boxes", [12, 10], [6, 5], [[2, 2]], [36, 20], np.array([[-3, -3], [2, -3], [-3, 2], [2, 2]])),
        {"fixed_sizes": [2.0], "fixed_ratios": [1.0], "densities": [2]},
    ),
    flat(
        "anchor_generator",
        {"Input": MAP["Input"]},
        tiled("Anchors", [16, 16], 7.5, [[45, 23], [31, 31]]),
        {"anchor_sizes": [32.0], "aspect_ratios": [0.5, 1.0]},
    ),
    flat(
        "iou_similarity",
        {"X": Seq(boxes(5), [2, 3]), "Y": boxes(4)},
        lambda x, y: Seq(overlaps(x, y, 1), *x.lengths),
        {"box_normalized": False},
        None,
    ),
    flat(
        "box_coder",
        {"TargetBox": boxes(3), "PriorBox": boxes(4), "PriorBoxVar": uniform(0.1, 1, 4, 4)},
        lambda box, prior, variance: {"OutputBox": encode(prior, box[:, None]) / variance},
        batch=None,
        bad=[({"variance": [1.0] * 4}, "cannot be given with PriorBoxVar")],
    ),
    flat(
        "box_coder",
        {"TargetBox": normal(3, 2, 4), "PriorBox": boxes(3)},
        lambda deltas, prior: {"OutputBox": decode(prior[:, None], deltas / 4, 1)},
        {"code_type": "decode_center_size", "axis": 1, "box_normalized": False, "variance": [0.25] * 4},
        None,
    ),
    flat(
        "box_decoder_and_assign",
        {
            "PriorBox": boxes(5),
            "PriorBoxVar": uniform(0, 1, 4),
            "TargetBox": normal(5, 12),
            "BoxScore": uniform(0, 1, 5, 3),
        },
        assigned,
        {"box_clip": 0.25},
        None,
    ),
    flat(
        "box_clip",
        {"Input": Seq(boxes(5) - 6, [2, 3]), "ImInfo": SIZES * [1, 1, 2]},
        clipped,
        batch=("Input", "ImInfo"),
    ),
    flat(
        "polygon_box_transform",
        {"Input": normal(2, 4, 2, 3)},
        lambda x: {"Output": 4 * np.indices((2, 3))[[1, 0, 1, 0]] - x},
        batch=None,
    ),
    flat(
        "yolo_box",
        {"X": normal(2, 14, 2, 3), "ImgSize": np.int32([[20, 30], [50, 40]])},
        yolo_box,
        {**YOLO, "anchors": ANCHORS[:2].ravel().tolist(), "conf_thresh": 0.5, "clip_bbox": False},
        None,
    ),
    Row(
        "yolov3_loss",
        {
            "X": normal(2, 14, 2, 3),
            "GTBox": TRUTHS,
            "GTLabel": np.int32([[0, 1, -1], [1, 0, 0]]),
            "GTScore": uniform(0.5, 1, 2, 3),
        },
        yolo_loss,
        {**YOLO, "anchors": ANCHORS.ravel().tolist(), "anchor_mask": [1, 2], "ignore_thresh": 0.25},
        ("GTBox", "GTScore"),
        bad=[
            ({"GTLabel": integers(2, 3, 2, 3)}, r"label 2 .* \[0, 2\)"),
            ({"anchor_mask": [1, 3]}, "missing anchor 3"),
        ],
    ),
    Row("sigmoid_focal_loss", {"X": normal(5, 3) * 3, "Label": column(range(-1, 4)), "FgNum": np.int32([3])}, focal),
    nms_row("multiclass_nms"),
    nms_row("multiclass_nms2"),
    nms_row("multiclass_nms3"),
    flat(
        "multiclass_nms2",
        {"BBoxes": Seq(FEW[[0, 0, 1, 2]].reshape(2, 2, 4), [0, 2]), "Scores": np.array([[0.5, 0.25], [0.75, 0.5]])},
        {
            "Out": Seq([[0, 0.75, *FEW[1]], [1, 0.25, *FEW[0]], [1, 0.5, *FEW[2]]], [0, 3]),
            "Index": column([2, 1, 3], [0, 3]),
        },
        {**LIMITLESS, "background_label": -1, "nms_threshold": 0.25},
    ),
    flat("matrix_nms", SCORED, matrix_nms, {**LIMITLESS, "post_threshold": 0.25}, None),
    flat(
        "nms",
        {"Boxes": boxes(12)},
        lambda b: {"KeepBoxesIdxs": np.int64(greedy(b, range(len(b)), 0.25))},
        {"iou_threshold": 0.25},
        None,
    ),
    # Moved by (1, 1), the diamond overlaps itself by 0.6; moved by (4, 4), only their bounds overlap.
    flat(
        "locality_aware_nms",
        {"BBoxes": DIAMOND + np.array([[[0], [1], [4.25]]]), "Scores": np.array([[[0.75, 0.25, 0.5]]])},
        Seq([[0, 1, *DIAMOND + 0.25], [0, 0.5, *DIAMOND + 4.25]], [2]),
        {**LIMITLESS, "nms_threshold": 0.125},
    ),
    flat(
        "retinanet_detection_output",
        {
            "BBoxes": [np.zeros((1, 2, 4)), np.zeros((1, 1, 4))],
            "Scores": [np.array([[[0.5, 0.25], [0.75, 0]]]), np.array([[[0, 0.125]]])],
            "Anchors": [FEW[:2], FEW[2:]],
            "ImInfo": np.array([[30, 26, 2.0]]),
        },
        Seq([[1, 0.75, *FEW[1] / 2], [2, 0.125, 7.5, 7.5, 12, 11]], [2]),
        {**LIMITLESS, "score_threshold": 0.375, "nms_threshold": 0.25},
    ),
    proposals_row("generate_proposals", {"ImInfo": SIZES}, 1),
    proposals_row("generate_proposals_v2", {"ImShape": SIZES[:, :2].copy()}, 0, pixel_offset=False),
    flat(
        "distribute_fpn_proposals",
        {"FpnRois": Seq(FEW * [[4], [1], [9]], [2, 1])},
        {
            "MultiFpnRois": [Seq(FEW[1:2], [1, 0]), Seq(FEW[::2] * [[4], [9]], [1, 1])],
            "RestoreIndex": column([1, 0, 2]),
        },
        {"min_level": 2, "max_level": 3, "refer_level": 3, "refer_scale": 32},
        bad=[({"max_level": 4}, "an output for each level")],
    ),
    flat(
        "collect_fpn_proposals",
        {
            "MultiLevelRois": [Seq(FEW[:2], [1, 0, 1]), Seq(FEW[2:], [0, 0, 1])],
            "MultiLevelScores": [Seq([[0.1], [0.5]], [1, 0, 1]), Seq([[0.7]], [0, 0, 1])],
        },
        {"FpnRois": Seq(FEW[[2, 1]], [0, 0, 2]), "RoisNum": np.int32([0, 0, 2])},
        {"post_nms_topN": 2},
    ),
    flat(
        "bipartite_match",
        {"DistMat": Seq([[0.8, 0.3, 0.6, 0.1], [0.9, 0.7, 0.2, 0.55], [0, 0.2, 0, 0]], [2, 0, 1])},
        {
            "ColToRowMatchIndices": np.int32([[1, 1, 0, 1], [-1] * 4, [-1, 0, -1, -1]]),
            "ColToRowMatchDist": np.array([[0.9, 0.7, 0.6, 0.55], [0] * 4, [0, 0.2, 0, 0]]),
        },
        {"match_type": "per_prediction"},
    ),
    flat(
        "target_assign",
        {
            "X": Seq(FEW[:, None], [2, 1]),
            "MatchIndices": np.int32([[1, -1], [-1, 0]]),
            "NegIndices": column([0], [0, 1]),
        },
        {"Out": np.array([[FEW[1], [7] * 4], [[7] * 4, FEW[2]]]), "OutWeight": np.float32([[[1], [0]], [[1], [1]]])},
        {"mismatch_value": 7},
        bad=[({"MatchIndices": np.int32([[0, 0], [1, 0]])}, "row 1 of an image that has 1")],
    ),
    flat(
        "mine_hard_examples",
        {
            "ClsLoss": np.array([[9, 1, 8, 3, 2.0]] * 2),
            "MatchIndices": np.int32([[0, -1, -1, -1, -1], [-1] * 5]),
            "MatchDist": np.array([[0.9, 0, 0.6, 0.1, 0.2]] * 2),
        },
        {"NegIndices": column([3, 4], [2, 0]), "UpdatedMatchIndices": np.int32([[0, -1, -1, -1, -1], [-1] * 5])},
        {"neg_pos_ratio": 2.5},
    ),
    flat(
        "rpn_target_assign",
        {"Anchor": FEW, **TRUTH},
        anchor_targets([0, 1, 3, 4, 5], [1, 0, 0, 0, 0], [2, 3]),
        {"use_random": False},
    ),
    flat(
        "retinanet_target_assign",
        {"Anchor": FEW, "GtLabels": column([2], [1, 0]), **TRUTH},
        {**anchor_targets([0, 2, 3, 4, 5], [2, 0, 0, 0, 0], [2, 3]), "ForegroundNumber": column([2, 1], [1, 1])},
        {"negative_overlap": 0.25},
    ),
    flat(
        "generate_proposal_labels",
        {"RpnRois": Seq(FEW[[0, 1, 2, 2]], [3, 1]), "GtClasses": ints([2], [1, 0]), **TRUTH},
        region_targets(),
        {
            "batch_size_per_im": 8,
            "fg_fraction": 0.5,
            "fg_thresh": 0.5,
            "bg_thresh_hi": 0.5,
            "bg_thresh_lo": 0.0,
            "bbox_reg_weights": [0.5] * 4,
            "class_nums": 3,
            "use_random": False,
        },
        bad=[({"class_nums": 2}, r"class 2 .* \[0, 2\)")],
    ),
    flat(
        "generate_mask_labels",
        {
            "ImInfo": SIZES,
            "GtClasses": ints([1], [1, 0]),
            "IsCrowd": ints([0], [1, 0]),
            "GtSegms": Seq([[0, 0], [9, 0], [9, 3], [3, 3], [3, 9], [0, 9.0]], [1, 0], [1], [6]),
            "Rois": Seq(FEW[[1, 0, 2]], [2, 1]),
            "LabelsInt32": column([0, 1, 0], [2, 1]),
        },
        {
            "MaskRois": Seq(FEW[::2], [1, 1]),
            "RoiHasMaskInt32": column([1, 0], [1, 1]),
            "MaskInt32": ints([[-1] * 9 + [1, 1, 1, 1, 0, 0, 1, 0, 0], [-1] * 18], [1, 1]),
        },
        {"num_classes": 2, "resolution": 3},
    ),
    flat(
        "detection_map",
        {
            "DetectRes": Seq(np.c_[[1, 1, 1], [0.75, 0.5, 0.25], FEW[[0, 0, 2]] / 32], [2, 1]),
            "Label": Seq(np.c_[[1, 1, 1], FEW / 32], [2, 1]),
        },
        {
            "MAP": np.array([(1 + 2 / 3) / 3]),
            "AccumPosCount": column([0, 3]),
            "AccumTruePos": Seq([[0.75, 1], [0.5, 0], [0.25, 1]], [0, 3]),
            "AccumFalsePos": Seq([[0.75, 0], [0.5, 1], [0.25, 0]], [0, 3]),
        },
        {"class_num": 2},
        bad=[({"class_num": 1}, "class 1.* is outside")],
    ),
]
