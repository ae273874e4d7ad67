"""Layers that reach out of the program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core, core
from ..framework import Operator, Variable, as_list, convert_dtype
from ..layer_helper import LayerHelper, call

__all__ = ["Assert", "Print", "py_func"]


def Print(
    input: Variable,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Variable:
    """Prints `summarize` elements on each of the first `first_n` runs. The gradient of the result is printed too."""
    attrs = {
        "first_n": first_n,
        "message": message,
        "summarize": summarize,
        "print_tensor_name": print_tensor_name,
        "print_tensor_type": print_tensor_type,
        "print_tensor_shape": print_tensor_shape,
        "print_tensor_lod": print_tensor_lod,
        "print_phase": print_phase.upper(),
    }
    return call("print", {"In": input}, attrs, layer=f"print_{input.name}")


def Assert(
    cond: Variable, data: Sequence[Variable] | None = None, summarize: int = 20, name: str | None = None
) -> Operator:
    """Ends the run with an error that shows `data`, unless `cond` is true."""
    return LayerHelper("assert", name=name).append_op(
        "assert", {"Cond": cond, "Data": data}, {}, {"summarize": summarize}
    )


def _register(function: Callable[..., Any], results: Sequence[Variable]) -> str:
    dtypes = [convert_dtype(result.dtype) for result in results]

    def on_tensors(arguments: list[Any]) -> list[Any]:
        returned = function(*arguments)
        values = list(returned) if isinstance(returned, (list, tuple)) else [returned] if dtypes else []
        tensors = [core.LoDTensor() for _ in values]
        for tensor, value, dtype in zip(tensors, values, dtypes):
            if value is not None:
                tensor.set(np.asarray(value, dtype), core.CPUPlace())
                tensor.set_lod(value.lod() if isinstance(value, core.LoDTensor) else [])
        return tensors

    return _core.register_host_function(on_tensors)


def py_func(
    func: Callable[..., Any],
    x: Any,
    out: Any,
    backward_func: Callable[..., Any] | None = None,
    skip_vars_in_backward_input: Any = None,
) -> Any:
    """Calls `func` on the LoDTensors of `x` to fill `out`, which the caller declares.

    `backward_func` gets x, out and out's gradients, less the skipped variables, and returns the gradients of x.
    """
    inputs, outputs = as_list(x), as_list(out)
    attrs = {
        "function": _register(func, outputs),
        "backward_function": backward_func and _register(backward_func, inputs),
        "backward_skip_vars": [variable.name for variable in as_list(skip_vars_in_backward_input)],
    }
    LayerHelper("py_func").append_op("py_func", {"X": inputs}, {"Out": outputs}, attrs)
    return out
