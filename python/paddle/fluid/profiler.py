"""Timing each op that runs; one whose results nothing needs does not. Meanwhile ops run one at a time, unfused."""

from __future__ import annotations

import contextlib
import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from . import _core

__all__ = ["profiler", "reset_profiler", "start_profiler", "stop_profiler", "take_profile"]

_LINES_SHOWN = 20


class Row(NamedTuple):
    """The calls of one type of op, or of one line's ops. Times are in milliseconds."""

    name: str
    calls: int
    total: float
    min: float
    max: float
    ave: float


class Profile:
    """What the profiler has recorded. An op without a user's line, as in a loaded model, goes by its result's name."""

    def __init__(self) -> None:
        self._sites, self._events = _core.take_profile()

    def rows(self, by: str, sorted_key: str | None = None) -> list[Row]:
        """A row for each "op" or each "line", by falling `sorted_key` or else by first call."""
        _check_choice("by", by, ("op", "line"))
        _check_sorted_key(sorted_key)
        groups: dict[str, list[list[float]]] = {}
        for op, line, *figures in self._sites:
            groups.setdefault(op if by == "op" else line, []).append(figures)
        rows = []
        for name, group in groups.items():
            calls, totals, lows, highs = zip(*group)
            rows.append(Row(name, sum(calls), sum(totals), min(lows), max(highs), sum(totals) / sum(calls)))
        if sorted_key not in (None, "default"):
            rows.sort(key=lambda row: getattr(row, str(sorted_key)), reverse=True)
        return rows

    def table(self, sorted_key: str | None = None) -> str:
        """Every type of op, and then the lines that took longest."""
        rows = self.rows("op", sorted_key)
        whole = sum(row.total for row in rows)
        width = max([len("Op"), *(len(row.name) for row in rows)])
        lines = [f"Profile: {whole:.3f} ms in {sum(row.calls for row in rows)} calls. Times are in ms.", ""]
        lines.append(
            f"{'Op':{width}}" + "".join(f"{each:>12}" for each in ("Calls", "Total", "Min", "Max", "Ave", "Share"))
        )
        for row in rows:
            times = "".join(f" {time:11.4f}" for time in row[2:])
            lines.append(f"{row.name:{width}}{row.calls:12}{times}{row.total / (whole or 1):12.1%}")
        lines += ["", f"{'Share':>7}{'Total':>12}{'Calls':>10}  Line"]
        for row in self.rows("line", "total")[:_LINES_SHOWN]:
            lines.append(f"{row.total / (whole or 1):7.1%} {row.total:11.4f}{row.calls:10}  {row.name}")
        return "\n".join(lines) + "\n"

    def trace(self) -> str:
        """The first calls, in the JSON trace format that Perfetto and Chrome open."""
        events = [
            {
                "ph": "X",
                "name": op,
                "pid": os.getpid(),
                "tid": thread,
                "ts": start,
                "dur": length,
                "args": {"line": line},
            }
            for site, thread, start, length in self._events
            for op, line in [self._sites[site][:2]]
        ]
        return json.dumps({"traceEvents": events, "displayTimeUnit": "ns"})


def _check_choice(name: str, value: str | None, choices: tuple[str | None, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _check_sorted_key(sorted_key: str | None) -> None:
    _check_choice("sorted_key", sorted_key, (None, "default", *Row._fields[1:]))


def start_profiler(state: str, tracer_option: str = "Default") -> None:
    """Starts timing the ops of every executor and predictor. Each state and option gives the same table."""
    _check_choice("state", state, ("CPU", "GPU", "All"))
    _check_choice("tracer_option", tracer_option, ("Default", "OpDetail", "AllOpDetail"))
    _core.set_profiling(True)


def reset_profiler() -> None:
    """Forgets the times so far."""
    _core.take_profile()


def take_profile() -> Profile:
    """Stops the profiler, and returns what it has recorded without printing it."""
    _core.set_profiling(False)
    return Profile()


def stop_profiler(sorted_key: str | None = None, profile_path: str | os.PathLike[str] | None = "/tmp/profile") -> None:
    """Prints the table, and writes a trace to `profile_path`. Rows go by falling `sorted_key`, or by first call."""
    _check_sorted_key(sorted_key)
    if not _core.profiling_is_on():
        return
    profile = take_profile()
    print(profile.table(sorted_key), end="", flush=True)
    if not profile_path:
        return
    try:
        Path(profile_path).write_text(profile.trace())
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


@contextlib.contextmanager
def cuda_profiler(
    output_file: str | os.PathLike[str], output_mode: str | None = None, config: Any = None
) -> Iterator[None]:
    """Writes the times of the ops inside the block to a file, as "csv" or "kvp". `config` named nvprof's counters."""
    _check_choice("output_mode", output_mode, (None, "csv", "kvp"))
    start_profiler("All")
    try:
        yield
    finally:
        rows = take_profile().rows("op")
        if output_mode == "kvp":
            lines = [" ".join(f"{key}=[ {value} ]" for key, value in row._asdict().items()) for row in rows]
        else:
            lines = [",".join(map(str, row)) for row in [Row._fields, *rows]]
        Path(output_file).write_text("".join(f"{line}\n" for line in lines))
