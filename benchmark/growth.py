"""How time and memory grow with the numbers of ops, of variables and of samples. Each size runs in its own process."""

from __future__ import annotations

import gc
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from paddle import fluid
from paddle.fluid import layers

USUAL = {"ops": 1000, "ops in a loop": 300, "variables": 500, "batch": 1000}


def chain(x: Any, count: int) -> Any:
    """About `count` ops that share one weight."""
    for _ in range(count // 4):
        x = x + layers.fc(x, 16, param_attr="w", bias_attr="b", act="tanh")
    return x


def network(kind: str, size: int, x: Any) -> Any:
    """The result of a network that is large in one way."""
    if kind == "ops":
        return chain(x, size)
    if kind == "ops in a loop":
        first = [layers.zeros([1], "int64"), x * 1]
        return layers.while_loop(lambda i, _: i < 4, lambda i, y: (i + 1, chain(y, size)), first)[1]
    if kind == "variables":
        return layers.sums([layers.fc(x, 16) for _ in range(size // 2)])
    for _ in range(4):
        x = layers.fc(x, 512, act="relu")
    return x


def measure(kind: str, size: int) -> dict[str, float]:
    """Milliseconds for each stage of a model's life, and the megabytes that all of them add."""
    found: dict[str, float] = {}
    ballast = np.ones(2**24)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    def stage(name: str, work: Callable[[], Any]) -> Any:
        # Neither size pays for an earlier stage's garbage, nor finds its data in the cache.
        gc.collect()
        np.negative(ballast, ballast)
        start = time.process_time()
        result = work()
        found[name] = (time.process_time() - start) * 1000
        return result

    result = stage("build", lambda: network(kind, size, fluid.data("x", [None, 16])))
    loss, executor = layers.mean(result), fluid.Executor(fluid.CPUPlace())
    stage("minimize", lambda: fluid.optimizer.Adam().minimize(loss))
    feed = {"x": np.full((size if kind == "batch" else 4, 16), 0.01, "float32")}
    stage("startup", lambda: executor.run(fluid.default_startup_program()))
    for name in ("first step", "step", "step"):
        stage(name, lambda: executor.run(feed=feed, fetch_list=[loss]))
    stage("test clone", lambda: fluid.default_main_program().clone(for_test=True))
    with tempfile.TemporaryDirectory() as folder:
        stage("export", lambda: fluid.io.save_inference_model(folder, ["x"], [result], executor, params_filename="p"))
        program, _, targets = stage(
            "load", lambda: fluid.io.load_inference_model(folder, executor, params_filename="p")
        )
    stage("first inference", lambda: executor.run(program, feed, targets))
    return {**found, "MB": (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024}


def main() -> None:
    """Prints a table for each kind that the command line names, or for all."""
    if sys.argv[-1].isdigit():
        return print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
    for kind in sys.argv[1:] or USUAL:
        sizes = USUAL[kind], 10 * USUAL[kind]
        usual, large = (json.loads(subprocess.check_output([sys.executable, __file__, kind, str(n)])) for n in sizes)
        print(f"{kind:16}{sizes[0]:10}{sizes[1]:10}")
        for name, value in usual.items():
            print(f"  {name:16}{value:8.1f}{large[name]:10.1f}{large[name] / value:8.1f}x")


if __name__ == "__main__":
    main()
