"""Sequence labelling."""

from __future__ import annotations

from typing import Any

from ..framework import Variable
from ..layer_helper import LayerHelper
from ..param_attr import ParamAttr

__all__ = ["crf_decoding"]


def crf_decoding(
    input: Variable, param_attr: Any, label: Variable | None = None, length: Variable | None = None
) -> Variable:
    """The best tags under the transitions that `param_attr` names; with `label`, 1 where each is right."""
    helper = LayerHelper("crf_decoding")
    transition = helper.get_parameter(ParamAttr._to_attr(param_attr).name)
    inputs = {"Emission": input, "Transition": transition, "Label": label, "Length": length}
    return helper.call("crf_decoding", inputs, slot="ViterbiPath")
