"""Whether a call without tensor operands builds a graph or runs at once.

A thread's innermost explicit switch decides, or else the main thread's last `announce`. With neither, `paddle.fluid.*`
builds a graph and `paddle.*` is eager.
"""

from __future__ import annotations

import contextlib
import contextvars
import threading
from collections.abc import Iterator
from typing import Any


class _State(threading.local):
    """The class holds what every thread sees until it sets its own."""

    eager: bool | None = None
    traced_layers: dict[int, Any] | None = None  # While eager code is traced: the layers that it has called, by id.


now = _State()
training = contextvars.ContextVar("training", default=True)  # That of the innermost Layer that is being called.
building = threading.RLock()  # Held while eager code borrows the default programs, which all threads share.
_NOT_SET = object()


def in_dygraph_mode() -> bool:
    """Whether a switch has turned eager mode on."""
    return now.eager is True


def in_dynamic_mode() -> bool:
    """Whether Paddle 2's functions run at once, as they do unless a switch says otherwise."""
    return now.eager is not False


def is_tracing() -> bool:
    return now.eager is False and now.traced_layers is not None


def switch(to: bool | None) -> Any:
    """Sets this thread's switch, and returns what `restore` takes to undo that."""
    previous, now.eager = now.__dict__.get("eager", _NOT_SET), to
    return previous


def restore(previous: Any) -> None:
    if previous is _NOT_SET:
        del now.eager
    else:
        now.eager = previous


@contextlib.contextmanager
def switched(to: bool | None) -> Iterator[None]:
    previous = switch(to)
    try:
        yield
    finally:
        restore(previous)


def announce(to: bool | None) -> None:
    """A user's switch. The main thread's also holds for the threads that it starts, such as readers'."""
    now.eager = to
    if threading.current_thread() is threading.main_thread():
        _State.eager = to


@contextlib.contextmanager
def announced(to: bool | None) -> Iterator[None]:
    shared = _State.eager
    with switched(to):
        announce(to)
        try:
            yield
        finally:
            announce(shared)


def enable_static() -> None:
    """From now on, layers build a graph."""
    announce(False)
