"""`to_static`. It traces, and rewrites no source."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from ..fluid.dygraph.layers import Layer
from ..fluid.dygraph.tracing import Input, Trace, TracedFunction, is_tensor_like
from ..fluid.nested import map_leaves
from ..framework.serialization import check_options
from ..tensor.classes import Tensor


class StaticFunction(TracedFunction):
    """What `to_static` makes of a function."""

    _tensor_class = Tensor

    def arguments_for(self, input_spec: Sequence[Any] | None) -> tuple[Any, Any]:
        """What to trace it with: that spec, or else the declared one, or else the arguments of the last call."""
        if input_spec is None and self._input_spec is None and self._last is not None:
            return self._last.arguments
        spec = list((self._input_spec if input_spec is None else input_spec) or ())
        try:
            inspect.signature(self.dygraph_function).bind(*spec)
        except TypeError as error:
            raise ValueError(f"input_spec must describe the arguments, unless the function has run: {error}") from None
        return map_leaves(_described, spec), {}

    def get_concrete_program(self, *args: Any, **kwargs: Any) -> tuple[Trace, Trace]:
        """The trace for those tensors or InputSpecs, twice: Paddle gives a program and its runner."""
        trace = self.trace(*map_leaves(_described, (args, kwargs)))
        return trace, trace

    def get_traced_count(self) -> int:
        """How many programs it keeps."""
        return sum(map(len, self._traces.values()))

    @property
    def concrete_program(self) -> Trace:
        """The trace of the last call, or of `input_spec`."""
        return self._last or self.trace(*self.arguments_for(None))

    @property
    def main_program(self) -> Any:
        return self.concrete_program.main_program

    @property
    def inputs(self) -> list[Any]:
        return self.concrete_program.inputs

    @property
    def outputs(self) -> list[Any]:
        return self.concrete_program.outputs

    def rollback(self) -> Callable[..., Any]:
        """The plain function. If it is a method, its object gets it back."""
        function = self.dygraph_function
        if inspect.ismethod(function):
            setattr(function.__self__, function.__name__, function)
        return function


def _described(value: Any) -> Any:
    return Input.like(value, named=True) if is_tensor_like(value) else value


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = None,
    **kwargs: Any,
) -> Any:
    """Makes a function, or a layer's `forward`, run as an optimised program, in training too.

    Python runs only while it is traced, so it cannot branch on a tensor's value: use `static.nn.cond` and `while_loop`.
    """
    check_options("to_static", kwargs, "full_graph")
    if function is None:
        return functools.partial(to_static, input_spec=input_spec)
    if isinstance(function, Layer):
        function.forward = to_static(function.forward, input_spec)  # type: ignore[method-assign]
        return function
    if isinstance(function, TracedFunction):
        return StaticFunction(function.dygraph_function, input_spec or function._input_spec)
    return StaticFunction(function, input_spec)


def enable_to_static(enable_to_static_bool: bool) -> None:
    """With False, all such functions run op by op, which helps to debug them."""
    TracedFunction.enabled = bool(enable_to_static_bool)


def not_to_static(func: Any = None) -> Any:
    """Asks that the function's source be left as it is, as every function's is. Its ops still join the program."""
    return not_to_static if func is None else func


def ignore_module(modules: list[Any]) -> None:
    """The same as `not_to_static`, for whole modules."""


def set_code_level(level: int = 100, also_to_stdout: bool = False) -> None:
    """Has no effect: there is no rewritten code to print."""


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """Has no effect: tracing keeps no log."""
