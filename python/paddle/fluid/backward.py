"""Gradients of a program, as more ops in it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from . import _core
from .framework import OpRole, Variable, as_list


def _names(variables: Iterable[Variable | str] | None) -> list[str]:
    return [each if isinstance(each, str) else each.name for each in variables or ()]


def _append_gradients(
    targets: Sequence[Variable],
    seeds: Sequence[Variable | None],
    sources: list[str],
    no_grad_set: Any,
    allow_sparse: bool,
) -> dict[str, Variable]:
    program = targets[0].block.program
    if any(target.block.program is not program for target in targets):
        raise ValueError("the targets belong to different programs")
    block = program.current_block()
    variables = list(program.list_vars())
    request = _core.GradientRequest()
    request.block, request.targets, request.sources = block.idx, _names(targets), sources
    request.target_gradients = ["" if seed is None else seed.name for seed in seeds]
    request.stopped = {var.name for var in variables if var.stop_gradient} - {*request.targets} | {*_names(no_grad_set)}
    request.stopped_at_first = {var.name for var in variables if var._starts_constant} - {*sources}
    request.clipped = {var.name: (var.error_clip.min, var.error_clip.max) for var in variables if var.error_clip}
    request.allow_sparse = allow_sparse
    found = _core.append_gradients(program.desc, request)
    program._sync_with_cpp()
    return {source: block.var(gradient) for source, gradient in found.items()}


def append_backward(
    loss: Variable,
    parameter_list: Sequence[Variable | str] | None = None,
    no_grad_set: Iterable[Variable | str] | None = None,
    callbacks: Any = None,
    checkpoints: Any = None,
) -> list[tuple[Variable, Variable]]:
    """Returns each trainable parameter that the loss depends on, with its gradient.

    `checkpoints` would only save memory; every forward value that a gradient needs is kept.
    """
    if callbacks:
        raise NotImplementedError("append_backward takes no callbacks; a variable's error_clip applies without one")
    program = loss.block.program
    if parameter_list is None:
        parameter_list = [parameter for parameter in program.all_parameters() if parameter.trainable]
    names = _names(parameter_list)
    parameters = [program.global_block().var(name) for name in names]
    found = _append_gradients([loss], [None], names, no_grad_set, allow_sparse=True)
    if loss.op is not None:
        loss.op._set_attr("op_role", OpRole.Forward | OpRole.Loss)
    pairs = [(parameter, found[parameter.name]) for parameter in parameters if parameter.name in found]
    for parameter, gradient in pairs:
        if gradient.op is not None:
            earlier = gradient.op.attr("op_role_var") if gradient.op.has_attr("op_role_var") else []
            gradient.op._set_attr("op_role_var", [*earlier, parameter.name, gradient.name])
    return pairs


def gradients(
    targets: Variable | Sequence[Variable],
    inputs: Variable | Sequence[Variable],
    target_gradients: Variable | Sequence[Variable | None] | None = None,
    no_grad_set: Iterable[Variable | str] | None = None,
) -> list[Variable | None]:
    """The gradient of the targets' sum for each input, or None where there is none. It can be differentiated again."""
    outputs, names = as_list(targets), _names(as_list(inputs))
    found = _append_gradients(
        outputs, as_list(target_gradients) or [None] * len(outputs), names, no_grad_set, allow_sparse=False
    )
    return [found.get(name) for name in names]


def calc_gradient(
    targets: Any, inputs: Any, target_gradients: Any = None, no_grad_set: Any = None
) -> Variable | None | list[Variable | None]:
    found = gradients(targets, inputs, target_gradients, no_grad_set)
    return found[0] if len(found) == 1 else found
