"""Running eager code as a program. The code is called once with a graph's variables; later calls run the plan."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import textwrap
import types
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _core, core, unique_name
from ..framework import Program, VarBase, Variable, VarType, convert_dtype, mode, program_guard
from ..framework.eager import enable_grad
from ..layer_helper import call
from ..nested import leaves, map_leaves
from .layers import Layer

_MOST_TRACES = 64  # Of one function.


def _layer_state(layer: Layer) -> tuple[Any, ...]:
    members = *layer._parameters.values(), *layer._buffers.values(), *layer._sub_layers.values()
    return layer.training, *map(id, members)


@contextlib.contextmanager
def _tracing(program: Program, startup: Program) -> Iterator[dict[int, Layer]]:
    called: dict[int, Layer] = {}
    earlier, mode.now.traced_layers = mode.now.traced_layers, called
    try:
        with mode.building, program_guard(program, startup), enable_grad():
            yield called
    finally:
        mode.now.traced_layers = earlier


class Input:
    """What a traced function may assume of a tensor. A size of -1 may be any."""

    def __init__(self, shape: Sequence[int | None], dtype: Any, name: str | None, stop_gradient: bool) -> None:
        self.shape = tuple(-1 if size is None else size for size in shape)
        self.dtype, self.name, self.stop_gradient = convert_dtype(dtype), name, stop_gradient

    @staticmethod
    def like(model: Any, named: bool = False) -> Input:
        """Of a tensor, an array or an InputSpec."""
        name = getattr(model, "name", None) if named and not isinstance(model, VarBase) else None
        return Input(model.shape, model.dtype, name, getattr(model, "stop_gradient", True))

    def check(self, tensor: VarBase) -> None:
        fits = tensor.ndim == len(self.shape) and all(size in (-1, own) for size, own in zip(self.shape, tensor.shape))
        if not fits or convert_dtype(tensor.dtype) != self.dtype:
            given = f"{convert_dtype(tensor.dtype)} {tensor.shape}"
            raise ValueError(f"the function was declared to take {self.dtype} {list(self.shape)}, but is given {given}")


def is_tensor_like(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype") and not isinstance(value, np.generic)


class Trace:
    """The program of one call, whose arguments hold an Input for each tensor. It captures any other tensor it meets."""

    def __init__(
        self, function: Callable[..., Any], args: Any, kwargs: Any, tensor_class: type[VarBase], owner: Any = None
    ) -> None:
        self.main_program, self.startup_program = Program(), Program()
        self.inputs: list[Variable] = []
        self.arguments = args, kwargs
        self._tensor_class = tensor_class
        with _tracing(self.main_program, self.startup_program) as called:
            named = zip(_parameter_names(function), args)
            given = [self._declared(*each) for each in named], {key: self._declared(key, kwargs[key]) for key in kwargs}
            self.results = map_leaves(self._result, function(*given[0], **given[1]))
            self._written = self._changes()
        if made := self.startup_program.global_block().vars:
            raise ValueError(f"the traced function creates {', '.join(made)}; create parameters in a Layer beforehand")
        self.outputs = [each for each in leaves(self.results) if isinstance(each, Variable)]
        self.parameters = list(self.main_program._captured.values())
        tree = [layer for _, layer in owner._tree("", set())] if isinstance(owner, Layer) else []
        self._layers = list({**called, **{id(layer): layer for layer in tree}}.values())
        self._assumed = self._surroundings()

    def _declared(self, stem: str, argument: Any) -> Any:
        def declare(value: Any) -> Any:
            if not isinstance(value, Input):
                return value
            block, stems = self.main_program.global_block(), (f"{stem}_{n}" for n in itertools.count(1))
            name = value.name or next(each for each in itertools.chain([stem], stems) if not block.has_var(each))
            if block.has_var(name):
                raise ValueError(f"two inputs have the name {name}")
            options = {"shape": value.shape, "dtype": value.dtype, "stop_gradient": value.stop_gradient}
            self.inputs.append(
                self._tensor_class._graph_class(block, name=name, is_data=True, need_check_feed=True, **options)
            )
            return self.inputs[-1]

        return map_leaves(declare, argument)

    def _result(self, value: Any) -> Any:
        if not isinstance(value, Variable):
            return value
        if value.type != VarType.LOD_TENSOR:
            raise TypeError(f"a traced function returns tensors, which {value!r} is not; stack or concatenate it")
        # Each result is a variable of its own, even if it is an input or another result.
        result = call("assign", {"X": value}, name=unique_name.generate("result"))
        result.stop_gradient = value.stop_gradient and not isinstance(value, VarBase)
        return result

    def _surroundings(self) -> list[Any]:
        return [*map(_layer_state, self._layers), *[each.dtype for each in self.parameters]]

    def is_current(self) -> bool:
        """Whether its layers still have the modes and the members that they had."""
        return self._surroundings() == self._assumed

    def _changes(self) -> dict[int, Variable]:
        """The last value of each operand that it changes in place, as batch norm does its statistics."""
        program, changes = self.main_program, {}
        written = program._written_names()
        for index, name in enumerate(self._operand_names()):
            if name not in written:
                continue
            variable = program.global_block().var(name)
            if name in program._captured and program._captured[name].trainable:
                raise ValueError(f"the traced function changes {name}, which is being trained; do that outside it")
            variable.stop_gradient = False
            changes[index] = self._result(variable)
            changes[index].stop_gradient = name in program._captured
        return changes

    def _operand_names(self) -> list[str]:
        return [*(each.name for each in self.inputs), *self.main_program._captured]

    @functools.cached_property
    def _function(self) -> Callable[..., list[Any]]:
        """Takes the inputs and `parameters`; gives the outputs, and the new values of the operands that it changes."""
        desc, operands = core.ProgramDesc(self.main_program.desc), self._operand_names()
        for name in self.main_program._captured:
            desc.block(0).var(name).set_persistable(False)
        stopped = {each.name for each in self.main_program.list_vars() if each.stop_gradient}
        stopped -= self.main_program._captured.keys()  # Their own flags decide, on each call.
        outputs = [each.name for each in (*self.outputs, *self._written.values())]
        return _core.function_of_program(desc, operands, outputs, stopped, self._tensor_class)

    def run(self, tensors: Sequence[Any]) -> Any:
        operands = [*tensors, *self.parameters]
        values = self._function(*operands)
        for index, value in zip(self._written, values[len(self.outputs) :]):
            operands[index]._assign(value)
        if isinstance(self.results, Variable):
            return values[0]
        for position, value in enumerate(values):
            value._traced_position = position  # For the `output_spec` of jit.save.
        remaining = iter(values)
        return map_leaves(lambda each: next(remaining) if isinstance(each, Variable) else each, self.results)


def _parameter_names(function: Callable[..., Any]) -> Iterator[str]:
    """A name for each positional argument."""
    parameters = inspect.signature(function.forward if isinstance(function, Layer) else function).parameters.values()
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return itertools.chain(names, itertools.repeat("input"))


class _Identity:
    """Stands in a key for an object that has no hash."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


