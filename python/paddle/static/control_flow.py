"""Branches and loops that go into a graph, or on eager tensors run at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..fluid import layers
from ..fluid.framework import Variable, mode
from ..fluid.layers.branches import numbered_cases
from ..fluid.layers.loops import loop_at_once
from ..fluid.layers.utils import flatten, map_structure
from ..tensor.creation import clone, to_tensor
from ..tensor.dispatch import Value, adopt, is_eager

Branch = Callable[[], Any]


def _is_known(value: Any) -> bool:
    return not isinstance(value, Variable) or is_eager(value)


def _as_variables(results: Any) -> Any:
    return map_structure(lambda each: to_tensor(each) if isinstance(each, (int, float)) else each, results)


def _in_graph(branch: Branch | None) -> Branch | None:
    return branch and (lambda: _as_variables(branch()))


def cond(
    pred: Value,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
    return_names: Any = None,
) -> Any:
    """What `true_fn` returns if `pred` is true, else what `false_fn` does."""
    if _is_known(pred):
        chosen = true_fn if pred else false_fn
        return chosen and chosen()
    with mode.switched(False):
        return adopt(layers.cond(pred, _in_graph(true_fn), _in_graph(false_fn), name))


def case(pred_fn_pairs: Sequence[tuple[Value, Branch]], default: Branch | None = None, name: str | None = None) -> Any:
    """The result of the first pair whose predicate is true, else of `default`, or else of the last pair."""
    if pred_fn_pairs and all(_is_known(pred) for pred, _ in pred_fn_pairs):
        return next((branch for pred, branch in pred_fn_pairs if pred), default or pred_fn_pairs[-1][1])()
    with mode.switched(False):
        pairs: list[Any] = [(pred, _in_graph(branch)) for pred, branch in pred_fn_pairs]
        return adopt(layers.case(pairs, _in_graph(default), name))


def switch_case(branch_index: Value, branch_fns: Any, default: Branch | None = None, name: str | None = None) -> Any:
    """The result of the branch with that number, else of `default`, or else of the branch with the highest number."""
    return case(numbered_cases(branch_index, branch_fns), default, name)


def while_loop(
    cond: Callable[..., Value],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> Any:
    """Replaces `loop_vars` by `body(*loop_vars)` while `cond(*loop_vars)` is true, and returns the last ones."""
    if all(map(_is_known, flatten(loop_vars))) and mode.now.eager is not False:
        return loop_at_once(cond, body, loop_vars)
    with mode.switched(False):
        # Fluid's loop would overwrite them.
        state = map_structure(clone, _as_variables(loop_vars))
        return adopt(layers.while_loop(cond, lambda *values: _as_variables(body(*values)), state, is_test, name))
