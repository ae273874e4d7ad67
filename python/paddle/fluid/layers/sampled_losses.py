"""Losses over many classes that score only a few for each example."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..framework import Variable, convert_dtype
from ..initializer import NumpyArrayInitializer, seed_for
from ..layer_helper import LayerHelper
from .tensor import assign, zeros_like

SAMPLERS = ("uniform", "log_uniform", "custom_dist")


def _alias_tables(distribution: Sequence[float] | None, classes: int) -> dict[str, np.ndarray]:
    """For Walker's method: a uniformly drawn class stays with some probability, or else becomes its alias."""
    probabilities = np.asarray([] if distribution is None else distribution, "float64")
    if probabilities.shape != (classes,) or not (probabilities.min() >= 0 and 0 < probabilities.sum() < np.inf):
        raise ValueError(f"nce: custom_dist must be {classes} probabilities")
    probabilities = probabilities / probabilities.sum()
    stays = (probabilities * classes).tolist()
    aliases = list(range(classes))
    light = [each for each in aliases if stays[each] < 1]
    heavy = [each for each in aliases if stays[each] >= 1]
    while light and heavy:
        filled, donor = light.pop(), heavy.pop()
        aliases[filled] = donor
        stays[donor] -= 1 - stays[filled]
        (light if stays[donor] < 1 else heavy).append(donor)
    return {
        "CustomDistProbs": probabilities.astype("float32"),
        "CustomDistAlias": np.array(aliases, "int32"),
        "CustomDistAliasProbs": np.minimum(stays, 1).astype("float32"),
    }


class NoiseContrast:
    """The op nce, with the tables that its sampler needs."""

    def __init__(
        self,
        helper: LayerHelper,
        classes: int,
        negatives: int | None,
        sampler: str,
        custom_dist: Sequence[float] | None,
        seed: int,
        is_sparse: bool,
    ) -> None:
        if sampler not in SAMPLERS:
            raise ValueError(f"nce: sampler must be one of {SAMPLERS}, not {sampler!r}")
        self._helper, self._seed = helper, seed
        self._tables = {
            slot: helper.create_parameter(
                None, table.shape, table.dtype, False, NumpyArrayInitializer(table), stop_gradient=True
            )
            for slot, table in (_alias_tables(custom_dist, classes) if sampler == "custom_dist" else {}).items()
        }
        self._attrs = {
            "num_total_classes": classes,
            "num_neg_samples": 10 if negatives is None else int(negatives),
            "sampler": SAMPLERS.index(sampler),
            "is_sparse": is_sparse,
        }

    def __call__(self, input: Variable, label: Variable, weight: Any, bias: Any, sample_weight: Any) -> Variable:
        inputs = {"Input": input, "Label": label, "Weight": weight, "Bias": bias, "SampleWeight": sample_weight}
        attrs = {**self._attrs, "seed": seed_for(input, self._seed)}
        outputs = ["Cost", "SampleLogits", "SampleLabels"]
        cost = self._helper.call_many("nce", {**inputs, **self._tables}, attrs, outputs)[0]
        return cost / (attrs["num_neg_samples"] + 1)


def nce(
    input: Variable,
    label: Variable,
    num_total_classes: int,
    sample_weight: Variable | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    num_neg_samples: int | None = None,
    name: str | None = None,
    sampler: str = "uniform",
    custom_dist: Sequence[float] | None = None,
    seed: int = 0,
    is_sparse: bool = False,
) -> Variable:
    """Noise-contrastive estimation: the loss of telling the label from random classes, over their number plus 1."""
    helper = LayerHelper("nce", name=name)
    weight = helper.create_parameter(param_attr, [num_total_classes, input.shape[1]], input.dtype)
    bias = helper.create_parameter(bias_attr, [num_total_classes, 1], input.dtype, is_bias=True)
    contrast = NoiseContrast(helper, num_total_classes, num_neg_samples, sampler, custom_dist, seed, is_sparse)
    return contrast(input, label, weight, bias, sample_weight)


def hsigmoid(
    input: Variable,
    label: Variable,
    num_classes: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
    path_table: Variable | None = None,
    path_code: Variable | None = None,
    is_custom: bool = False,
    is_sparse: bool = False,
) -> Variable:
    """The logistic losses along each label's path in a binary tree.

    A custom tree has `num_classes` inner nodes. Each example's are in `path_table`, and its turns in `path_code`.
    """
    if (path_table is not None, path_code is not None) != (bool(is_custom),) * 2:
        raise ValueError("hsigmoid: is_custom, path_table and path_code must be given together")
    nodes = num_classes if is_custom else num_classes - 1
    helper = LayerHelper("hierarchical_sigmoid", name=name)
    weight = helper.create_parameter(param_attr, [nodes, input.shape[1]], input.dtype)
    bias = helper.create_parameter(bias_attr, [nodes, 1], input.dtype, is_bias=True)
    return helper.call_many(
        "hierarchical_sigmoid",
        {"X": input, "W": weight, "Bias": bias, "Label": label, "PathTable": path_table, "PathCode": path_code},
        {"num_classes": num_classes, "is_sparse": is_sparse},
        ["Out", "PreOut", "W_Out"],
    )[0]


def sampled_softmax_with_cross_entropy(
    logits: Variable,
    label: Variable,
    num_samples: int,
    num_true: int = 1,
    remove_accidental_hits: bool = True,
    use_customized_samples: bool = False,
    customized_samples: Variable | None = None,
    customized_probabilities: Variable | None = None,
    seed: int = 0,
) -> Variable:
    """The cross entropy among each row's `num_true` labels and a log-uniform sample of the classes."""
    if label.shape[-1] not in (num_true, -1):
        raise ValueError(
            f"sampled_softmax_with_cross_entropy: num_true is {num_true}, but label is {list(label.shape)}"
        )
    helper = LayerHelper("sample_logits")
    inputs = {
        "Logits": logits,
        "Labels": label,
        "CustomizedSamples": customized_samples,
        "CustomizedProbabilities": customized_probabilities,
    }
    attrs = {
        "use_customized_samples": use_customized_samples,
        "remove_accidental_hits": remove_accidental_hits,
        "num_samples": num_samples,
        "seed": seed_for(logits, seed),
    }
    outputs = ["Samples", "Probabilities", "SampledLogits", "SampledLabels", "LogitsDim", "LabelsDim"]
    sampled = helper.call_many("sample_logits", inputs, attrs, outputs)[2]
    # The labels come first in each row.
    size = num_true + num_samples
    shares = assign(np.where(np.arange(size) < num_true, 1 / num_true, 0).astype(convert_dtype(logits.dtype)))
    inputs = {"Logits": sampled, "Label": zeros_like(sampled) + shares}
    return helper.call_many("softmax_with_cross_entropy", inputs, {"soft_label": True}, ["Loss", "Softmax"])[0]
