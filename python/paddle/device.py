"""Where tensors live."""

from __future__ import annotations

import re
from typing import Any

from .fluid import Executor, core
from .missing import explain_missing

CPUPlace, CUDAPlace, is_compiled_with_cuda = core.CPUPlace, core.CUDAPlace, core.is_compiled_with_cuda

_current = "cpu"


def get_place(device: Any = None) -> Any:
    """The place for "cpu", "gpu", "gpu:1", a place, or None for the current one."""
    device = _current if device is None else device
    if not isinstance(device, str):
        return device
    if device.lower() == "cpu":
        return CPUPlace()
    if (found := re.fullmatch(r"gpu(?::(\d+))?", device.lower())) is None:
        raise ValueError(f"the device must be 'cpu', 'gpu' or 'gpu:N', not {device!r}")
    return CUDAPlace(int(found[1] or 0))


def set_device(device: str) -> Any:
    """Chooses the place of executors that are given none, and returns it."""
    global _current
    place = get_place(device)
    Executor(place)  # Refuses a place that cannot be used.
    _current = f"gpu:{place.get_device_id()}" if isinstance(place, CUDAPlace) else "cpu"
    return place


def get_device() -> str:
    """The current device, as "cpu" or "gpu:N"."""
    return _current


def _is_compiled_with(device_type: str = "") -> bool:
    """False: Oarlock has no such back end."""
    return False


is_compiled_with_rocm = is_compiled_with_xpu = is_compiled_with_cinn = _is_compiled_with
is_compiled_with_custom_device = _is_compiled_with

__getattr__ = explain_missing(__name__)
