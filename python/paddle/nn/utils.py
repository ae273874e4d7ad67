"""Tools that work on layers' parameters and their gradients."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from .. import tensor
from ..fluid.framework import Variable
from ..fluid.framework.dispatch import no_recording
from ..tensor.dispatch import Value, composed, is_eager
from .functional.distance import norm, normalize
from .initializer import Assign
from .layer import Layer
from .layer.common import Linear
from .layer.conv import _ConvNd

__all__ = [
    *("clip_grad_norm_", "clip_grad_value_", "parameters_to_vector", "remove_weight_norm", "spectral_norm"),
    *("vector_to_parameters", "weight_norm"),
]


class _Derived:
    """A forward hook that works a weight out of other parameters before each call."""

    def __init__(self, layer: Layer, name: str) -> None:
        if name not in layer._parameters:
            raise ValueError(f"{type(layer).__name__} has no parameter {name}; it may have been normalised already")
        if not is_eager(layer._parameters[name]):
            raise ValueError(f"{name} must be an eager parameter; a graph's takes fluid.WeightNormParamAttr")
        self.name = name
        self._before_graph: Any = None
        layer.register_forward_pre_hook(self)
        layer.register_forward_post_hook(self.leave_graph)

    def weight(self, layer: Layer, training: bool) -> Value:
        raise NotImplementedError

    def __call__(self, layer: Layer, inputs: Any) -> None:
        weight = self.weight(layer, layer.training)
        if not is_eager(weight):
            self._before_graph = vars(layer)[self.name]
        vars(layer)[self.name] = weight

    def leave_graph(self, layer: Layer, inputs: Any, outputs: Any) -> None:
        """A graph's variable must not stay in a layer, which may be read or copied later."""
        if self._before_graph is not None:
            vars(layer)[self.name], self._before_graph = self._before_graph, None


class _WeightNorm(_Derived):
    def __init__(self, layer: Layer, name: str, dim: int | None) -> None:
        super().__init__(layer, name)
        weight = getattr(layer, name)
        # As in Paddle, -1 stands for no axis.
        self.dim = None if dim in (None, -1) else range(len(weight.shape))[dim or 0]
        delattr(layer, name)
        for suffix, value in (("_v", weight), ("_g", self._length(weight))):
            part = layer.create_parameter(value.shape, dtype=weight.dtype)
            part.set_value(value)
            layer.add_parameter(name + suffix, part)

    def _length(self, v: Value) -> Value:
        squares = v * v
        axes = [axis for axis in range(len(v.shape)) if axis != self.dim]
        return ((squares.sum(axes) if axes else squares) + 1e-12).sqrt()

    def weight(self, layer: Layer, training: bool) -> Value:
        v, g = getattr(layer, f"{self.name}_v"), getattr(layer, f"{self.name}_g")
        return v * (g / self._length(v)).reshape([-1 if axis == self.dim else 1 for axis in range(len(v.shape))])


def weight_norm(layer: Layer, name: str = "weight", dim: int | None = 0) -> Layer:
    """Replaces a parameter by a direction `<name>_v` and, for each position on `dim`, a length `<name>_g`."""
    vars(layer)[name] = _WeightNorm(layer, name, dim).weight(layer, False)
    return layer


def remove_weight_norm(layer: Layer, name: str = "weight") -> Layer:
    """Undoes `weight_norm`, and keeps the weight's present value."""
    for number, hook in layer._forward_pre_hooks.items():
        if isinstance(hook, _WeightNorm) and hook.name == name:
            weight = hook.weight(layer, False)
            for suffix in ("_v", "_g"):
                delattr(layer, name + suffix)
            layer.add_parameter(name, layer.create_parameter(weight.shape, Assign(weight), weight.dtype))
            del layer._forward_pre_hooks[number]
            for other in [key for key, each in layer._forward_post_hooks.items() if each == hook.leave_graph]:
                del layer._forward_post_hooks[other]
            return layer
    raise ValueError(f"the {name} of this {type(layer).__name__} has no weight_norm")


