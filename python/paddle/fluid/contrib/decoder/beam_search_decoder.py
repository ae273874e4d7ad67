"""A `StateCell` says how states change in a step. Either decoder then runs it in a loop of its own."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ... import layers
from ...framework import Block, DTypeLike, Variable, default_main_program

__all__ = ["BeamSearchDecoder", "InitState", "StateCell", "TrainingDecoder"]


class InitState:
    """A state's first value: `init`, or else `value` in that shape, with as many rows as `init_boot`."""

    def __init__(
        self,
        init: Variable | None = None,
        shape: Sequence[int] | None = None,
        value: float = 0.0,
        init_boot: Variable | None = None,
        need_reorder: bool = False,
        dtype: DTypeLike = "float32",
    ) -> None:
        if init is None:
            if init_boot is None or shape is None:
                raise ValueError("InitState needs init, or shape and init_boot")
            init = layers.fill_constant_batch_size_like(init_boot, shape, dtype, value)
        self.value, self.need_reorder = init, need_reorder


class StateCell:
    """Named inputs and states, and a function that computes the next states from them."""

    def __init__(
        self, inputs: Mapping[str, Any], states: Mapping[str, InitState], out_state: str, name: str | None = None
    ) -> None:
        if out_state not in states:
            raise ValueError(f"out_state must be one of {list(states)}, not {out_state!r}")
        self._inputs, self._initial, self._out_state = dict(inputs), dict(states), out_state
        self._updater: Callable[[StateCell], Any] | None = None
        self._decoder: Any = None
        self._memories: dict[str, Variable] = {}
        self._states: dict[str, Variable] = {}

    @contextlib.contextmanager
    def _inside(self, decoder: Any) -> Iterator[None]:
        if self._decoder is not None:
            raise ValueError("the StateCell is in another decoder's block")
        self._decoder, self._memories, self._states = decoder, {}, {}
        try:
            yield
        finally:
            self._decoder = None

    def _current(self) -> dict[str, Variable]:
        """A decoder has memories only once it has its inputs, so they are made at their first use."""
        if not self._memories:
            if self._decoder is None:
                raise ValueError("a StateCell has states only in a decoder's block")
            self._memories = {name: self._decoder._remember(state) for name, state in self._initial.items()}
            self._states = dict(self._memories)
        return self._states

    def get_state(self, state_name: str) -> Variable:
        """The current value of the state of this name."""
        if state_name not in self._initial:
            raise ValueError(f"the cell has no state {state_name}; it has {list(self._initial)}")
        return self._current()[state_name]

    def set_state(self, state_name: str, state_value: Variable) -> None:
        """Gives the state of this name a new value."""
        self.get_state(state_name)
        self._states[state_name] = state_value

    def get_input(self, input_name: str) -> Variable:
        """The input of this name, in the current step."""
        if self._inputs.get(input_name) is None:
            raise ValueError(f"the cell has no value for the input {input_name}")
        return self._inputs[input_name]

    def state_updater(self, updater: Callable[[StateCell], Any]) -> Callable[[StateCell], Any]:
        """A decorator for the function that sets the next states."""
        self._updater = updater
        return updater

    def compute_state(self, inputs: Mapping[str, Variable]) -> None:
        """Calls the updater with these inputs."""
        if unknown := inputs.keys() - self._inputs.keys():
            raise ValueError(f"the cell has no input {', '.join(sorted(unknown))}; it has {list(self._inputs)}")
        if self._updater is None:
            raise ValueError("the cell has no state_updater")
        self._inputs.update(inputs)
        self._updater(self)

    def update_states(self) -> None:
        """Passes the current states on to the next step."""
        for name, state in self._current().items():
            self._decoder._pass_on(self._memories[name], state)

    def out_state(self) -> Variable:
        """The current value of the state that is the cell's output."""
        return self.get_state(self._out_state)


