"""Times single ops beside Paddle 1.8.5 on one thread: small and large, forward alone and with the gradients.

Each time is that of Executor.run, with the inputs and results in the scope. The slowest rows come last.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import timeit

import numpy as np
from harness import REFS
from op_cases import CASES, Inputs

from paddle import fluid

SIZES = {"small": 1, "large": 32}
NO_GRADIENT = {"isfinite", "crf_decoding"}  # Paddle fails at these.


def seconds(name: str, size: int, backward: bool, budget: float) -> float | None:
    """None if there is no gradient to time."""
    inputs, main = Inputs(size), fluid.default_main_program()
    built = CASES[name](inputs)
    results = list(built) if isinstance(built, (list, tuple)) else [built]
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    if backward:
        sources = inputs.differentiable + [each for each in main.all_parameters() if each.trainable]
        if not (sources and results) or results[0].dtype != fluid.core.VarDesc.VarType.FP32 or name in NO_GRADIENT:
            return None
        values = executor.run(main.clone(), fetch_list=[each.name for each in results], return_numpy=False)
        slopes = [
            inputs.given(inputs.random.randn(*each.shape()), *each.recursive_sequence_lengths()) for each in values
        ]
        for result, slope in zip(results, slopes):
            slope.desc.set_shape(result.shape)
        gradients = fluid.gradients(results, sources, slopes)
        if not gradients or any(each is None for each in gradients):
            return None
        results += gradients
    for each in results:
        each.persistable = True
    timer = timeit.Timer(lambda: executor.run(main, use_program_cache=True))
    once = min(timer.repeat(3, 1))
    return min(timer.repeat(max(int(budget / once), 2), 1))


def measure(names: list[str], budget: float) -> dict[str, float]:
    found = {}
    for name in names:
        for label, size in SIZES.items():
            for backward in (False, True):
                programs = fluid.program_guard(fluid.Program(), fluid.Program())
                with programs, fluid.scope_guard(fluid.Scope()), fluid.unique_name.guard():
                    time = seconds(name, size, backward, budget)
                if time is not None:
                    found[f"{name}, {label}{', with gradients' * backward}"] = time
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--seconds", type=float, default=0.02, help="timed for each row")
    parser.add_argument("--rounds", type=int, default=3, help="each row counts with its least time")
    parser.add_argument("--json", action="store_true", help="print only this interpreter's times")
    args = parser.parse_args()
    if args.json:
        return print(json.dumps(measure(args.names or list(CASES), args.seconds)))

    from run import launch

    os.environ.update(FLAGS_skip_passes="folding")  # Or inputs that never change would spare Oarlock some work.
    ours: dict[str, float] = {}
    theirs: dict[str, float] = {}
    # A shared host slows down for seconds at a time, so the two take turns.
    for python, least in [(sys.executable, ours), (REFS / "paddle18/bin/python", theirs)] * args.rounds:
        done = launch(python, [__file__, *sys.argv[1:], "--json"], 1)
        if done.returncode:
            sys.exit(done.stderr)
        least.update({row: min(time, least.get(row, time)) for row, time in json.loads(done.stdout).items()})
    leads = {row: theirs[row] / ours[row] for row in ours if row in theirs}
    print(f"{'microseconds':52} {'Oarlock':>9} {'Paddle':>9}    lead")
    for row in sorted(leads, key=lambda row: -leads[row]):
        print(f"{row:52} {ours[row] * 1e6:9.1f} {theirs[row] * 1e6:9.1f} {leads[row]:7.2f}")
    for label in SIZES:
        own = np.array([lead for row, lead in leads.items() if f", {label}" in row])
        print(f"{label}: {(own < 1).sum()} of {own.size} behind; geometric mean {np.exp(np.log(own).mean()):.2f}")


if __name__ == "__main__":
    main()
