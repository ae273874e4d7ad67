import itertools
import multiprocessing
import os
import queue
import random
import threading

import numpy as np
import pytest

import paddle
from paddle import compat, fluid, reader


def counting(count):
    return lambda: iter(range(count))


def failing():
    yield 0
    raise KeyError("no such sample")


@pytest.fixture(autouse=True)
def nothing_is_left_running():
    before = threading.enumerate()
    yield
    assert {*threading.enumerate()} <= {*before} and not multiprocessing.active_children()


def test_batch():
    assert list(paddle.batch(counting(5), 2)()) == [[0, 1], [2, 3], [4]]
    assert list(fluid.io.batch(counting(5), 2, drop_last=True)()) == [[0, 1], [2, 3]]
    assert list(paddle.batch(counting(0), 2)()) == []
    with pytest.raises(ValueError, match="positive"):
        paddle.batch(counting(5), 0)


def test_simple_decorators():
    assert list(reader.chain(counting(2), counting(1))()) == [0, 1, 0]
    assert list(reader.map_readers(lambda a, b: a + b, counting(2), counting(3))()) == [0, 2]
    assert list(reader.firstn(itertools.count, 2)()) == [0, 1]
    assert list(reader.firstn(counting(3), -1)()) == [0, 1, 2]
    once = iter("ab")
    cached = fluid.io.cache(lambda: once)
    assert list(cached()) == list(cached()) == ["a", "b"]


def test_shuffle_stays_within_its_buffer_and_follows_the_seed():
    random.seed(1)
    assert list(reader.shuffle(counting(10), 4)()) == [3, 0, 2, 1, 7, 5, 4, 6, 8, 9]
    assert list(reader.shuffle(counting(3), 0)()) == [0, 1, 2]


def test_compose():
    assert list(reader.compose(counting(2), lambda: [(1, 2), [3, 4]])()) == [(0, 1, 2), (1, [3, 4])]
    assert list(reader.compose(counting(1), counting(3), check_alignment=False)()) == [(0, 0)]
    with pytest.raises(reader.ComposeNotAligned, match="after 1 samples"):
        list(reader.compose(counting(1), counting(3))())


AHEAD = {
    "buffered": lambda source: reader.buffered(source, 2),
    "xmap": lambda source: reader.xmap_readers(lambda sample: sample, source, 3, 2),
    "nested": lambda source: reader.buffered(reader.xmap_readers(abs, reader.buffered(source, 1), 2, 1), 1),
    "processes": lambda source: reader.multiprocess_reader([source], queue_size=2),
}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("ahead", AHEAD.values(), ids=AHEAD)
class TestReadingAhead:
    @pytest.mark.parametrize("count", [0, 1, 300])
    def test_every_pass_gives_every_sample(self, ahead, count):
        source = ahead(counting(count))
        assert list(source()) == list(source()) == list(range(count))

    def test_an_exception_arrives_in_its_turn(self, ahead):
        samples = ahead(failing)()
        assert next(samples) == 0
        with pytest.raises(KeyError, match="no such sample"):
            next(samples)

    def test_a_reader_that_fails_at_once(self, ahead):
        with pytest.raises(ZeroDivisionError):
            list(ahead(lambda: 1 / 0)())

    def test_leaving_early_ends_the_work(self, ahead):
        assert list(reader.firstn(ahead(itertools.count), 3)()) == [0, 1, 2]


def test_buffered_reads_ahead_only_as_far_as_asked():
    read = queue.Queue()
    samples = reader.buffered(lambda: (read.put(index) for index in itertools.count()), 3)()
    next(samples)
    assert [read.get(timeout=30) for _ in range(4)] == [0, 1, 2, 3]
    with pytest.raises(queue.Empty):
        read.get(timeout=0.05)


def test_xmap_readers_maps_on_several_threads_at_once():
    barrier = threading.Barrier(3, timeout=30)
    mapped = reader.xmap_readers(lambda sample: (barrier.wait(), 2 * sample)[1], counting(9), 3, 1, order=True)
    assert list(mapped()) == list(range(0, 18, 2))


def test_a_mapper_s_exception_is_not_taken_for_the_end():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(reader.xmap_readers(lambda sample: next(iter(())), counting(9), 3, 1)())


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_processes():
    samples = list(reader.multiprocess_reader([lambda: [(os.getpid(), np.ones(50000))] * 2] * 3)())
    assert len({pid for pid, _ in samples} - {os.getpid()}) == 3 and sum(array.sum() for _, array in samples) == 300000
    with pytest.raises(RuntimeError, match="exit code 7"):
        list(reader.multiprocess_reader([itertools.count, lambda: os._exit(7)])())


def test_trainers_share_all_the_batches(monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "3")
    for own, share in enumerate([[0, 3], [1, 4], [2]]):
        monkeypatch.setenv("PADDLE_TRAINER_ID", str(own))
        assert list(fluid.contrib.reader.distributed_batch_reader(counting(5))()) == share
    monkeypatch.setenv("PADDLE_TRAINER_ID", "3")
    with pytest.raises(ValueError, match="PADDLE_TRAINER_ID"):
        fluid.contrib.reader.distributed_batch_reader(counting(5))


def test_compat():
    assert compat.to_text({b"a": "字".encode()}) == {"a": "字"} and compat.to_bytes({"é"}, "latin1") == {b"\xe9"}
    words = [b"a", None, 1.5]
    assert compat.to_text(words, inplace=True) is words and words == ["a", None, 1.5]
    assert [compat.round(2.5), compat.round(-0.5), compat.round(1.25, 1)] == [3, -1, 1.3]
    assert compat.floor_division(-3, 2) == -2 and compat.get_exception_message(ValueError("why")) == "why"
