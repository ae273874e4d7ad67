"""The commands that run a model."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import fluid
from ..fluid import profiler
from . import arrays
from .model import Model, Report, check_absent, write


def _runner(model: Model, args: Namespace, shapes: list[tuple[str, list[int]]] | None) -> Callable[[], list[Any]]:
    """With `shapes`, the inputs that no file gives are made up."""
    model.program.desc.verify()
    if not model.outputs:
        raise ValueError(f"{model.file} names no results: it was not saved for inference")
    feed, asked = arrays.read_inputs(model, args.inputs), model.by_input(shapes or [])
    for name in feed.keys() & asked.keys():
        raise ValueError(f"{name} has both a file and a --shape")
    for var in model.inputs:
        if shapes is not None and var.name not in feed:
            feed[var.name] = arrays.made_up_input(var, asked.get(var.name))
    if args.threads:
        fluid.set_flags({"FLAGS_paddle_num_threads": args.threads})
    executor = fluid.Executor(fluid.CPUPlace() if args.gpu is None else fluid.CUDAPlace(args.gpu))
    scope = model.load_weights()
    return lambda: executor.run(model.program, feed, model.outputs, scope=scope, return_numpy=False)


def _milliseconds(once: Callable[[], Any], runs: int | None, most: int = 100_000) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + 1
    while len(times) < (runs or most) and (runs or len(times) < 3 or time.perf_counter() < end):
        start = time.perf_counter()
        once()
        times.append((time.perf_counter() - start) * 1e3)
    return times


def run(model: Model, args: Namespace) -> Report:
    """Runs a model on arrays from files."""
    check_absent(args.force, *filter(None, [args.output]))
    results: dict[str, np.ndarray] = {}
    for var, result in zip(model.outputs, _runner(model, args, None)()):
        results.update(arrays.flattened(var.name, result))
    facts: dict[str, Any] = {name: {"dtype": array.dtype.name, "shape": array.shape} for name, array in results.items()}
    lines = {name: f"{name}: {array.dtype} {list(array.shape)}" for name, array in results.items()}
    if args.output:
        arrays.write_arrays(args.output, results)
        return facts, "\n".join(lines.values())
    for name, array in results.items():
        # JSON has no NaN or infinity.
        facts[name]["values"] = np.ma.masked_invalid(array).tolist() if args.json else None
    return facts, "\n".join(f"{lines[name]}\n{array}" for name, array in results.items())


def bench(model: Model, args: Namespace) -> Report:
    """Times a model, on arrays from files or on made-up ones."""
    once = _runner(model, args, args.shape)
    (first,), times = _milliseconds(once, 1), _milliseconds(once, args.runs)
    figures = dict(zip(("first", "fastest", "median", "p95"), [first, *np.percentile(times, [0, 50, 95])]))
    text = ", ".join(f"{name} {value:.4g} ms" for name, value in figures.items())
    return {
        "runs": len(times),
        **{f"{name}_ms": value for name, value in figures.items()},
    }, f"{len(times)} runs: {text}"


def profile(model: Model, args: Namespace) -> Report:
    """Times each op of a model, unfused."""
    check_absent(args.force, *filter(None, [args.output]))
    once = _runner(model, args, args.shape)
    _milliseconds(once, 3)
    profiler.start_profiler("All")
    runs = len(_milliseconds(once, args.runs, most=100))
    taken = profiler.take_profile()
    if args.output:
        write(args.output, taken.trace().encode())
    rows = {key: [row._asdict() for row in taken.rows(key, "total")] for key in ("op", "line")}
    return {"runs": runs, **rows}, f"{runs} runs. {taken.table('total')}"