class _SpectralNorm(_Derived):
    def __init__(self, layer: Layer, name: str, iterations: int, eps: float, dim: int) -> None:
        super().__init__(layer, name)
        self.iterations, self.eps, self.dim = iterations, eps, dim
        weight = layer.add_parameter(f"{name}_orig", getattr(layer, name))
        delattr(layer, name)
        for suffix, size in zip(("_u", "_v"), self._matrix(weight).shape):
            layer.register_buffer(name + suffix, self._unit(tensor.randn([size], weight.dtype)))
            getattr(layer, name + suffix).persistable = True

    def _matrix(self, weight: Value) -> Value:
        return weight.moveaxis(self.dim, 0).reshape([weight.shape[self.dim], -1])

    def _unit(self, vector: Value) -> Value:
        return normalize(vector, axis=0, epsilon=self.eps)

    def weight(self, layer: Layer, training: bool) -> Value:
        weight, u, v = (getattr(layer, self.name + suffix) for suffix in ("_orig", "_u", "_v"))
        matrix = self._matrix(weight)
        for _ in range(self.iterations if training else 0):
            tensor.assign(self._unit(tensor.matmul(u, matrix.detach())), v)
            tensor.assign(self._unit(tensor.matmul(matrix.detach(), v)), u)
        return weight / (u * tensor.matmul(matrix, v)).sum()


def spectral_norm(
    layer: Layer, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Layer:
    """Divides a parameter, which becomes `<name>_orig`, by its greatest singular value. Training refines that."""
    if n_power_iterations < 1:
        raise ValueError(f"n_power_iterations must be positive, not {n_power_iterations}")
    if dim is None:
        dim = int(isinstance(layer, Linear) or (isinstance(layer, _ConvNd) and layer._transposed))
    _SpectralNorm(layer, name, n_power_iterations, eps, dim)
    vars(layer)[name] = getattr(layer, f"{name}_orig").detach()
    return layer


@composed
def parameters_to_vector(parameters: Iterable[Value], name: str | None = None) -> Value:
    """All their elements in one vector."""
    return tensor.concat([tensor.reshape(parameter, [-1]) for parameter in parameters])


def vector_to_parameters(vec: Value, parameters: Iterable[Value], name: str | None = None) -> None:
    """The inverse of `parameters_to_vector`."""
    parameters = list(parameters)
    sizes = [math.prod(parameter.shape) for parameter in parameters]
    with no_recording():
        for parameter, part in zip(parameters, tensor.split(vec, sizes)):
            tensor.assign(part.reshape(parameter.shape), parameter)


def _with_gradients(parameters: Any) -> list[tuple[Value, Value]]:
    listed: list[Any] = [parameters] if isinstance(parameters, Variable) else list(parameters)
    if not all(is_eager(parameter) for parameter in listed):
        raise RuntimeError("a graph's gradients are clipped by the optimiser's grad_clip")
    pairs = [(parameter, parameter._gradient(tensor.Tensor)) for parameter in listed]
    return [pair for pair in pairs if pair[1] is not None]


def clip_grad_norm_(
    parameters: Any, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> Value:
    """Scales down the parameters' gradients alike if their joint norm exceeds `max_norm`, and returns that norm."""
    pairs = _with_gradients(parameters)
    if not pairs:
        return tensor.to_tensor(0.0)
    with no_recording():
        total = norm(tensor.stack([norm(gradient.flatten(), norm_type) for _, gradient in pairs]), norm_type)
        if error_if_nonfinite and not math.isfinite(total):
            raise RuntimeError(f"the norm of the gradients is {float(total)}, so they cannot be clipped")
        factor = (max_norm / (total + 1e-6)).clip(max=1.0)
        for parameter, gradient in pairs:
            parameter._set_gradient(gradient * factor.astype(gradient.dtype))
    return total


def clip_grad_value_(parameters: Any, clip_value: float) -> None:
    """Limits each element of the parameters' gradients to [-clip_value, clip_value]."""
    with no_recording():
        for parameter, gradient in _with_gradients(parameters):
            parameter._set_gradient(gradient.clip(-clip_value, clip_value))
