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


def accuracy(out, indices, label):
    correct = (indices == label).any(1).sum()
    return {
        "Accuracy": np.float32([correct / max(len(label), 1)]),
        "Correct": np.int32([correct]),
        "Total": np.int32([len(label)]),
    }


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
    Row(
        "accuracy",
        {"Out": normal(4, 2), "Indices": np.int64([[0, 1], [3, 4], [0, 1], [1, 1]]), "Label": LABELS},
        accuracy,
        no_gradient=True,
        bad=[({"Label": LABELS - 1}, "label -1"), ({"Label": LABELS[:3]}, "one label for each row")],
    ),
]
