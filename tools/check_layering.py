"""Checks that each folder of paddle/ includes only from itself and from the folders before it."""

import re
import sys
from pathlib import Path

LAYERS = [
    "include",
    "core",
    "device",
    "program",
    "ops",
    "autodiff",
    "plan",
    "runtime",
    "io",
    "inference",
    "pybind",
    "launcher",
]
ROOT = Path(__file__).resolve().parent.parent / "paddle"


def faults(path: Path) -> list[str]:
    own = path.relative_to(ROOT).parts[0]
    if own not in LAYERS:
        return [f"{path}: the folder {own} has no place in the layering"]
    text = path.read_text()
    later = LAYERS[LAYERS.index(own) + 1 :]
    found = [name for name in re.findall(r'#include "paddle/(\w+)/', text) if name in later]
    if own == "include":  # Installed headers use only the standard library.
        found += re.findall(r'#include [<"](google|glog|gflags|Eigen|hwy|oneapi|proto)/', text)
    return [f"{path}: {own} must not include from {name}" for name in found]


if __name__ == "__main__":
    sys.exit("\n".join(fault for kind in ("*.h", "*.cc") for path in ROOT.rglob(kind) for fault in faults(path)) or 0)
