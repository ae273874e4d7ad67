"""Tensors that have their values at once."""

from __future__ import annotations

import contextlib
import copy
import functools
import types
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core, core, unique_name
from . import dispatch, mode
from .block import Block
from .defaults import default_main_program, default_startup_program
from .dtypes import VarType, convert_dtype
from .operator import as_list
from .variable import Parameter, Variable

# Each hears when a backward pass begins and ends, so that it can average the gradients over the ranks of a job.
backward_listeners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def run_backward(roots: list[Any], seeds: list[Any], retain_graph: bool) -> None:
    """Adds to the gradients of the tensors that the roots depend on."""
    listeners = [each for each in backward_listeners.values() if each.begin_backward()] if backward_listeners else ()
    try:
        _core.backward(roots, seeds, retain_graph, bool(listeners))
    finally:
        reached = [each for each in listeners if each.end_backward()]
    for listener in reached:
        listener.average()


class HookHandle:
    def __init__(self, remove: Callable[[], Any]) -> None:
        self._remove: Callable[[], Any] | None = remove

    def remove(self) -> bool:
        """Removes the hook. False if this has been done already."""
        remove, self._remove = self._remove, None
        if remove is not None:
            remove()
        return remove is not None


class VarBase(_core.EagerTensor, Variable):
    """An eager tensor with Fluid's operators. Used in a graph, it is captured as a persistable variable."""

    _result_class: Any  # Of the results of ops whose first operand this is.
    _graph_class: Any = Variable  # Of what stands for such a tensor in a trace.
    _is_fluid = True  # Every tensor then keeps its gradient; in Paddle 2 only leaves do.
    _name_stem = "generated_var"
    type = VarType.LOD_TENSOR
    op = error_clip = regularizer = gradient_clip_attr = None
    optimize_attr: Mapping[str, Any] = types.MappingProxyType({"learning_rate": 1.0})
    is_data = belong_to_optimizer = _starts_constant = False

    def __init__(self, value: Any = None, *, name: str | None = None, persistable: bool = False) -> None:
        """A copy of an array or LoDTensor, or without one, a tensor for an op to fill."""
        self.persistable = persistable
        if name is not None:
            self._name = name
        if value is not None:
            self._variable().get_tensor().set(value, _core.eager_place())
            self._variable().get_tensor().set_lod(value.lod() if isinstance(value, core.LoDTensor) else [])

    @functools.cached_property
    def _name(self) -> str:  # type: ignore[override]
        return unique_name.generate_for_eager(self._name_stem)

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, new_name: str) -> None:
        self._name = new_name

    @property
    def block(self) -> Block:  # type: ignore[override]
        return default_main_program().global_block()

    @property
    def lod_level(self) -> int:
        return len(self._variable().get_tensor().lod())

    @property
    def is_leaf(self) -> bool:
        return self._is_leaf()

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self.stop_gradient = not value

    def value(self) -> Any:
        """The core.Variable that holds the elements."""
        return self._variable()

    def _copy_to_numpy(self) -> np.ndarray:
        # A trace would keep today's value for ever.
        if mode.now.eager is False and mode.is_tracing():
            self._refuse_value()
        return super()._copy_to_numpy()

    def numpy(self) -> np.ndarray:
        """A copy of the values."""
        return self._copy_to_numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._copy_to_numpy() if copy else self._view_as_numpy(), dtype)

    def item(self, *index: int) -> Any:
        """One element as a Python number."""
        return self._copy_to_numpy().item(*index)

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return self.item().__index__()

    def __bool__(self) -> bool:
        # As for a Variable, `if bias:` is Fluid's way to write `if bias is not None:`.
        single = all(size == 1 for size in self.shape)
        return bool(self._copy_to_numpy()) if single or self.dtype is VarType.BOOL else True

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def _assign(self, result: VarBase) -> None:
        """Takes an op's result. A parameter or buffer stays a leaf."""
        self._become(result, not self.persistable)

    def set_value(self, value: Any) -> None:
        """Replaces the values with others of the same shape."""
        if mode.is_tracing():
            from ..layers import assign

            assign(value, self)
            return
        array = np.asarray(value.numpy() if isinstance(value, VarBase) else value)
        if list(array.shape) != self.shape or not np.can_cast(array.dtype, convert_dtype(self.dtype), "same_kind"):
            own = f"{convert_dtype(self.dtype)} {self.shape}"
            raise ValueError(f"{self.name} is {own}, and cannot take a value that is {array.dtype} {list(array.shape)}")
        self._variable().get_tensor().set(array.astype(convert_dtype(self.dtype), copy=False), self._place())

    def detach(self) -> Any:
        if mode.is_tracing():
            detached = Variable.detach(self)
            detached.__class__ = self._graph_class
            return detached
        detached = self._result_class()
        detached._become(self, False)
        return detached

    def backward(self, backward_strategy: Any = None, retain_graph: bool = False) -> None:
        """Adds the gradient of this tensor's sum to the tensors that it depends on."""
        run_backward([self], [None], retain_graph)

    def _grad_ivar(self) -> Any:
        return self._gradient(self._result_class)

    def gradient(self) -> np.ndarray | None:
        """The gradient as an array, or None if there is none."""
        found = self._grad_ivar()
        return None if found is None else found.numpy()

    def clear_gradient(self, set_to_zero: bool = True) -> None:
        """Makes the gradient zeros, if there is one; or None."""
        _core.clear_gradients([self], set_to_zero)

    def register_hook(self, hook: Callable[[Any], Any]) -> HookHandle:
        """Calls `hook` with this tensor's gradient. If it returns a tensor, that takes its place."""
        return HookHandle(self._add_hook(hook, self._result_class))

    def _captured(self, block: Block) -> Variable:
        """Its variable in that block's program. Any scope that runs the program shares the elements with it."""
        top = block.program.global_block()
        if block.program._captured.get(self._name) is self:
            return top.var(self._name)
        if not self.is_leaf:
            raise ValueError(
                f"{self._name} was computed eagerly from trainable tensors, so a graph that uses it could not train "
                "them; compute it under program_guard, or detach it"
            )
        while self._name in block.program._captured:  # Each dygraph.guard gives out the same names.
            self._name = unique_name.generate_for_eager(self._name)
        if top.has_var(self._name):
            raise ValueError(f"the program already has another variable named {self._name}")
        default_startup_program()._captured[self._name] = block.program._captured[self._name] = self
        return self._declare(top)

    def _declare(self, block: Block) -> Variable:
        declared = {"shape": self.shape, "dtype": self.dtype, "lod_level": self.lod_level}
        return block.create_var(name=self._name, persistable=True, stop_gradient=self.stop_gradient, **declared)

    def __reduce__(self) -> Any:
        return (
            self.__class__,
            (self.numpy(),),
            {**vars(self), "stop_gradient": self.stop_gradient, "persistable": self.persistable},
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        for field, value in state.items():
            setattr(self, field, value)

    def __deepcopy__(self, memo: Any) -> Any:
        made = memo[id(self)] = self.__class__(self.numpy())
        made.__setstate__(copy.deepcopy(self.__reduce__()[2], memo))
        made._name = unique_name.generate_for_eager(f"{self._name}_copy")
        return made

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        """The name, the type, the shape and the values, as text."""
        return f"name {self._name}, dtype: {self.dtype} shape: {self.shape}\n{self.numpy()}"

    def __repr__(self) -> str:
        return self.to_string()


VarBase._result_class = dispatch.default_class = VarBase


class ParamBase(VarBase, Parameter):
    """An eager tensor that an optimiser trains."""

    _name_stem = "param"

    def __init__(self, value: Any = None, *, name: str | None = None, trainable: bool = True, **settings: Any) -> None:
        VarBase.__init__(self, value, name=name, persistable=True)
        self.trainable = trainable
        self.optimize_attr = settings.get("optimize_attr", {"learning_rate": 1.0})
        self.regularizer = settings.get("regularizer")
        self.do_model_average = settings.get("do_model_average")
        self.gradient_clip_attr = settings.get("gradient_clip_attr")
        self.need_clip = settings.get("need_clip", True)
        self.is_distributed = False

    def _declare(self, block: Block) -> Variable:
        settings = {
            field: getattr(self, field) for field in Parameter._PYTHON_STATE if field not in Variable._PYTHON_STATE
        }
        return Parameter(block, self.shape, self.dtype, name=self._name, **settings)


def is_eager(x: Any) -> bool:
    """Whether an op on this operand would run at once."""
    return mode.now.eager is not False and isinstance(x, VarBase)


class _GradientSwitch(contextlib.ContextDecorator):
    """Turns recording on or off in this thread, as a context manager or a decorator."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._earlier: list[bool] = []

    def _recreate_cm(self) -> _GradientSwitch:
        return _GradientSwitch(self._enabled)

    def __enter__(self) -> None:
        self._earlier.append(_core.enable_gradients(self._enabled))

    def __exit__(self, *error: object) -> None:
        _core.enable_gradients(self._earlier.pop())


def no_grad(func: Callable[..., Any] | None = None) -> Any:
    """Eager ops inside are not recorded. It is a context manager, or a decorator with or without parentheses."""
    return _GradientSwitch(False) if func is None else _GradientSwitch(False)(func)


def enable_grad(func: Callable[..., Any] | None = None) -> Any:
    """Turns the recording of gradients on, as a context or as a decorator."""
    return _GradientSwitch(True) if func is None else _GradientSwitch(True)(func)


def grad(
    outputs: VarBase | Sequence[VarBase],
    inputs: VarBase | Sequence[VarBase],
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Any = None,
    backward_strategy: Any = None,
) -> list[Any]:
    """The gradient of the outputs' sum for each input. With `create_graph` it can be differentiated again."""
    if not only_inputs:
        raise NotImplementedError("only_inputs must be True")
    roots, stopped = as_list(outputs), list(no_grad_vars) if isinstance(no_grad_vars, set) else as_list(no_grad_vars)
    seeds = as_list(grad_outputs) or [None] * len(roots)
    if mode.is_tracing():
        from ..backward import gradients

        found: list[Any] = gradients(roots, as_list(inputs), seeds, stopped)
        for gradient in (each for each in found if each is not None):
            gradient.__class__, gradient.stop_gradient = roots[0].__class__, not create_graph
    else:
        retain = create_graph if retain_graph is None else retain_graph
        found = _core.gradients(roots, seeds, as_list(inputs), stopped, retain, create_graph)
    for position, gradient in enumerate(found):
        if gradient is None and not allow_unused:
            raise ValueError(f"the outputs do not depend on input {position}; allow_unused=True gives None for it")
    return found
