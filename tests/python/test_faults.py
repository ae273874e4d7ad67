"""Faults that Paddle's users reported. Those that belong to one topic are in that topic's file."""

import os
import platform
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle
from paddle import fluid, inference
from paddle.fluid import layers
from support import SANITIZER, check_gradients, close, parameter, randn, run, sequences, start, stored, weight


def variable(name, shape, lod_level=0):
    x = fluid.data(name, shape, "float64", lod_level)
    x.stop_gradient = False
    return x


def test_each_backward_turn_sees_that_turns_counter():
    x, counter, turn = variable("x", [1]), variable("counter", [1]), layers.zeros([1], "int64")
    total, count, more = layers.assign(x), layers.assign(counter), turn < 2
    with layers.While(more).block():
        layers.assign(total + count, total)
        layers.increment(count)
        layers.assign(layers.increment(turn) < 2, more)
    close(run(total, *fluid.gradients(total, [x, counter]), x=[5], counter=[3]), [[12], [1], [2]])


@pytest.mark.parametrize(("value", "slopes"), [(1, [1, 0]), (3, [2, 3])])
def test_gradients_follow_the_chosen_branch_and_not_the_predicate(value, slopes):
    a, b = variable("a", [1]), variable("b", [1])
    chosen = layers.cond(a * 2 < b * 2, lambda: a, lambda: a * b)
    close(np.ravel(run(*fluid.gradients(chosen, [a, b]), a=[value], b=[2])), slopes)
    check_gradients(chosen, [a, b], {"a": np.float64([value]), "b": np.float64([2])})


@pytest.mark.parametrize("order", [1, -1])
def test_a_layer_that_is_applied_twice(order):
    x, layer = randn(3, 2), paddle.nn.Linear(2, 2, weight(matrix := randn(2, 2)), bias_attr=False)
    want = x.T @ np.ones((3, 2)) + (x @ matrix).T @ np.ones((3, 2)) + x.T @ np.ones((3, 2)) @ matrix.T
    for given in (fluid.data("x", [3, 2]), paddle.to_tensor(x)):
        once = layer(given)
        first, second = [once, layer(once)][::order]
        loss = layers.reduce_sum(first + second)
        if isinstance(given, fluid.framework.VarBase):
            loss.backward()
            close(layer.weight.gradient(), want)
        else:
            close(run(fluid.backward.append_backward(loss)[0][1], x=x)[0], want)


@pytest.mark.parametrize(("options", "want"), [({}, [10, 20]), ({"need_reorder": False}, [20, 10])])
def test_a_memory_starts_from_its_own_row_unless_told_otherwise(options, want):
    rnn, x, initial = layers.DynamicRNN(), variable("x", [None, 1], 1), variable("initial", [None, 1])
    with rnn.block():
        step, state = rnn.step_input(x), rnn.memory(init=initial, **options)
        rnn.update_memory(state, state + step)
        rnn.output(state + step)
    feed = {"x": sequences(np.zeros((3, 1)), [1, 2]), "initial": [[10], [20]]}
    close(run(layers.sequence_last_step(rnn()), **feed)[0].ravel(), want)


def test_an_export_keeps_an_activation_in_place(tmp_path):
    y, x = layers.fc(fluid.data("x", [None, 4]), 3, param_attr=weight(matrix := randn(4, 3))), randn(5, 4)
    y.block.append_op("relu", {"X": y}, {"Out": y})
    fluid.io.save_inference_model(tmp_path, ["x"], [y], executor := start())
    program, _, targets = fluid.io.load_inference_model(tmp_path, executor)
    close(executor.run(program, {"x": x}, targets)[0], np.maximum(x @ matrix, 0))


def test_a_test_clone_made_after_minimize_changes_no_state():
    loss = layers.mean(layers.dropout(layers.batch_norm(layers.fc(fluid.data("x", [None, 4]), 3)), 0.5))
    fluid.optimizer.Adam(layers.exponential_decay(0.1, 1, 0.5)).minimize(loss)
    fluid.optimizer.ExponentialMovingAverage().update()
    main, executor = fluid.default_main_program(), start()
    executor.run(feed={"x": randn(5, 4)})
    before = {var.name: stored(var.name) for var in main.list_vars() if var.persistable}
    executor.run(main.clone(for_test=True), {"x": randn(5, 4)}, [loss])
    assert len(before) > 10
    for name, value in before.items():
        close(stored(name), value, 0)


