"""`core.ops`: an op as a function of its inputs, followed by each attribute's name and value."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

from ..missing import missing_name
from .framework import OpProtoHolder
from .layer_helper import LayerHelper

# Paddle's order of inputs and outputs, for the ops that are not simply from X, or X and Y, to one result. The caller
# passes an output that ends in "=", or its length, after the inputs. "-" is one that Oarlock does not compute.
_SIGNATURES = {
    "accuracy": "Out Indices Label -> Accuracy Correct= Total=",
    "argsort": "X -> Out Indices",
    "batch_norm": "X Scale Bias Mean Variance -> Y MeanOut= VarianceOut= SavedMean SavedVariance",
    "conv2d": "Input Filter -> Output",
    "conv2d_transpose": "Input Filter -> Output",
    "conv3d": "Input Filter -> Output",
    "cross_entropy": "X Label -> Y",
    "depthwise_conv2d": "Input Filter -> Output",
    "dropout": "X -> Out Mask",
    "fill_constant": "-> Out=",
    "flatten2": "X -> Out -",
    "gather": "X Index -> Out",
    "huber_loss": "X Y -> - Out",
    "instance_norm": "X Scale Bias -> Y SavedMean SavedVariance",
    "layer_norm": "X Scale Bias -> Y Mean Variance",
    "lookup_table": "W Ids -> Out",
    "lookup_table_v2": "W Ids -> Out",
    "lrn": "X -> Out -",
    "matmul": "X Y -> Out=",
    "modified_huber_loss": "X Y -> - Out",
    "reshape2": "X -> Out -",
    "sequence_pool": "X -> Out -",
    "slice": "Input -> Out",
    "smooth_l1_loss": "X Y -> - Out",
    "softmax_with_cross_entropy": "Logits Label -> Softmax Loss",
    "split": "X -> Out=",
    "squared_l2_distance": "X Y -> - Out",
    "squeeze2": "X -> Out -",
    "top_k": "X -> Out Indices",
    "transpose2": "X -> Out -",
    "unsqueeze2": "X -> Out -",
    "unstack": "X -> Y=",
    "where": "Condition X Y -> Out",
}


def _slots(op_type: str) -> tuple[list[str], list[str]]:
    if op_type in _SIGNATURES:
        inputs, outputs = map(str.split, _SIGNATURES[op_type].split("->"))
        return inputs, outputs
    proto = OpProtoHolder.instance().op_proto_map.get(op_type)
    inputs = sorted(slot.name for slot in proto.inputs if not slot.dispensable) if proto else []
    if proto is None or inputs not in (["X"], ["X", "Y"]) or len(proto.outputs) != 1:
        raise missing_name("paddle.fluid.core.ops", op_type)
    return inputs, [proto.outputs[0].name]


@functools.cache
def __getattr__(op_type: str) -> Callable[..., Any]:
    inputs, outputs = _slots(op_type)
    passed = [slot for slot in outputs if slot.endswith("=")]

    def run(*args: Any) -> Any:
        operands = list(itertools.takewhile(lambda each: not isinstance(each, str), args))
        attrs = args[len(operands) :]
        if not len(inputs) <= len(operands) <= len(inputs) + len(passed) or len(attrs) % 2:
            raise TypeError(f"core.ops.{op_type} takes {', '.join(inputs + passed)}, and then names and values in turn")
        given = dict(zip(passed, operands[len(inputs) :]))
        wanted = {slot.rstrip("="): given.get(slot) for slot in outputs if slot != "-"}
        helper = LayerHelper(op_type, name=op_type)
        made = iter(helper.call_many(op_type, dict(zip(inputs, operands)), dict(zip(attrs[::2], attrs[1::2])), wanted))
        results = tuple(None if slot == "-" else next(made) for slot in outputs)
        return results[0] if len(results) == 1 else results

    return run
