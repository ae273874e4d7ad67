import numpy as np

from . import Row, Seq, integers, normal, uniform


def log_softmax(x, axis=-1):
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def logistic(x, truth):
    return np.logaddexp(0, x) - x * truth


def at_labels(scores, label, axis=-1, ignored=-100):
    label = np.asarray(label) if label.ndim == scores.ndim else np.expand_dims(label, axis)
    return np.where(label == ignored, 0, np.take_along_axis(scores, np.where(label == ignored, 0, label), axis))


def like(model, rows):
    return Seq(rows, *getattr(model, "lengths", []))


def softmax_loss(logits, label, bad=(), **attrs):
    axis = attrs.get("axis", -1)

    def expect(x, label):
        logs = log_softmax(np.asarray(x), axis)
        if attrs.get("soft_label"):
            loss = -(logs * label).sum(axis, keepdims=True)
        else:
            loss = -at_labels(logs, label, axis, attrs.get("ignore_index", -100))
        return {"Softmax": like(x, np.exp(logs)), "Loss": like(x, loss)}

    inputs = {"Logits": logits, "Label": label}
    return Row("softmax_with_cross_entropy", inputs, expect, attrs, no_gradient=("Label",), bad=list(bad))


def pairwise(x, label):
    others = np.arange(x.shape[1]) != label
    return {"Y": (logistic(at_labels(x, label) - x, 1) * others).sum(1, keepdims=True) / (x.shape[1] - 1)}


def huber(difference, delta):
    return np.where(abs(difference) < delta, difference**2 / 2, delta * abs(difference) - delta**2 / 2)


def smooth_l1(x, y, inside=1, outside=1):
    size = abs((x - y) * inside)
    return (np.where(size < 1 / 4, 2 * size**2, size - 1 / 8) * outside).sum((1, 2))[:, None]


def divergence(reduction, reduce):
    def expect(x, target):
        return {"Loss": reduce(np.where(target > 0, target * (np.log(target) - x), 0))}

    inputs = {"X": normal(4, 3), "Target": uniform(-0.3, 1, 4, 3).clip(0)}
    bad = [({"reduction": "median"}, "batchmean")]
    return Row("kldiv_loss", inputs, expect, {"reduction": reduction}, no_gradient=("Target",), bad=bad)


def teacher_student(x, label):
    click = (label == -1) | (label >= 1)
    return {"Y": logistic(x, click) + np.where(label < 0, 0, logistic(x, label - click))}


def modified_huber(x, y):
    margin = x * (2 * y - 1)
    return np.where(margin < -1, -4 * margin, np.maximum(1 - margin, 0) ** 2)


def likelihood(reduction, weighted):
    def expect(x, label, weight=(1.0,) * 4):
        weights = np.take(weight, label) * (label != 2)
        costs = -at_labels(x, label, 1)[:, 0] * weights
        total = {"none": costs, "sum": [costs.sum()], "mean": [costs.sum() / (weights.sum() or 1)]}[reduction]
        return {"Out": np.array(total), "Total_weight": weights.sum()[None]}

    inputs = {"X": normal(3, 4, 2), "Label": np.int64([[0, 2], [3, 1], [1, 1]])}
    inputs |= {"Weight": uniform(1, 2, 4)} if weighted else {}
    return Row("nll_loss", inputs, expect, {"reduction": reduction, "ignore_index": 2}, no_gradient=("Weight",))


def cosine(x, y):
    axes = tuple(range(1, x.ndim))
    x_norm, y_norm, dot = np.sqrt((x * x).sum(axes)), np.sqrt((y * y).sum(axes)), (x * y).sum(axes)
    return {"Out": like(x, (dot / x_norm / y_norm)[:, None]), "XNorm": x_norm[:, None], "YNorm": y_norm[:, None]}


