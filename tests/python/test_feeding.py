import gc
import itertools
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import data_feeder, layers
from support import CPU, close, sequences, start


def reader_threads():
    return sum(thread.name == "paddle.reader" for thread in threading.enumerate())


@pytest.fixture(autouse=True)
def collect_earlier_programs():
    gc.collect()


def fed(shape, values, lod_level=0, dtype="int64"):
    variable = fluid.data("ids", shape, dtype, lod_level)
    return fluid.DataFeeder([variable], CPU).feed([value] for value in values)["ids"]


@pytest.mark.parametrize(
    ("declared", "lod_level", "values", "shape", "lengths"),
    [
        ([None, 1], 0, [1, 2.0], [2, 1], []),
        ([None, 1], 0, ["1", "2"], [2, 1], []),
        ([None, 2, 2], 0, [[1, 2, 3, 4]], [1, 2, 2], []),
        ([None], 0, [[1], [2]], [2], []),
        ([None, None, 1], 0, [[1, 2], [3, 4]], [2, 2], []),
        ([None, 3], 0, [], [0, 3], []),
        ([None, 1], 1, [[1, 2], [], [3]], [3, 1], [[2, 0, 1]]),
        ([None, 1], 1, [[], []], [0, 1], [[0, 0]]),
        ([None, 2], 1, [np.array([[1, 2], [3, 4]]), np.array([[5.0, 6]])], [3, 2], [[2, 1]]),
        ([None, 1], 2, [[[1, 2], [3]], [], [np.array([4])]], [4, 1], [[2, 0, 1], [2, 1, 1]]),
    ],
)
def test_samples_take_the_declared_form(declared, lod_level, values, shape, lengths):
    tensor = fed(declared, values, lod_level)
    assert tensor.shape() == shape and tensor.recursive_sequence_lengths() == lengths
    array = np.array(tensor)
    assert array.dtype == "int64" and array.ravel().tolist() == list(range(1, array.size + 1))


@pytest.mark.parametrize(
    ("values", "lod_level", "dtype", "cause"),
    [
        ([1, 1.5], 0, "int64", "holds 1.5"),
        ([np.nan], 0, "int64", "holds nan"),
        ([300], 0, "uint8", "holds 300"),
        ([1e300], 0, "float32", "overflow"),
        ([None], 0, "float32", "no real numbers"),
        ([[1], [2, 3]], 0, "int64", "inhomogeneous"),
        ([1, 2], 1, "int64", "lod_level 1"),
    ],
)
def test_what_cannot_be_converted_is_named(values, lod_level, dtype, cause):
    with pytest.raises(ValueError, match=f"the feed ids .* {dtype} .*{cause}"):
        fed([None, 1], values, lod_level, dtype)


def numbers(count):
    return lambda: ((index,) for index in range(count))


def values(feeds):
    return [np.array(feed["x"]).ravel().tolist() for feed in feeds]


@pytest.fixture
def x():
    return fluid.data("x", [None, 1])


def test_data_feeder_for_several_places(x):
    feeder, batches = fluid.DataFeeder(["x"], CPU), paddle.batch(numbers(5), 2)
    assert values(feeder.decorate_reader(batches, False)()) == [[0, 1], [2, 3], [4]]
    assert values(feeder.feed_parallel(batches(), 3)) == [[0, 1], [2, 3], [4]]
    assert list(map(values, feeder.decorate_reader(batches, True, 2)())) == [[[0, 1], [2, 3]], [[4]]]
    assert list(map(values, feeder.decorate_reader(batches, True, 2, drop_last=True)())) == [[[0, 1], [2, 3]]]
    with pytest.raises(ValueError, match="2 places, not 3"):
        feeder.feed_parallel(batches(), 2)
    with pytest.raises(ValueError, match=r"each of \[x\], but it has 2"):
        feeder.feed([(1, 2)])


def test_checks(x):
    data_feeder.check_variable_and_dtype(x, "input", ["float32"], "fc")
    with pytest.raises(TypeError, match="fc: input must be Variable, not int"):
        data_feeder.check_variable_and_dtype(1, "input", ["float32"], "fc")
    with pytest.raises(TypeError, match="int64.*not float32. Cast it"):
        data_feeder.check_variable_and_dtype(x, "input", ["int64"], "fc", "Cast it")


def loader_of(*variables, **options):
    return fluid.io.DataLoader.from_generator(variables, capacity=2, **options)


