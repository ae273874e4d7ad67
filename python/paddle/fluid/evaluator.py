"""Metrics whose totals are variables, to which each run of the program adds its batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import layers, unique_name
from .executor import Executor
from .framework import DTypeLike, Program, Variable, program_guard
from .initializer import Constant
from .layer_helper import LayerHelper

__all__ = ["ChunkEvaluator", "DetectionMAP", "EditDistance"]


class Evaluator:
    """`metrics` are those of one batch. `states` are the totals, which start at zero."""

    def __init__(self, name: str, **kwargs: Any) -> None:
        self.states: list[Variable] = []
        self.metrics: list[Variable] = []
        self.helper = LayerHelper(name, **kwargs)

    def reset(self, executor: Executor, reset_program: Program | None = None) -> None:
        """Sets the accumulated states to zero."""
        program = Program() if reset_program is None else reset_program
        with program_guard(program):
            for state in self._states_in(program):
                layers.fill_constant(state.shape, state.dtype, 0, out=state)
        executor.run(program)

    def eval(self, executor: Executor, eval_program: Program | None = None) -> Any:
        """The metrics of all the batches since the last reset."""
        raise NotImplementedError

    def _create_state(self, suffix: str, dtype: DTypeLike, shape: Sequence[int]) -> Variable:
        name = f"{unique_name.generate(self.helper.name)}_{suffix}"
        state = self.helper.create_global_variable(name=name, persistable=True, dtype=dtype, shape=shape)
        self.helper.set_variable_initializer(state, Constant(0))
        self.states.append(state)
        return state

    def _accumulate(self, suffix: str, batch: Variable) -> Variable:
        state = self._create_state(suffix, batch.dtype, [1])
        return layers.sums([state, batch], out=state)

    def _states_in(self, program: Program) -> list[Variable]:
        return [
            program.global_block().create_var(name=state.name, shape=state.shape, dtype=state.dtype, persistable=True)
            for state in self.states
        ]

    def _totals(self, executor: Executor, program: Program | None) -> list[Any]:
        program = Program() if program is None else program
        return executor.run(program, fetch_list=self._states_in(program))


class ChunkEvaluator(Evaluator):
    """Precision, recall and F1 of `layers.chunk_eval`."""

    def __init__(
        self,
        input: Variable,
        label: Variable,
        chunk_scheme: str,
        num_chunk_types: int,
        excluded_chunk_types: Sequence[int] | None = None,
    ) -> None:
        super().__init__("chunk_eval")
        *self.metrics, inferred, labelled, correct = layers.chunk_eval(
            input, label, chunk_scheme, num_chunk_types, excluded_chunk_types
        )
        self.num_infer_chunks = self._accumulate("num_infer_chunks", inferred)
        self.num_label_chunks = self._accumulate("num_label_chunks", labelled)
        self.num_correct_chunks = self._accumulate("num_correct_chunks", correct)

    def eval(self, executor: Executor, eval_program: Program | None = None) -> tuple[np.ndarray, ...]:
        inferred, labelled, correct = (total.item() for total in self._totals(executor, eval_program))
        wholes = (inferred, labelled, (inferred + labelled) / 2)
        return tuple(np.array([correct and correct / whole], "float32") for whole in wholes)


class EditDistance(Evaluator):
    """The mean normalised edit distance, and the share of the sequences that have any error."""

    def __init__(
        self, input: Variable, label: Variable, ignored_tokens: Sequence[int] | None = None, **kwargs: Any
    ) -> None:
        super().__init__("edit_distance", **kwargs)
        distances, count = layers.edit_distance(input, label, ignored_tokens=ignored_tokens)
        right = layers.equal(distances, layers.fill_constant([1], "float32", 0))
        wrong = layers.elementwise_sub(count, layers.reduce_sum(layers.cast(right, "int64")))
        total = layers.reduce_sum(distances)
        self.metrics = [total, wrong]
        self.total_distance = self._accumulate("total_distance", total)
        self.seq_num = self._accumulate("seq_num", count)
        self.instance_error = self._accumulate("instance_error", wrong)

    def eval(self, executor: Executor, eval_program: Program | None = None) -> tuple[np.ndarray, ...]:
        total, count, wrong = (each.item() for each in self._totals(executor, eval_program))
        return tuple(np.array([part / count if count else np.nan], "float32") for part in (total, wrong))


class DetectionMAP(Evaluator):
    """The mean average precision of detections: see `layers.detection_map`."""

    def __init__(
        self,
        input: Variable,
        gt_label: Variable,
        gt_box: Variable,
        gt_difficult: Variable | None = None,
        class_num: int | None = None,
        background_label: int = 0,
        overlap_threshold: float = 0.5,
        evaluate_difficult: bool = True,
        ap_version: str = "integral",
    ) -> None:
        super().__init__("map_eval")
        if class_num is None:
            raise ValueError("class_num must be given")
        columns = [layers.cast(each, gt_box.dtype) for each in (gt_label, gt_difficult) if each is not None]
        arguments = (input, layers.concat([*columns, gt_box], 1), class_num, background_label, overlap_threshold)
        self.cur_map = layers.detection_map(*arguments, evaluate_difficult, ap_version=ap_version)
        kinds = {"pos_count": "int32", "true_pos": input.dtype, "false_pos": input.dtype}
        totals = [self._create_state(f"accum_{name}", dtype, [1]) for name, dtype in kinds.items()]
        self.has_state = self._create_state("has_state", "int32", [1])
        self.states = [self.has_state]  # The others are not read while it is 0.
        self.accum_map = layers.detection_map(
            *arguments, evaluate_difficult, self.has_state, totals, totals, ap_version
        )
        layers.fill_constant([1], "int32", 1, out=self.has_state)

    def get_map_var(self) -> tuple[Variable, Variable]:
        """The variables to fetch: the figure of one batch, and that of all since the last reset."""
        return self.cur_map, self.accum_map
