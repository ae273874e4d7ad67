# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (amp, control_flow, expansion, input, input_spec, io, nn, wrapping)
from paddle import (fluid)
from paddle.device import (get_place)
from paddle.fluid import (layers)
from paddle.fluid._core import (Scope)
from paddle.fluid.compiler import (BuildStrategy, CompiledProgram, ExecutionStrategy)
from paddle.fluid.executor import (Executor as _Executor, global_scope, scope_guard)
from paddle.fluid.framework.defaults import (default_main_program, default_startup_program, program_guard)
from paddle.fluid.framework.environment import (cpu_places, cuda_places, device_guard)
from paddle.fluid.framework.operator import (name_scope)
from paddle.fluid.framework.program import (Program)
from paddle.fluid.framework.variable import (Variable)
from paddle.fluid.io.checkpoint import (load, load_program_state, set_program_state)
from paddle.fluid.optimizer.averaging import (ExponentialMovingAverage)
from paddle.fluid.param_attr import (WeightNormParamAttr)
from paddle.static.input import (data)
from paddle.static.input_spec import (InputSpec)
from paddle.static.io import (deserialize_persistables, deserialize_program, load_from_file, load_inference_model,
    normalize_program, save, save_inference_model, save_to_file, serialize_persistables, serialize_program)
from paddle.static.wrapping import (adopted)
from paddle.tensor.creation import (create_parameter)
from paddle.tensor.dispatch import (adopt)
from paddle.tensor.indexing import (assigned)

__all__ = ['BuildStrategy', 'CompiledProgram', 'ExecutionStrategy', 'Executor', 'ExponentialMovingAverage', 'InputSpec',
    'Print', 'Program', 'Scope', 'Variable', 'WeightNormParamAttr', 'accuracy', 'adopt', 'adopted', 'amp',
    'append_backward', 'assigned', 'auc', 'control_flow', 'cpu_places', 'create_global_var', 'create_parameter',
    'cuda_places', 'data', 'default_main_program', 'default_startup_program', 'deserialize_persistables',
    'deserialize_program', 'device_guard', 'expansion', 'fluid', 'get_place', 'global_scope', 'gradients', 'input',
    'input_spec', 'io', 'layers', 'load', 'load_from_file', 'load_inference_model', 'load_program_state', 'name_scope',
    'nn', 'normalize_program', 'program_guard', 'py_func', 'save', 'save_inference_model', 'save_to_file',
    'scope_guard', 'serialize_persistables', 'serialize_program', 'set_program_state', 'setitem', 'wrapping']

class Executor(_Executor):
    """Runs programs at a place or device; by default, that of `set_device`."""
    def __init__(self, place: Any = None) -> None: ...
def Print(input: Any, first_n: int = -1, message: str | None = None, summarize: int = 20, print_tensor_name: bool = True, print_tensor_type: bool = True, print_tensor_shape: bool = True, print_tensor_layout: bool = True, print_tensor_lod: bool = True, print_phase: str = 'both') -> Any:
    """The input, which is printed whenever it is computed. There is only one layout, so that is not."""
def accuracy(input: Variable, label: Variable, k: int = 1, correct: Variable | None = None, total: Variable | None = None) -> Variable:
    """The share of rows whose label is among their `k` best classes. `correct` and `total` receive the counts."""
def append_backward(loss: Variable, parameter_list: Sequence[Variable | str] | None = None, no_grad_set: Iterable[Variable | str] | None = None, callbacks: Any = None, checkpoints: Any = None) -> list[tuple[Variable, Variable]]:
    """Returns each trainable parameter that the loss depends on, with its gradient."""
def auc(input: Variable, label: Variable, curve: str = 'ROC', num_thresholds: int = 4095, topk: int = 1, slide_steps: int = 1) -> tuple[Variable, Variable, list[Variable]]:
    """The area over all batches, that over the last `slide_steps`, and the four statistics, recent ones first."""
def create_global_var(shape: Sequence[int], value: float, dtype: Any, persistable: bool = False, force_cpu: bool = False, name: str | None = None) -> Variable:
    """A variable of block 0 that the startup program fills."""
def gradients(targets: Variable | Sequence[Variable], inputs: Variable | Sequence[Variable], target_gradients: Variable | Sequence[Variable | None] | None = None, no_grad_set: Iterable[Variable | str] | None = None) -> list[Variable | None]:
    """The gradient of the targets' sum for each input, or None where there is none. It can be differentiated again."""
def py_func(func: Callable[..., Any], x: Any, out: Any, backward_func: Callable[..., Any] | None = None, skip_vars_in_backward_input: Any = None) -> Any:
    """Calls `func` on the LoDTensors of `x` to fill `out`, which the caller declares."""
def setitem(x: Any, index: Any, value: Any) -> Any:
    """A copy of x with `value` at x[index]."""
