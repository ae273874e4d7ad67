"""A quick proof that the installation works."""

import numpy as np

from . import core, layers, optimizer, unique_name
from .data import data
from .executor import Executor
from .framework import Program, program_guard

__all__ = ["run_check"]


def run_check() -> None:
    """Fits a line on the CPU, and on the first GPU if there is one. It raises an error if that fails."""
    main, startup = Program(), Program()
    with program_guard(main, startup), unique_name.guard():
        loss = layers.mse_loss(layers.fc(data("x", [None, 1]), 1), data("y", [None, 1]))
        optimizer.SGD(0.3).minimize(loss)
    x = np.linspace(-1, 1, 8, dtype="float32")[:, None]
    for place in [core.CPUPlace(), *([core.CUDAPlace(0)] if core.get_cuda_device_count() else [])]:
        executor, scope = Executor(place), core.Scope()
        executor.run(startup, scope=scope)
        losses = [float(executor.run(main, {"x": x, "y": 2 * x + 1}, [loss], scope=scope)[0]) for _ in range(50)]
        if not losses[-1] < 1e-6:
            raise RuntimeError(f"training on {place} ended with the loss {losses[-1]}, which should be near 0")
        print(f"Oarlock works on {place}.")
