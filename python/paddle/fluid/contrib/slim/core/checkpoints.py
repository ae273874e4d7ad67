"""A folder for each epoch, with `model`, `eval_model`, `strategy_states` and, last of all, `context`."""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....executor import scope_guard
from ....framework import convert_dtype
from ....io import load_program_state, save_vars
from ....io.checkpoint import read_dict, write_files
from ....io.pickles import dumps
from .context import Context
from .strategy import Strategy, logger

_STATES = "strategy_states"


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, (numbers.Real, str))


def _progress(strategy: Strategy) -> dict[str, Any]:
    """Without its settings, so that those of a corrected file apply."""
    settings = {"start_epoch", "end_epoch", *inspect.signature(type(strategy)).parameters}
    return {key: value for key, value in vars(strategy).items() if key.lstrip("_") not in settings and _is_plain(value)}


def _by_key(strategies: Sequence[Strategy]) -> dict[str, Strategy]:
    return {f"{index} {type(each).__name__}": each for index, each in enumerate(strategies)}


def save(root: Path, context: Context, strategies: Sequence[Strategy], eval_model: bool, ends: Any) -> None:
    """Saves the epoch that has just ended. `ends` are the inputs and outputs of a model for inference, or None."""
    folder, graph = root / str(context.epoch_id), context.eval_graph
    with scope_guard(context.scope):
        save_vars(None, folder / "model", vars=context._state().values())
        if eval_model and graph is not None and graph.out_nodes:
            graph.save_model(folder / "eval_model", None)
        if ends:
            graph.save_infer_model(folder / "eval_model", None, ends, program_only=eval_model and bool(graph.out_nodes))
    write_files(folder / _STATES, {"": dumps({key: _progress(each) for key, each in _by_key(strategies).items()})})
    context.to_file(folder / "context")
    logger.info("Saved a checkpoint in %s", folder)


def load_weights(folder: Path, context: Context) -> None:
    """Loads those variables that have a file. Smaller ones than the graphs declare are those of a pruned model."""
    folder = folder / "model" if (folder / "model").is_dir() else folder
    stored = [var for name, var in context._state().items() if (folder / name).is_file()]
    if not stored:
        raise FileNotFoundError(f"{folder} has no file of any of the model's variables")
    arrays = load_program_state(folder, stored)
    for var in stored:
        array, dtype = arrays[var.name], convert_dtype(var.dtype)
        fits = array.ndim == len(var.shape) and all(
            most < 0 or own <= most for own, most in zip(array.shape, var.shape)
        )
        if not fits or array.dtype != dtype:
            found = f"{array.dtype} {list(array.shape)}"
            raise ValueError(f"{var.name} is stored in {folder} as {found}, but declared {dtype} {list(var.shape)}")
    context._write(arrays)
    if left := [each.name() for each in context.train_graph.all_parameters() if each.name() not in arrays]:
        logger.warning("These parameters are not in %s: %s", folder, ", ".join(left))


def resume(root: Path, context: Context, strategies: Sequence[Strategy]) -> None:
    """Goes on after the latest whole checkpoint, if there is one."""
    folders = [file.parent for file in root.glob("*/context") if file.parent.name.isdecimal()]
    if not folders:
        return
    folder = max(folders, key=lambda each: int(each.name))
    context.from_file(folder / "context")
    context.epoch_id += 1
    states = read_dict(str(folder / _STATES)) if (folder / _STATES).exists() else {}  # Paddle writes none.
    if context.search_space is None:  # Otherwise the strategy has yet to build the network that they belong to.
        load_weights(folder, context)
    for key, strategy in _by_key(strategies).items():
        vars(strategy).update(states.get(key, {}))
        strategy.restore_from_checkpoint(context)
    load_weights(folder, context)
    logger.info("Resumed from %s", folder)
