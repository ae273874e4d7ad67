import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import close, randn, sequences, start, stored, weight


def parallel(count, loss=None, **strategy_settings):
    strategy = fluid.BuildStrategy()
    vars(strategy).update(strategy_settings)
    program = fluid.CompiledProgram(fluid.default_main_program())
    return program.with_data_parallel(loss, strategy, places=fluid.cpu_places(count))


@pytest.mark.parametrize("summed", [False, True])
def test_gradients_are_joined_and_the_update_runs_once(summed):
    x = randn(5, 3)
    y = layers.fc(fluid.data("x", [None, 3]), 1, param_attr=weight(np.zeros((3, 1), "float32"), "w"), bias_attr=False)
    loss, rate = layers.mean(y), layers.piecewise_decay([1], [1.0, 0.5])
    fluid.optimizer.SGD(rate).minimize(loss)
    later = y + 1
    scales = fluid.BuildStrategy.GradientScaleStrategy
    program = parallel(2, loss.name, gradient_scale_strategy=scales.One if summed else scales.CoeffNumDevice)
    executor = start()
    results = [executor.run(program, {"x": x}, [loss, rate, later]) for _ in range(2)]
    gradient = (x[:3].mean(0) + x[3:].mean(0))[:, None] / (1 if summed else 2)
    close(stored("w"), -1.5 * gradient)
    close(results[1][0], [(-x[:3] @ gradient).mean(), (-x[3:] @ gradient).mean()])
    close(results[1][1], [0.5, 0.5])
    close(results[1][2], 1 - x @ gradient)


def test_sequences_are_divided_whole_and_sparse_gradients_are_joined():
    ids = fluid.data("ids", [None, 1], "int64", lod_level=1)
    rows = layers.embedding(ids, [4, 1], is_sparse=True, param_attr=weight(np.zeros((4, 1), "float32"), "table"))
    loss = layers.reduce_sum(rows)
    fluid.optimizer.SGD(1.0).minimize(loss)
    feed = {"ids": sequences([[0], [1], [1], [3], [1]], [2, 1, 2])}
    (result,) = start().run(parallel(2, loss.name), feed, [rows], return_numpy=False)
    assert result.recursive_sequence_lengths() == [[2, 1, 2]]
    close(stored("table").ravel(), [-0.5, -1.5, 0, -0.5])


def test_a_batch_smaller_than_the_places_loses_nothing():
    y, x = fluid.data("x", [None, 1]) * 2, randn(2, 1)
    close(start().run(parallel(4), {"x": x}, [y])[0], 2 * x)
    close(start().run(parallel(4), [{"x": x}, {"x": -x}], [y], return_merged=False)[0], [2 * x, -2 * x])


def test_parallel_executor(monkeypatch):
    monkeypatch.setenv("CPU_NUM", "3")
    total = layers.reduce_sum(fluid.data("x", [None, 1]))
    executor = fluid.ParallelExecutor(use_cuda=False)
    assert executor.device_count == 3
    close(executor.run([total.name], {"x": np.arange(6.0)[:, None]})[0], [1, 5, 9])


def test_a_program_built_under_another_name_guard_keeps_its_variables():
    with fluid.unique_name.guard():
        label = fluid.data("label", [None, 1], "int64")
        scores = layers.softmax(fluid.embedding(label[:, 0], [2, 2], is_sparse=True))
        area, loss = layers.auc(scores, label)[0], layers.mean(layers.cross_entropy(scores, label))
        fluid.optimizer.SGD(10.0).minimize(loss)
    executor, program = start(), parallel(2, loss.name)
    areas = [executor.run(program, {"label": np.array([[0], [1], [0], [1]])}, [area])[0] for _ in range(8)]
    assert (areas[-1] > 0.7).all()


@pytest.mark.parametrize("at_once", [False, True])
def test_each_place_counts_all_its_samples_until_the_counts_are_set(at_once):
    scores, label = fluid.data("scores", [None, 2]), fluid.data("label", [None, 1], "int64")
    positives = layers.auc(scores, label, num_thresholds=3)[2][2]
    step = layers.autoincreased_step_counter()
    executor, program = start(), parallel(2, sync_batch_norm=at_once)

    def run(*sizes):
        feeds = [{"scores": np.full((size, 2), 0.5), "label": np.ones((size, 1), "int64")} for size in sizes]
        counts, steps = executor.run(program, feeds, [positives, step])
        assert (steps == steps[0]).all()
        return counts.sum(1).tolist()

    assert [run(1, 10), run(2, 20), run(4), run(8, 40)] == [[1, 10], [3, 30], [7], [15, 70]]
    fluid.global_scope().find_var(positives.name).get_tensor().set(np.zeros((1, 4), "int64"), fluid.CPUPlace())
    assert [run(1), run(2, 20)] == [[1], [3, 20]]