class TracedFunction:
    """Calls a function as a program: one for each combination of its tensors' shapes and its other arguments.

    Under a static switch, or given a graph's variables, it just calls the function.
    """

    enabled = True  # For all of them, unless one says otherwise.
    _tensor_class: Any = VarBase

    def __init__(self, function: Callable[..., Any], input_spec: Sequence[Any] | None = None) -> None:
        functools.update_wrapper(self, function, updated=())
        self.dygraph_function, self._input_spec = function, input_spec
        self._traces: dict[Any, list[Trace]] = {}
        self._last: Trace | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_traces": {}, "_last": None}

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As a method, it has programs of its own for each instance."""
        if instance is None or isinstance(self.dygraph_function, types.MethodType):
            return self
        bound = vars(instance).setdefault("_traced_methods", {})
        if (key := self.dygraph_function.__qualname__) not in bound:
            bound[key] = type(self)(types.MethodType(self.dygraph_function, instance), self._input_spec)
        return bound[key]

    def _key(self, value: Any, tensors: list[Any]) -> Any:
        """All that a trace depends on in an argument. Its tensors, with arrays made tensors, are added to the list."""
        if isinstance(value, np.ndarray):
            value = self._tensor_class(value)
        if isinstance(value, Variable):
            tensors.append(value)
            shape = () if self._input_spec and len(tensors) <= self._declared_count else value.shape
            return *shape, value.dtype, value.stop_gradient
        if isinstance(value, (list, tuple)):
            return type(value), *[self._key(part, tensors) for part in value]
        if isinstance(value, dict):
            return type(value), *[(key, self._key(part, tensors)) for key, part in value.items()]
        if hasattr(type(value), "__dataclass_fields__"):
            return type(value), *[self._key(getattr(value, name), tensors) for name in value.__dataclass_fields__]
        return type(value), value if isinstance(value, Hashable) else _Identity(value)

    @functools.cached_property
    def _declared_inputs(self) -> list[Input]:
        return [Input.like(each, named=True) for each in leaves(self._input_spec) if is_tensor_like(each)]

    @property
    def _declared_count(self) -> int:
        return len(self._declared_inputs)

    @property
    def code(self) -> str:
        """The function's source."""
        return textwrap.dedent(inspect.getsource(self.dygraph_function))

    def trace(self, args: Any, kwargs: Any, through: Layer | None = None) -> Trace:
        """A new trace of the function, or of a layer whose `forward` it is."""
        owner = getattr(self.dygraph_function, "__self__", None)
        return Trace(self.dygraph_function if through is None else through, args, kwargs, self._tensor_class, owner)

    def _trace_call(self, args: Any, kwargs: Any) -> Trace:
        declared = iter(self._declared_inputs)

        def describe(value: Any) -> Any:
            if not isinstance(value, (Variable, np.ndarray)):
                return value
            own = Input.like(value)
            known = next(declared, own)
            return Input(known.shape, known.dtype, known.name, own.stop_gradient)

        return self.trace(*map_leaves(describe, (args, kwargs)))

    def trace_for(self, args: Any, kwargs: Any) -> tuple[Trace | None, list[Any]]:
        """The trace for those arguments, and their tensors. There is none if a graph's variable is among them."""
        if kwargs:
            bound = inspect.signature(self.dygraph_function).bind(*args, **kwargs)
            args, kwargs = bound.args, bound.kwargs
        tensors: list[Any] = []
        key = self._key(args, tensors), kwargs and self._key(kwargs, tensors) or None, mode.training.get()
        if not all(isinstance(each, VarBase) for each in tensors):
            return None, tensors
        for declared, tensor in zip(self._declared_inputs, tensors):
            declared.check(tensor)
        traces = self._traces.pop(key, [])
        trace = next((each for each in traces if each.is_current()), None)
        if trace is None:
            trace = self._trace_call(args, kwargs)
            traces = [trace, *traces[:3]]
        self._traces[key], self._last = traces, trace
        if len(self._traces) > _MOST_TRACES:
            del self._traces[next(iter(self._traces))]
        return trace, tensors

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        trace, tensors = self.trace_for(args, kwargs) if self.enabled and mode.now.eager is not False else (None, [])
        return self.dygraph_function(*args, **kwargs) if trace is None else trace.run(tensors)
