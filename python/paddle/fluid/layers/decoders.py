"""The loop that generates sequences, and the decoders that say what one step of it does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..framework import Variable, convert_dtype, default_main_program, mode
from . import series
from .arrays import array_write, create_array
from .blocks import While
from .cells import RNNCell, choose_rows, swap_time_and_batch
from .decode_helpers import DecodeHelper
from .dense import softmax
from .elementwise import (
    clip,
    elementwise_add,
    elementwise_mul,
    equal,
    increment,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
)
from .indexing import gather
from .loops import _assign_together
from .ops import log
from .ordering import topk
from .reductions import reduce_all
from .search import gather_tree
from .shapes import expand, reshape, shape, stack, tensor_array_to_tensor, unsqueeze
from .tensor import assign, fill_constant, fill_constant_batch_size_like, zeros_like
from .utils import assert_same_structure, flatten, map_structure, pack_sequence_as

__all__ = ["BasicDecoder", "BeamSearchDecoder", "Decoder", "dynamic_decode"]

Function = Callable[[Variable], Variable]


class Decoder:
    """What `dynamic_decode` runs. Inputs, states and outputs may be nests of variables."""

    # Whether the flags that `step` gives replace the earlier ones. By default, a place that has finished stays so.
    tracks_own_finished = False

    def initialize(self, inits: Any) -> tuple[Any, Any, Variable]:
        """The first inputs and states, and which sequences have finished already."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def step(self, time: Variable, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Variable]:
        """The outputs, the next states, the next inputs, and which sequences have finished."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Variable) -> tuple[Any, Any]:
        """May change the results. The outputs have time as their first axis."""
        return outputs, final_states


class BasicDecoder(Decoder):
    """Runs a cell, and lets a helper choose a token and the next input from what it gives."""

    class OutputWrapper(NamedTuple):
        cell_outputs: Any
        sample_ids: Variable

    def __init__(self, cell: RNNCell, helper: DecodeHelper, output_fn: Function | None = None) -> None:
        self.cell = cell
        self.helper = helper
        self.output_fn = output_fn

    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Variable]:
        inputs, finished = self.helper.initialize()
        return inputs, initial_cell_states, finished

    def step(self, time: Variable, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Variable]:
        outputs, states = self.cell(inputs, states, **kwargs)
        if self.output_fn is not None:
            outputs = self.output_fn(outputs)
        ids = self.helper.sample(time=time, outputs=outputs, states=states)
        ids.stop_gradient = True
        finished, inputs, states = self.helper.next_inputs(time=time, outputs=outputs, states=states, sample_ids=ids)
        return self.OutputWrapper(outputs, ids), states, inputs, finished


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_size` likeliest sequences of each batch entry. Its result is their tokens, best first.

    States are [batch, beams, ...], and the cell sees them as [batch * beams, ...]. Any other tensor that the cell uses
    must come through `tile_beam_merge_with_batch`.
    """

    kinf = 1e9  # The cost of what is impossible.
    _best: Any = staticmethod(topk)

    class OutputWrapper(NamedTuple):
        scores: Variable
        predicted_ids: Variable
        parent_ids: Variable

    class StateWrapper(NamedTuple):
        cell_states: Any
        log_probs: Variable
        finished: Variable
        lengths: Variable

    def __init__(
        self,
        cell: RNNCell,
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Function | None = None,
        output_fn: Function | None = None,
    ) -> None:
        if beam_size < 1:
            raise ValueError(f"beam_size must be positive, not {beam_size}")
        self.cell = cell
        self.start_token, self.end_token = start_token, end_token
        self.beam_size = beam_size
        self.embedding_fn, self.output_fn = embedding_fn, output_fn

    @staticmethod
    def tile_beam_merge_with_batch(x: Variable, beam_size: int) -> Variable:
        """Repeats each row `beam_size` times."""
        return gather(x, reshape(_for_each_beam(series.range(0, shape(x)[0], 1, "int64"), beam_size), [-1]))

    def _split_batch_beams(self, x: Variable) -> Variable:
        return _regrouped(x, [-1, self.beam_size], 1)

    def _merge_batch_beams(self, x: Variable) -> Variable:
        return _regrouped(x, [-1], 2)

    def _expand_to_beam_size(self, x: Variable) -> Variable:
        return _for_each_beam(x, self.beam_size)

    def _take(self, x: Variable, places: Variable) -> Variable:
        """One entry of `x` for each beam. The places count along its first two axes together."""
        return _regrouped(gather(_regrouped(x, [-1], 2), places), [-1, self.beam_size], 1)

    def _hand_over(self, operands: Any) -> Any:
        """The operands as the user's functions get them."""
        return operands

    def _embed(self, ids: Variable) -> Any:
        return ids if self.embedding_fn is None else self.embedding_fn(self._hand_over(ids))

    def _only_first(self, count: int, like: Variable) -> Variable:
        return assign(np.where(np.arange(count) == 0, 0, -self.kinf).astype(convert_dtype(like.dtype)))

    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Variable]:
        first = flatten(initial_cell_states)[0]
        self.batch_size = shape(first)[0]
        self.start_token_tensor = fill_constant([1], "int64", self.start_token)
        self.end_token_tensor = fill_constant([1], "int64", self.end_token)
        self._first_rows = _for_each_beam(series.range(0, self.batch_size, 1, "int64") * self.beam_size, self.beam_size)

        def filled(dtype: Any, value: int) -> Variable:
            return fill_constant_batch_size_like(first, [-1, self.beam_size], dtype, value)

        # All beams start alike, so only one may count.
        zeros = filled("float64" if convert_dtype(first.dtype) == "float64" else "float32", 0)
        log_probs = zeros + self._only_first(self.beam_size, zeros)
        cell_states = map_structure(self._expand_to_beam_size, initial_cell_states)
        finished = filled("bool", 0)
        states = self.StateWrapper(cell_states, log_probs, finished, filled("int64", 0))
        return self._embed(filled("int64", self.start_token)), states, finished

    def _beam_search_step(self, time: Variable, logits: Variable, next_cell_states: Any, beam_state: Any) -> Any:
        self.vocab_size = logits.shape[-1]
        # Only a beam's own best can be among the best of all, so the rest works on few numbers.
        count = min(self.beam_size, self.vocab_size) if self.vocab_size > 0 else self.beam_size
        probabilities, tokens = self._best(softmax(logits), count)
        # A finished beam has one way to go on, at no cost.
        ended = beam_state.finished.astype(logits.dtype)
        gains = elementwise_mul(clip(log(probabilities), -self.kinf, 0), 1 - ended, axis=0)
        gains = gains + unsqueeze(ended, [2]) * self._only_first(count, logits)
        totals = elementwise_add(gains, beam_state.log_probs, axis=0)
        scores, picks = self._best(reshape(totals, [-1, self.beam_size * count]), self.beam_size)

        parents = picks // count
        rows = reshape(parents + self._first_rows, [-1])
        goes_on = self._take(logical_not(beam_state.finished).astype("int64"), rows)
        tokens = self._take(reshape(tokens, [-1, count]), reshape(picks + self._first_rows * count, [-1]))
        tokens = (tokens - self.end_token_tensor) * goes_on + self.end_token_tensor
        states = self.StateWrapper(
            map_structure(lambda x: self._take(x, rows), next_cell_states),
            scores,
            equal(tokens, self.end_token_tensor),
            self._take(beam_state.lengths, rows) + goes_on,
        )
        return self.OutputWrapper(scores, tokens, parents), states

    def step(self, time: Variable, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Variable]:
        merged = map_structure(self._merge_batch_beams, (inputs, states.cell_states))
        logits, cell_states = map_structure(self._split_batch_beams, self.cell(*self._hand_over(merged), **kwargs))
        if self.output_fn is not None:
            logits = self.output_fn(self._hand_over(logits))
        outputs, states = self._beam_search_step(time, logits, cell_states, states)
        return outputs, states, self._embed(outputs.predicted_ids), states.finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Variable) -> tuple[Any, Any]:
        return gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states


