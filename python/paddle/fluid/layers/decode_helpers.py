"""How a BasicDecoder chooses each token and the input that follows it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..framework import Variable
from .arrays import array_length, array_read, array_write, lod_rank_table, lod_tensor_to_array
from .cells import swap_time_and_batch
from .choosing import sampling_id
from .dense import softmax
from .elementwise import equal, less_equal
from .loops import as_one_sequence
from .shapes import squeeze
from .tensor import argmax, fill_constant, fill_constant_batch_size_like, zeros_like
from .utils import map_structure

__all__ = ["DecodeHelper", "GreedyEmbeddingHelper", "SampleEmbeddingHelper", "TrainingHelper"]


class DecodeHelper:
    """Tells a BasicDecoder how to sample, and what to read next."""

    def initialize(self) -> tuple[Any, Variable]:
        """The first inputs, and which sequences have finished already."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def sample(self, time: Variable, outputs: Any, states: Any) -> Variable:
        """A token for each sequence."""
        raise NotImplementedError(f"{type(self).__name__} must define sample")

    def next_inputs(self, time: Variable, outputs: Any, states: Any, sample_ids: Variable) -> tuple[Variable, Any, Any]:
        """Which sequences have finished, the next inputs and the next states."""
        raise NotImplementedError(f"{type(self).__name__} must define next_inputs")


class TrainingHelper(DecodeHelper):
    """Takes each step's input from `inputs`, whatever the decoder has chosen."""

    def __init__(self, inputs: Any, sequence_length: Variable, time_major: bool = False) -> None:
        self.inputs = inputs
        self.sequence_length = sequence_length
        self.time_major = time_major

    def initialize(self) -> tuple[Any, Variable]:
        zero = fill_constant([1], "int64", 0)

        # An array, since the gradient of a slice would cost all the steps at each step.
        def as_steps(x: Variable) -> Variable:
            whole = as_one_sequence(x if self.time_major else swap_time_and_batch(x))
            steps = lod_tensor_to_array(whole, lod_rank_table(whole))
            return array_write(zeros_like(array_read(steps, zero)), array_length(steps), steps)

        self._steps = map_structure(as_steps, self.inputs)
        self._lengths = self.sequence_length.astype("int64")
        return self._at(zero)

    def _at(self, time: Variable) -> tuple[Any, Variable]:
        inputs = map_structure(lambda steps: squeeze(array_read(steps, time), [0]), self._steps)
        return inputs, less_equal(self._lengths, time)

    def sample(self, time: Variable, outputs: Any, states: Any) -> Variable:
        return argmax(outputs, -1)

    def next_inputs(self, time: Variable, outputs: Any, states: Any, sample_ids: Variable) -> tuple[Variable, Any, Any]:
        inputs, finished = self._at(time + 1)
        return finished, inputs, states


class GreedyEmbeddingHelper(DecodeHelper):
    """Chooses the likeliest token, and feeds its embedding back in."""

    def __init__(self, embedding_fn: Callable[[Variable], Any], start_tokens: Variable, end_token: int) -> None:
        self.embedding_fn = embedding_fn
        self.start_tokens = start_tokens
        self.end_token = fill_constant([1], "int64", end_token)

    def initialize(self) -> tuple[Any, Variable]:
        return self.embedding_fn(self.start_tokens), fill_constant_batch_size_like(self.start_tokens, [-1], "bool", 0)

    def sample(self, time: Variable, outputs: Any, states: Any) -> Variable:
        return argmax(outputs, -1)

    def next_inputs(self, time: Variable, outputs: Any, states: Any, sample_ids: Variable) -> tuple[Variable, Any, Any]:
        return equal(sample_ids, self.end_token), self.embedding_fn(sample_ids), states


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Draws each token from the softmax of the outputs over `softmax_temperature`."""

    def __init__(
        self,
        embedding_fn: Callable[[Variable], Any],
        start_tokens: Variable,
        end_token: int,
        softmax_temperature: float | None = None,
        seed: int | None = None,
    ) -> None:
        if softmax_temperature is not None and not softmax_temperature > 0:
            raise ValueError(f"softmax_temperature must be positive, not {softmax_temperature}")
        super().__init__(embedding_fn, start_tokens, end_token)
        self.softmax_temperature = softmax_temperature
        self.seed = seed

    def sample(self, time: Variable, outputs: Any, states: Any) -> Variable:
        logits = outputs if self.softmax_temperature is None else outputs / self.softmax_temperature
        return sampling_id(softmax(logits), seed=self.seed or 0)
