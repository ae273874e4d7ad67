"""The base of all layer objects, in both generations of the API."""

from __future__ import annotations

import itertools
import re
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import unique_name
from ..framework import DTypeLike, Parameter, Variable, VarType, convert_dtype, mode
from ..framework.eager import HookHandle, ParamBase, VarBase
from .layer_object_helper import LayerObjectHelper

_training = mode.training.get
_hook_numbers = itertools.count()
_REGISTRIES = ("_parameters", "_sub_layers", "_buffers")


def _dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Layer:
    """Owns parameters, buffers and other layers, and computes in `forward`: at once, or into a graph.

    Unless a graph is explicitly being built, its parameters are eager tensors, which a graph captures on use.
    """

    _parameter_class: Any = ParamBase

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike = "float32") -> None:
        stem = (
            name_scope
            or re.sub(
                r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", type(self).__name__
            ).lower()
        )
        self.training = True
        self._dtype = dtype
        self._full_name = unique_name.generate(stem)
        self._helper = LayerObjectHelper(self._full_name, parameter_class=self._parameter_class)
        self._unbuilt = type(self)._build_once is not Layer._build_once
        self._parameters: dict[str, Any] = OrderedDict()
        self._sub_layers: dict[str, Any] = OrderedDict()
        self._buffers: dict[str, Any] = OrderedDict()
        self._unsaved_buffers: set[str] = set()
        self._forward_pre_hooks: dict[int, Callable[..., Any]] = {}
        self._forward_post_hooks: dict[int, Callable[..., Any]] = {}

    def full_name(self) -> str:
        """The layer's unique name."""
        return self._full_name

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Computes the layer's result. Call the layer itself, which also runs its hooks."""
        raise NotImplementedError(f"{type(self).__name__} defines no forward")

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if mode.now.traced_layers is not None:
            mode.now.traced_layers[id(self)] = self
        if self.training is _training() and not (self._forward_pre_hooks or self._forward_post_hooks or self._unbuilt):
            return self.forward(*inputs, **kwargs)
        token = mode.training.set(self.training)
        try:
            return self._forward_with_hooks(inputs, kwargs)
        finally:
            mode.training.reset(token)

    def _build_once(self, *inputs: Any, **kwargs: Any) -> None:
        """Runs before the first call, for parameters whose shapes depend on the inputs."""

    def _forward_with_hooks(self, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        for hook in list(self._forward_pre_hooks.values()):
            if (changed := hook(self, inputs)) is not None:
                inputs = changed if isinstance(changed, tuple) else (changed,)
        if self._unbuilt:
            self._build_once(*inputs, **kwargs)
            self._unbuilt = False
        outputs = self.forward(*inputs, **kwargs)
        for hook in list(self._forward_post_hooks.values()):
            if (changed := hook(self, inputs, outputs)) is not None:
                outputs = changed
        return outputs

    @staticmethod
    def _add_hook(hooks: dict[int, Callable[..., Any]], hook: Callable[..., Any]) -> HookHandle:
        number = next(_hook_numbers)
        hooks[number] = hook
        return HookHandle(lambda: hooks.pop(number, None) is not None)

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """hook(layer, inputs) may return other inputs."""
        return self._add_hook(self._forward_pre_hooks, hook)

    def register_forward_post_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """hook(layer, inputs, outputs) may return other outputs."""
        return self._add_hook(self._forward_post_hooks, hook)

    # Members. Each is also a plain attribute, so that reading one costs nothing.

    def __setattr__(self, name: str, value: Any) -> None:
        own = vars(self)
        if mode.is_tracing() and isinstance(value, Variable) and own.get("_buffers", {}).get(name) is not None:
            if value is not own[name]:
                own[name].set_value(value)
            return
        registry = (
            "_parameters" if isinstance(value, Parameter) else "_sub_layers" if isinstance(value, Layer) else None
        )
        if registry is not None and registry not in own:
            raise ValueError(f"{type(self).__name__} must call super().__init__() before it sets {name}")
        if isinstance(value, VarBase) and registry is None and name in own.get("_buffers", ()):
            registry = "_buffers"
        if value is None:  # The place stays, for a later value.
            registry = next((each for each in _REGISTRIES if name in own.get(each, ())), None)
        for other in _REGISTRIES:
            if other != registry:
                own.get(other, {}).pop(name, None)
        if registry is not None and not isinstance(getattr(type(self), name, None), property):
            own[registry][name] = value
        object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        """Finds what was put into a registry directly, as some of Paddle's models do."""
        for registry in _REGISTRIES:
            if name in vars(self).get(registry, ()):
                return vars(self)[registry][name]
        return object.__getattribute__(self, name)

    def __delattr__(self, name: str) -> None:
        listed = [vars(self)[registry].pop(name) for registry in _REGISTRIES if name in vars(self)[registry]]
        if name in vars(self) or not listed:
            object.__delattr__(self, name)

    def _register(self, registry: dict[str, Any], name: str, member: Any) -> Any:
        registry[name] = member
        if not hasattr(type(self), name):  # A member named `keys` or `forward` must not hide the method.
            vars(self)[name] = member
        return member

    def add_parameter(self, name: str, parameter: Any) -> Any:
        """Registers a parameter under a name, and returns it."""
        return self._register(self._parameters, name, parameter)

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        """Registers a layer under a name, and returns it."""
        return self._register(self._sub_layers, name, sublayer)

    def register_buffer(self, name: str, tensor: Any, persistable: bool = True) -> None:
        """State that is not trained. Unless `persistable` is false, it is part of `state_dict`."""
        self._register(self._buffers, name, tensor)
        (self._unsaved_buffers.discard if persistable else self._unsaved_buffers.add)(name)

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: Any = None,
        dtype: DTypeLike = None,
        is_bias: bool = False,
        default_initializer: Any = None,
    ) -> Any:
        """A new parameter. Assign it to an attribute to register it."""
        return self._helper.create_parameter(
            attr, shape, self._dtype if dtype is None else dtype, is_bias, default_initializer
        )

    def create_variable(
        self,
        name: str | None = None,
        persistable: bool | None = None,
        dtype: DTypeLike = None,
        type: Any = VarType.LOD_TENSOR,
    ) -> Variable:
        """A new variable, named after this layer."""
        full = f"{self._full_name}.{name or unique_name.generate('_generated_var')}"
        if mode.now.eager is False:
            return self._helper.create_variable(name=full, persistable=persistable, dtype=dtype, type=type)
        if type != VarType.LOD_TENSOR:
            raise ValueError(f"an eager variable is a tensor, not {type}")
        return self._parameter_class._result_class(name=full, persistable=bool(persistable))

    # Walking the tree. A member that is reached twice is listed once.

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        """Each layer directly under this one, with its name."""
        distinct = {id(layer): (name, layer) for name, layer in reversed(self._sub_layers.items()) if layer is not None}
        return reversed(distinct.values())

    def children(self) -> Iterator[Layer]:
        """The layers directly under this one."""
        return (layer for _, layer in self.named_children())

    def _tree(self, prefix: str, seen: set[int]) -> Iterator[tuple[str, Layer]]:
        if id(self) not in seen:
            seen.add(id(self))
            yield prefix, self
            for name, layer in self._sub_layers.items():
                yield from () if layer is None else layer._tree(_dotted(prefix, name), seen)

    def named_sublayers(
        self, prefix: str = "", include_sublayers: bool = True, include_self: bool = False, layers_set: Any = None
    ) -> Iterator[tuple[str, Layer]]:
        """Each layer under this one, with its dotted name."""
        below = self._tree(prefix, {id(layer) for layer in layers_set or ()})
        if not include_sublayers:
            below = iter([(prefix, self), *((_dotted(prefix, name), layer) for name, layer in self.named_children())])
        return (pair for pair in below if include_self or pair[1] is not self)

    def sublayers(self, include_sublayers: bool = True) -> list[Layer]:
        """The layers under this one."""
        return [layer for _, layer in Layer.named_sublayers(self, include_sublayers=include_sublayers)]

    def _named(
        self, members: Callable[[Layer], Mapping[str, Any]], prefix: str, deep: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, layer in self._tree(prefix, set()) if deep else [(prefix, self)]:
            for name, member in members(layer).items():
                if member is not None and id(member) not in seen:
                    seen.add(id(member))
                    yield _dotted(path, name), member

    def named_parameters(self, prefix: str = "", include_sublayers: bool = True) -> Iterator[tuple[str, Any]]:
        """Each parameter, with its dotted name."""
        return self._named(lambda layer: layer._parameters, prefix, include_sublayers)

    def parameters(self, include_sublayers: bool = True) -> list[Any]:
        """The parameters, by default with those of all layers under this one."""
        return [parameter for _, parameter in self.named_parameters(include_sublayers=include_sublayers)]

    def named_buffers(self, prefix: str = "", include_sublayers: bool = True) -> Iterator[tuple[str, Any]]:
        """Each buffer, with its dotted name."""
        return self._named(lambda layer: layer._buffers, prefix, include_sublayers)

    def buffers(self, include_sublayers: bool = True) -> list[Any]:
        """The tensors that are state but not parameters."""
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]

    def apply(self, fn: Callable[[Layer], Any]) -> Layer:
        """Calls `fn` on each layer of the tree, children first."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def train(self) -> None:
        """Puts this layer and all under it into training mode."""
        for _, layer in self._tree("", set()):
            layer.training = True

    def eval(self) -> None:
        """Puts this layer and all under it into inference mode."""
        for _, layer in self._tree("", set()):
            layer.training = False

    def clear_gradients(self) -> None:
        """Clears the gradient of every parameter."""
        for parameter in self.parameters():
            parameter.clear_gradient()

    # State.

    def state_dict(
        self, destination: Any = None, include_sublayers: bool = True, structured_name_prefix: str = ""
    ) -> dict[str, Any]:
        """The parameters and saved buffers by their paths, such as `encoder.weight`. A shared one has each path."""
        state = OrderedDict() if destination is None else destination
        for name, member in {**self._parameters, **self._buffers}.items():
            if member is not None and name not in self._unsaved_buffers:
                state[structured_name_prefix + name] = member
        for name, layer in self._sub_layers.items() if include_sublayers else ():
            if layer is not None:
                layer.state_dict(state, True, f"{structured_name_prefix}{name}.")
        return state

    def _set_state(
        self, state: Mapping[str, Any], deep: bool, by_path: bool, strict: bool
    ) -> tuple[list[str], list[str]]:
        """Sets all that it is asked to or, on an error, nothing. Returns the missing and the unexpected keys."""
        own = {
            path if by_path else member.name: member for path, member in self.state_dict(include_sublayers=deep).items()
        }
        given = {id(member): (key, member, np.asarray(state[key])) for key, member in own.items() if key in state}
        missing = [key for key, member in own.items() if id(member) not in given]
        if missing and strict:
            raise ValueError(f"the state lacks {', '.join(missing)}; to load only the rest, pass strict=False")
        for key, member, array in given.values():
            if list(array.shape) != list(member.shape) or not np.can_cast(
                array.dtype, convert_dtype(member.dtype), "same_kind"
            ):
                declared = f"{convert_dtype(member.dtype)} {list(member.shape)}"
                raise ValueError(
                    f"{key} is {array.dtype} {list(array.shape)} in the state, but {declared} in the layer"
                )
        for _, member, array in given.values():
            member.set_value(array)
        return missing, [key for key in state if key not in own]

    def set_dict(
        self,
        stat_dict: Mapping[str, Any],
        include_sublayers: bool = True,
        use_structured_name: bool = True,
        *,
        strict: bool = True,
    ) -> None:
        """Sets the parameters and buffers from what `state_dict` gave."""
        self._set_state(stat_dict, include_sublayers, use_structured_name, strict)

    load_dict = set_dict

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True, *, strict: bool = True
    ) -> tuple[list[str], list[str]]:
        """Sets the parameters and buffers, and returns the missing and the unexpected names."""
        return self._set_state(state_dict, True, use_structured_name, strict)