@pytest.mark.parametrize(
    ("options", "drop_samples", "last"), [({}, None, [[[4]]]), ({}, True, []), ({"drop_last": True}, False, [])]
)
def test_the_last_samples_are_dropped_only_on_request(x, options, drop_samples, last):
    loader = loader_of(x, **options).set_sample_generator(numbers(5), 2, drop_samples, fluid.cpu_places(2))
    assert list(map(values, loader())) == list(map(values, loader)) == [[[0, 1], [2, 3]], *last]


def test_a_fixed_batch_size_gets_no_short_batch():
    loader = loader_of(fluid.data("x", [2, 1])).set_sample_generator(numbers(5), 2, places=CPU)
    assert list(map(values, loader)) == [[[0, 1]], [[2, 3]]]


def test_batches_are_copied_and_keep_their_lod(x):
    def batches():
        reused = np.zeros((1, 1), "float32")
        for reused[0] in range(3):
            yield reused, sequences([[1], [2]], [0, 2])

    loader = fluid.io.PyReader([x, fluid.data("ids", [None, 1], "int64", 1)], 4, return_list=True)
    loader.decorate_batch_generator(batches, CPU)
    got = [(np.array(first).item(), second.lod()) for [(first, second)] in list(loader)]
    assert got == [(index, [[0, 0, 2]]) for index in range(3)]


def test_an_executor_takes_what_a_loader_gives(x):
    y, executor = layers.scale(x, 2.0), start()
    loader = loader_of(x).set_batch_generator(lambda: [[[[1], [2]]]], CPU)
    close(executor.run(feed=next(loader), fetch_list=[y])[0], [[2], [4]])
    with pytest.raises(StopIteration):
        loader.next()


def test_break_ends_the_thread(x):
    loader = loader_of(x).set_sample_generator(lambda: zip(itertools.count()), 1, places=CPU)
    for _ in range(2):
        for feeds in loader():
            assert values(feeds) == [[0]] and reader_threads() == 1
            break
        assert reader_threads() == 0


def test_misuse_is_explained(x):
    with pytest.raises(ValueError, match="capacity"):
        fluid.io.DataLoader.from_generator([x])
    with pytest.raises(RuntimeError, match="no generator"):
        iter(loader_of(x))
    with pytest.raises(TypeError, match="function"):
        loader_of(x).set_batch_generator(numbers(1)())
    with pytest.raises(ValueError, match="set_sample_list_generator"):
        list(loader_of(x).set_batch_generator(paddle.batch(numbers(4), 4)))
    with pytest.raises(RuntimeError, match="iterable=True"):
        loader_of(x).start()
    with pytest.raises(RuntimeError, match="iterable=False"):
        iter(loader_of(x, iterable=False))
    with pytest.raises(RuntimeError, match="reader of x is not started"):
        start().run(fetch_list=[x])


def run_to_the_end(fetch, program=None, **options):
    executor, results = start(), []
    with pytest.raises(fluid.core.EOFException):
        for _ in range(100):
            results += executor.run(program, fetch_list=[fetch], **options)[0].ravel().tolist()
    return results


def test_a_loader_feeds_its_program_and_its_clones(x):
    loader = loader_of(x, iterable=False).set_sample_generator(numbers(3), 2)
    y = layers.scale(x, 2.0)
    for program, use_prune in ((None, False), (None, True), (fluid.default_main_program().clone(True), False)):
        loader.start()
        assert run_to_the_end(y, program, use_prune=use_prune) == [0, 2, 4]
        assert run_to_the_end(y, program) == []
        loader.reset()


@pytest.mark.parametrize(("drop_last", "count"), [(False, 5), (True, 4)])
def test_a_loader_feeds_several_places(x, drop_last, count):
    loader = loader_of(x, iterable=False, drop_last=drop_last).set_sample_generator(numbers(5), 2)
    y = layers.scale(x, 1.0)
    program = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel(places=fluid.cpu_places(2))
    loader.start()
    close(start().run(program, {"x": [[7], [8]]}, [y])[0], [[7], [8]])
    assert run_to_the_end(y, program) == list(range(count))


def test_reset_in_the_middle_starts_over(x):
    loader = loader_of(x, iterable=False).set_sample_generator(numbers(50), 1)
    for _ in range(2):
        loader.start()
        close(start().run(fetch_list=[x])[0], [[0]])
        loader.reset()
        assert reader_threads() == 0


def test_dropping_the_program_ends_the_thread():
    with fluid.program_guard(fluid.Program()):
        loader_of(fluid.data("x", [None, 1]), iterable=False).set_sample_generator(numbers(50), 1).start()
        assert reader_threads() == 1
    gc.collect()
    assert reader_threads() == 0


def test_the_generator_s_exception_comes_out_of_run(x):
    loader_of(x, iterable=False).set_batch_generator(lambda: {}["no such sample"]).start()
    with pytest.raises(KeyError, match="no such sample"):
        start().run(fetch_list=[x])


