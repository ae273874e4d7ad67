"""Loops and branches as sub-blocks."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ..framework import Block, Variable, VarType, default_main_program, dtype_is_floating
from ..layer_helper import LayerHelper

__all__ = ["ConditionalBlock", "While"]


@contextlib.contextmanager
def sub_block() -> Iterator[Block]:
    program = default_main_program()
    block = program._create_block()
    try:
        yield block
    finally:
        program._rollback()


def _outer_variables(body: Block) -> tuple[list[str], list[str]]:
    """What the body reads and writes outside itself. Paddle needs these lists to run a saved model."""
    reads = {name: None for op in body.ops for name in op.input_arg_names if not body.has_var(name)}
    writes = {name: None for op in body.ops for name in op.output_arg_names if not body.has_var(name)}
    for variable in map(body._var_recursive, writes):
        if variable.stop_gradient and dtype_is_floating(variable.dtype):
            variable.stop_gradient, variable._starts_constant = False, True
    return list(reads), list(writes)


def check_condition(layer: str, condition: Any) -> None:
    if not isinstance(condition, Variable) or condition.dtype != VarType.BOOL:
        raise TypeError(f"{layer}: the condition must be a bool Variable, not {condition!r}")
    if any(size not in (1, -1) for size in condition.shape):
        raise TypeError(f"{layer}: the condition must have one element, not the shape {list(condition.shape)}")


class While:
    """Runs a block for as long as `cond`, which the block must update, is true."""

    def __init__(self, cond: Variable, is_test: bool = False, name: str | None = None) -> None:
        check_condition("While", cond)
        self.helper = LayerHelper("while", name=name)
        self.cond_var = cond
        self.is_test = is_test

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        """A context in which the loop's body is built. The body must update the condition."""
        with sub_block() as body:
            yield
        reads, writes = _outer_variables(body)
        outputs = {"Out": writes, "StepScopes": self.helper.create_variable(type=VarType.STEP_SCOPES)}
        attrs = {"sub_block": body, "is_test": self.is_test}
        self.helper.append_op("while", {"X": reads, "Condition": self.cond_var}, outputs, attrs)


class ConditionalBlock:
    """Runs a block if its one input is true or, without `is_scalar_condition`, if no input is empty."""

    def __init__(self, inputs: list[Variable], is_scalar_condition: bool = False, name: str | None = None) -> None:
        self.helper = LayerHelper("conditional_block", name=name)
        self.inputs = inputs
        self.is_scalar_condition = is_scalar_condition

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        """A context in which the ops that depend on the condition are built."""
        with sub_block() as body:
            yield
        reads, writes = _outer_variables(body)
        outputs = {"Out": writes, "Scope": self.helper.create_variable(type=VarType.STEP_SCOPES)}
        attrs = {"sub_block": body, "is_scalar_condition": self.is_scalar_condition}
        self.helper.append_op("conditional_block", {"Cond": self.inputs, "Input": reads}, outputs, attrs)
