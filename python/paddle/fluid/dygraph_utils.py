"""Private names of Paddle that users' own layers call."""

from __future__ import annotations

from .framework import Variable
from .layer_helper import call


def _append_activation_in_dygraph(
    input: Variable, act: str | None = None, use_cudnn: bool | None = None, use_mkldnn: bool | None = None
) -> Variable:
    return input if act is None else call(act, {"X": input})


def _append_bias_in_dygraph(input: Variable, bias: Variable | None = None, axis: int = 1) -> Variable:
    return input if bias is None else call("elementwise_add", {"X": input, "Y": bias}, {"axis": axis})
