"""The GPUs' work and memory. A device is a number, a CUDAPlace, "gpu:N", or None for the current one."""

from __future__ import annotations

from typing import Any

from ..fluid import _core, core
from ..missing import explain_missing

device_count = core.get_cuda_device_count


def _id_of(device: Any) -> int:
    if device is None:
        return _core.eager_place().gpu_device_id()
    if isinstance(device, str) and device.partition(":")[0] != "gpu":
        raise ValueError(f"the device must be 'gpu' or 'gpu:N', not {device!r}")
    if isinstance(device, str):
        return int(device.partition(":")[2] or 0)
    return device if isinstance(device, int) else device.get_device_id()


def synchronize(device: Any = None) -> None:
    """Waits until all work on the GPU has ended."""
    _core.synchronize(core.CUDAPlace(_id_of(device)))


def empty_cache() -> None:
    """Hands back eager mode's idle memory and the current GPU's. An executor keeps its own until it is closed."""
    _core.free_idle_memory()
    _core.trim_gpu(_id_of(None))


def statistics(device: Any = None) -> dict[str, int]:
    """The compute capability, the bytes in use and held, and counts of calls, replayed calls, graphs and waits."""
    return _core.gpu_statistics(_id_of(device))


def memory_allocated(device: Any = None) -> int:
    """The bytes that tensors and executors have."""
    return statistics(device)["allocated"]


def memory_reserved(device: Any = None) -> int:
    """Those, and the idle bytes."""
    return statistics(device)["reserved"]


def max_memory_allocated(device: Any = None) -> int:
    """The peak of `memory_allocated`."""
    return statistics(device)["max_allocated"]


def max_memory_reserved(device: Any = None) -> int:
    """The peak of `memory_reserved`."""
    return statistics(device)["max_reserved"]


__getattr__ = explain_missing(__name__)
