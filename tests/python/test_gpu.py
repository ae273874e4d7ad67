"""What only a GPU has: its large cases, waits, graphs, faults and memory. The op table covers the small cases."""

import collections
import contextlib
import threading

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.device import cuda
from paddle.fluid import layers
from support import CPU, PLACE, close, flags, randn, sequences, start, stored

pytestmark = pytest.mark.skipif(PLACE is CPU, reason="OARLOCK_TEST_PLACE is not cuda")


@contextlib.contextmanager
def counted():
    change, before = collections.Counter(), cuda.statistics(0)
    yield change
    change.update({name: count - before[name] for name, count in cuda.statistics(0).items()})


def ragged(width, count, longest, dtype="float32"):
    lengths = [0, longest, *np.random.randint(0, longest + 1, count - 2).tolist()]
    return sequences(np.random.randn(sum(lengths), width).astype(dtype), lengths)


def tags_of(x, count):
    return layers.cast(layers.abs(x[:, :1]) * 1000, "int64") % count


def ties(*shape):
    values = np.random.randint(-9, 9, shape).astype("float32")
    values.flat[::97] = np.nan
    return values


def lstm(size, **options):
    return lambda x: layers.dynamic_lstm(x, 4 * size, **options)


# A function of one input, and that input.
LARGE = {
    "long sum": (lambda x: layers.reduce_mean(x), lambda: randn(300_001)),
    "long columns": (lambda x: [layers.reduce_sum(x, 0), layers.reduce_max(x, 0)], lambda: randn(20_000, 3)),
    "long product": (lambda x: layers.reduce_prod(x * 0.001 + 1, 1), lambda: randn(2, 40_000)),
    "first extremes": (lambda x: [layers.argmax(x, 1), layers.argmin(x, 0)], lambda: ties(300, 90)),
    "first of a long line": (lambda x: layers.argmax(layers.round(x), 1), lambda: randn(2, 70_000)),
    "ragged pooling": (
        lambda x: [layers.sequence_pool(x, kind) for kind in ("sqrt", "max", "average")],
        lambda: ragged(5, 4, 900),
    ),
    "softmax": (lambda x: [layers.softmax(x), layers.softmax(x, axis=0)], lambda: randn(300, 70)),
    "ragged softmax": (layers.sequence_softmax, lambda: ragged(1, 6, 200)),
    "running sums": (
        lambda x: [layers.cumsum(x, 1), layers.cumsum(x, 1, exclusive=True, reverse=True)],
        lambda: np.random.randn(2, 1500, 2),
    ),
    "sort": (lambda x: [layers.argsort(x, 1)[1], layers.argsort(x, 0, True)[1]], lambda: ties(40, 70, 2)),
    "sort of integers": (lambda x: layers.argsort(x), lambda: np.random.randint(-50, 50, 500)),
    "top k": (lambda x: [*layers.topk(x, 5), *layers.topk(x, 40)], lambda: randn(3, 2000)),
    "batch norm": (lambda x: layers.batch_norm(x * 3 + 50), lambda: np.random.randn(6, 2, 70, 70)),
    "layer norm": (lambda x: layers.layer_norm(x), lambda: randn(70, 300)),
    "long layer norm": (lambda x: layers.layer_norm(x), lambda: np.random.randn(2, 20_000)),
    "group norm": (lambda x: layers.group_norm(x, 2), lambda: np.random.randn(2, 4, 100, 90)),
    "uneven padding": (
        lambda x: layers.conv2d(x, 4, 3, 2, [0, 2, 3, 0], groups=2, data_format="NHWC"),
        lambda: randn(2, 9, 8, 6),
    ),
    "direct convolution": (lambda x: layers.conv3d(x, 4, 2, 2, 1, 2, groups=2), lambda: randn(3, 4, 5, 6, 7)),
    "broadcasts": (
        lambda x: [x * x[:1, :, :1] + x[:, :1], x - x[0, 0, :], layers.transpose(x, [1, 0, 2])[1:]],
        lambda: randn(3, 5, 8),
    ),
    "small and large products": (lambda x: [layers.fc(x[:5], 7), layers.fc(x, 300)], lambda: randn(200, 130)),
    "large feed": (lambda x: x + 1, lambda: randn(4_500_000)),
    "lstm in one kernel": (lstm(20, is_reverse=True), lambda: ragged(80, 5, 9)),
    "lstm with large weights": (lstm(192), lambda: ragged(768, 3, 20)),
    "lstm of many sequences": (lstm(2, is_reverse=True), lambda: ragged(8, 520, 20)),
    "lstmp of many sequences": (lambda x: layers.dynamic_lstmp(x, 12, 2), lambda: ragged(12, 520, 4)),
    "gru of many sequences": (lambda x: layers.dynamic_gru(x, 3), lambda: ragged(9, 520, 20)),
    "crf": (
        lambda x: [
            layers.linear_chain_crf(x, tags_of(x, 40), fluid.ParamAttr("moves")),
            layers.crf_decoding(x, fluid.ParamAttr("moves")),
        ],
        lambda: ragged(40, 4, 12),
    ),
}


