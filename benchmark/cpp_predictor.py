"""Runs a saved model through the C++ API, by way of predictor.cc. One process can do so for one model."""

from __future__ import annotations

import ctypes
import hashlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from harness import EXPORTS, Runner

from paddle import sysconfig


def library() -> ctypes.CDLL:
    source, folder = Path(__file__).with_name("predictor.cc"), Path(sysconfig.get_lib())
    core = (folder / "libpaddle_fluid.so").resolve()
    version = hashlib.sha1(f"{source.read_text()}{core}{core.stat().st_mtime}".encode()).hexdigest()
    built = EXPORTS / f"predictor-{version}.so"
    if not built.exists():
        headers = [f"-I{each}" for each in (sysconfig.get_include(), source.parents[1] / "paddle/include")]
        subprocess.run(["c++", "-O2", "-shared", "-fPIC", *headers, source, core, "-o", built], check=True)
    return ctypes.CDLL(str(built))


def cpp_runner(paths: Sequence[Path], threads: int, feeds: Sequence[Any], results: Sequence[np.ndarray]) -> Runner:
    """`results` tells the type and size of what each feed gives."""
    cpp = library()
    cpp.Load(os.fsencode(paths[0]), os.fsencode(paths[1]) if len(paths) > 1 else None, threads)
    arrays = [{name: np.ascontiguousarray(np.array(value)) for name, value in feed.items()} for feed in feeds]
    for index, feed in enumerate(feeds):
        for name, value in feed.items():
            rows = arrays[index][name]
            assert rows.dtype in (np.int64, np.float32)
            shape = np.array(rows.shape, "int32").ctypes
            cpp.AddInput(index, name.encode(), rows.ctypes, int(rows.dtype == np.int64), shape, rows.ndim)
            for level in [] if isinstance(value, np.ndarray) else value.lod():
                cpp.AddLevel(np.array(level, "uint64").ctypes, len(level))
    room = np.empty(max(each.size for each in results), results[0].dtype)
    address, run = ctypes.c_void_p(room.ctypes.data), cpp.Run
    # The inputs hold the arrays, which the library only points to.
    return Runner(list(enumerate(arrays)), lambda item: run(item[0], address), lambda count, _: room[:count])
