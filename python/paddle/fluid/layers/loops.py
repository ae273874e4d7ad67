"""Loops whose state is explicit. Each becomes one `while` op."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..framework import Block, DTypeLike, Parameter, Variable, VarType, default_main_program
from ..framework.eager import VarBase, is_eager
from ..layer_helper import LayerHelper
from . import arrays
from .blocks import While
from .elementwise import increment, less_than
from .sequence_lod import lod_reset, sequence_pool
from .shapes import shape, squeeze, tensor_array_to_tensor
from .tensor import assign, concat, fill_constant, fill_constant_batch_size_like
from .utils import assert_same_structure, flatten, pack_sequence_as

__all__ = ["DynamicRNN", "StaticRNN", "while_loop"]


def _assign_together(values: Sequence[Variable], targets: Sequence[Variable]) -> None:
    """A value may be another of the targets, so those are read before any is written."""
    names = {target.name for target in targets}
    changes = [(value, target) for value, target in zip(values, targets) if value is not target]
    for value, target in [(assign(value) if value.name in names else value, target) for value, target in changes]:
        if value.dtype != target.dtype and target.type == VarType.LOD_TENSOR:
            raise TypeError(f"the loop variable {target!r} cannot take the next value {value!r}")
        assign(value, target)


def loop_at_once(cond: Callable[..., Any], body: Callable[..., Any], loop_vars: Sequence[Any]) -> Any:
    while cond(*loop_vars):
        following = body(*loop_vars)
        loop_vars = list(following) if isinstance(following, (list, tuple)) else [following]
    return loop_vars


def while_loop(
    cond: Callable[..., Variable],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> Any:
    """Replaces `loop_vars` by `body(*loop_vars)` while `cond(*loop_vars)` is true, and returns them.

    They are updated in place, except for parameters and feeds, which are copied first.
    """
    if not isinstance(loop_vars, (list, tuple)) or not loop_vars:
        raise TypeError("while_loop: loop_vars must be a list of at least one variable")
    if all(map(is_eager, flatten(loop_vars))):
        return loop_at_once(cond, body, loop_vars)
    state: list[Variable] = []
    writers = [(variable, getattr(variable, "op", None)) for variable in flatten(loop_vars)]
    outside = default_main_program().current_block()
    for variable in flatten(loop_vars):
        shared = (
            isinstance(variable, (Parameter, VarBase)) or variable.is_data or any(variable is other for other in state)
        )
        state.append(assign(variable) if shared else variable)
    loop_vars = pack_sequence_as(loop_vars, state)
    more = assign(cond(*loop_vars))
    with While(more, is_test, name).block():
        following = body(*loop_vars)
        following = following if isinstance(following, (list, tuple)) else [following]
        assert_same_structure(loop_vars, following, check_types=False)
        # A body may hoist work into the block outside, and so give a copied variable another first value.
        with outside.as_current():
            for (variable, writer), copy in zip(writers, state):
                if (
                    copy is not variable
                    and getattr(variable, "op", None) is not writer
                    and variable.op.block is outside
                ):
                    assign(variable, copy)
        _assign_together(flatten(following), state)
        assign(cond(*loop_vars), more)
    return loop_vars


def reverse_array(array: Variable, axes: list[int]) -> Variable:
    if axes != [0]:
        raise ValueError(f"reverse: a tensor array has only the axis 0, not {axes}")
    length, result = arrays.array_length(array), arrays.create_array(array.dtype)

    def move(index: Variable) -> Variable:
        arrays.array_write(arrays.array_read(array, length - 1 - index), index, result)
        return index + 1

    while_loop(lambda index: less_than(index, length), move, [fill_constant([1], "int64", 0)])
    return result


class _Recurrence:
    """A loop over steps. What it needs before the first step goes into the block around it as it is asked for."""

    def __init__(self, layer: str, name: str | None) -> None:
        self.helper = LayerHelper(layer, name=name)
        self._outer: Block | None = None
        self._table: Variable | None = None
        self._memories: dict[
            str, tuple[Variable, Variable | None]
        ] = {}  # The state and its update, by what a step sees.
        self._arrays: list[Variable] = []
        self._results: list[Variable] | None = None

    def _outside(self) -> contextlib.AbstractContextManager[None]:
        if self._outer is None:
            raise ValueError(f"this method belongs inside the block of a {type(self).__name__}")
        return self._outer.as_current()

    def _rank_table(self) -> Variable:
        if self._table is None:
            raise ValueError(f"call {type(self).__name__}.step_input first")
        return self._table

    @contextlib.contextmanager
    def _loop(self) -> Iterator[None]:
        self._outer = default_main_program().current_block()
        self.step_idx = fill_constant([1], "int64", 0)
        self._more = self.helper.create_variable_for_type_inference("bool")
        with While(self._more).block():
            yield
            self._rank_table()
            updates = [(update, state) for state, update in self._memories.values() if update is not None]
            _assign_together([update for update, _ in updates], [state for _, state in updates])
            less_than(increment(self.step_idx), self._length, cond=self._more)
        self._outer = None
        self._results = [self._join(array) for array in self._arrays]

    def _read_steps(self, sequences: Variable, level: int) -> Variable:
        with self._outside():
            if self._table is None:
                self._table = arrays.lod_rank_table(sequences, level)
                self._length = arrays.max_sequence_len(self._table)
                less_than(self.step_idx, self._length, cond=self._more)
            steps = arrays.lod_tensor_to_array(sequences, self._table)
        return arrays.array_read(steps, self.step_idx)

    def _join(self, array: Variable) -> Variable:
        raise NotImplementedError

    def _remember(self, initial: Variable, view: Callable[[Variable], Variable]) -> Variable:
        with self._outside():
            state = assign(initial)
        seen = view(state)
        self._memories[seen.name] = (state, None)
        return seen

    def _update(self, memory: Variable, update: Variable) -> None:
        if memory.name not in self._memories:
            raise ValueError(f"{memory.name} is not a memory of this {type(self).__name__}")
        self._memories[memory.name] = (self._memories[memory.name][0], update)

    def output(self, *outputs: Variable) -> None:
        """Marks variables of a step as results."""
        for output in outputs:
            with self._outside():
                self._arrays.append(arrays.create_array(output.dtype))
            arrays.array_write(output, self.step_idx, self._arrays[-1])

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The output at every step, or a list if there are several."""
        if not self._results:
            raise ValueError(f"a {type(self).__name__} has results only after its block, and only if that calls output")
        return self._results[0] if len(self._results) == 1 else self._results


