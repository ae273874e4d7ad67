"""What many tests need."""

import contextlib
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from paddle import fluid

CPU = fluid.CPUPlace()
# Where the tests run that suit any place.
PLACE = fluid.CUDAPlace(0) if os.environ.get("OARLOCK_TEST_PLACE") == "cuda" else CPU
PLACES = [PLACE]
SANITIZER = os.environ.get("OARLOCK_SANITIZER")
needs_malloc = pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer has its own allocator")


def start():
    """An executor that has run the startup program."""
    executor = fluid.Executor(PLACE)
    executor.run(fluid.default_startup_program())
    return executor


def run(*fetches, **feed):
    """Runs the startup program and then the main one, once."""
    return start().run(feed=feed, fetch_list=list(fetches))


@contextlib.contextmanager
def flags(**values):
    values = {f"FLAGS_{name}": value for name, value in values.items()}
    previous = fluid.get_flags(list(values))
    fluid.set_flags(values)
    try:
        yield
    finally:
        fluid.set_flags(previous)


def megabytes(kind):
    """This process's VmSize, VmRSS, VmHWM or the like."""
    return int(Path("/proc/self/status").read_text().split(f"{kind}:")[1].split()[0]) / 1024


def cap_memory(more_megabytes):
    most = int(megabytes("VmSize") + more_megabytes) << 20
    resource.setrlimit(resource.RLIMIT_AS, (most, most))


def passes_on(isa, *tests, **variables):
    """Runs tests in a process whose vectors are no wider than that instruction set's."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    environment = {**os.environ, "OARLOCK_MAX_CPU_ISA": isa, **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def randn(*shape):
    return np.random.randn(*shape).astype("float32")


def sequences(rows, *lengths):
    return fluid.create_lod_tensor(np.asarray(rows), list(lengths), CPU)


def weight(value, name=None):
    return fluid.ParamAttr(name, fluid.initializer.NumpyArrayInitializer(np.asarray(value)))


def parameter(name, value):
    value = np.asarray(value)
    return fluid.layers.create_parameter(value.shape, value.dtype, attr=weight(value, name))


def stored(name):
    return np.array(fluid.global_scope().find_var(name).get_tensor())


def close(got, want, tolerance=1e-5):
    assert np.shape(got) == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def check_gradients(loss, variables, feed, tolerance=1e-6):
    """Compares the gradients of fed float64 variables with finite differences, along a random direction each."""
    forward = fluid.default_main_program().clone()
    gradients = fluid.gradients(loss, variables)
    executor = start()
    found = iter(executor.run(feed=feed, fetch_list=[each for each in gradients if each is not None]))
    for variable, gradient in zip(variables, gradients):
        given = feed[variable.name]
        value = np.array(given)
        direction = np.random.RandomState(1).uniform(-1, 1, value.shape)

        def moved(step, given=given, value=value, direction=direction, name=variable.name):
            tensor = fluid.LoDTensor()
            tensor.set(value + step * direction, CPU)
            tensor.set_lod(given.lod() if isinstance(given, fluid.LoDTensor) else [])
            return executor.run(forward, feed={**feed, name: tensor}, fetch_list=[loss.name])[0].sum()

        computed = np.zeros_like(value) if gradient is None else next(found)
        assert computed.shape == value.shape, variable.name
        scale = 1 + np.abs(computed).sum() + abs(moved(0))
        assert abs((computed * direction).sum() - (moved(1e-6) - moved(-1e-6)) / 2e-6) < tolerance * scale, (
            variable.name
        )
