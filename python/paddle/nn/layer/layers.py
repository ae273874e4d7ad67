"""The base of Paddle 2's layers."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ...device import get_place
from ...fluid import dygraph
from ...fluid.framework import DTypeLike, Parameter
from ...fluid.framework.dispatch import no_recording
from ...fluid.framework.eager import HookHandle, VarBase
from ...framework.dtypes import FLOATS, as_dtype, dtype_name, get_default_dtype
from ...tensor.classes import EagerParamBase
from ...tensor.dispatch import adopt
from ...tensor.operands import converted


class Layer(dygraph.Layer):
    """Owns parameters, buffers and other layers, and computes in `forward`: at once, or into a graph.

    An eager tensor that is set as an attribute becomes a buffer that `state_dict` leaves out.
    """

    _parameter_class = EagerParamBase

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike = "float32") -> None:
        super().__init__(name_scope, dtype)
        self._state_dict_hooks: dict[int, Callable[..., Any]] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        plain = isinstance(value, VarBase) and not isinstance(value, Parameter)
        if plain and name not in vars(self).get("_buffers", [name]) and not hasattr(type(self), name):
            if self._parameters.get(name) is not None:
                raise TypeError(f"{name} is a parameter, so it takes another one or None; set_value changes its value")
            self.register_buffer(name, value, persistable=False)
        super().__setattr__(name, value)

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: Any = None,
        dtype: DTypeLike = None,
        is_bias: bool = False,
        default_initializer: Any = None,
    ) -> Any:
        """A new parameter, of the default type unless `dtype` is given; None if `attr` is False."""
        dtype = get_default_dtype() if dtype is None else dtype
        return adopt(super().create_parameter(shape, attr, dtype, is_bias, default_initializer))

    def create_tensor(self, name: str | None = None, persistable: bool | None = None, dtype: DTypeLike = None) -> Any:
        """A tensor without a value, for an op to fill."""
        return adopt(self.create_variable(name, persistable, dtype))

    def sublayers(self, include_self: bool = False) -> list[dygraph.Layer]:
        """All the layers below it."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_sublayers(  # type: ignore[override]
        self, prefix: str = "", include_self: bool = False, layers_set: Any = None
    ) -> Iterator[tuple[str, dygraph.Layer]]:
        """All the layers below it, with their paths."""
        return super().named_sublayers(prefix, True, include_self, layers_set)

    # State.

    def register_state_dict_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """hook(state) may return another state for `state_dict` to give."""
        return self._add_hook(self._state_dict_hooks, hook)

    def _hooked(self, state: Any, use_hook: bool) -> dict[str, Any]:
        for hook in self._state_dict_hooks.values() if use_hook else ():
            changed = hook(state)
            state = state if changed is None else changed
        return state

    def state_dict(
        self,
        destination: Any = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
    ) -> dict[str, Any]:
        """The parameters and saved buffers by their paths, such as `encoder.weight`."""
        return self._hooked(super().state_dict(destination, include_sublayers, structured_name_prefix), use_hook)

    def to_static_state_dict(
        self,
        destination: Any = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
    ) -> dict[str, Any]:
        """`state_dict` with all the buffers."""
        state = super().state_dict(destination, include_sublayers, structured_name_prefix)
        state.update((structured_name_prefix + path, each) for path, each in self.named_buffers("", include_sublayers))
        return self._hooked(state, use_hook)

    def set_dict(  # type: ignore[override]
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True, *, strict: bool = True
    ) -> tuple[list[str], list[str]]:
        """`set_state_dict` under its older name."""
        return self.set_state_dict(state_dict, use_structured_name, strict=strict)

    load_dict = set_dict  # type: ignore[assignment]

    # Types.

    def _convert(self, dtype: DTypeLike, excluded: Any = None) -> Layer:
        """Converts the floats in place, so that an optimiser still has the parameters."""
        kinds = tuple(excluded) if isinstance(excluded, (list, tuple)) else excluded or ()
        layers = [layer for layer in self.sublayers(True) if not isinstance(layer, kinds)]
        with no_recording():
            for layer in layers:
                layer._dtype = dtype_name(as_dtype(dtype))
                for member in [*layer._parameters.values(), *layer._buffers.values()]:
                    if member is None or member.dtype not in FLOATS:
                        continue
                    if not isinstance(member, VarBase):
                        raise TypeError(f"{member.name} belongs to a graph, so its type cannot change")
                    gradient = member._grad_ivar()
                    member._become(converted(member, dtype), False)
                    member._set_gradient(None if gradient is None else converted(gradient, dtype))
        return self

    def astype(self, dtype: DTypeLike = None) -> Layer:
        """Converts the parameters and buffers that hold floats."""
        return self._convert(dtype)

    def to(self, device: Any = None, dtype: DTypeLike = None, blocking: bool | None = None) -> Layer:
        """Moves the parameters and buffers to the device, and converts their floats to the type."""
        for member in [] if device is None else [*self.parameters(), *self.buffers()]:
            if isinstance(member, VarBase):
                member._move_to(get_place(device))
        return self if dtype is None else self._convert(dtype)

    def float(self, excluded_layers: Any = None) -> Layer:
        """Converts to float32, except in layers of those classes."""
        return self._convert("float32", excluded_layers)

    def float16(self, excluded_layers: Any = None) -> Layer:
        """Converts to float16, except in layers of those classes, or by default in BatchNorm."""
        return self._convert("float16", dygraph.BatchNorm if excluded_layers is None else excluded_layers)

    def bfloat16(self, excluded_layers: Any = None) -> Layer:
        """Converts to bfloat16, except in layers of those classes, or by default in BatchNorm."""
        return self._convert("bfloat16", dygraph.BatchNorm if excluded_layers is None else excluded_layers)

    # Printing.

    def extra_repr(self) -> str:
        """The settings that `repr` shows."""
        return ""

    def __repr__(self) -> str:
        below = "".join(f"\n({name}): {layer!r}" for name, layer in self._sub_layers.items())
        lines = textwrap.indent(below, "  ") + "\n" if below else ""
        return f"{type(self).__name__}({self.extra_repr()}{lines})"
