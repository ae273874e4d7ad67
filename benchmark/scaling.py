"""Samples a second of a compute-bound model, on one rank and on several, with one thread each.

python benchmark/scaling.py [RANKS]
"""

from __future__ import annotations

import os
import subprocess
import sys
import time

import numpy as np

from paddle import fluid
from paddle.fluid import layers
from paddle.fluid.incubate.fleet.collective import fleet

BATCH, STEPS = 64, 12


def train() -> None:
    """Prints the job's rate for a convolutional network on 32 by 32 images, from its median step."""
    fleet.init()
    hidden = fluid.data("image", [None, 3, 32, 32])
    for filters in (32, 64, 128):
        for _ in range(2):
            hidden = layers.conv2d(hidden, filters, 3, padding=1, act="relu")
        hidden = layers.pool2d(hidden, 2, "max", 2)
    label = fluid.data("label", [None, 1], "int64")
    loss = layers.mean(layers.softmax_with_cross_entropy(layers.fc(hidden, 10), label))
    fleet.distributed_optimizer(fluid.optimizer.Momentum(0.001, 0.9)).minimize(loss)
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fleet.startup_program)
    feed = {"image": np.random.rand(BATCH, 3, 32, 32).astype("float32"), "label": np.random.randint(10, size=BATCH)}
    times = []
    for _ in range(3 + STEPS):
        executor.run(fleet.main_program, feed, [loss])
        times.append(time.perf_counter())
    if fleet.is_first_worker():
        print(BATCH * fleet.worker_num() / np.median(np.diff(times[2:])))


def rate(ranks: int) -> float:
    command = [sys.executable, "-m", "paddle.distributed.launch", f"--nproc_per_node={ranks}", __file__]
    return float(subprocess.check_output(command, env={**os.environ, "OMP_NUM_THREADS": "1"}))


if __name__ == "__main__" and "PADDLE_TRAINER_ID" in os.environ:
    train()
elif __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2
    one, several = rate(1), rate(count)
    print(f"1 rank: {one:.0f} samples/s; {count} ranks: {several:.0f} samples/s, {several / one:.2f} times as many")