def _for_each_beam(x: Variable, beam_size: int) -> Variable:
    return expand(unsqueeze(x, [1]), [1, beam_size] + [1] * (len(x.shape) - 1))


def _regrouped(x: Variable, leading: list[int], replaced: int) -> Variable:
    """`x` with the sizes `leading` instead of its first axes."""
    rest = [size if size >= 0 else shape(x)[axis] for axis, size in enumerate(x.shape) if axis >= replaced]
    return reshape(x, [*leading, *rest])


# Both loops carry the inputs, the states, which sequences have finished and their lengths. They give the outputs of all
# the steps, and what is carried at the end.


def _loop_at_once(advance: Callable[..., Any], carried: list[Any], last: int | None) -> tuple[Any, list[Any]]:
    steps: list[Any] = []
    while not steps or not (reduce_all(carried[2]) or (last is not None and len(steps) > last)):
        outputs, carried = advance(fill_constant([1], "int64", 0) + len(steps), *carried)
        steps.append(outputs)
    return map_structure(lambda *each: stack(list(each)), *steps), carried


def _loop_in_graph(
    advance: Callable[..., Any], start: list[Any], max_step_num: int | None, is_test: bool
) -> tuple[Any, list[Any]]:
    outer = default_main_program().current_block()
    carried = map_structure(assign, start)
    time = fill_constant([1], "int64", 0)
    last = None if max_step_num is None else fill_constant([1], "int64", max_step_num)
    more = fill_constant([1], "bool", True)
    with While(more, is_test).block():
        outputs, following = advance(time, *carried)
        with outer.as_current():
            collected = [create_array(each.dtype) for each in flatten(outputs)]
        for each, array in zip(flatten(outputs), collected):
            array_write(each, time, array)
        _assign_together(flatten(following), flatten(carried))
        increment(time)
        unfinished = logical_not(reduce_all(carried[2]), out=more if last is None else None)
        if last is not None:
            logical_and(unfinished, less_equal(time, last), out=more)
    stacked = [tensor_array_to_tensor(each, 0, use_stack=True)[0] for each in collected]
    return pack_sequence_as(outputs, stacked), carried