@pytest.mark.parametrize(("function", "make"), LARGE.values(), ids=LARGE)
def test_large_cases_agree_with_the_cpu(function, make):
    value = make()
    array, levels = np.array(value), len(value.lod()) if isinstance(value, fluid.LoDTensor) else 0
    x = fluid.data("x", [None, *array.shape[1:]] if levels else array.shape, array.dtype, levels)
    x.stop_gradient = False
    results = fluid.framework.as_list(function(x))
    floats = [each for each in results if fluid.framework.dtype_is_floating(each.dtype)]
    if floats:
        weights = [each for each in fluid.default_main_program().all_parameters() if each.trainable]
        slopes = fluid.gradients(sum(layers.reduce_sum(layers.sin(each)) for each in floats), [x, *weights])
        results += [each for each in slopes if each is not None]
    fluid.Executor(CPU).run(fluid.default_startup_program())
    wanted, found = (fluid.Executor(place).run(feed={"x": value}, fetch_list=results) for place in (CPU, PLACE))
    for got, want in zip(found, wanted):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4 * np.abs(want).max())


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "uint8", "int16", "int32", "int64", "bool"])
def test_conversions_equal_the_cpus(dtype):
    values = np.array([0, -0.0, 0.5, -1.5, 2.5, 255.9, 70000, -3e9, 1e30, np.inf, -np.inf, np.nan], "float32")
    there = layers.cast(fluid.data("x", [12]), dtype)
    fetches = [there, layers.cast(there, "float32")]
    for got, want in zip(
        *(fluid.Executor(place).run(feed={"x": values}, fetch_list=fetches) for place in (PLACE, CPU))
    ):
        np.testing.assert_array_equal(got, want)


def classifier(shift=None):
    """A training step with dropout and a falling rate. With `shift`, the device works the ids out."""
    fluid.default_startup_program().random_seed = fluid.default_main_program().random_seed = 1
    words, labels = fluid.data("words", [None, 1], "int64", 1), fluid.data("labels", [None, 1], "int64")
    x = layers.embedding(
        words if shift is None else words + shift, [50, 8], is_sparse=shift is None, param_attr="table"
    )
    hidden = layers.dynamic_lstm(layers.fc(layers.dropout(x, 0.3, seed=1), 32), 32)[0]
    scores = layers.fc(layers.sequence_pool(hidden, "max"), 3)
    loss = layers.mean(layers.softmax_with_cross_entropy(scores, labels)) + layers.accuracy(scores, labels)
    fluid.optimizer.Adam(layers.exponential_decay(0.05, 5, 0.5)).minimize(loss)
    return loss


def batch(seed):
    random = np.random.RandomState(seed)
    return {
        "words": sequences(random.randint(50, size=(24, 1)), [9, 3, 7, 5]),
        "labels": random.randint(3, size=(4, 1)),
    }


