"""The `oarlock` command: looks into, runs, times and converts saved models."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..fluid import core
from . import converting, running, summary
from .model import Model


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _shape(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    return name, [_count(size.strip()) for size in sizes.replace("x", ",").split(",")]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("oarlock", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(action: Any) -> argparse.ArgumentParser:
        own = commands.add_parser(action.__name__, help=action.__doc__, description=action.__doc__)
        own.set_defaults(action=action)
        own.add_argument("model", type=Path, help="its folder, or its program file")
        own.add_argument("--params", type=Path, help="its combined weights, if they are not found")
        own.add_argument("--json", action="store_true", help="print JSON")
        return own

    inspect, run, bench, profile = map(command, (summary.inspect, running.run, running.bench, running.profile))
    draw, convert = map(command, (converting.draw, converting.convert))
    for own in (inspect, bench, profile):
        own.add_argument("--shape", type=_shape, action="append", default=[], metavar="[NAME=]1,3,224,224")
    for own in (run, bench, profile):
        own.add_argument("inputs", nargs="*", metavar="INPUT", help="an .npz of named arrays, or [NAME=]FILE.npy")
        own.add_argument("--threads", type=_count, help="default: every core")
        own.add_argument("--gpu", type=int, metavar="ID", help="run on that GPU")
    for own in (bench, profile):
        own.add_argument("--runs", type=_count, help="default: as many as take a second")
    run.add_argument("-o", "--output", type=Path, help="an .npz, or an .npy for one result without LoD")
    profile.add_argument("-o", "--output", type=Path, help="a trace that Perfetto opens")
    draw.add_argument("-o", "--output", type=Path, required=True, help="an .svg, or a .dot for Graphviz's source")
    convert.add_argument("output", type=Path, help="a file for the program alone, otherwise a folder")
    convert.add_argument("--to", choices=[*converting.PROGRAM_FORMS, *converting.LAYOUTS], required=True)
    for own in (run, profile, draw, convert):
        own.add_argument("--force", action="store_true", help="replace files that exist")
    return parser


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    # argparse leaves over the inputs that follow an option.
    args, rest = parser.parse_known_args(arguments)
    if rest and (not hasattr(args, "inputs") or any(each.startswith("-") for each in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        args.inputs = [*args.inputs, *rest]
    return args


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command, and returns the exit status."""
    args = _parse(arguments)
    try:
        facts, text = args.action(Model(args.model, args.params), args)
    except (core.EnforceNotMet, OSError, ValueError) as error:
        print(f"oarlock: {error}", file=sys.stderr)
        return 1
    # A model's names must not steer the terminal.
    shown = "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)
    try:
        print(json.dumps(facts, indent=1) if args.json else shown.rstrip(), flush=True)
    except BrokenPipeError:  # The reader, such as head, has had enough. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
