"""A model's inputs and results as .npy and .npz files. Level n of the LoD of `x` is the array of offsets `x.lodn`."""

from __future__ import annotations

import io
import itertools
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import fluid
from ..fluid.framework import convert_dtype
from .model import Model, write

_SEQUENCE_LENGTH = 20


def _tensor(rows: np.ndarray, lod: list[list[int]]) -> Any:
    if not lod:
        return rows
    tensor = fluid.LoDTensor()
    tensor.set(rows, fluid.CPUPlace())
    tensor.set_lod(lod)
    return tensor


def _take_lod(arrays: dict[str, np.ndarray], name: str) -> list[list[int]]:
    keys = itertools.takewhile(arrays.__contains__, (f"{name}.lod{level}" for level in itertools.count()))
    levels = [arrays.pop(key) for key in keys]
    if any(level.ndim != 1 or level.dtype.kind not in "iu" or (level < 0).any() for level in levels):
        raise ValueError(f"each LoD level of {name} must be a vector of offsets")
    return [level.tolist() for level in levels]


def read_inputs(model: Model, sources: Sequence[str]) -> dict[str, Any]:
    named: dict[str, np.ndarray] = {}
    unnamed = []
    for source in sources:
        name, _, file = ("", "", source) if os.path.exists(source) else source.rpartition("=")
        try:
            loaded = np.load(file)
            arrays = {name: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"{file} is not an .npy or .npz file of numbers") from error
        unnamed += [("", arrays.pop(""))] if "" in arrays else []
        for twice in named.keys() & arrays.keys():
            raise ValueError(f"{twice} is given twice")
        named.update(arrays)
    lods = {var.name: _take_lod(named, var.name) for var in model.inputs}
    return {name: _tensor(rows, lods[name]) for name, rows in model.by_input([*named.items(), *unnamed]).items()}


def example_shape(var: Any) -> list[int]:
    """The declared shape for one sample, or one sequence."""
    return [
        size if axis or size >= 0 else _SEQUENCE_LENGTH if var.lod_level else 1 for axis, size in enumerate(var.shape)
    ]


def made_up_input(var: Any, shape: list[int] | None) -> Any:
    """Reals are random, and integers are 0, which is an id in any table."""
    shape = shape or example_shape(var)
    if min(shape, default=0) < 0:
        raise ValueError(f"{var.name} has the shape {list(var.shape)}: give an input file, or --shape {var.name}=...")
    rows = np.random.RandomState(0).random_sample(shape).astype(convert_dtype(var.dtype))
    return _tensor(rows, [[0, 1]] * (var.lod_level - 1) + [[0, shape[0]]] if var.lod_level else [])


def flattened(name: str, result: Any) -> dict[str, np.ndarray]:
    """A tensor array gives `name.0`, `name.1` and so on."""
    if not isinstance(result, fluid.LoDTensor):
        return {key: array for i, each in enumerate(result) for key, array in flattened(f"{name}.{i}", each).items()}
    return {
        name: np.array(result),
        **{f"{name}.lod{n}": np.array(level, "int64") for n, level in enumerate(result.lod())},
    }


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    contents = io.BytesIO()
    if path.suffix != ".npy":
        with zipfile.ZipFile(contents, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array)
    elif len(arrays) == 1:
        np.save(contents, next(iter(arrays.values())))
    else:
        raise ValueError(f"an .npy file cannot hold {', '.join(arrays)}: use .npz")
    write(path, contents.getvalue())