def centres(update):
    def expect(x, label, centers, rate):
        difference, members = x - centers[label[:, 0]], label == np.arange(5)
        moved = centers + update * rate * (members.T @ difference) / (1 + members.sum(0))[:, None]
        return {"CentersOut": moved, "SampleCenterDiff": difference, "Loss": (difference**2).sum(1)[:, None] / 2}

    return Row(
        "center_loss",
        {"X": normal(4, 3), "Label": LABELS % 2 * 4, "Centers": normal(5, 3), "CenterUpdateRate": np.float64([0.3])},
        expect,
        {"cluster_num": 5, "need_update": update},
        no_gradient=update or ("Centers", "CenterUpdateRate"),
        bad=BAD_LABELS[:2],
    )


def contrastive(sampler, noise, labels, **extra):
    def expect(x, label, weight, bias, sample_weight, *tables):
        ids = np.hstack([label, np.tile([1, 3, 3], (len(x), 1))])
        data = 1 / (1 + np.exp(-np.einsum("nd,nkd->nk", x, weight[ids]) - bias.ravel()[ids]))
        posterior = data / (data + 3 * noise[ids])
        costs = -np.log(np.where(np.arange(ids.shape[1]) < label.shape[1], posterior, 1 - posterior))
        return {"Cost": costs.sum(1, keepdims=True) * sample_weight, "SampleLabels": ids}

    inputs = {"Input": normal(4, 3), "Label": labels, "Weight": normal(5, 3), "Bias": normal(5, *[1] * (sampler > 0))}
    return Row(
        "nce",
        {**inputs, "SampleWeight": uniform(1, 2, 4, 1), **extra},
        expect,
        {"num_total_classes": 5, "num_neg_samples": 3, "custom_neg_classes": [1, 3, 3], "sampler": sampler},
        no_gradient=("SampleWeight", *extra),
        bad=[*BAD_LABELS[:3], ({"custom_neg_classes": [1, 2, 5]}, "class 5"), ({"sampler": 3}, "sampler")],
    )


def tree_loss(x, w, label, bias, nodes, turns):
    used = np.cumprod(nodes >= 0, 1)
    scores = np.einsum("nd,nkd->nk", x, w[nodes]) + bias[nodes, 0]
    return logistic(scores * used, turns * used).sum(1, keepdims=True)


# Of the heap with five leaves, from each leaf up.
HEAP_NODES = np.int64([[1, 0, -1], [2, 0, -1], [2, 0, -1], [3, 1, 0], [3, 1, 0]])
HEAP_TURNS = np.int64([[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 0], [1, 0, 0]])


def sampled_logits(logits, labels, samples, counts):
    hits = (samples == labels) & (np.arange(3) > 0)
    sampled = np.take_along_axis(logits, samples, 1) - np.log(counts) - 1e20 * hits
    return {"Samples": samples, "Probabilities": counts, "SampledLogits": sampled, "SampledLabels": labels * 0}


def bits(*shape):
    return np.float64(integers(0, 2, *shape))


LABELS = np.int64([[0], [4], [2], [1]])
BAD_LABELS = [
    ({"Label": LABELS + 1}, r"label 5 at position 1 is outside the range \[0, 5\)"),
    ({"Label": LABELS - 1}, "label -1 at position 0"),
    ({"Label": LABELS[:3]}, "Label"),
    ({"Label": np.float64(LABELS)}, "int64"),
]
WITH_IGNORED = np.float64([[0, 1, -1], [-1, 0.3, 1]])
LABEL = ("Label",)

