"""Running a program on each batch of a dataset."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .framework import OpRole, Variable, as_list, default_main_program


class FetchHandler:
    """A subclass's `handler` gets the values of persistable variables every `period_secs`, and after the last batch."""

    def __init__(self, var_dict: Mapping[str, Variable] | None = None, period_secs: float = 60) -> None:
        if var_dict is None:
            raise ValueError("a FetchHandler needs var_dict, a dict of labels to variables")
        self.var_dict, self.period_secs = var_dict, period_secs

    def handler(self, res_dict: dict[str, Any]) -> None:
        for label, value in res_dict.items():
            print(f"{label}: {value}")


def _report(handler: FetchHandler, scope: Any) -> None:
    found = {label: scope.find_var(var.name) for label, var in handler.var_dict.items()}
    handler.handler({label: None if each is None else np.array(each.get_tensor()) for label, each in found.items()})


def without_training(program: Any) -> Any:
    """The program, or its copy for testing if it would change parameters."""
    plain = getattr(program, "_program", program) or default_main_program()
    ops = plain.global_block().ops
    trains = any(op.has_attr("op_role") and op.attr("op_role") & (OpRole.Backward | OpRole.Optimize) for op in ops)
    return plain.clone(for_test=True) if trains else plain


def run_dataset(
    executor: Any,
    program: Any,
    dataset: Any,
    scope: Any,
    threads: int,
    debug: bool,
    fetch_list: Sequence[Any] | None,
    fetch_info: Sequence[str] | None,
    print_period: int,
    handler: FetchHandler | None,
) -> None:
    """One pass, which prints the fetches after every `print_period` batches."""
    if not hasattr(dataset, "_feeds"):
        raise TypeError(f"dataset must come from DatasetFactory, not be a {type(dataset).__name__}")
    fetches = as_list(fetch_list)
    labels = as_list(fetch_info) or [""] * len(fetches)
    if len(labels) != len(fetches) or print_period < 1 or threads < 0:
        raise ValueError("fetch_info must have a label for each fetch, and print_period and thread must be positive")
    # A dataset's batches are not divided between places.
    program = getattr(program, "_program", program) or default_main_program()
    started = reported = time.monotonic()
    count = 0
    with contextlib.closing(dataset._feeds(threads)) as feeds:
        for count, feed in enumerate(feeds, 1):
            wanted = fetches if count % print_period == 0 else []
            for label, fetch, value in zip(labels, wanted, executor.run(program, feed, wanted, scope=scope)):
                print(f"{label}\t{getattr(fetch, 'name', fetch)}\t{value}", flush=True)
            if handler is not None and time.monotonic() - reported >= handler.period_secs:
                _report(handler, scope)
                reported = time.monotonic()
    if program._replication is not None:
        program._replication.end_pass(program, scope)
    if handler is not None:
        _report(handler, scope)
    if debug:
        print(f"{count} batches in {time.monotonic() - started:.3f} s", flush=True)
