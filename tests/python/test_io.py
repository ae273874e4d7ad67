import collections
import io
import multiprocessing
import os
import pickle
import time

import numpy as np
import pytest

import paddle
from paddle import fluid, metric
from paddle.io import (
    BatchSampler,
    ConcatDataset,
    DataLoader,
    Dataset,
    DistributedBatchSampler,
    IterableDataset,
    TensorDataset,
    WeightedRandomSampler,
    get_worker_info,
    random_split,
)
from support import close, randn, start


class Made(Dataset):
    def __init__(self, make=lambda index: index, length=7):
        self.make, self.length = make, length

    def __getitem__(self, index):
        return self.make(index)

    def __len__(self):
        return self.length


def lists(loader):
    return [batch.numpy().tolist() for batch in loader]


@pytest.mark.parametrize("workers", [0, 2])
def test_batches_keep_their_order_and_structure(workers):
    samples = Made(lambda n: (np.full(2, n, "float32"), {"name": str(n), "label": paddle.to_tensor(n)}))
    batches = list(loader := DataLoader(samples, batch_size=3, num_workers=workers))
    assert len(loader) == 3 and [rest["name"] for _, rest in batches] == [["0", "1", "2"], ["3", "4", "5"], ["6"]]
    close(batches[1][0].numpy(), [[3, 3], [4, 4], [5, 5]])
    close(batches[1][1]["label"].numpy(), [3, 4, 5])
    assert not multiprocessing.active_children()


def test_workers_share_a_stream_and_draw_their_own_numbers():
    class Stream(IterableDataset):
        def __iter__(self):
            return iter([range(5), [9]][get_worker_info().id])

    assert lists(DataLoader(Stream(), batch_size=2, num_workers=2)) == [[0, 1], [9], [2, 3], [4]]
    loader = DataLoader(Made(lambda n: np.random.rand(), 2), num_workers=2)
    assert len(np.unique([lists(loader), lists(loader)])) == 4


def test_persistent_workers_serve_every_whole_pass():
    loader = DataLoader(Made(lambda n: os.getpid(), 2), num_workers=1, persistent_workers=True)
    assert (first := lists(loader)) == lists(loader)
    next(iter(loader))
    assert lists(loader) != first
    del loader
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda n: {}["absent"], KeyError, "absent"),
        (lambda n: os._exit(3), RuntimeError, "exit code 3"),
        (np.zeros, ValueError, r"\(0,\), \(1,\)"),
        (lambda n: time.sleep(60), TimeoutError, "no batch"),
    ],
)
def test_a_workers_failure_reaches_the_caller(make, error, words):
    with pytest.raises(error, match=words):
        list(DataLoader(Made(make), batch_size=2, num_workers=1, timeout=0.1 if error is TimeoutError else 0))
    assert not multiprocessing.active_children()


def test_a_loader_feeds_a_graph():
    x = fluid.data("x", [None, 2])
    loader = DataLoader(Made(lambda n: [np.full(2, n)], 3), [x], return_list=False, batch_size=2)
    total, executor = fluid.layers.reduce_sum(x), start()
    assert [executor.run(feed=feed, fetch_list=[total])[0] for feed in loader()] == [2, 4]


def test_fluids_loader_gives_tensors_in_eager_mode():
    with fluid.dygraph.guard():
        loader = fluid.io.DataLoader.from_generator(capacity=2)
        loader.set_sample_generator(lambda: ((np.full(2, n), n) for n in range(3)), 2)
        assert [[each.shape for each in batch] for batch in loader()] == [[[2, 2], [2]], [[1, 2], [1]]]


def test_samplers_and_views_of_datasets():
    assert sorted(sum(BatchSampler(Made(), shuffle=True, batch_size=3), [])) == list(range(7))
    assert [list(DistributedBatchSampler(Made(length=5), 2, 2, rank)) for rank in (0, 1)] == [
        [[0, 1], [4]],
        [[2, 3], [0]],
    ]
    assert set(WeightedRandomSampler([0, 1, 3], 50)) == {1, 2}
    joined = ConcatDataset(parts := random_split(Made(), [0.5, 0.5]))
    assert list(map(len, parts)) == [4, 3] and sorted(joined[n] for n in range(-7, 0)) == list(range(7))
    assert lists(TensorDataset([paddle.to_tensor([[1, 2], [3, 4]])])[1]) == [[3, 4]]


def test_save_and_load_keep_structure_and_tell_tensors_from_arrays(tmp_path):
    array = randn(2, 3)
    saved = {"model": collections.OrderedDict(w=(tensor := paddle.to_tensor(array))), "epoch": 3, "raw": [array]}
    paddle.save(saved, path := tmp_path / "new folder" / "模型")
    loaded = paddle.load(path)
    assert loaded["epoch"] == 3 and type(loaded["raw"][0]) is np.ndarray and loaded["model"]["w"].name == tensor.name
    close(loaded["model"]["w"].numpy(), array)
    paddle.save({"w": tensor}, path)
    assert pickle.loads(path.read_bytes())["StructuredToParameterName@@"] == {"w": tensor.name}
    np.testing.assert_equal(paddle.load(path, return_numpy=True), {"w": array})
    paddle.save(tensor, path, use_binary_format=True)
    close(paddle.load(path).numpy(), array)
    file = io.BytesIO()
    for each in (tensor, [1]):
        paddle.save(each, file)
    file.seek(0)
    assert paddle.load(file).shape == [2, 3] and paddle.load(file) == [1]


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    paddle.save([1], path := tmp_path / "a")
    with pytest.raises(TypeError, match="Made"):
        paddle.save([Made(abs)], path)
    assert paddle.load(path) == [1]
    path.write_bytes(pickle.dumps(os.getpid))
    with pytest.raises(ValueError, match="getpid"):
        paddle.load(path)


def test_metrics_add_up_over_batches():
    scores, accuracy = paddle.to_tensor([[0.1, 0.7, 0.2], [0.5, 0.2, 0.3]]), metric.Accuracy((1, 2))
    assert accuracy.update(accuracy.compute(scores, paddle.to_tensor([1, 2]))) == [0.5, 1]
    accuracy.update(accuracy.compute(scores, paddle.to_tensor([[1.0, 0, 0], [1, 0, 0]])))
    assert accuracy.accumulate() == [0.5, 0.75] and accuracy.name() == ["acc_top1", "acc_top2"]
    close(metric.accuracy(scores, paddle.to_tensor([1, 2])).numpy(), 0.5)
    for each, value in ((metric.Precision(), 2 / 3), (metric.Recall(), 1), (metric.Auc(), 0.75)):
        each.update(paddle.to_tensor([0.9, 0.8, 0.6, 0.1]), paddle.to_tensor([1, 0, 1, 0]))
        close(each.accumulate(), value)
