"""Samples a second of a click-through model under train_from_dataset. It runs unchanged on Paddle 1.8.5.

python benchmark/click_rate.py [THREADS [BATCH]]
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from typing import Any

import numpy as np

from paddle import fluid
from paddle.fluid import layers

SLOTS, DENSE, TABLE, WIDTH = 26, 13, 1000001, 10
FILES, LINES = 4, 8192


def write_files(folder: str) -> list[str]:
    """Lines in the shape of Criteo's: the dense features, one id for each slot, and the click."""
    random = np.random.RandomState(0)
    line = f"{DENSE}" + " %.4f" * DENSE + " 1 %d" * (SLOTS + 1)
    paths = [os.path.join(folder, f"part-{index}") for index in range(FILES)]
    for path in paths:
        columns = random.rand(LINES, DENSE), random.randint(1, TABLE, (LINES, SLOTS)), random.rand(LINES, 1) < 0.25
        np.savetxt(path, np.hstack(columns), line)
    return paths


def build() -> list[Any]:
    """One shared sparse table, three hidden layers of 400, and Adagrad. Returns the slots."""
    dense, click = layers.data("dense", [DENSE]), layers.data("click", [1], dtype="int64")
    ids = [layers.data(f"slot{index}", [1], dtype="int64", lod_level=1) for index in range(SLOTS)]
    rows = [layers.embedding(each, [TABLE, WIDTH], is_sparse=True, param_attr="table") for each in ids]
    hidden = layers.concat([*(layers.sequence_pool(each, "sum") for each in rows), dense], axis=1)
    for _ in range(3):
        hidden = layers.fc(hidden, 400, act="relu")
    chances = layers.fc(hidden, 2, act="softmax")
    layers.auc(chances, click, num_thresholds=2**12)
    fluid.optimizer.Adagrad(0.01).minimize(layers.mean(layers.cross_entropy(chances, click)))
    return [dense, *ids, click]


def main(threads: int = 1, batch: int = 512) -> None:
    slots, executor = build(), fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    with tempfile.TemporaryDirectory() as folder:
        dataset = fluid.DatasetFactory().create_dataset("QueueDataset")
        dataset.set_use_var(slots)
        dataset.set_batch_size(batch)
        dataset.set_thread(threads)
        dataset.set_filelist(write_files(folder))
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            executor.train_from_dataset(fluid.default_main_program(), dataset)
            seconds.append(time.perf_counter() - start)
    print(f"{FILES * LINES / min(seconds):.0f} samples/s with {threads} thread(s) and batches of {batch}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