ROWS = [
    softmax_loss(Seq(normal(4, 5), [1, 3]), LABELS, BAD_LABELS),
    softmax_loss(normal(4, 37), np.int32([3, -100, 36, 0])),
    softmax_loss(normal(2, 4, 19), integers(0, 4, 2, 1, 19), axis=1, ignore_index=2),
    softmax_loss(normal(4, 5), uniform(0, 1, 4, 5), [({"Label": LABELS}, "int64")], soft_label=True),
    softmax_loss(normal(2, 4, 3), uniform(0, 1, 2, 4, 3), soft_label=True, axis=-2),
    Row(
        "cross_entropy2",
        {"X": Seq(uniform(0.1, 1, 4, 5), [3, 1]), "Label": LABELS},
        lambda x, label: {"Y": like(x, -at_labels(np.log(x), label, ignored=2))},
        {"ignore_index": 2},
        bad=BAD_LABELS,
    ),
    Row(
        "cross_entropy",
        {"X": uniform(0.1, 1, 2, 3, 5), "Label": integers(0, 5, 2, 3)},
        lambda x, label: {"Y": -at_labels(np.log(x), label)[..., 0]},
    ),
    Row(
        "cross_entropy",
        {"X": uniform(0.1, 1, 4, 5), "Label": uniform(0, 1, 4, 5)},
        lambda x, label: {"Y": -(label * np.log(x)).sum(1, keepdims=True)},
        {"soft_label": True},
        no_gradient=LABEL,
    ),
    Row("bpr_loss", {"X": normal(4, 5), "Label": LABELS}, pairwise, bad=BAD_LABELS),
    Row(
        "sigmoid_cross_entropy_with_logits",
        {"X": np.float64([[0, 200, -200], [1, -2, 0]]), "Label": uniform(0, 1, 2, 3)},
        logistic,
        no_gradient=LABEL,
        bad=[({"Label": normal(2, 1)}, "Label")],
    ),
    Row(
        "sigmoid_cross_entropy_with_logits",
        {"X": normal(2, 3), "Label": WITH_IGNORED},
        lambda x, label: logistic(x, label) * (label != -1) / 4,
        {"ignore_index": -1, "normalize": True},
        no_gradient=LABEL,
    ),
    Row(
        "log_loss",
        {"Predicted": uniform(0, 1, 6, 1), "Labels": bits(6, 1)},
        lambda p, label: {"Loss": -np.log(np.where(label, p, 1 - p) + 0.01)},
        {"epsilon": 0.01},
        no_gradient=("Labels",),
    ),
    Row(
        "bce_loss",
        {"X": uniform(0.1, 0.9, 3, 4), "Label": bits(3, 4)},
        lambda p, label: -np.log(np.where(label, p, 1 - p)),
        no_gradient=LABEL,
    ),
    Row("huber_loss", {"X": normal(9, 2), "Y": normal(9, 2)}, lambda x, y: huber(x - y, 0.7), {"delta": 0.7}),
    Row("smooth_l1_loss", {"X": normal(4, 3, 2) / 3, "Y": normal(4, 3, 2) / 3}, smooth_l1, {"sigma": 2}),
    Row(
        "smooth_l1_loss",
        {slot: normal(4, 3, 2) for slot in ("X", "Y", "InsideWeight", "OutsideWeight")},
        smooth_l1,
        {"sigma": 2},
        no_gradient=("InsideWeight", "OutsideWeight"),
    ),
    Row("modified_huber_loss", {"X": normal(12, 1) * 2, "Y": bits(12, 1)}, modified_huber, no_gradient=("Y",)),
    Row(
        "hinge_loss",
        {"Logits": normal(12, 1) * 2, "Labels": bits(12, 1)},
        lambda x, label: {"Loss": np.maximum(np.where(label, 1 - x, 1 + x), 0)},
        no_gradient=("Labels",),
    ),
    divergence("none", lambda terms: terms),
    divergence("sum", lambda terms: terms.sum()[None]),
    divergence("mean", lambda terms: terms.mean()[None]),
    divergence("batchmean", lambda terms: terms.sum()[None] / max(len(terms), 1)),
    Row(
        "rank_loss",
        {"Label": bits(5), "Left": normal(5, 1), "Right": normal(5)},
        lambda label, left, right: logistic(left[:, 0] - right, label),
        no_gradient=LABEL,
    ),
    Row(
        "margin_rank_loss",
        {"X1": normal(8, 1), "X2": normal(8, 1), "Label": bits(8, 1) * 2 - 1},
        lambda left, right, label: np.maximum(0.5 - label * (left - right), 0),
        {"margin": 0.5},
        no_gradient=LABEL,
    ),
    Row(
        "teacher_student_sigmoid_loss",
        {"X": normal(6, 1), "Label": np.float64([[-2], [-1], [0], [0.3], [1], [1.8]])},
        teacher_student,
        no_gradient=LABEL,
    ),
    likelihood("mean", True),
    likelihood("mean", False),
    likelihood("sum", True),
    likelihood("none", True),
    Row("label_smooth", {"X": Seq(normal(3, 4), [3])}, lambda x: like(x, 0.8 * x + 0.05), {"epsilon": 0.2}),
    Row(
        "label_smooth",
        {"X": normal(3, 2, 4), "PriorDist": normal(1, 4)},
        lambda x, prior: 0.8 * x + 0.2 * prior,
        {"epsilon": 0.2},
        no_gradient=("PriorDist",),
        bad=[({"PriorDist": normal(3)}, "one value for each class")],
    ),
    Row("cos_sim", {"X": Seq(normal(4, 3), [1, 3]), "Y": normal(4, 3)}, cosine, bad=[({"Y": normal(2, 3)}, "Y")]),
    Row("cos_sim", {"X": normal(4, 3, 2), "Y": normal(1, 3, 2)}, cosine),
    Row("squared_l2_distance", {"X": normal(4, 3), "Y": normal(1, 3)}, lambda x, y: ((x - y) ** 2).sum(1)[:, None]),
    Row(
        "bilinear_tensor_product",
        {"X": normal(5, 3), "Y": normal(5, 4), "Weight": normal(2, 3, 4), "Bias": normal(1, 2)},
        lambda x, y, w, b: np.einsum("ni,kij,nj->nk", x, w, y) + b,
        bad=[({"Weight": normal(2, 4, 3)}, "Weight")],
    ),
    centres(False),
    centres(True),
    contrastive(0, np.full(5, 0.2), LABELS),
    contrastive(1, np.diff(np.log(np.arange(1, 7))) / np.log(5), np.hstack([LABELS, LABELS[::-1]])),
    contrastive(
        2,
        np.arange(1, 6) / 15,
        LABELS,
        CustomDistProbs=np.arange(1, 6) / 15,
        CustomDistAlias=np.int32([4, 3, 2, 3, 4]),
        CustomDistAliasProbs=np.float64([1, 2, 3, 3, 3]) / 3,
    ),
    Row(
        "hierarchical_sigmoid",
        {"X": normal(5, 3), "W": normal(4, 3), "Label": np.arange(5)[:, None], "Bias": normal(4, 1)},
        lambda x, w, label, bias: tree_loss(x, w, label, bias, HEAP_NODES[label[:, 0]], HEAP_TURNS[label[:, 0]]),
        {"num_classes": 5},
        bad=[({"Label": np.arange(1, 6)}, "label 5"), ({"W": normal(3, 3), "Bias": normal(3)}, "id 3")],
    ),
    Row(
        "hierarchical_sigmoid",
        {
            "X": normal(2, 3),
            "W": normal(4, 3),
            "Label": LABELS[:2],
            "Bias": normal(4, 1),
            "PathTable": np.int64([[0, -1, 2], [3, 1, 0]]),
            "PathCode": np.int64([[1, -1, 1], [0, 1, 1]]),
        },
        tree_loss,
    ),
    Row(
        "sample_logits",
        {
            "Logits": normal(4, 6),
            "Labels": LABELS,
            "CustomizedSamples": np.hstack([LABELS, np.tile([5, 5], (4, 1))]),
            "CustomizedProbabilities": uniform(0.1, 1, 4, 3),
        },
        sampled_logits,
        {"use_customized_samples": True, "num_samples": 2},
        no_gradient=("CustomizedProbabilities",),
        bad=[
            ({"CustomizedSamples": np.full((4, 3), 6)}, "class 6"),
            ({"use_customized_samples": False, "num_samples": 7}, "only 6 classes"),
        ],
    ),
]