def test_any_value_of_a_fused_chain_can_be_fetched():
    x, w = randn(5, 4), randn(4, 3)
    product = layers.mul(fluid.data("x", [None, 4]), parameter("w", w))
    chain = [product, shifted := product + 1, rectified := layers.relu(shifted), rectified * 2]
    wanted, executor = [x @ w, x @ w + 1, np.maximum(x @ w + 1, 0), np.maximum(x @ w + 1, 0) * 2], start()
    for value, want in zip(chain, wanted):
        close(executor.run(feed={"x": x}, fetch_list=[value, chain[-1]]), [want, wanted[-1]])


def test_eval_on_one_model_leaves_another_training():
    training, testing, x = paddle.nn.Dropout(), paddle.nn.Dropout(), paddle.ones([200])
    testing.eval()
    assert (set(training(x).tolist()), set(testing(x).tolist())) == ({0, 2}, {1})


@pytest.mark.parametrize("labels", [np.int32([2, 0]), [2, 0], np.float64([[2], [0]])], ids=str)
def test_labels_take_the_declared_form(labels):
    loss = layers.cross_entropy(layers.assign(np.float32([[0.2, 0.3, 0.5]] * 2)), fluid.data("y", [None, 1], "int64"))
    close(run(loss, y=labels)[0], -np.log([[0.5], [0.2]]))


def test_a_loaded_model_takes_another_size_and_a_lod_that_it_does_not_declare(tmp_path):
    pooled = layers.pool2d(fluid.data("image", [1, 2, 4, 4]), pool_type="avg", global_pooling=True)
    summed = layers.sequence_pool(rows := fluid.data("rows", [None, 1], "float32", 1), "sum")
    rows.desc.set_lod_level(0)
    fluid.io.save_inference_model(tmp_path, ["image", "rows"], [pooled, summed], executor := start())
    program, _, targets = fluid.io.load_inference_model(tmp_path, executor)
    feed = {"image": randn(3, 2, 7, 5), "rows": sequences(np.float32([[1], [2], [3]]), [2, 1])}
    means, sums = executor.run(program, feed, targets)
    close(means, feed["image"].mean((2, 3), keepdims=True))
    close(sums, [[3], [3]])


@pytest.mark.parametrize("kind", ["sum", "average", "sqrt", "max", "first", "last"])
def test_an_empty_sequence_gives_the_pad_value(kind):
    pooled = layers.sequence_pool(fluid.data("x", [None, 1], "float32", 1), kind, pad_value=7)
    close(run(pooled, x=sequences(np.float32([[2]]), [0, 1, 0]))[0], [[7], [2], [7]])
    assert run(pooled, x=sequences(randn(0, 1), []))[0].shape == (0, 1)


@pytest.mark.parametrize("bad", [-2, 3, 2**40])
def test_ids_and_labels_outside_the_table(bad):
    ids = fluid.data("ids", [None, 1], "int64")
    scores = layers.ones([1, 3], "float32")
    results = layers.embedding(ids, [3, 2]), layers.cross_entropy(scores, ids)
    executor = start()
    for result in (*results, layers.softmax_with_cross_entropy(scores, ids)):
        program = fluid.default_main_program()._prune([result])
        with pytest.raises(fluid.core.EnforceNotMet, match=rf"{bad} .*\[0, 3\)"):
            executor.run(program, {"ids": [[bad]]}, [result.name])
        assert len(executor.run(program, {"ids": [[2]]}, [result.name])[0]) == 1


