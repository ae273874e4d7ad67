"""Places, flags and the version."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import paddle

from .. import _core, core
from ..wrapped_decorator import signature_safe_contextmanager

is_compiled_with_cuda = core.is_compiled_with_cuda

_FLAG_READERS: dict[str, Callable[[str], Any]] = {"bool": "true".__eq__, "int32": int, "double": float, "string": str}


def cpu_places(device_count: int | None = None) -> list[Any]:
    """That many places, or else as many as the environment variable CPU_NUM says."""
    return [core.CPUPlace()] * (int(os.environ.get("CPU_NUM", 1)) if device_count is None else device_count)


def cuda_places(device_ids: Sequence[int] | None = None) -> list[Any]:
    """Those GPUs, or else the ones that the environment variable FLAGS_selected_gpus lists, or else all."""
    if device_ids is None:
        selected = os.environ.get("FLAGS_selected_gpus")  # noqa: SIM112
        device_ids = [*map(int, selected.split(","))] if selected else range(core.get_cuda_device_count() or 1)
    places = [core.CUDAPlace(each) for each in ([device_ids] if isinstance(device_ids, int) else device_ids)]
    for place in places:
        if not 0 <= place.get_device_id() < core.get_cuda_device_count():
            _core.synchronize(place)  # Says why it cannot be used.
    return places


def cuda_pinned_places(device_count: int | None = None) -> list[Any]:
    """Like `cpu_places`."""
    return [core.CUDAPinnedPlace()] * len(cpu_places(device_count))


def set_flags(flags: Mapping[str, Any]) -> None:
    """Sets each flag that the dictionary names."""
    for name, value in flags.items():
        _core.set_flag(name, str(value))


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """The values of one flag or several, by name."""
    found = {name: _core.get_flag(name) for name in ([flags] if isinstance(flags, str) else flags)}
    return {name: _FLAG_READERS[kind](text) for name, (kind, text) in found.items()}


def load_op_library(lib_filename: str | os.PathLike[str]) -> None:
    """Registers the ops of a shared library that was built against `paddle.sysconfig`'s headers."""
    _core.load_op_library(lib_filename)


def _version_numbers(version: str) -> list[int]:
    if not re.fullmatch(r"\d+(\.\d+){0,3}", version):
        raise ValueError(f"{version!r} is no version such as '1.6.0'")
    return [*map(int, version.split(".")), 0, 0, 0][:4]


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raises unless `paddle.__version__` lies between the two, inclusive."""
    own = _version_numbers(paddle.__version__)
    if not _version_numbers(min_version) <= own <= _version_numbers(max_version or paddle.__version__):
        wanted = f"{min_version} to {max_version}" if max_version else f"{min_version} or later"
        raise RuntimeError(
            f"this program needs Paddle {wanted}, and Oarlock stands in for {paddle.__version__}; "
            "set OARLOCK_PADDLE_VERSION to try it anyway"
        )


@signature_safe_contextmanager
def device_guard(device: str | None = None) -> Iterator[None]:
    """A hint of where the ops inside should run. They all run at the executor's place, with the same results."""
    if device not in ("cpu", "gpu", "", None):
        raise ValueError(f"the device must be 'cpu', 'gpu' or None, not {device!r}")
    yield
