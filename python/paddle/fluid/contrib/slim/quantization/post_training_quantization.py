"""Quantising a saved model without training it."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .... import core, io
from ....executor import Executor, _fetch_var, global_scope, scope_guard
from ....framework import Program
from ....framework.ir_graph import Graph, IrGraph
from ....reader import DataLoader
from . import calibration, freezing
from .quantization_pass import _WITH_OUTPUT_SCALES, AddQuantDequantPass, QuantizationTransformPass
from .simulation import FACTORS, check_choices, forward_ops, highest_level, is_real, result_of

__all__ = ["PostTrainingQuantization", "WeightQuantization"]

_WEIGHT_KINDS = ("abs_max", "channel_wise_abs_max")


class PostTrainingQuantization:
    """Finds the activations' scales by running samples, and freezes the model.

    `algo` is "KL", which clips rare magnitudes; "abs_max", which clips none; or "min_max", which only notes ranges in
    the ops' attributes. Only ranges and histograms are kept, so no cache file is written; "KL" reads the samples twice.
    """

    def __init__(
        self,
        executor: Any = None,
        scope: Any = None,
        model_dir: Any = None,
        model_filename: Any = None,
        params_filename: Any = None,
        batch_generator: Any = None,
        sample_generator: Any = None,
        batch_size: int = 10,
        batch_nums: int | None = None,
        algo: str = "KL",
        quantizable_op_type: Sequence[str] = ("conv2d", "depthwise_conv2d", "mul"),
        is_full_quantize: bool = False,
        activation_bits: int = 8,
        weight_bits: int = 8,
        activation_quantize_type: str = "range_abs_max",
        weight_quantize_type: str = "channel_wise_abs_max",
        is_use_cache_file: bool = False,
        cache_dir: str = "./temp_post_training",
    ) -> None:
        if executor is None or model_dir is None or (batch_generator is None and sample_generator is None):
            raise ValueError("PostTrainingQuantization needs an executor, a model_dir and a generator")
        others = AddQuantDequantPass._supported_quantizable_op_type
        self._types = [*FACTORS, *others] if is_full_quantize else list(quantizable_op_type)
        check_choices("quantizable_op_type", self._types, [*FACTORS, *others])
        check_choices("algo", [algo], ("KL", "abs_max", "min_max"))
        check_choices(
            "activation_quantize_type", [activation_quantize_type], ("range_abs_max", "moving_average_abs_max")
        )
        check_choices("weight_quantize_type", [weight_quantize_type], _WEIGHT_KINDS)
        self._executor, self._scope, self._algo = executor, scope or global_scope(), algo
        self._files = model_dir, model_filename, params_filename
        self._generators, self._batch_size, self._batch_nums = (
            (batch_generator, sample_generator),
            batch_size,
            batch_nums,
        )
        self._levels = highest_level(activation_bits) + 1
        where = self._scope, executor.place
        kinds = activation_quantize_type, weight_quantize_type
        products, others = ([each for each in self._types if each in known] for known in (FACTORS, others))
        self._passes: list[Any] = [
            QuantizationTransformPass(*where, weight_bits, activation_bits, *kinds, quantizable_op_type=products),
            AddQuantDequantPass(*where, quant_bits=activation_bits, quantizable_op_type=others),
        ]
        self._program: Any = None

    def _samples(self, program: Program, names: list[str]) -> Iterator[tuple[str, np.ndarray]]:
        feeds = [program.global_block().var(name) for name in self._feeds]
        loader = DataLoader.from_generator(feeds, capacity=4)
        if self._generators[1] is None:
            loader.set_batch_generator(self._generators[0], self._executor.place)
        else:
            loader.set_sample_generator(self._generators[1], self._batch_size, False, self._executor.place)
        count = 0
        for feed in itertools.islice(loader(), self._batch_nums or None):
            count += 1
            yield from zip(names, self._executor.run(program, feed, names, scope=self._scope))
        if count == 0:
            raise ValueError("the generator gave no samples to find the scales from")

    def _thresholds(self, program: Program, ranges: dict[str, tuple[float, float]]) -> dict[str, float]:
        largest = {name: max(-low, high, 0.0) for name, (low, high) in ranges.items()}
        if self._algo != "KL":
            return largest
        counts = {name: np.zeros(calibration.BINS, "int64") for name in largest}
        for name, value in self._samples(program, list(largest)):
            magnitudes = np.minimum(np.abs(value[value != 0]), largest[name])  # Zeros are exact on any scale.
            counts[name] += np.histogram(magnitudes, calibration.BINS, (0, largest[name] or 1))[0]
        return {
            name: top * calibration.least_divergent_fraction(counts[name], self._levels)
            for name, top in largest.items()
        }

    def quantize(self) -> Program:
        """Returns the quantised program. Its weights are in the scope."""
        with scope_guard(self._scope):
            program, self._feeds, targets = io.load_inference_model(self._files[0], self._executor, *self._files[1:])
        self._targets, block = [target.name for target in targets], program.global_block()
        chosen, measured = forward_ops(block, self._types), forward_ops(block, _WITH_OUTPUT_SCALES)
        names = [name for op in chosen for name in op.input_arg_names] + list(map(result_of, measured))
        ranges = {name: (np.inf, -np.inf) for name in names if is_real(block.var(name))}
        for name, value in self._samples(program, list(ranges)):
            ranges[name] = float(value.min(initial=ranges[name][0])), float(value.max(initial=ranges[name][1]))
        thresholds = self._thresholds(program, {k: v for k, v in ranges.items() if not block.var(k).persistable})

        for op in (op for op in measured if result_of(op) in thresholds):
            if self._algo == "min_max":
                for attr, bound in zip(("out_min", "out_max"), ranges[result_of(op)]):
                    op._set_attr(attr, bound)
            else:
                op._set_attr("out_threshold", thresholds[result_of(op)])
        if self._algo == "min_max":
            for op in chosen:
                op._set_attr("quantization_type", "post_min_max")
                for name in ranges.keys() & op.input_arg_names:
                    op._set_attr(f"{name}.min", ranges[name][0])
                    op._set_attr(f"{name}.max", ranges[name][1])
        self._program = program if self._algo == "min_max" else self._frozen(program, thresholds)
        return self._program

    def _frozen(self, program: Program, thresholds: dict[str, float]) -> Program:
        # A loaded program keeps its own weights; this one must read the levels that go into the scope.
        graph = IrGraph(Graph(core.ProgramDesc(program.desc.serialize_to_string())), for_test=True)
        for each in self._passes:
            each.apply(graph)
        program = graph.to_program()
        for op in program.global_block().ops:
            if op.has_attr("quantization_type"):
                op._set_attr("quantization_type", f"post_{self._algo.lower()}")
            if "InScale" in op.input_names and op.input("X")[0] in thresholds:
                scale = self._scope.var(op.input("InScale")[0]).get_tensor()
                scale.set(np.full_like(np.array(scale), thresholds[op.input("X")[0]]), self._executor.place)
        freezing.freeze(program, self._scope, self._executor.place)
        return program

    def save_quantized_model(
        self, save_model_path: Any, model_filename: Any = None, params_filename: Any = None
    ) -> None:
        """Saves what `quantize` made, as an inference model."""
        if self._program is None:
            raise RuntimeError("call quantize before save_quantized_model")
        targets = [self._program.global_block().var(name) for name in self._targets]
        with scope_guard(self._scope):
            io.save_inference_model(
                save_model_path, self._feeds, targets, self._executor, self._program, model_filename, params_filename
            )


class WeightQuantization:
    """Shrinks a saved model's files by storing its weights as integers, which Paddle Lite restores on loading."""

    def __init__(self, model_dir: Any, model_filename: Any = None, params_filename: Any = None) -> None:
        self._files = model_dir, model_filename, params_filename

    def quantize_weight_to_int(
        self,
        save_model_dir: Any,
        save_model_filename: Any = None,
        save_params_filename: Any = None,
        quantizable_op_type: Sequence[str] = ("conv2d", "mul"),
        weight_bits: int = 8,
        weight_quantize_type: str = "channel_wise_abs_max",
        generate_test_model: bool = False,
        threshold_rate: float = 0.0,
    ) -> None:
        """Saves `quantized_model` in that folder; and `test_model`, with the same rounding in floats, if asked to.

        With "abs_max", the fraction `threshold_rate` of each weight's elements, the largest, are clipped.
        """
        check_choices("quantizable_op_type", quantizable_op_type, ("conv2d", "depthwise_conv2d", "mul"))
        check_choices("weight_quantize_type", [weight_quantize_type], _WEIGHT_KINDS)
        if weight_bits not in (8, 16) or not 0 <= threshold_rate < 1:
            raise ValueError(
                f"weight_bits is 8 or 16 and threshold_rate below 1, not {weight_bits} and {threshold_rate}"
            )
        for folder in ["quantized_model"] + ["test_model"] * generate_test_model:
            executor = Executor()
            with scope_guard(core.Scope()):
                program, feeds, targets = io.load_inference_model(self._files[0], executor, *self._files[1:])
                block, steps = program.global_block(), {}
                for op in forward_ops(block, quantizable_op_type):
                    for name in (name for name in op.input_arg_names if block.var(name).persistable):
                        if name not in steps:
                            axis = None if weight_quantize_type == "abs_max" else int(op.type == "mul")
                            steps[name] = _round(name, axis, weight_bits, threshold_rate, folder == "test_model")
                        op._set_attr("quantization_type", f"post_weight_{weight_quantize_type}")
                        op._set_attr("quantize_weight_bits", weight_bits)
                        op._set_attr(f"{name}_quant_scale", steps[name])
                path = os.path.join(save_model_dir, folder)
                io.save_inference_model(
                    path, feeds, targets, executor, program, save_model_filename, save_params_filename
                )


def _round(name: str, axis: int | None, bits: int, clipped: float, as_floats: bool) -> list[float]:
    """Rounds that weight in the global scope, and returns the distance between levels, for each channel."""
    weight = np.asarray(_fetch_var(name))
    scales = freezing.largest_magnitudes(weight, axis)
    if axis is None and clipped:
        scales = np.full_like(scales, np.quantile(np.abs(weight), 1 - clipped))
    levels, steps = freezing.levels_of(weight, scales, bits), scales / highest_level(bits)
    stored = (levels * steps).astype(weight.dtype) if as_floats else levels.astype(f"int{bits}")
    global_scope().var(name).get_tensor().set(stored, core.CPUPlace())
    return steps.reshape(-1).tolist()
