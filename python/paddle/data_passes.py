"""Where a pass over the data ends. The ranks of a job wait there for those that have more batches."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def begin_pass() -> Callable[[], None]:
    """Returns what to call after the pass's last batch has been used."""

    def steps() -> int:
        # No step can have been taken before the module is loaded, and most programs never load it.
        job = sys.modules.get("paddle.distributed.job")
        return job.steps_of_thread() if hasattr(job, "end_pass") and job else 0

    before = steps()

    def end() -> None:
        nonlocal before
        if steps() != before:
            before = steps()
            sys.modules["paddle.distributed.job"].end_pass()

    return end


def as_pass(batches: Iterable[Any]) -> Iterator[Any]:
    """The same batches, with the end of a pass after the last."""
    end = begin_pass()
    yield from batches
    end()