class TrainingDecoder:
    """Runs the cell along given target sequences, as a `DynamicRNN`."""

    def __init__(self, state_cell: StateCell, name: str | None = None) -> None:
        self.state_cell, self.dynamic_rnn = state_cell, layers.DynamicRNN()

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        """A context in which one step is built."""
        with self.dynamic_rnn.block(), self.state_cell._inside(self):
            yield

    def _remember(self, state: InitState) -> Variable:
        return self.dynamic_rnn.memory(state.value)

    def _pass_on(self, memory: Variable, value: Variable) -> None:
        self.dynamic_rnn.update_memory(memory, value)

    def step_input(self, x: Variable) -> Variable:
        """The current step of each sequence in `x`."""
        return self.dynamic_rnn.step_input(x)

    def static_input(self, x: Variable) -> Variable:
        """All of `x`, for the sequences that are still running."""
        return self.dynamic_rnn.static_input(x)

    def output(self, *outputs: Variable) -> None:
        """Marks variables of a step as results."""
        self.dynamic_rnn.output(*outputs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.dynamic_rnn(*args, **kwargs)


class BeamSearchDecoder:
    """Runs the cell on its own best words. `decode` builds the usual step, and `block` any other."""

    def __init__(
        self,
        state_cell: StateCell,
        init_ids: Variable,
        init_scores: Variable,
        target_dict_dim: int,
        word_dim: int,
        input_var_dict: Mapping[str, Variable] | None = None,
        topk_size: int = 50,
        sparse_emb: bool = True,
        max_len: int = 100,
        beam_size: int = 1,
        end_id: int = 1,
        name: str | None = None,
    ) -> None:
        self.state_cell = state_cell
        self._init_ids, self._init_scores, self._other_inputs = init_ids, init_scores, dict(input_var_dict or {})
        self._target_dict_dim, self._word_dim, self._sparse_emb = target_dict_dim, word_dim, sparse_emb
        self._topk_size, self._max_len, self._beam_size, self._end_id = topk_size, max_len, beam_size, end_id
        self._outer: Block | None = None
        self._arrays: dict[str, Variable] = {}  # By the name of what a step reads from each.
        self._updates: dict[str, Variable] = {}
        self._ids: Variable | None = None
        self._scores: Variable | None = None

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        """A context in which one step of the search is built."""
        self._outer = default_main_program().current_block()
        self._step, limit = layers.zeros([1], "int64"), layers.fill_constant([1], "int64", self._max_len)
        self._more = layers.less_than(self._step, limit)
        with layers.While(self._more).block(), self.state_cell._inside(self):
            yield
            with layers.Switch() as switch, switch.case(self._more):
                layers.increment(self._step)
                for name, value in self._updates.items():
                    layers.array_write(value, self._step, self._arrays[name])
                layers.less_than(self._step, limit, cond=self._more)
        self._outer = None

    def read_array(self, init: Variable, is_ids: bool = False, is_scores: bool = False) -> Variable:
        """This step's value of something that starts as `init`. The result is read from the ids and the scores."""
        if self._outer is None:
            raise ValueError("read_array belongs in the decoder's block")
        if is_ids and is_scores:
            raise ValueError("an array holds either the ids or the scores")
        with self._outer.as_current():
            array = layers.array_write(init, self._step)
        self._ids, self._scores = array if is_ids else self._ids, array if is_scores else self._scores
        value = layers.array_read(array, self._step)
        self._arrays[value.name] = array
        return value

    def update_array(self, array: Variable, value: Variable) -> None:
        """Sets the next step's value of what `read_array` gave."""
        if array.name not in self._arrays:
            raise ValueError(f"{array.name} does not come from read_array")
        self._updates[array.name] = value

    def early_stop(self) -> None:
        """Ends the search without this step's updates."""
        layers.fill_constant([1], "bool", False, out=self._more)

    def _remember(self, state: InitState) -> Variable:
        return self.read_array(state.value)

    _pass_on = update_array

    def decode(self) -> None:
        """Embeds the last words for the cell's inputs that `input_var_dict` lacks, and scores words by a softmax."""
        cell = self.state_cell
        with self.block():
            ids = self.read_array(self._init_ids, is_ids=True)
            scores = self.read_array(self._init_scores, is_scores=True)
            words = layers.embedding(ids, [self._target_dict_dim, self._word_dim], self._sparse_emb)
            inputs = dict.fromkeys(cell._inputs, words)
            for name, first in self._other_inputs.items():
                carried = self.read_array(first)
                inputs[name] = layers.sequence_expand(carried, scores)
                self.update_array(carried, inputs[name])
            for name in cell._initial:
                cell.set_state(name, layers.sequence_expand(cell.get_state(name), scores))
            cell.compute_state(inputs)
            chances = layers.fc(layers.lod_reset(cell.out_state(), scores), self._target_dict_dim, act="softmax")
            best, candidates = layers.topk(chances, self._topk_size)
            totals = layers.elementwise_add(layers.log(best), layers.reshape(scores, [-1]), axis=0)
            chosen, chosen_scores = layers.beam_search(ids, scores, candidates, totals, self._beam_size, self._end_id)
            cell.update_states()
            self.update_array(ids, chosen)
            self.update_array(scores, chosen_scores)
            with layers.Switch() as switch, switch.case(layers.is_empty(chosen)):
                self.early_stop()

    def __call__(self) -> tuple[Variable, ...]:
        """The words and scores of each source's sentences."""
        if self._outer is not None or self._ids is None or self._scores is None:
            raise ValueError("the decoder has results only after a block that reads the ids and the scores")
        return layers.beam_search_decode(self._ids, self._scores, self._beam_size, self._end_id)
