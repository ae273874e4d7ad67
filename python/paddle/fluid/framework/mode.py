"""Whether a call without tensor operands builds a graph or runs at once.

The innermost explicit switch decides. With none, `paddle.fluid.*` builds a graph and `paddle.*` is eager.
"""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

eager: bool | None = None  # The switch.
training = contextvars.ContextVar("training", default=True)  # That of the innermost Layer that is being called.
traced_layers: dict[int, Any] | None = None  # While eager code is traced: the layers that it has called, by id.


def in_dygraph_mode() -> bool:
    return eager is True


def in_dynamic_mode() -> bool:
    return eager is not False


def is_tracing() -> bool:
    return eager is False and traced_layers is not None


def switch(to: bool | None) -> bool | None:
    """Sets the switch, and returns its earlier position."""
    global eager
    previous, eager = eager, to
    return previous


@contextlib.contextmanager
def switched(to: bool | None) -> Iterator[None]:
    previous = switch(to)
    try:
        yield
    finally:
        switch(previous)


def enable_static() -> None:
    switch(False)