def test_a_training_step_waits_once_and_becomes_graphs():
    def losses(place):
        with (
            fluid.program_guard(fluid.Program(), fluid.Program()),
            fluid.scope_guard(fluid.Scope()),
            fluid.unique_name.guard(),
        ):
            loss, executor = classifier(), fluid.Executor(place)
            executor.run(fluid.default_startup_program())
            found = [executor.run(feed=batch(step), fetch_list=[loss])[0] for step in range(16)]
            with counted() as counts:
                found += [executor.run(feed=batch(step), fetch_list=[loss])[0] for step in range(4)]
            return found, counts

    found, counts = losses(PLACE)
    close(found, losses(CPU)[0], 1e-3)
    assert counts["waits"] == 4 and counts["replayed_calls"] == counts["calls"] > 100 and counts["reserved"] == 0
    with flags(use_cuda_graphs=False):
        assert losses(PLACE)[1]["replayed_calls"] == 0


def test_independent_kernels_share_a_wave():
    x = fluid.data("x", [6, 5])
    results, executor = [layers.softmax(x), layers.cumsum(x, 0), layers.reduce_max(x, 1)], start()
    feed = {"x": randn(6, 5)}
    with counted() as counts:
        found = executor.run(feed=feed, fetch_list=results)
    assert counts["waves"] <= counts["calls"] - 2
    for got, want in zip(found, fluid.Executor(CPU).run(feed=feed, fetch_list=results)):
        close(got, want)


def test_a_run_without_fetches_does_not_wait():
    classifier()
    executor = start()
    with counted() as counts:
        executor.run(feed=batch(0))
    assert counts["waits"] == 0 and counts["calls"] > 0


def test_loop_counters_stay_on_the_host():
    x = fluid.data("x", [None, 4])
    zero = layers.fill_constant([1], "int64", 0)
    turns = layers.cast(layers.shape(x)[0], "int64") * 20

    def turn(i, h):
        return i + 1, layers.cond(i % 3 == zero, lambda: layers.tanh(h), lambda: h * layers.cast(i, "float32") / 50)

    x.stop_gradient = False
    result = layers.while_loop(lambda i, h: i < turns, turn, [layers.assign(zero), x + 0])[1]
    fetches, feed = [result, *fluid.gradients(layers.reduce_sum(result), x)], {"x": randn(3, 4)}
    with counted() as counts:
        found = start().run(feed=feed, fetch_list=fetches)
    assert counts["waits"] == 1
    close(found, fluid.Executor(CPU).run(feed=feed, fetch_list=fetches))


def test_a_bad_id_that_the_device_finds_changes_no_weight():
    loss = classifier(fluid.data("shift", [1], "int64"))
    executor = start()
    executor.run(feed={**batch(0), "shift": [0]})
    names = [each.name for each in fluid.default_main_program().list_vars() if each.persistable]
    before = {name: stored(name) for name in names}
    with pytest.raises(IndexError, match=r"id \d+ at position \d+ is outside the range \[0, 50\)"):
        executor.run(feed={**batch(1), "shift": [30]})
    for name in names:
        np.testing.assert_array_equal(stored(name), before[name], name)
    with flags(check_nan_inf=True), pytest.raises(IndexError, match="lookup_table"):
        executor.run(feed={**batch(1), "shift": [30]})
    assert np.isfinite(executor.run(feed={**batch(1), "shift": [0]}, fetch_list=[loss])[0])


