"""Calls with which older scripts ask for memory reuse. Every plan reuses memory, so they have nothing to do."""

from __future__ import annotations

from typing import Any

from ..framework import Program


def memory_optimize(
    input_program: Program, skip_opt_set: Any = None, print_log: bool = False, level: int = 0, skip_grads: bool = True
) -> None:
    """Does nothing: every plan reuses memory."""


def release_memory(input_program: Program, skip_opt_set: Any = None) -> None:
    """Does nothing: every plan frees a value after its last use."""
