import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers, metrics
from support import close, run, start


def test_accuracy_fills_the_given_counts():
    correct, total = layers.create_tensor("int64"), layers.create_tensor("int64")
    share = layers.accuracy(fluid.data("x", [-1, 3]), fluid.data("label", [-1, 1], "int64"), 2, correct, total)
    got = run(share, correct, total, x=[[1, 2, 3]] * 4, label=[0, 1, 2, 2])
    assert [each.item() for each in got] == [0.75, 3, 4]


def test_mean_iou():
    got = run(*layers.mean_iou(*(fluid.data(name, [-1], "int32") for name in "ab"), 3), a=[0, 0, 1], b=[0, 1, 1])
    assert [each.tolist() for each in got] == [[0.5], [1, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize("curve", ["ROC", "PR"])
def test_auc_over_all_and_over_recent_batches(curve):
    overall, recent, statistics = layers.auc(
        fluid.data("x", [-1, 2]), fluid.data("label", [-1, 1], "int64"), curve, 50, slide_steps=2
    )
    assert [each.shape for each in statistics] == [(154,), (154,), (1, 51), (1, 51)]
    executor, batches = start(), []

    def area(batches):
        metric = metrics.Auc("auc", curve, 50)
        for batch in batches:
            metric.update(batch["x"], batch["label"])
        return [metric.eval()]

    for _ in range(5):
        batches.append({"x": np.random.rand(30, 2).astype("float32"), "label": np.random.randint(0, 2, (30, 1))})
        got = executor.run(feed=batches[-1], fetch_list=[overall, recent])
        close(got, [area(batches), area(batches[-2:])])


@pytest.mark.parametrize(("curve", "area"), [("ROC", 0.75), ("PR", 0.5 + (1 / 2 + 2 / 3) / 4)])
def test_auc_metric(curve, area):
    metric = metrics.Auc("auc", curve)
    metric.update(np.array([[0.9, 0.1], [0.6, 0.4], [0.65, 0.35], [0.2, 0.8]]), np.array([[0], [0], [1], [1]]))
    close(metric.eval(), area)
    metric.reset()
    assert metric.eval() == 0
    with pytest.raises(ValueError, match="nan is outside"):
        metric.update(np.array([[0, np.nan]]), np.array([1]))


def test_precision_and_recall_together():
    both = metrics.CompositeMetric()
    both.add_metric(metrics.Precision())
    both.add_metric(metrics.Recall())
    for _ in range(2):
        both.update(np.array([[0.5], [0.7], [0.2], [0.9]]), np.array([1, 0, 1, 1]))
    close(both.eval(), [1 / 2, 1 / 3])
    both.reset()
    assert both.eval() == [0, 0]
    with pytest.raises(ValueError, match="2 predictions but 1 labels"):
        both.update(np.ones(2), np.ones(1))
    with pytest.raises(ValueError, match="MetricBase"):
        both.add_metric(len)


def test_accuracy_metric():
    metric = metrics.Accuracy()
    metric.update(np.float32([0.5]), 2)
    metric.update(0.25, np.int64([6]))
    close(metric.eval(), [0.3125])
    assert metric.get_config() == {"name": "Accuracy", "states": {"value": 2.5, "weight": 8}}
    metric.reset()
    with pytest.raises(ValueError, match="no batches"):
        metric.eval()
    for value, weight in (("high", 1), (0.5, -1), (0.5, np.ones(2))):
        with pytest.raises(ValueError, match="must"):
            metric.update(value, weight)


def test_chunk_evaluator():
    metric = metrics.ChunkEvaluator()
    assert metric.eval() == (0, 0, 0)
    metric.update(np.int64([6]), np.int64([4]), np.int64([4]))
    metric.update(4, 4, 0)
    close(metric.eval(), [[0.4], [0.5], [4 / 9]])


def test_edit_distance():
    metric = metrics.EditDistance("distance")
    metric.update(np.float32([[0], [2], [1]]), 3)
    metric.update(np.float32([[0]]), 1)
    assert metric.eval() == (0.75, 0.5)


def test_weighted_average():
    mean = fluid.average.WeightedAverage()
    mean.add(np.float32([2]), 1)
    mean.add(5, 2)
    close(mean.eval(), [4])
    mean.reset()
    with pytest.raises(ValueError, match="no values"):
        mean.eval()