@pytest.mark.parametrize("op", ["save", "save_combine", "load", "load_combine"])
def test_a_models_own_ops_reach_no_file(tmp_path, op):
    y, outside = fluid.data("x", [1]) * parameter("w", randn(1)), tmp_path / "outside"
    fluid.io.save_inference_model(tmp_path / "model", ["x"], [y], executor := start())
    path = tmp_path / "model/__model__"
    desc = fluid.core.ProgramDesc(path.read_bytes())
    added = desc.block(0)._insert_op(1)
    added.set_type(op)
    added._set_attr("file_path", str(outside))
    added.set_input("X", ["w"]) if "save" in op else added.set_output("Out", ["w"])
    path.write_bytes(desc.serialize_to_string())
    with pytest.raises(NotImplementedError, match=op):
        program, _, targets = fluid.io.load_inference_model(path.parent, executor)
        executor.run(program, {"x": [1]}, targets)
    assert not outside.exists()


def test_a_name_that_is_an_absolute_path_is_neither_written_nor_read(tmp_path):
    parameter(str(tmp_path / "outside"), randn(1))
    for function in (fluid.io.save_params, fluid.io.load_params):
        with pytest.raises(ValueError, match="would lead outside"):
            function(start(), tmp_path / "folder")
    assert not (tmp_path / "outside").exists()


def convolution(folder):
    """A predictor's config, and a function that runs a predictor on an image of some size and checks the result."""
    y = layers.conv2d(fluid.data("x", [None, 8, None, None]), 32, 3, param_attr=weight(np.ones((32, 8, 3, 3), "f")))
    fluid.io.save_inference_model(folder, ["x"], [y], start())

    def is_right(predictor, size):
        predictor.get_input_handle("x").copy_from_cpu(np.ones((2, 8, size, size), "float32"))
        predictor.run()
        result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
        return result.shape == (2, 32, size - 2, size - 2) and np.allclose(result, 72, 1e-4)

    return inference.Config(str(folder)), is_right


def test_predictors_are_cloned_run_and_dropped_on_any_threads(tmp_path):
    config, is_right = convolution(tmp_path)
    idle = [inference.create_predictor(config) for _ in range(4)]

    def replace_one(size):
        parent = idle.pop(0)
        clone = parent.clone()
        right = is_right(parent, size + 1)
        del parent
        right &= is_right(clone, size)
        idle.append(clone)
        return right

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(replace_one, list(range(3, 23)) * 3))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_that_is_forked_after_a_threaded_convolution_can_run(tmp_path):
    config, is_right = convolution(tmp_path)
    config.set_cpu_math_library_num_threads(2)
    predictor = inference.create_predictor(config)
    assert is_right(predictor, 64)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(int(not (is_right(predictor, 64) and is_right(predictor.clone(), 50))))
    assert os.waitpid(child, 0)[1] == 0
    assert is_right(predictor, 60)


TRAIN = """
import numpy as np
from paddle import fluid

x = fluid.layers.conv2d(fluid.data("x", [None, 3, 8, 8]), 8, 3, act="tanh")
loss = fluid.layers.mean(fluid.layers.softmax(fluid.layers.fc(x, 4))[:, 0])
fluid.optimizer.Adam(0.01).minimize(loss)
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
losses = [executor.run(feed={"x": np.ones((2, 3, 8, 8))}, fetch_list=[loss])[0] for _ in range(5)]
assert losses[-1] < losses[0]
"""

HOST = f"""
import logging, signal, sys, threading, warnings
import numpy

def settings():
    caught = [line for line in open("/proc/self/status") if line.startswith(("SigIgn", "SigBlk"))]
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    hooks = sys.excepthook, threading.excepthook, warnings.showwarning, numpy.geterr(), numpy.get_printoptions()
    return caught, handlers, hooks, logging.root.level, list(logging.root.handlers)

signal.signal(signal.SIGTERM, lambda *_: sys.exit(42))
before = settings()
{TRAIN}
import paddle.distributed, paddle.inference, paddle.io, paddle.nn
assert settings() == before
signal.raise_signal(signal.SIGTERM)
"""


def test_a_hosts_logging_and_signal_handlers_are_left_alone():
    host = subprocess.run([sys.executable, "-c", HOST], capture_output=True, text=True)
    assert (host.returncode, host.stdout, host.stderr) == (42, "", "")


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64") or bool(SANITIZER), reason="needs qemu-user"
)
def test_a_processor_without_avx():
    subprocess.run(["qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-c", TRAIN], check=True)
