"""Paddle 2's switches: eager or static, recording or not, and the seed."""

from __future__ import annotations

from typing import Any

from ..device import get_place
from ..fluid import _core
from ..fluid.dygraph.base import enable_dygraph


def disable_static(place: Any = None) -> None:
    """From now on, calls run at once."""
    enable_dygraph(get_place(place))


def is_grad_enabled() -> bool:
    """Whether this thread's eager calls are recorded."""
    return _core.gradients_enabled()


class set_grad_enabled:
    """Turns recording on or off at once. As a context manager, it restores the earlier setting."""

    def __init__(self, mode: bool) -> None:
        self._earlier = _core.enable_gradients(bool(mode))

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        _core.enable_gradients(self._earlier)


def seed(seed: int) -> None:
    """Makes the random numbers that follow, eager or in graphs, the same on every run."""
    _core.seed_unseeded_ops((int(seed) + 2**63) % 2**64 - 2**63)


def disable_signal_handler() -> None:
    """Oarlock installs no signal handler, so there is none to remove."""
