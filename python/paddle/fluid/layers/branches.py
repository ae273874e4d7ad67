"""Choosing between blocks at run time."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..framework import Variable, VarType, convert_dtype, default_main_program
from ..framework.eager import is_eager
from ..layer_helper import LayerHelper
from .blocks import ConditionalBlock, check_condition
from .elementwise import logical_and, logical_not
from .tensor import assign
from .utils import assert_same_structure, flatten, pack_sequence_as

__all__ = ["IfElse", "Switch", "case", "cond", "merge_lod_tensor", "split_lod_tensor", "switch_case"]

Branch = Callable[[], Any]


class Switch:
    """Runs the block of the first `case` whose condition is true, or else that of `default`."""

    def __init__(self, name: str | None = None) -> None:
        self.helper = LayerHelper("switch", name=name)
        self._none_so_far: Variable | None = None

    def __enter__(self) -> Switch:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def case(self, condition: Variable) -> contextlib.AbstractContextManager[None]:
        """A context whose ops run if the condition holds and no earlier one did."""
        check_condition("Switch", condition)
        earlier, self._none_so_far = self._none_so_far, logical_not(condition)
        if earlier is not None:
            condition, self._none_so_far = logical_and(earlier, condition), logical_and(earlier, self._none_so_far)
        return ConditionalBlock([condition], is_scalar_condition=True).block()

    def default(self) -> contextlib.AbstractContextManager[None]:
        """A context whose ops run if no case did."""
        if self._none_so_far is None:
            raise ValueError("Switch.default must come after a case")
        return ConditionalBlock([self._none_so_far], is_scalar_condition=True).block()


def _first_true(layer: str, cases: Sequence[tuple[Variable, Branch]], default: Branch, name: str | None) -> Any:
    """Builds each branch in a block of its own, from which it assigns its results to variables that all share."""
    if all(is_eager(condition) for condition, _ in cases):
        return next((branch for condition, branch in cases if condition), default)()
    helper, switch, outer = LayerHelper(layer, name=name), Switch(), default_main_program().current_block()
    first: Any = None
    joined: list[Any] = []
    for index, (condition, branch) in enumerate([*cases, (None, default)]):
        if not callable(branch):
            raise TypeError(f"{layer}: a branch must be a function, not {type(branch).__name__}")
        with switch.default() if condition is None else switch.case(condition):
            result = branch()
            if index == 0:
                first = result
                with outer.as_current():
                    joined = [
                        helper.create_variable_for_type_inference(leaf.dtype) if isinstance(leaf, Variable) else leaf
                        for leaf in flatten(result)
                    ]
            assert_same_structure(first, result, check_types=False)
            for model, leaf, shared in zip(flatten(first), flatten(result), joined):
                _check_alike(layer, model, leaf)
                if isinstance(leaf, Variable):
                    shape = shared.shape
                    assign(leaf, shared)
                    if index > 0 and len(shape) == len(leaf.shape) and leaf.type == VarType.LOD_TENSOR:
                        shared.desc.set_shape([a if a == b else -1 for a, b in zip(shape, leaf.shape)])
    return pack_sequence_as(first, joined)


def _check_alike(layer: str, first: Any, other: Any) -> None:
    kinds = [convert_dtype(each.dtype) if isinstance(each, Variable) else repr(each) for each in (first, other)]
    if kinds[0] != kinds[1]:
        raise ValueError(f"{layer}: one branch returns {kinds[0]} where another returns {kinds[1]}")


def cond(pred: Variable, true_fn: Branch | None = None, false_fn: Branch | None = None, name: str | None = None) -> Any:
    """What `true_fn` returns if `pred` is true when the program runs, else what `false_fn` does."""
    check_condition("cond", pred)
    return _first_true("cond", [(pred, true_fn or (lambda: None))], false_fn or (lambda: None), name)


def case(
    pred_fn_pairs: Sequence[tuple[Variable, Branch]], default: Branch | None = None, name: str | None = None
) -> Any:
    """The result of the first pair whose predicate is true, else of `default`, or else of the last pair."""
    cases = list(pred_fn_pairs)
    if not cases and default is None:
        raise ValueError("case needs at least one branch")
    otherwise = default or cases.pop()[1]
    return _first_true("case", cases, otherwise, name) if cases else otherwise()


def switch_case(branch_index: Variable, branch_fns: Any, default: Branch | None = None, name: str | None = None) -> Any:
    """The result of the branch with that number, else of `default`, or else of the branch with the highest number."""
    return case(numbered_cases(branch_index, branch_fns), default, name)


def numbered_cases(branch_index: Variable, branch_fns: Any) -> list[tuple[Variable, Branch]]:
    """The pairs for `case` that `switch_case` stands for."""
    if isinstance(branch_fns, dict):
        branch_fns = branch_fns.items()
    numbered = [(index, each) if callable(each) else tuple(each) for index, each in enumerate(branch_fns)]
    if len(dict(numbered)) != len(numbered):
        raise ValueError("switch_case: two branches have the same number")
    return [(branch_index == number, branch) for number, branch in sorted(numbered)]


def split_lod_tensor(input: Variable, mask: Variable, level: int = 0) -> tuple[Variable, Variable]:
    """The rows or sequences where `mask` is true, and those where it is false."""
    helper = LayerHelper("split_lod_tensor")
    yes, no = helper.call_many(
        "split_lod_tensor", {"X": input, "Mask": mask}, {"level": level}, ["OutTrue", "OutFalse"]
    )
    return yes, no


def merge_lod_tensor(in_true: Variable, in_false: Variable, x: Variable, mask: Variable, level: int = 0) -> Variable:
    """Interleaves two parts by a mask: the inverse of `split_lod_tensor`."""
    inputs = {"X": x, "Mask": mask, "InTrue": in_true, "InFalse": in_false}
    return LayerHelper("merge_lod_tensor").call("merge_lod_tensor", inputs, {"level": level})


class IfElse:
    """Sends each row of a batch through one of two networks, as the rows of `cond` say, and merges the results."""

    def __init__(self, cond: Variable, name: str | None = None) -> None:
        self.helper = LayerHelper("ifelse", name=name)
        self.cond = cond
        self._side: int | None = None
        self._parts: dict[str, tuple[Variable, Variable]] = {}
        self._outputs: tuple[list[Variable], list[Variable]] = ([], [])

    @contextlib.contextmanager
    def _block(self, side: int) -> Iterator[None]:
        if self._side is not None:
            raise ValueError("the blocks of one IfElse cannot nest")
        self._side = side
        try:
            yield
        finally:
            self._side = None

    def true_block(self) -> contextlib.AbstractContextManager[None]:
        """A context for the rows whose condition is true."""
        return self._block(0)

    def false_block(self) -> contextlib.AbstractContextManager[None]:
        """A context for the rows whose condition is false."""
        return self._block(1)

    def _current_side(self) -> int:
        if self._side is None:
            raise ValueError("IfElse.input and output belong inside true_block or false_block")
        return self._side

    def input(self, x: Variable) -> Variable:
        """This block's rows of `x`."""
        if x.name not in self._parts:
            self._parts[x.name] = split_lod_tensor(x, self.cond)
        return self._parts[x.name][self._current_side()]

    def output(self, *outs: Variable) -> None:
        """Marks variables as the results of the current side."""
        self._outputs[self._current_side()].extend(outs)

    def __call__(self) -> list[Variable]:
        yes, no = self._outputs
        if not (yes or no) or (yes and no and len(yes) != len(no)):
            raise ValueError(f"IfElse: the true block has {len(yes)} outputs and the false block has {len(no)}")
        return [merge_lod_tensor(a, b, self.cond, self.cond) for a, b in zip(yes, no)] or yes or no