def test_runs_that_do_not_need_the_reader_leave_it_alone(x, tmp_path):
    label = fluid.data("label", [None, 1])
    loader = loader_of(x, label, iterable=False).set_sample_generator(lambda: [(1, 1), (2, 1)], 1)
    y, constant = layers.scale(x, 2.0), layers.fill_constant([1], "float32", 7)
    loss = y - label
    executor, main = start(), fluid.default_main_program()
    loader.start()
    close(executor.run(feed={"x": [[5]], "label": [[1]]}, fetch_list=[loss])[0], [[9]])
    close(executor.run(feed={"x": [[5]]}, fetch_list=[y], use_prune=True)[0], [[10]])
    close(executor.run(fetch_list=[constant], use_prune=True)[0], [7])
    close(executor.run(main._prune(constant), fetch_list=[constant])[0], [7])
    fluid.io.save_inference_model(tmp_path, ["x"], [y], executor)
    exported, _, targets = fluid.io.load_inference_model(tmp_path, executor)
    close(executor.run(exported, {"x": [[5]]}, targets)[0], [[10]])
    assert run_to_the_end(y, main._prune(y)) == [2, 4]


def test_py_reader():
    reader = layers.py_reader(2, [[-1, 1], [-1, 1]], ["float32", "int64"], [0, 1])
    weight, ids = layers.read_file(layers.double_buffer(reader))
    assert (weight.name, ids.name, ids.shape, ids.lod_level) == ("read_file_0.tmp_0", "read_file_0.tmp_1", (-1, 1), 1)
    reader.decorate_paddle_reader(lambda: [[(0.5, [1, 2]), (1.5, [3])]])
    reader.start()
    assert start().run(fetch_list=[ids], return_numpy=False)[0].lod() == [[0, 2, 3]]
    reader.decorate_tensor_provider(lambda: [[[[2.5]], sequences([[4]], [1])]])
    reader.start()
    assert run_to_the_end(weight) == [2.5]


def test_a_reader_declared_by_variables(x):
    reader = layers.create_py_reader_by_data(2, [x])
    reader.decorate_sample_list_generator(paddle.batch(numbers(3), 2))
    reader.start()
    assert run_to_the_end(layers.read_file(reader)) == [0, 1, 2]


ENDINGS = {
    "exit with a full queue": "held = iter(loader_of(endless)); next(held)",
    "exit with a stuck generator": "held = iter(loader_of(stuck)); next(held)",
    "exit with processes": "held = paddle.reader.multiprocess_reader([endless, stuck])(); next(held)",
    "Ctrl-C": """
        held = iter(loader_of(stuck)); next(held)
        try:
            threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
            next(held)
            sys.exit("not interrupted")
        except KeyboardInterrupt:
            pass
    """,
    "fork": """
        held = iter(loader_of(stuck)); next(held)
        if os.fork() == 0:
            try:
                next(held)
            except RuntimeError:
                os._exit(len(next(iter(loader_of(endless)))) - 1)
        sys.exit(os.wait()[1])
    """,
}


@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
def test_the_process_ends_quietly(ending):
    script = """
        import itertools, os, signal, sys, threading, paddle
        signal.signal(signal.SIGINT, signal.default_int_handler)
        paddle.reader.prefetch._SECONDS_TO_WAIT_FOR_THREADS = 0.05
        def endless():
            return itertools.repeat([[1]])
        def stuck():
            yield [[1]]
            threading.Event().wait()
        def loader_of(reader):
            x = paddle.fluid.data("x", [None])
            return paddle.fluid.io.DataLoader.from_generator([x], 2).set_batch_generator(reader)
    """
    command = [sys.executable, "-Wignore", "-c", textwrap.dedent(script) + textwrap.dedent(ending)]
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_readers_queue_tells_how_far_it_has_read():
    reader, read = fluid.layers.py_reader(8, [[1]], ["float32"]), threading.Event()

    def batches():
        yield from [[np.ones(1, "float32")]] * 3
        read.set()

    reader.decorate_tensor_provider(batches)
    assert (reader.queue.size(), reader.queue.capacity()) == (0, 8)
    reader.start()
    assert read.wait(60) and reader.queue.size() >= 3
    reader.reset()
    assert reader.queue.size() == 0


def test_a_feeder_takes_a_list_of_places():
    feeder = fluid.DataFeeder([fluid.data("x", [None, 1])], fluid.cpu_places(2))
    feeds = feeder.feed_parallel([[([1],)], [([2],), ([3],)]])
    assert [np.array(feed["x"]).tolist() for feed in feeds] == [[[1]], [[2], [3]]]
