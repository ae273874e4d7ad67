"""Fluid's ways from eager code to a program. All of them trace."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .. import core
from ..executor import Executor, scope_guard
from ..framework import Program, VarBase, as_list
from ..framework.eager import no_grad
from ..io.inference_model import save_inference_model
from ..io.variables import PathLike
from ..layers.utils import flatten
from .layers import Layer
from .tracing import Input, Trace, TracedFunction

__all__ = ["ProgramTranslator", "StaticModelRunner", "TracedLayer", "declarative", "dygraph_to_static_func"]


def _export(trace: Trace, dirname: PathLike, feed: Sequence[int] | None, fetch: Sequence[int] | None) -> None:
    inputs, outputs = (
        everything if chosen is None else [everything[index] for index in chosen]
        for everything, chosen in ((trace.inputs, feed), (trace.outputs, fetch))
    )
    with scope_guard(core.Scope()):
        save_inference_model(dirname, [each.name for each in inputs], outputs, Executor(), trace.main_program)


class TracedLayer:
    """A layer's program, for inference and export. `trace` makes one."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    @property
    def program(self) -> Program:
        return self._trace.main_program

    @staticmethod
    def trace(layer: Layer, inputs: Any) -> tuple[Any, TracedLayer]:
        """The layer's results for those inputs, and the layer as a program that takes other batch sizes too."""
        tensors = as_list(inputs)
        described = [Input(each.shape, each.dtype, f"feed_{n}", each.stop_gradient) for n, each in enumerate(tensors)]
        trace = Trace(layer, described, {}, VarBase, layer)
        results = trace.run(tensors)
        # The program keeps any size that the code has read from an input; its ops take whatever they are fed.
        for variable in trace.inputs:
            variable.desc.set_need_check_feed(False)
        return results, TracedLayer(trace)

    def set_strategy(self, build_strategy: Any = None, exec_strategy: Any = None) -> None:
        """Has no effect: every program is optimised in the same way."""

    @no_grad
    def __call__(self, inputs: Any) -> list[Any]:
        """The results as a list of arrays."""
        named = isinstance(inputs, dict)
        given = [inputs[each.name] for each in self._trace.inputs] if named else as_list(inputs)
        tensors = [each if isinstance(each, VarBase) else VarBase(each) for each in given]
        return [each.numpy() for each in flatten(self._trace.run(tensors)) if isinstance(each, VarBase)]

    def save_inference_model(
        self, dirname: PathLike, feed: Sequence[int] | None = None, fetch: Sequence[int] | None = None
    ) -> None:
        """Exports it with the inputs and results at those positions, or all."""
        _export(self._trace, dirname, feed, fetch)


class StaticModelRunner(Layer):
    """An inference model as a layer that can be trained further."""

    def __init__(
        self, model_dir: PathLike, model_filename: str | None = None, params_filename: str | None = None
    ) -> None:
        from ...jit import load

        super().__init__()
        self.model = load(model_dir, model_filename=model_filename, params_filename=params_filename)
        self.train()

    def forward(self, *args: Any) -> Any:
        """The results for those feeds, in their saved order."""
        return self.model(*args)


class _Declarative(TracedFunction):
    def trace_for(self, args: Any, kwargs: Any) -> tuple[Trace | None, list[Any]]:
        trace, tensors = super().trace_for(args, kwargs)
        ProgramTranslator._latest = trace or ProgramTranslator._latest
        return trace, tensors


def declarative(func: Callable[..., Any]) -> Any:
    """Makes eager calls of the function run as a program. It branches on tensors with `layers.cond`, not with `if`."""
    return func if isinstance(func, TracedFunction) else _Declarative(func)


def dygraph_to_static_func(func: Callable[..., Any]) -> Callable[..., Any]:
    """The function itself: called with a graph's variables, eager code adds to the graph."""
    return func


class ProgramTranslator:
    """Controls `declarative`. All instances share their state."""

    _latest: Trace | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._functions: dict[Any, Any] = {}

    @classmethod
    def get_instance(cls) -> ProgramTranslator:
        """The translator."""
        return cls()

    @classmethod
    def reset(cls) -> None:
        """Forgets the latest program, and turns tracing on."""
        ProgramTranslator._latest, TracedFunction.enabled = None, True

    def enable(self, enable_declarative: bool) -> None:
        """With False, decorated functions run op by op, which helps to debug them."""
        TracedFunction.enabled = bool(enable_declarative)

    def get_output(self, dygraph_func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """The function's results, from its program."""
        return self._functions.setdefault(dygraph_func, declarative(dygraph_func))(*args, **kwargs)

    def get_func(self, dygraph_func: Callable[..., Any]) -> Callable[..., Any]:
        """The function in the form that adds to a graph, which is the one that it has."""
        return getattr(dygraph_func, "dygraph_function", dygraph_func)

    def get_program(self, dygraph_func: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The main and startup programs, and the variables of the inputs and the results."""
        trace = declarative(dygraph_func)._trace_call(args, kwargs)
        return trace.main_program, trace.startup_program, trace.inputs, trace.outputs

    def get_code(self, dygraph_func: Callable[..., Any]) -> str:
        """The function's source, which tracing does not rewrite."""
        return declarative(dygraph_func).code

    def save_inference_model(
        self, dirname: PathLike, feed: Sequence[int] | None = None, fetch: Sequence[int] | None = None
    ) -> None:
        """Exports the program that ran last, with the inputs and results at those positions, or all."""
        if ProgramTranslator._latest is None:
            raise RuntimeError("no declarative function has run yet, so there is no program to save")
        _export(ProgramTranslator._latest, dirname, feed, fetch)
