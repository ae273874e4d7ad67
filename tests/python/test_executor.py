import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import CPU, close, randn, run, sequences, start, weight


def linear(matrix):
    return layers.fc(
        fluid.data("x", [None, len(matrix)]), matrix.shape[1], param_attr=weight(matrix, "w"), bias_attr=False
    )


@pytest.mark.parametrize(
    "form",
    [np.float64, np.ndarray.tolist, np.asfortranarray, lambda x: x.astype(">f4"), lambda x: x.repeat(2, 1)[:, ::2]],
)
def test_feeds_of_any_form(form):
    matrix, x = randn(4, 3), randn(5, 4)
    close(run(linear(matrix), x=form(x))[0], x @ matrix)


def test_a_column_of_ids_fits_a_declared_vector(tmp_path):
    vectors, executor = fluid.embedding(fluid.data("ids", [None], "int64", lod_level=1), [10, 2]), start()
    fluid.io.save_inference_model(tmp_path, ["ids"], [vectors], executor)
    feed = {"ids": fluid.create_lod_tensor([[1, 2], [3]], [[2, 1]], CPU)}
    for program in (fluid.default_main_program(), fluid.io.load_inference_model(tmp_path, executor)[0]):
        assert executor.run(program, feed, [vectors.name])[0].shape == (3, 2)


def test_bad_feeds_are_named_and_the_executor_goes_on():
    ids = fluid.data("token_ids", [None, 1], "int64", lod_level=1)
    pooled, executor = layers.sequence_pool(layers.embedding(ids, [10, 2]), "sum"), start()
    shortened = sequences([[1], [2], [3]], [3])
    shortened.set(np.int64([[1]]), CPU)
    for feed, message in [
        ({}, "token_ids has no value: it is not in the feed"),
        ({"token_ids": [[1.5]]}, "token_ids is float64 and holds 1.5"),
        ({"token_ids": [["a"]]}, "token_ids is no array of numbers"),
        ({"token_ids": [[1, 2]]}, r"token_ids has the shape \[1, 2\]"),
        ({"token_ids": [[1]]}, "no LoD"),
        ({"token_ids": shortened}, "token_ids has the bad LoD"),
        ({"token_ids": sequences([[10]], [1])}, r"id 10 .* \[0, 10\)"),
    ]:
        with pytest.raises(fluid.core.EnforceNotMet, match=message):
            executor.run(feed=feed, fetch_list=[pooled])
        assert executor.run(feed={"token_ids": sequences([1, 9], [2])}, fetch_list=[pooled])[0].shape == (1, 2)


def test_the_startup_program_must_have_run():
    with pytest.raises(ValueError, match="w has no value in this scope: run the startup program"):
        fluid.Executor(CPU).run(feed={"x": randn(1, 4)}, fetch_list=[linear(randn(4, 3))])


def test_a_result_of_one_element_is_a_number_too():
    (loss,) = run(layers.fill_constant([1], "float32", 2.5))
    assert (float(loss), int(loss * 2), f"{loss:.2f}", "%g" % loss, loss.shape) == (2.5, 5, "2.50", "2.5", (1,))  # noqa: UP031
    assert type(pickle.loads(pickle.dumps(loss))) is np.ndarray
    assert type(loss.mean()) is np.float32


@pytest.mark.parametrize("rows", [2, 20000])
def test_the_rows_of_a_column_are_numbers_too(rows):
    (column,) = run(layers.fill_constant([rows, 1], "float32", 2.5))
    assert {"%g" % row for row in column} == {"2.5"} and float((column * 2)[1]) == 5  # noqa: UP031
    assert column.shape == (rows, 1) and type(column.sum()) is np.float32


@pytest.mark.parametrize("rows", [2, 20000])
def test_results_share_nothing(rows):
    x = randn(rows, 2)
    y = layers.assign(fluid.data("x", [None, 2]))
    z, executor = y * 2, start()
    results = executor.run(feed={"x": x}, fetch_list=[y, z, z])
    executor.run(feed={"x": -x}, fetch_list=[y, z, z])
    results[0] += 1
    results[1] += 1
    close(results, [x + 1, 2 * x + 1, 2 * x])


def test_a_weight_is_seen_after_set_and_through_a_view():
    y, x, executor = linear(randn(4, 3)), randn(5, 4), start()
    tensor = fluid.global_scope().find_var("w").get_tensor()
    for _ in range(3):
        executor.run(feed={"x": x}, fetch_list=[y])
    tensor.set(matrix := randn(4, 3), CPU)
    view = np.asarray(tensor)
    for factor in (1, 2, 4):
        close(executor.run(feed={"x": x}, fetch_list=[y])[0], x @ matrix * factor)
        view *= 2


def test_threads_share_an_executor():
    matrix = randn(64, 64) / 8
    y, executor, program, scope = linear(matrix), start(), fluid.default_main_program(), fluid.global_scope()
    batches = [randn(1 + n % 90, 64) for n in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for x, (got,) in zip(batches, pool.map(lambda x: executor.run(program, {"x": x}, [y], scope=scope), batches)):
            close(got, x @ matrix)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_run():
    x, y, executor = randn(400, 400), linear(randn(400, 400)), start()
    (want,) = executor.run(feed={"x": x}, fetch_list=[y])
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(int(not np.array_equal(executor.run(feed={"x": x}, fetch_list=[y])[0], want)))
    assert os.waitpid(child, 0)[1] == 0


def test_ctrl_c_ends_an_endless_loop():
    (turn,) = layers.while_loop(lambda i: i >= 0, lambda i: i + 1, [layers.zeros([1], "int64")])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        run(turn)
    signal.signal(signal.SIGINT, previous)


def test_the_trace_is_silent_unless_asked_for():
    script = "from paddle import fluid; fluid.Executor().run(fetch_list=[fluid.layers.ones([2, 3], 'float32') * 2])"
    quiet, traced = (
        subprocess.run(
            [sys.executable, "-c", script], env={**os.environ, "GLOG_v": level}, capture_output=True, check=True
        )
        for level in "03"
    )
    assert quiet.stdout + quiet.stderr == b""
    assert b"scale(X = fill_constant_0.tmp_0, float32 [2, 3])" in traced.stderr


def test_a_one_element_result_can_be_squeezed():
    (result,) = run(layers.fill_constant([1, 1], "float32", 2))
    assert np.squeeze(result).shape == () and np.squeeze(result) == 2 and result.squeeze(0).shape == (1,)


def test_copies_into_the_scope_spare_what_is_still_read():
    a, b, c = (layers.create_global_var([3], value, "float32", persistable=True) for value in (1, 2, 3))
    held = layers.assign(a)
    for source, target in ((b, a), (held, b), (fluid.data("x", [3]), c)):
        layers.assign(source, target)
    executor = start()
    tensors = [fluid.global_scope().find_var(each.name).get_tensor() for each in (a, b, c)]
    view = np.asarray(tensors[2])
    for step, wanted in enumerate(([2, 1], [1, 2], [2, 1])):
        x = np.full(3, 10 + step, "float32")
        executor.run(feed={"x": x})
        x[:] = 0
        assert [np.array(each)[0] for each in tensors] == [*wanted, 10 + step]
    assert view.tolist() == [3, 3, 3]