def test_eager_faults_are_raised_by_their_own_call():
    numbers = paddle.arange(8) * 2
    with pytest.raises(ValueError, match="divided by zero"):
        numbers // numbers
    with pytest.raises(IndexError, match="outside the range"):
        paddle.gather(paddle.ones([3, 2]), numbers)
    assert (numbers // (numbers + 1)).numpy().tolist() == [0] * 8


def test_one_threads_fault_leaves_the_others_alone():
    ids = fluid.data("ids", [6], "int64")
    found = layers.gather(layers.assign(np.arange(10, dtype="float32")), ids + ids) * 3
    program, outcomes = fluid.default_main_program(), collections.Counter()

    def work(value):
        executor = fluid.Executor(PLACE)
        for _ in range(50):
            try:
                outcomes[value, executor.run(program, {"ids": np.full(6, value)}, [found])[0].sum()] += 1
            except IndexError:
                outcomes[value, "refused"] += 1

    threads = [threading.Thread(target=work, args=[value]) for value in (1, 2, 7)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert outcomes == {(1, 36): 50, (2, 72): 50, (7, "refused"): 50}


def test_running_out_of_memory_leaves_the_device_usable():
    rows = fluid.data("rows", [1], "int32")
    total = layers.reduce_sum(layers.fill_constant([rows, 1024], "float32", 1))
    executor = start()
    with pytest.raises(MemoryError, match="out of memory on CUDAPlace"):
        executor.run(feed={"rows": [1 << 30]}, fetch_list=[total])
    assert executor.run(feed={"rows": [4]}, fetch_list=[total]) == [4096]


def test_memory_levels_off_and_can_be_handed_back():
    doubled = fluid.data("x", [None, 64]) * 2
    executor = start()
    for rows in range(1, 4096, 61):
        executor.run(feed={"x": randn(rows, 64)}, fetch_list=[doubled])
    with counted() as later:
        for rows in np.random.randint(100, 4096, 20):
            executor.run(feed={"x": randn(rows, 64)}, fetch_list=[doubled])
    with counted() as freed:
        executor.close()
        cuda.empty_cache()
    assert later["reserved"] == 0 and freed["reserved"] <= -(2 << 20)
    assert cuda.memory_reserved() == cuda.memory_allocated()


def test_weights_follow_the_executor_and_the_files(tmp_path):
    y = layers.fc(fluid.data("x", [None, 3]), 40, param_attr="w", bias_attr=False)
    x, on_cpu, on_gpu = randn(2, 3), fluid.Executor(CPU), start()
    assert fluid.global_scope().find_var("w").get_tensor()._place().is_gpu_place()
    for place in (CPU, PLACE, CPU):
        w = randn(3, 40)
        fluid.global_scope().find_var("w").get_tensor().set(w, place)
        for executor in (on_gpu, on_cpu, on_gpu):
            close(executor.run(feed={"x": x}, fetch_list=[y])[0], x @ w)
    on_gpu.run(fluid.default_startup_program())
    fluid.io.save_inference_model(tmp_path, ["x"], [y], on_gpu)

    config = fluid.core.AnalysisConfig(tmp_path)
    config.enable_use_gpu(100, 0)
    predictor = fluid.core.create_paddle_predictor(config)
    with counted() as counts:
        close(predictor.clone().run([fluid.core.PaddleTensor(x)])[0].as_ndarray(), x @ stored("w"))
    predictor.get_input_tensor("x").copy_from_cpu(x + 1)
    predictor.zero_copy_run()
    close(predictor.get_output_tensor(predictor.get_output_names()[0]).copy_to_cpu(), (x + 1) @ stored("w"))
    assert counts["calls"] > 0


def test_eager_tensors_move_and_keep_their_gradients():
    paddle.set_device("cpu")
    x = paddle.to_tensor(randn(5, 7), stop_gradient=False)
    y = x.cuda() * x
    assert (str(x.place), str(y.place), str(y.cpu().place)) == ("Place(cpu)", "Place(gpu:0)", "Place(cpu)")
    y.cpu().sum().backward()
    close(x.grad.numpy(), 2 * x.numpy())
    with fluid.dygraph.guard(PLACE):
        assert paddle.get_device() == "gpu:0" and paddle.ones([9]).place.is_gpu_place()
    assert paddle.get_device() == "cpu"
    assert paddle.nn.Linear(2, 3).to("gpu").weight.place.is_gpu_place()
    last = paddle.to_tensor(y, place=f"gpu:{cuda.device_count() - 1}")
    close((last + y).numpy(), 2 * y.numpy())
    with pytest.raises(ValueError, match="does not exist"):
        paddle.set_device(f"gpu:{cuda.device_count()}")
