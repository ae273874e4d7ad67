import numpy as np

from . import Row, integers, normal, uniform


def accuracy(out, indices, label):
    correct = (indices == label).any(1).sum()
    return {
        "Accuracy": np.float32([correct / max(len(label), 1)]),
        "Correct": np.int32([correct]),
        "Total": np.int32([len(label)]),
    }


def auc(predict, label, positives, negatives):
    bins = (predict[:, -1] * 8).astype(int)
    positives = positives + np.bincount(bins[label[:, 0] == 1], minlength=9)
    negatives = negatives + np.bincount(bins[label[:, 0] == 0], minlength=9)
    wins = (np.sign(np.arange(9)[:, None] - np.arange(9)) + 1) / 2
    area = positives @ wins @ negatives[0] / positives.sum() / negatives.sum()
    return {"AUC": area, "StatPosOut": positives, "StatNegOut": negatives}


def mean_iou(predictions, labels):
    guessed, true = (each.reshape(-1, 1) == np.arange(5) for each in (predictions, labels))
    correct, union = (guessed & true).sum(0), (guessed | true).sum(0)
    mean = (correct / np.maximum(union, 1)).sum() / max((union > 0).sum(), 1)
    return {"OutMeanIou": np.float32([mean]), "OutWrong": np.int32(union - correct), "OutCorrect": np.int32(correct)}


def precision_recall(probabilities, guesses, labels, weights, before):
    def measures(counts):
        def scores(found, mistaken, _, missed):
            precision, recall = (np.nan_to_num(found / (found + wrong), nan=1).mean() for wrong in (mistaken, missed))
            return [precision, recall, 2 * precision * recall / (precision + recall or 1)]

        return np.float64(scores(*counts.T) + scores(*counts.sum(0)))

    guessed, true = guesses == np.arange(3), labels == np.arange(3)
    outcomes = [guessed & true, guessed & ~true, ~guessed & ~true, ~guessed & true]
    counts = np.stack([(each * weights).sum(0) for each in outcomes], 1)
    return {
        "BatchMetrics": measures(counts),
        "AccumMetrics": measures(counts + before),
        "AccumStatesInfo": counts + before,
    }


def ordered_pairs(score, label, query, weight):
    pairs = ((query == query.T) & (label > label.T)) * (weight + weight.T) / 2
    lead = score[:, -1:] - score[:, -1]
    kinds = {"PositivePair": lead > 0, "NegativePair": lead <= 0, "NeutralPair": lead == 0}
    return {slot: (pairs * kind).sum()[None] for slot, kind in kinds.items()}


LABELS = np.int64([[0], [4], [2], [1]])

ROWS = [
    Row(
        "accuracy",
        {"Out": normal(4, 2), "Indices": np.int64([[0, 1], [3, 4], [0, 1], [1, 1]]), "Label": LABELS},
        accuracy,
        no_gradient=True,
        bad=[({"Label": LABELS - 1}, "label -1"), ({"Label": LABELS[:3]}, "one label for each row")],
    ),
    Row(
        "auc",
        {
            "Predict": uniform(0, 1, 20, 2),
            "Label": integers(0, 2, 20, 1),
            "StatPos": integers(1, 3, 1, 9),
            "StatNeg": integers(1, 3, 1, 9),
        },
        auc,
        {"num_thresholds": 8, "slide_steps": 0},
        no_gradient=True,
        bad=[({"Predict": np.full((20, 2), 1.5)}, "1.5 at position 0"), ({"slide_steps": 2}, "statistics")],
    ),
    Row(
        "mean_iou",
        {"Predictions": integers(0, 4, 6, 3), "Labels": integers(0, 3, 6, 3)},
        mean_iou,
        {"num_classes": 5},
        bad=[({"Labels": np.full((6, 3), 255)}, r"label 255 .* \[0, 5\)")],
    ),
    Row(
        "precision_recall",
        {
            "MaxProbs": normal(12, 1),
            "Indices": np.int32(integers(0, 2, 12, 1)),
            "Labels": np.int32(integers(0, 3, 12, 1)),
            "Weights": uniform(1, 2, 12, 1),
            "StatesInfo": uniform(0, 5, 3, 4),
        },
        precision_recall,
        {"class_number": 3},
        no_gradient=True,
    ),
    Row(
        "positive_negative_pair",
        {
            "Score": np.float64(integers(0, 4, 16, 2)),
            "Label": np.float64(integers(0, 3, 16, 1)),
            "QueryID": integers(0, 2, 16, 1),
            "Weight": uniform(1, 2, 16, 1),
        },
        ordered_pairs,
        {"column": -1},
        no_gradient=True,
        bad=[({"column": 2}, "no column 2")],
    ),
]
