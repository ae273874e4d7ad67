"""Gradients of a program, as more ops in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import _core
from .framework import Block, OpRole, Variable, as_list, grad_var_name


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


def _append_again(block: Block, first: int, callbacks: Sequence[Callable[..., Any]]) -> None:
    """Takes the ops from `first` on away, and puts them back one by one with the callbacks in between."""
    copy = block.program.clone().block(block.idx)
    context: dict[str, Any] = {grad_var_name(name): name for name in block.vars if block.has_var(grad_var_name(name))}
    while len(block.ops) > first:
        block._remove_op(-1)
    for op in copy.ops[first:]:
        block._sync_with_cpp()
        context["__current_op_desc__"] = block._append_copy(op).desc
        for callback in callbacks:
            callback(block=block, context=context)
    block._sync_with_cpp()


def append_backward(
    loss: Variable,
    parameter_list: Sequence[Variable | str] | None = None,
    no_grad_set: Iterable[Variable | str] | None = None,
    callbacks: Any = None,
    checkpoints: Any = None,
) -> list[tuple[Variable, Variable]]:
    """Returns each trainable parameter that the loss depends on, with its gradient.

    Each of `callbacks` is called with the block and a dict after each backward op, and may append ops of its own.
    `checkpoints` would only save memory; every forward value that a gradient needs is kept.
    """
    program = loss.block.program
    last_forward = program.current_block().ops[-1:]
    if parameter_list is None:
        parameter_list = [parameter for parameter in program.all_parameters() if parameter.trainable]
    names = _names(parameter_list)
    parameters = [program.global_block().var(name) for name in names]
    found = _append_gradients([loss], [None], names, no_grad_set, allow_sparse=True)
    if callbacks:
        _append_again(program.current_block(), last_forward[0].idx + 1 if last_forward else 0, callbacks)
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
