import gzip
import io
import random
import re
import sys

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from paddle.fluid.incubate import data_generator
from support import close, start, stored, weight

KINDS = ["QueueDataset", "InMemoryDataset"]


def slots():
    return [fluid.data("ids", [None, 1], "int64", lod_level=1), fluid.data("x", [None, 2])]


def dataset_of(kind, folder, *texts, variables=None, **settings):
    paths = [folder / f"part {index}" for index in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_text(text)
    dataset = fluid.DatasetFactory().create_dataset(kind)
    dataset.init(use_var=variables or slots(), **settings)
    dataset.set_filelist(paths)
    if kind == "InMemoryDataset":
        dataset.load_into_memory()
    return dataset


def numbered(*numbers):
    return "".join(f"1 {number} 2 0 0\n" for number in numbers)


def ids_of(dataset):
    return [np.array(feed["ids"]).ravel().tolist() for feed in dataset._feeds()]


@pytest.mark.parametrize("kind", KINDS)
def test_lines_become_batches_across_files(kind, tmp_path):
    texts = "2 7 0 2 .5 -1e-50\r\n\n", "", f"1 {2**64 - 1}\t2 +3 4  1 9\n1 -2 2 5 6"
    first, second = dataset_of(kind, tmp_path, *texts, batch_size=2)._feeds()
    assert np.array(first["ids"]).tolist() == [[7], [0], [-1]] and first["ids"].lod() == [[0, 2, 3]]
    assert np.array(first["x"]).tolist() == [[0.5, 0], [3, 4]] and first["x"].lod() == []
    assert np.array(second["ids"]).tolist() == [[-2]]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 4", "x must begin with its count, not the end of the line"),
        ("1 4.5 2 0 0", "must be a 64-bit integer, not '4.5'"),
        (f"1 {2**64} 2 0 0", "must be a 64-bit integer"),
        ("1 4 2 0 1e60", "must be a float32, not '1e60'"),
        ("1 4 2 0", "number 2 of 2 in the slot x"),
        ("1 4 2 0 0\r1 5 2 0 0", "bare CR"),
        ("0 2 0 0", "ids has the count 0"),
        ("4000000000 1", "more than the line holds"),
        ("1 4 1 0", "has 1 numbers, but its variable has rows of 2"),
        ("1 4 2 0 0 5", "is not a whole slot"),
    ],
)
def test_a_malformed_line_gives_its_file_and_number(kind, line, message, tmp_path):
    with pytest.raises(ValueError, match=f"part 1, line 3: .*{re.escape(message)}"):
        ids_of(dataset_of(kind, tmp_path, numbered(1), numbered(2, 3) + line))


def test_long_lines_and_many_batches(tmp_path):
    long = f"200000 {'12 ' * 200000} 2 0 0\n"
    batches = ids_of(dataset_of("QueueDataset", tmp_path, numbered(*range(5000)) + long, batch_size=7))
    assert sum(batches, []) == [*range(5000), *[12] * 200000] and {len(each) for each in batches[:-1]} == {7}


def test_threads_take_turns(tmp_path):
    texts = numbered(1, 2, 3), numbered(4), numbered(5, 6)
    assert ids_of(dataset_of("QueueDataset", tmp_path, *texts, batch_size=2, thread_num=2)) == [
        [1, 2],
        [4],
        [3, 5],
        [6],
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_pipe_commands(kind, tmp_path):
    assert ids_of(dataset_of(kind, tmp_path, "3\n4\n", pipe_command="sed 's/.*/1 & 2 0 0/'")) == [[3], [4]]
    with pytest.raises(RuntimeError, match="exited with status 3 while it read .*part 0"):
        ids_of(dataset_of(kind, tmp_path, numbered(1), pipe_command="cat; exit 3"))
    with pytest.raises(ValueError, match="the output of `yes` for .*part 0, line 1"):
        ids_of(dataset_of(kind, tmp_path, "", pipe_command="yes"))


def test_compressed_and_missing_files(tmp_path):
    dataset, path = dataset_of("QueueDataset", tmp_path), tmp_path / "a.gz"
    dataset.set_filelist([path])
    with pytest.raises(FileNotFoundError, match="a.gz"):
        ids_of(dataset)
    path.write_bytes(gzip.compress(numbered(8).encode()))
    assert ids_of(dataset) == [[8]]
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(RuntimeError, match="gzip"):
        ids_of(dataset)


def test_shuffling_and_memory(tmp_path):
    dataset = dataset_of("InMemoryDataset", tmp_path, numbered(*range(20)), numbered(*range(20, 50)), thread_num=2)
    orders = []
    for shuffle in dataset.local_shuffle, dataset.local_shuffle, dataset.global_shuffle:
        dataset.preload_into_memory()
        random.seed(1)
        shuffle()
        orders.append(sum(ids_of(dataset), []))
    assert orders[0] == orders[1] == orders[2] != sorted(orders[0]) == list(range(50))
    assert dataset.get_memory_data_size() == 50
    dataset.release_memory()
    with pytest.raises(RuntimeError, match="load_into_memory"):
        ids_of(dataset)


def test_training_and_inference(tmp_path, capsys):
    ids, x = slots()
    rows = layers.embedding(ids, [4, 1], is_distributed=True, param_attr=weight(np.zeros((4, 1), "float32"), "table"))
    loss = layers.reduce_sum(rows)
    fluid.optimizer.SGD(1.0).minimize(loss)
    dataset = dataset_of("QueueDataset", tmp_path, numbered(1, 1, 3, 1, 0), variables=[ids, x], batch_size=2)
    executor = start()
    executor.train_from_dataset(dataset=dataset, fetch_list=[loss], fetch_info=["loss"], print_period=2)
    assert capsys.readouterr().out == f"loss\t{loss.name}\t[-2.]\n"
    handler = fluid.executor.FetchHandler({"rows": fluid.default_main_program().all_parameters()[0]})
    handler.handler = (reports := []).append
    executor.infer_from_dataset(dataset=dataset, fetch_handler=handler)
    close(stored("table").ravel(), [-1, -3, 0, -1])
    close(reports[0]["rows"], stored("table"))


def test_data_generators(monkeypatch, capsys):
    class Words(data_generator.MultiSlotDataGenerator):
        def generate_sample(self, line):
            return lambda: [None, zip(["words", "weight"], [[int(each) for each in line.split()], [0.5]])]

        def generate_batch(self, samples):
            return lambda: reversed(samples)

    generator = Words()
    generator.set_batch(2)
    monkeypatch.setattr(sys, "stdin", io.StringIO("1 2\n3\n4\n"))
    generator.run_from_stdin()
    assert capsys.readouterr().out == "1 3 1 0.5\n2 1 2 1 0.5\n1 4 1 0.5\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\nx\n"))
    with pytest.raises(ValueError, match="invalid literal"):
        generator.run_from_stdin()
    assert "line 2" in capsys.readouterr().err
    with pytest.raises(ValueError, match="words is empty"):
        generator._gen_str([("words", []), ("weight", [1])])