class DynamicRNN(_Recurrence):
    """Steps through a batch of sequences. Each step sees the sequences that are still running, longest first."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__("dynamic_rnn", name)

    def block(self) -> contextlib.AbstractContextManager[None]:
        """A context in which one step is built."""
        return self._loop()

    def step_input(self, x: Variable, level: int = 0) -> Variable:
        """The current step of each sequence in `x` that is still running."""
        if self._table is None:
            self._first_input = x, level
        return self._read_steps(x, level)

    def _running(self, x: Variable) -> Variable:
        return arrays.shrink_memory(x, self.step_idx, self._rank_table())

    def static_input(self, x: Variable) -> Variable:
        """The whole of `x`, one entry for each sequence, at every step."""
        with self._outside():
            ranked = arrays.reorder_lod_tensor_by_rank(x, self._rank_table())
        return self._running(ranked)

    def memory(
        self,
        init: Variable | None = None,
        shape: Sequence[int] | None = None,
        value: float = 0.0,
        need_reorder: bool | None = None,
        dtype: DTypeLike = "float32",
    ) -> Variable:
        """State that starts as `init`, a row for each sequence; with need_reorder=False, for the longest first."""
        table = self._rank_table()
        with self._outside():
            if init is None:
                # Enough rows for every sequence; each step takes those that it needs.
                init = fill_constant_batch_size_like(self._counted_sequences(), [-1, *(shape or ())], dtype, value)
            elif need_reorder is not False:
                init = arrays.reorder_lod_tensor_by_rank(init, table)
        return self._remember(init, self._running)

    def _counted_sequences(self) -> Variable:
        """A tensor whose innermost sequences are those that the loop steps through."""
        x, level = self._first_input
        for _ in range(x.lod_level - 1 - level):
            x = sequence_pool(x, "first")
        return x

    def update_memory(self, ex_mem: Variable, new_mem: Variable) -> None:
        """Makes `new_mem` the value of a memory in the next step."""
        self._update(ex_mem, new_mem)

    def _join(self, array: Variable) -> Variable:
        return arrays.array_to_lod_tensor(array, self._rank_table())


def as_one_sequence(x: Variable) -> Variable:
    """The steps of this sequence are views of `x`."""
    return lod_reset(x, concat([fill_constant([1], "int32", 0), shape(x)[:1]]))


class StaticRNN(_Recurrence):
    """Steps along the first axis of its inputs."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__("static_rnn", name)
        self._sources: dict[str, Variable] = {}
        self.seq_len = -1

    def step(self) -> contextlib.AbstractContextManager[None]:
        """A context in which one step is built."""
        return self._loop()

    def step_input(self, x: Variable) -> Variable:
        """The current slice along the first axis of `x`."""
        self.seq_len = max(self.seq_len, x.shape[0])
        with self._outside():
            whole = as_one_sequence(x)
        step = squeeze(self._read_steps(whole, 0), [0])
        self._sources[step.name] = x
        return step

    def memory(
        self,
        init: Variable | None = None,
        shape: Sequence[int] | None = None,
        batch_ref: Variable | None = None,
        init_value: float = 0.0,
        init_batch_dim_idx: int = 0,
        ref_batch_dim_idx: int = 1,
    ) -> Variable:
        """State that starts as `init`, or as `init_value` with a size of `batch_ref`; a step input counts whole."""
        if init is None:
            if shape is None or batch_ref is None:
                raise ValueError("StaticRNN.memory needs init, or shape and batch_ref")
            like = self._sources.get(batch_ref.name, batch_ref)
            with self._outside():
                init = fill_constant_batch_size_like(
                    like, shape, like.dtype, init_value, ref_batch_dim_idx, init_batch_dim_idx
                )
        return self._remember(init, assign)

    def update_memory(self, mem: Variable, var: Variable) -> None:
        """Makes `var` the value of a memory in the next step."""
        self._update(mem, var)

    def step_output(self, o: Variable) -> None:
        """Marks a variable of a step as a result."""
        self.output(o)

    def _join(self, array: Variable) -> Variable:
        stacked = tensor_array_to_tensor(array, axis=0, use_stack=True)[0]
        stacked.desc.set_shape([self.seq_len, *array.shape])
        return stacked
