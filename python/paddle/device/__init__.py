"""Where tensors live."""

from __future__ import annotations

import re
from typing import Any

from ..fluid import _core, core
from ..fluid.dygraph.parallel import ParallelEnv
from ..missing import explain_missing
from . import cuda

CPUPlace, CUDAPlace, is_compiled_with_cuda = core.CPUPlace, core.CUDAPlace, core.is_compiled_with_cuda


def get_place(device: Any = None) -> Any:
    """The place for "cpu", "gpu", "gpu:1", a place, or None for the current one."""
    device = get_device() if device is None else device
    if not isinstance(device, str):
        return device
    if device.lower() == "cpu":
        return CPUPlace()
    if (found := re.fullmatch(r"gpu(?::(\d+))?", device.lower())) is None:
        raise ValueError(f"the device must be 'cpu', 'gpu' or 'gpu:N', not {device!r}")
    return CUDAPlace(int(found[1] or ParallelEnv().device_id))


def set_device(device: str) -> Any:
    """Chooses the place of eager tensors, and of executors that are given none, and returns it."""
    place = get_place(device)
    _core.set_eager_place(place)
    return place


def get_device() -> str:
    """The current device, as "cpu" or "gpu:N"."""
    place = _core.eager_place()
    return f"gpu:{place.gpu_device_id()}" if place.is_gpu_place() else "cpu"


def get_available_device() -> list[str]:
    """The names of the GPUs that can be used."""
    return [f"gpu:{each}" for each in range(cuda.device_count())]


def synchronize(device: Any = None) -> None:
    """Waits until all work on the device has ended."""
    _core.synchronize(get_place(device))


def _is_compiled_with(device_type: str = "") -> bool:
    """False: Oarlock has no such back end."""
    return False


is_compiled_with_rocm = is_compiled_with_xpu = is_compiled_with_cinn = _is_compiled_with
is_compiled_with_custom_device = _is_compiled_with

__getattr__ = explain_missing(__name__)
