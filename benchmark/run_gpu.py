"""Times five models on a GPU with Oarlock, PyTorch and JAX, each in a process of its own, in float32 without TF32.

Each call feeds its inputs from the host and reads its result there. The sums of the first results should agree.
"""

from __future__ import annotations

import argparse
import functools
import importlib
import subprocess
import sys

import numpy as np
from gpu.models import MODELS
from harness import Runner
from worker import seconds_a_call
from workloads.programs import cases

ENGINES = ["oarlock", "torch", "jax"]


def measure(args: argparse.Namespace) -> None:
    # PyTorch runs the model anew for each call, and should not pay for drawing the inputs.
    for name in ("reals", "integers", "lengths"):
        setattr(cases, name, functools.cache(getattr(cases, name)))
    model = functools.partial(MODELS[args.names[0]], **({"batch": args.batch} if args.batch else {}))
    step = importlib.import_module(f"gpu.on_{args.engine}").prepare(model, "train" in args.names[0], not args.cpu)
    check = np.abs(step()).sum()
    for _ in range(args.warmups):
        step()
    print(seconds_a_call(Runner([None], lambda _: step()), args.seconds) * 1e3 if args.seconds else np.nan, check)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MODEL", help=f"default: all of {', '.join(MODELS)}")
    parser.add_argument("--engine", choices=ENGINES, help="time only this one, on the first model, in this process")
    parser.add_argument("--seconds", type=float, default=1.0, help="timed for each model")
    parser.add_argument("--warmups", type=int, default=10)
    parser.add_argument("--batch", type=int, default=0, help="in place of each model's own")
    parser.add_argument("--cpu", action="store_true", help="to try the benchmark itself")
    args = parser.parse_args()
    args.names = args.names or list(MODELS)
    for name in set(args.names) - set(MODELS):
        parser.error(f"{name} is not one of {', '.join(MODELS)}")
    if args.engine:
        return measure(args)

    options = [f"--{key}={getattr(args, key)}" for key in ("seconds", "warmups", "batch")] + ["--cpu"] * args.cpu
    print(f"{'ms':18}", *(f"{engine:>9}" for engine in ENGINES), " speed-up  sums")
    agreed = True
    for name in args.names:
        commands = [[sys.executable, __file__, name, "--engine", engine, *options] for engine in ENGINES]
        printed = [subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.split() for command in commands]
        times, sums = np.array([words[-2:] or ["nan", "nan"] for words in printed], float).T
        agreed &= bool(np.allclose(sums, sums[0], rtol=1e-3))
        row = [f"{name:18}", *(f"{time:9.3f}" for time in times), f"{times[1:].min() / times[0]:8.2f}x "]
        print(*row, *(f"{total:.6g}" for total in sums), flush=True)
    sys.exit(0 if agreed else "an engine failed, or its result differs")


if __name__ == "__main__":
    main()
