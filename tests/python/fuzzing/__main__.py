"""Runs a fuzzer's numbered cases in child processes, so that it goes on after a crash."""

import argparse
import collections
import importlib
import itertools
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

from support import SANITIZER, cap_memory

from . import TARGETS

SECONDS_FOR_A_CASE = 10 if SANITIZER else 4
MEGABYTES = 1024


def work(target, numbers, deadline, journal):
    """Writes a line as each case begins and ends."""
    if not SANITIZER:
        cap_memory(MEGABYTES)
    most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + 2 * MEGABYTES * 1024
    for number in numbers:
        if time.monotonic() > deadline:
            return
        os.ftruncate(2, 0)
        signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_CASE)

        def note(name, details="", number=number):
            print("began", number, name, details, sep="\t", file=journal, flush=True)

        note("")
        try:
            target.attempt(number, note)
            print("taken", file=journal, flush=True)
        except target.REFUSALS:
            print("refused", file=journal, flush=True)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < most, "it took too much memory"


def in_a_child(folder, *arguments):
    """The child's status, the lines of its journal, and what its last case printed."""
    journal, log = Path(folder, "journal"), Path(folder, "log")
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        try:
            os.chdir(folder)
            for stream in (1, 2):
                os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
            work(*arguments, journal.open("w"))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status, journal.read_text().splitlines(), log.read_text(errors="replace")


def fuzz(name, numbers, seconds):
    """Prints each finding and a summary, and returns the number of findings."""
    target, deadline = importlib.import_module(f"{__package__}.{name}"), time.monotonic() + seconds
    numbers = numbers[: getattr(target, "COUNT", None)]
    outcomes, kinds, before = collections.Counter(), collections.defaultdict(set), os.times()
    while numbers and time.monotonic() < deadline:
        with tempfile.TemporaryDirectory() as folder:
            status, lines, log = in_a_child(folder, target, numbers, deadline)
        for line in lines:
            if line.startswith("began"):
                _, number, kind, details = line.split("\t", 3)
            else:
                outcomes[line] += 1
                kinds[line].update(kind.split(", "))
        if status == 0:
            break
        outcomes["findings"] += 1
        cause = "it hangs" if status == -signal.SIGPROF else f"status {status}"
        print(f"FINDING {name} {number}: {kind}: {cause}\n{details}", *log.splitlines()[:30], sep="\n")
        numbers = numbers[numbers.index(int(number)) + 1 :]
    minutes = (sum(os.times()[2:4]) - sum(before[2:4])) / 60
    print(
        f"{name}: {sum(outcomes.values())} cases of {len(set(itertools.chain(*kinds.values())))} kinds in "
        f"{minutes:.1f} CPU-minutes: {outcomes['taken']} of {len(kinds['taken'])} kinds taken, "
        f"{outcomes['refused']} refused, {outcomes['findings']} findings"
    )
    if (never := set(getattr(target, "KINDS", ())) - kinds["taken"]) and outcomes["taken"] > len(target.KINDS):
        print("never taken:", *sorted(never))
    return outcomes["findings"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser("fuzz", description=__doc__)
    parser.add_argument("--target", choices=TARGETS, action="append", help="by default, each in turn")
    parser.add_argument("--minutes", type=float, default=60, help="for all targets together")
    parser.add_argument("--first", type=int, default=0, help="the first case's number")
    parser.add_argument("--cases", type=int, default=10**9, help="the most for each target")
    parser.add_argument("--only", type=int, nargs="+", help="runs just these cases")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names, cases = options.target or TARGETS, options.only or range(options.first, options.first + options.cases)
    sys.exit(sum(fuzz(name, cases, options.minutes * 60 / len(names)) for name in names) > 0)
