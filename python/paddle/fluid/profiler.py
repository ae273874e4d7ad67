"""Timing each op that runs; one whose results nothing needs does not. Meanwhile ops run one at a time, unfused."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from . import _core

__all__ = ["profiler", "reset_profiler", "start_profiler", "stop_profiler"]


class _Row(NamedTuple):
    op: str
    calls: int
    total: float
    min: float
    max: float
    ave: float


def _check_choice(name: str, value: str | None, choices: tuple[str | None, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _check_sorted_key(sorted_key: str | None) -> None:
    _check_choice("sorted_key", sorted_key, (None, "default", *_Row._fields[1:]))


def _table(sorted_key: str | None) -> str:
    rows = [_Row(op, calls, total, low, high, total / calls) for op, calls, total, low, high in _core.op_times()]
    if sorted_key not in (None, "default"):
        rows.sort(key=lambda row: getattr(row, str(sorted_key)), reverse=True)
    whole = sum(row.total for row in rows)
    width = max([len("Op"), *(len(row.op) for row in rows)])
    lines = [f"Profile: {whole:.3f} ms in {sum(row.calls for row in rows)} calls. Times are in ms.", ""]
    lines.append(
        f"{'Op':{width}}" + "".join(f"{title:>12}" for title in ("Calls", "Total", "Min", "Max", "Ave", "Share"))
    )
    for row in rows:
        times = "".join(f" {time:11.4f}" for time in row[2:])
        lines.append(f"{row.op:{width}}{row.calls:12}{times}{row.total / (whole or 1):12.1%}")
    return "\n".join(lines) + "\n"


def start_profiler(state: str, tracer_option: str = "Default") -> None:
    """Starts timing the ops of every executor and predictor. Each state and option gives the same table."""
    _check_choice("state", state, ("CPU", "GPU", "All"))
    _check_choice("tracer_option", tracer_option, ("Default", "OpDetail", "AllOpDetail"))
    _core.set_profiling(True)


def reset_profiler() -> None:
    """Forgets the times so far."""
    _core.clear_op_times()


def stop_profiler(sorted_key: str | None = None, profile_path: str | os.PathLike[str] | None = "/tmp/profile") -> None:
    """Prints the table and writes it to `profile_path`. Rows go by falling `sorted_key`, or else by first call."""
    _check_sorted_key(sorted_key)
    if not _core.profiling_is_on():
        return
    _core.set_profiling(False)
    table = _table(sorted_key)
    reset_profiler()
    print(table, end="", flush=True)
    if not profile_path:
        return
    try:
        with open(profile_path, "w", encoding="utf-8") as file:
            file.write(table)
    except OSError as error:
        # The table has been shown, so this is no reason to end the training.
        warnings.warn(f"the profile was not saved: {error}", stacklevel=2)


@contextlib.contextmanager
def profiler(
    state: str,
    sorted_key: str | None = None,
    profile_path: str | os.PathLike[str] | None = "/tmp/profile",
    tracer_option: str = "Default",
) -> Iterator[None]:
    """Profiles the runs inside the block."""
    _check_sorted_key(sorted_key)
    start_profiler(state, tracer_option)
    try:
        yield
    finally:
        stop_profiler(sorted_key, profile_path)
