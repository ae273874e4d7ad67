"""Damaged files of weights, separate and combined, through the loaders and a predictor that then runs."""

import random
import shutil
from pathlib import Path

import numpy as np

from paddle import fluid
from paddle.fluid import core
from support import CPU, sequences

from . import damage

# Not OutOfMemoryError: a size is checked against the file before anything is allocated.
REFUSALS = (core.InvalidArgumentError, core.UnimplementedError)
STORED = Path(__file__).resolve().parents[2] / "stored/0.1.0"
ROWS = np.ones((5, 2), "float32")


def with_lod(data):
    """A tensor of three rows gets two levels."""
    return data[:4] + np.uint64([2, 16, 0, 2, 24, 0, 1, 3]).tobytes() + data[12:]


def attempt(number, note):
    chance = random.Random(number)
    name = chance.choice(["combined/weights", "separate/fc_0.b_0", "separate/fc_0.w_0", "separate/fc_0.w_1"])
    path, data = Path(name), (STORED / name).read_bytes()
    weights = "weights" if path.name == "weights" else None
    shutil.copytree(STORED / path.parent, path.parent, dirs_exist_ok=True)
    path.write_bytes(damage(chance, with_lod(data) if chance.random() < 0.3 else data))
    note(name)
    if chance.random() < 0.5:
        with fluid.scope_guard(fluid.Scope()):
            executor = fluid.Executor(CPU)
            program, _, targets = fluid.io.load_inference_model(path.parent, executor, params_filename=weights)
            executor.run(program, {"x": sequences(ROWS, [2, 3])}, targets)
        return
    files = [path.with_name("__model__"), path] if weights else [path.parent]
    rows = core.PaddleTensor(ROWS, lod=[[0, 2, 5]])
    core.create_paddle_predictor(core.AnalysisConfig(*map(str, files))).run([rows])
