"""A pruned program with its weights, as predictors load it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from .. import _core, unique_name
from ..executor import global_scope
from ..framework import Program, Variable, VarType, as_list
from .variables import PathLike, is_persistable, plain_program

_PROGRAM_FILE = "__model__"


def prepend_feed_ops(
    inference_program: Program, feed_target_names: Sequence[str], feed_holder_name: str = "feed"
) -> None:
    """Adds a feed op for each name, at the start of the program."""
    block = inference_program.global_block()
    holder = block.create_var(name=feed_holder_name, type=VarType.FEED_MINIBATCH, persistable=True)
    for column, name in enumerate(feed_target_names):
        block._prepend_op("feed", {"X": holder}, {"Out": block.var(name)}, {"col": column})


def append_fetch_ops(
    inference_program: Program, fetch_target_names: Sequence[str], fetch_holder_name: str = "fetch"
) -> None:
    """Adds a fetch op for each name, at the end of the program."""
    block = inference_program.global_block()
    holder = block.create_var(name=fetch_holder_name, type=VarType.FETCH_LIST, persistable=True)
    for column, name in enumerate(fetch_target_names):
        block.append_op("fetch", {"X": name}, {"Out": holder}, {"col": column})


def _check_inputs_are_fed(program: Program, fed: Sequence[str]) -> None:
    missing = [var.name for var in program.list_vars() if var.is_data and var.op is None and var.name not in fed]
    if missing:
        raise ValueError(f"the targets depend on {', '.join(missing)}, which feeded_var_names does not list")


def exported_program(
    main_program: Program | None, feeds: list[str], targets: list[Variable]
) -> tuple[Program, list[str]]:
    """What leads from the feeds to the targets, with feed and fetch ops; and the names that it fetches."""
    if not targets or not all(isinstance(target, Variable) for target in targets):
        raise TypeError("target_vars must be one or more Variables")
    program = plain_program(main_program)._inference_optimize()._prune_with_input(feeds, targets)
    _check_inputs_are_fed(program, feeds)

    # Paddle gives each target a name of this form, and clients ask predictors for it.
    block, names = program.global_block(), []
    for index, target in enumerate(targets):
        name = unique_name.generate(f"save_infer_model/scale_{index}.tmp")
        if target.type == VarType.LOD_TENSOR and target.dtype != VarType.BOOL and not block.has_var(name):
            block.append_op("scale", {"X": target.name}, {"Out": block.create_var(name=name)})
        names.append(name if block.has_var(name) else target.name)
    prepend_feed_ops(program, feeds)
    append_fetch_ops(program, names)
    return program, names


def save_inference_model(
    dirname: PathLike,
    feeded_var_names: str | Sequence[str],
    target_vars: Variable | Sequence[Variable],
    executor: Any,
    main_program: Program | None = None,
    model_filename: PathLike | None = None,
    params_filename: PathLike | None = None,
    export_for_deployment: bool = True,
    program_only: bool = False,
) -> list[str]:
    """Saves what leads from those feeds to the targets, and returns the names under which to fetch the targets."""
    if not export_for_deployment:
        raise ValueError("export_for_deployment=False is not supported; save a whole program with fluid.save")
    program, names = exported_program(main_program, as_list(feeded_var_names), as_list(target_vars))
    weights = [] if program_only else [var.desc for var in program.list_vars() if is_persistable(var)]
    combined = None if params_filename is None else os.path.basename(params_filename)
    description = {os.path.basename(model_filename or _PROGRAM_FILE): program.desc.serialize_to_string()}
    _core.save_files(dirname, weights, global_scope(), combined, description)
    return names


def load_inference_model(
    dirname: PathLike | None,
    executor: Any,
    model_filename: Any = None,
    params_filename: Any = None,
    pserver_endpoints: Sequence[str] | None = None,
) -> list[Any]:
    """Returns the program, the names of its feeds and its targets. Without a folder, the two files are bytes."""
    if pserver_endpoints:
        raise NotImplementedError("Oarlock has no parameter servers")
    if dirname is None:
        desc, weights = _core.ProgramDesc(model_filename), params_filename or b""
    else:
        desc = _core.read_program(os.path.join(dirname, os.path.basename(model_filename or _PROGRAM_FILE)))
        weights = dirname if params_filename is None else os.path.join(dirname, os.path.basename(params_filename))
    desc.verify()
    program = Program._construct_from_desc(desc)
    targets = [program.global_block().var(name) for name in desc.get_fetch_target_names()]
    _core.load_model_weights(desc, global_scope(), weights, params_filename is not None)
    return [program, desc.get_feed_target_names(), targets]
