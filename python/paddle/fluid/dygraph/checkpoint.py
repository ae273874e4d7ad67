"""The state dicts of layers and optimisers, as `.pdparams` and `.pdopt` files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ..framework import Parameter, VarBase
from ..io.checkpoint import _prefix, read_dict, write_files
from ..io.pickles import dumps
from ..io.variables import PathLike

NAME_TABLE = "StructuredToParameterName@@"


def stored_form(state_dict: Mapping[str, Any]) -> dict[str, Any]:
    """Arrays in place of the tensors, and a table of the tensors' own names."""
    tensors = {key: value for key, value in state_dict.items() if isinstance(value, VarBase)}
    names = {key: tensor.name for key, tensor in tensors.items()}
    return {**state_dict, **{key: tensor.numpy() for key, tensor in tensors.items()}, NAME_TABLE: names}


def save_dygraph(state_dict: Mapping[str, Any], model_path: PathLike) -> None:
    """Saves a layer's state as `<model_path>.pdparams`, or an optimiser's as `<model_path>.pdopt`."""
    suffix = ".pdparams" if any(isinstance(value, Parameter) for value in state_dict.values()) else ".pdopt"
    write_files(model_path, {suffix: dumps(stored_form(state_dict))})


def load_dygraph(model_path: PathLike, keep_name_table: bool = False) -> tuple[Any, Any]:
    """The layer's state and the optimiser's, as dicts of arrays. One that was not saved is None."""
    paths = [_prefix(model_path) + suffix for suffix in (".pdparams", ".pdopt")]
    parameters, optimizer = (read_dict(path) if os.path.exists(path) else None for path in paths)
    if parameters is None and optimizer is None:
        raise ValueError(f"neither {paths[0]} nor {paths[1]} exists")
    for state in () if keep_name_table else (parameters, optimizer):
        (state or {}).pop(NAME_TABLE, None)
    return parameters, optimizer
