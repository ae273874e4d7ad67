"""A pruned program and its weights, as `<prefix>.pdmodel` and `<prefix>.pdiparams`."""

from __future__ import annotations

import os
from typing import Any

from .. import fluid
from ..fluid import _core
from ..fluid.executor import global_scope
from ..fluid.framework import Program, Variable, as_list
from ..fluid.io.checkpoint import file_place, write_files
from ..fluid.io.inference_model import exported_program
from ..fluid.io.variables import PathLike, is_persistable, plain_program
from ..framework.serialization import check_options
from ..tensor.dispatch import adopt
from .expansion import expand_composed_ops

# Paddle's options that change only how it writes the same program.
_SPELLING = ("clip_extra", "legacy_format", "skip_prune_program")


def _weights(program: Program) -> list[Any]:
    return [var.desc for var in program.list_vars() if is_persistable(var)]


def normalize_program(program: Program, feed_vars: Any, fetch_vars: Any, **kwargs: Any) -> Program:
    """A copy for inference with only what leads from those feeds to the targets, and with feed and fetch ops."""
    check_options("normalize_program", kwargs, "program", *_SPELLING)
    feeds = as_list(feed_vars)
    if not all(isinstance(feed, Variable) for feed in feeds):
        raise TypeError("feed_vars must be Variables")
    return exported_program(program, [feed.name for feed in feeds], as_list(fetch_vars))[0]


def serialize_program(feed_vars: Any, fetch_vars: Any, **kwargs: Any) -> bytes:
    """The contents of a `.pdmodel` file."""
    return normalize_program(kwargs.pop("program", None), feed_vars, fetch_vars, **kwargs).desc.serialize_to_string()


def serialize_persistables(feed_vars: Any, fetch_vars: Any, executor: Any, **kwargs: Any) -> bytes | None:
    """The contents of a `.pdiparams` file, or None if the targets need no weights."""
    weights = _weights(normalize_program(kwargs.pop("program", None), feed_vars, fetch_vars, **kwargs))
    return _core.serialize_variables(weights, global_scope()) if weights else None


def save_inference_model(path_prefix: PathLike, feed_vars: Any, fetch_vars: Any, executor: Any, **kwargs: Any) -> None:
    """Saves what leads from those feeds to the targets: both files or neither."""
    folder, name = file_place(path_prefix)
    program = normalize_program(kwargs.pop("program", None), feed_vars, fetch_vars, **kwargs)
    description = {f"{name}.pdmodel": program.desc.serialize_to_string()}
    _core.save_files(folder, _weights(program), global_scope(), f"{name}.pdiparams", description)


def _program_of(desc: Any) -> Program:
    program = Program._construct_from_desc(desc)
    adopt(list(program.list_vars()))
    expand_composed_ops(program)
    return program


def deserialize_program(data: bytes) -> Program:
    """The program that the contents of a `.pdmodel` file describe."""
    return _program_of(_core.ProgramDesc(data))


def deserialize_persistables(program: Program, data: bytes | None, executor: Any) -> None:
    """Gives the program its weights, from the contents of a `.pdiparams` file."""
    _core.load_model_weights(plain_program(program).desc, global_scope(), data or b"", True)


def load_inference_model(path_prefix: PathLike | None, executor: Any, **kwargs: Any) -> list[Any]:
    """Returns the program, the names of its feeds and its targets.

    With `model_filename` and `params_filename` the prefix may be their folder; without a prefix they are bytes.
    """
    check_options("load_inference_model", kwargs, "model_filename", "params_filename")
    model: Any = kwargs.get("model_filename")
    weights = kwargs.get("params_filename")
    if path_prefix is None:
        desc, weights, combined = _core.ProgramDesc(model), weights or b"", True
    else:
        prefix = os.fspath(path_prefix)

        def located(name: str | None, suffix: str) -> str:
            paths = [prefix + suffix] if name is None else [os.path.join(prefix, name + end) for end in (suffix, "")]
            return next(filter(os.path.exists, paths), paths[-1])

        desc = _core.read_program(located(model, ".pdmodel"))
        combined = model is None or weights is not None
        weights = located(weights, ".pdiparams") if combined else prefix
    program = _program_of(desc)
    desc.verify()
    if _weights(program):
        _core.load_model_weights(desc, global_scope(), weights, combined)
    targets = [program.global_block().var(name) for name in desc.get_fetch_target_names()]
    return [program, desc.get_feed_target_names(), targets]


def save_to_file(path: PathLike, content: bytes) -> None:
    """Replaces the file, whole or not at all."""
    write_files(path, {"": content})


def load_from_file(path: PathLike) -> bytes:
    """The contents of the file."""
    return _core.read_file(path)


def save(program: Program, model_path: PathLike, protocol: int = 4, **configs: Any) -> None:
    """Saves the parameters, the optimiser's state and the program. Every Python reads the pickles that it writes."""
    check_options("save", configs, "pickle_protocol")
    fluid.save(program, model_path)
