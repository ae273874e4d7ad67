"""Static graphs, under Paddle 2's names."""

from __future__ import annotations

from typing import Any

from .. import fluid
from ..device import get_place
from ..fluid import (
    BuildStrategy,
    CompiledProgram,
    ExecutionStrategy,
    Program,
    Variable,
    WeightNormParamAttr,
    cpu_places,
    cuda_places,
    default_main_program,
    default_startup_program,
    device_guard,
    global_scope,
    layers,
    load,
    load_program_state,
    name_scope,
    program_guard,
    scope_guard,
    set_program_state,
)
from ..fluid.core import Scope
from ..fluid.optimizer import ExponentialMovingAverage
from ..missing import explain_missing
from ..tensor.creation import create_parameter
from ..tensor.dispatch import Value, adopt
from ..tensor.indexing import assigned
from . import amp, nn
from .input import data
from .input_spec import InputSpec
from .io import (
    deserialize_persistables,
    deserialize_program,
    load_from_file,
    load_inference_model,
    normalize_program,
    save,
    save_inference_model,
    save_to_file,
    serialize_persistables,
    serialize_program,
)
from .nn import py_func
from .wrapping import adopted

append_backward = adopted(fluid.backward.append_backward)
gradients = adopted(fluid.gradients)
create_global_var = adopted(layers.create_global_var)
accuracy, auc = adopted(layers.accuracy), adopted(layers.auc)


class Executor(fluid.Executor):
    """Runs programs at a place or device; by default, that of `set_device`."""

    def __init__(self, place: Any = None) -> None:
        super().__init__(get_place(place))


def Print(
    input: Value,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Value:
    """The input, which is printed whenever it is computed. There is only one layout, so that is not."""
    shown = print_tensor_name, print_tensor_type, print_tensor_shape, print_tensor_lod
    return adopt(layers.Print(input, first_n, message, summarize, *shown, print_phase))


def setitem(x: Value, index: Any, value: Any) -> Value:
    """A copy of x with `value` at x[index]."""
    return assigned(x, index, value)


__getattr__ = explain_missing(__name__)
