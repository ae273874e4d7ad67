"""Kills, threads and sizes. OARLOCK_ENDURANCE=1 runs them in full, which needs 10 GB and a quarter of an hour."""

import concurrent.futures
import itertools
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import paddle
from paddle import fluid, inference
from paddle.fluid import layers
from support import CPU, SANITIZER, close, megabytes, needs_malloc, start, stored

FULL = bool(os.environ.get("OARLOCK_ENDURANCE"))
only_in_full = pytest.mark.skipif(not FULL, reason="needs OARLOCK_ENDURANCE=1")

SAVER = """
import os, sys
from paddle import fluid

for n in range(6):
    weight = fluid.layers.create_global_var([20000], 0, "float32", True, name=f"w{n}")
    fluid.layers.assign(weight + 1, weight)
executor, folder = fluid.Executor(fluid.CPUPlace()), sys.argv[1]
executor.run(fluid.default_startup_program())
fluid.io.save_persistables(executor, folder)
for _ in sys.stdin:
    if os.fork() == 0:
        print(os.getpid(), flush=True)
        while True:
            executor.run()
            fluid.io.save_persistables(executor, folder)
    os.wait()
    print(flush=True)
"""


def test_a_kill_during_a_save_leaves_a_whole_checkpoint(tmp_path):
    names = [layers.create_global_var([20000], 0, "float32", True, name=f"w{n}").name for n in range(6)]
    executor, delays = fluid.Executor(CPU), np.random.RandomState(0).uniform(0.002, 0.03, 200 if FULL else 20)
    command, pipe = [sys.executable, "-W", "ignore", "-c", SAVER, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as saver:
        for delay in delays:
            print(file=saver.stdin, flush=True)
            child = int(saver.stdout.readline())
            time.sleep(delay)
            os.kill(child, signal.SIGKILL)
            saver.stdout.readline()
            fluid.io.load_persistables(executor, tmp_path)
            assert len(np.unique([stored(name) for name in names])) == 1


def test_cloned_predictors_on_eight_threads_with_changing_shapes(tmp_path):
    x = fluid.data("x", [None, 3, None, None])
    features = layers.batch_norm(layers.conv2d(x, 16, 3, padding=1), "relu", is_test=True)
    y, executor = layers.fc(layers.pool2d(layers.conv2d(features, 24, 1), global_pooling=True), 5), start()
    fluid.io.save_inference_model(tmp_path, ["x"], [y], executor)
    random = np.random.RandomState(0)
    shapes = [(random.randint(1, 4), 3, *random.randint(1, 60, 2)) for _ in range(10 if SANITIZER else 100)]
    images = [random.randn(*shape).astype("float32") for shape in shapes]
    expected = [executor.run(feed={"x": each}, fetch_list=[y])[0] for each in images]
    first = inference.create_predictor(inference.Config(str(tmp_path)))
    predictors = [first.clone() for _ in range(8)]

    def serve(number, seconds):
        predictor, order, end = predictors[number], np.random.RandomState(number), time.monotonic() + seconds
        for rounds in itertools.count(1):
            for index in order.permutation(len(images)):
                predictor.get_input_handle("x").copy_from_cpu(images[index])
                predictor.run()
                close(predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu(), expected[index], 1e-4)
            if time.monotonic() > end:
                return rounds * len(images)

    sizes = []
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        for seconds in (10, 590) if FULL else (0.1, 0.4):
            runs = sum(pool.map(serve, range(8), [seconds] * 8))
            sizes.append(megabytes("VmRSS"))
            print(f"{runs} runs, and then {sizes[-1]:.1f} MB")
    assert SANITIZER or sizes[1] < sizes[0] + 16


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float16"])
@pytest.mark.parametrize("shape", [(10000,), (3000, 3), (40, 300), (0, 2)])
def test_narrow_types_are_reduced_across_tiles(dtype, shape):
    x = (np.random.rand(*shape) ** 0.01 * np.linspace(1, 6, shape[0]).reshape(-1, *[1] * len(shape[1:]))).astype(dtype)
    if dtype == "float16" and x.size:
        x.flat[[x.size // 2, -1]] = np.nan
    given = paddle.to_tensor(x)
    close(given.sum(0).numpy(), x.sum(0, "float64").astype(dtype if dtype != "int32" else "int64"), 2e-3)
    close(paddle.sum(given > 2, 0).numpy(), (x > 2).sum(0))
    for name in ("argmax", "argmin", "max", "min") if x.size else ():
        close(getattr(given, name)(0).numpy(), getattr(x, name)(0), 0)


@needs_malloc
def test_a_reduction_of_bytes_makes_no_wider_copy():
    count = 2**31 + 64 if FULL else 2**25
    x = np.ones(count, "uint8")
    x[-3] = 7
    given, truths = paddle.to_tensor(x), paddle.to_tensor(x == 1)
    before = megabytes("VmSize")
    assert (given.argmax().item(), given.max().item(), truths.sum().item()) == (count - 3, 7, count - 1)
    assert given.sum(dtype="int64").item() == count + 6
    assert megabytes("VmSize") < before + 4 * count / 2**20


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "float16"])
def test_narrow_types_are_reduced_to_the_last_element(dtype):
    count = 2**31 + 64 if FULL else 2**16 + 64
    x = np.ones(count, dtype)
    x[[-5, -3]] = 0, 7
    flat = fluid.data("x", [None], dtype)
    columns, halves = layers.reshape(flat, [-1, 64]), layers.reshape(flat, [2, -1])
    cases = [
        (paddle.argmax(flat), count - 3),
        (paddle.argmin(flat), count - 5),
        (paddle.max(flat), 7),
        (paddle.min(flat), 0),
        (paddle.prod(flat), 0),
        (paddle.argmax(columns, 0)[-3], count // 64 - 1),
        (paddle.max(columns, 1)[-1], 7),
        (paddle.argmin(halves, 1)[1], count // 2 - 5),
        (paddle.sum(truths := layers.cast(flat, "bool")), count - 1),
        (paddle.all(truths), False),
        (paddle.any(truths), True),
        (paddle.mean(flat), 1) if dtype == "float16" else (paddle.sum(flat, dtype="int64"), count + 5),
    ]
    results = start().run(feed={"x": x}, fetch_list=[variable for variable, _ in cases])
    assert [each.item() for each in results] == [expected for _, expected in cases]


def use_eager_memory():
    y = x = paddle.ones([1])
    x.stop_gradient = False
    before = megabytes("VmRSS")
    for _ in range(1000000 if FULL else 200000):
        y = paddle.tanh(y)
    y.backward()
    del y
    assert megabytes("VmRSS") < before + 40
    assert paddle.ones([2**25]).max() == 1
    paddle.device.cuda.empty_cache()
    assert megabytes("VmRSS") < before + 40


@needs_malloc
def test_eager_memory_is_handed_back():
    # In a new process, where no earlier test has loaded the GPU's libraries.
    code = "import test_endurance; test_endurance.use_eager_memory()"
    subprocess.run([sys.executable, "-c", code], cwd=os.path.dirname(__file__), check=True)


@only_in_full
def test_a_tensor_of_more_than_two_to_the_31_elements():
    count = 2**31 + 64
    x = np.zeros((count // 64, 64), "float32")
    x[-1, -3] = 7
    given = fluid.data("x", [None, 64])
    flat = layers.reshape(given, [-1])
    fetches = [layers.argmax(flat), layers.gather(flat, layers.fill_constant([1], "int64", count - 3))]
    fetches += [
        layers.reduce_sum(flat),
        layers.concat([layers.cast(each, "uint8") for each in (given[:1], given)])[-1:],
    ]
    position, element, total, last = start().run(feed={"x": x}, fetch_list=fetches)
    assert (position.item(), element.item(), total.item(), last[0, -3]) == (count - 3, 7, 7, 7)


@only_in_full
def test_a_parameter_file_of_more_than_two_gigabytes(tmp_path):
    rows = 2**23 + 100
    looked_up = fluid.embedding(fluid.data("ids", [None], "int64"), [rows, 64])
    executor, feed = start(), {"ids": [0, rows - 1]}
    (expected,) = executor.run(feed=feed, fetch_list=[looked_up])
    fluid.io.save_inference_model(tmp_path, ["ids"], [looked_up], executor, params_filename="weights")
    assert (tmp_path / "weights").stat().st_size > 2**31
    with fluid.scope_guard(fluid.Scope()):
        program, _, targets = fluid.io.load_inference_model(tmp_path, executor, params_filename="weights")
        close(executor.run(program, feed, targets)[0], expected, 0)
    (tmp_path / "weights").unlink()