def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Steps until all sequences have finished, or for max_step_num + 1 steps. `kwargs` go to `decoder.step`.

    Returns the outputs at every step, the final states and, if asked for, the lengths. With `impute_finished`, the
    states of a finished sequence stay as they are.
    """

    def advance(time: Variable, inputs: Any, states: Any, finished: Variable, lengths: Variable) -> tuple[Any, Any]:
        outputs, next_states, next_inputs, next_finished = decoder.step(time, inputs, states, **kwargs)
        assert_same_structure((inputs, states), (next_inputs, next_states), check_types=False)
        next_lengths = lengths + logical_not(finished).astype("int64")
        if getattr(decoder, "tracks_own_finished", False):
            next_lengths = getattr(next_states, "lengths", next_lengths)
        else:
            next_finished = logical_or(next_finished, finished)
        if impute_finished:
            next_states = map_structure(lambda old, new: choose_rows(finished, old, new), states, next_states)
        return outputs, [next_inputs, next_states, next_finished, next_lengths]

    start = list(decoder.initialize(inits))
    start.append(zeros_like(start[2].astype("int64")))
    if mode.now.eager:
        outputs, (_, states, _, lengths) = _loop_at_once(advance, start, max_step_num)
    else:
        outputs, (_, states, _, lengths) = _loop_in_graph(advance, start, max_step_num, is_test)
    outputs, states = decoder.finalize(outputs, states, lengths)
    if not output_time_major:
        outputs = map_structure(swap_time_and_batch, outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)
