"""Eager functions whose gradients the user writes."""

from __future__ import annotations

from typing import Any

from ..fluid import _core
from ..fluid.framework import VarBase, Variable, as_list, dtype_is_floating, mode
from ..fluid.framework.eager import no_grad
from ..tensor.classes import Tensor
from ..tensor.dispatch import call


def _snapshot(tensor: Any) -> Any:
    """The present elements and place on the tape, which later in-place ops leave alone."""
    if not isinstance(tensor, VarBase):
        return tensor
    copy = tensor._result_class()
    copy._become(tensor, True)
    return copy


def _tensors_in(values: Any) -> list[Any]:
    return [each for value in values for each in as_list(value) if isinstance(each, Variable)]


class PyLayerContext:
    """Carries values from a PyLayer's `forward` to its `backward`. Any attribute may be set on it."""

    container: tuple[Any, ...] = ()
    non_differentiable: tuple[Any, ...] = ()
    materialize_grads = True

    def save_for_backward(self, *tensors: Any) -> None:
        """Keeps the tensors for `saved_tensor`."""
        self.container = tuple(map(_snapshot, tensors))

    def saved_tensor(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given."""
        return self.container

    def mark_non_differentiable(self, *args: Any) -> None:
        """These results get no gradient."""
        self.non_differentiable = args

    def mark_not_inplace(self, *args: Any) -> None:
        """Has no effect: a result is always a new tensor."""

    def set_materialize_grads(self, value: bool) -> None:
        """With False, `backward` gets None and not zeros for a result that was not used."""
        self.materialize_grads = value


class PyLayer:
    """A subclass defines the static methods `forward(ctx, ...)` and `backward(ctx, *gradients)`; `apply` calls it."""

    @staticmethod
    def forward(ctx: PyLayerContext, *args: Any, **kwargs: Any) -> Any:
        """The results. It is not recorded."""
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: PyLayerContext, *args: Any) -> Any:
        """From a gradient for each tensor that `forward` returned, one or None for each that it was given."""
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Runs `forward`, and records `backward` as its gradient."""
        inputs, ctx = _tensors_in([*args, *kwargs.values()]), PyLayerContext()
        if mode.now.eager is False or not all(isinstance(each, VarBase) for each in inputs):
            raise NotImplementedError(f"{cls.__name__} is a PyLayer, which cannot be part of a graph or a trace")
        with no_grad():
            returned = cls.forward(ctx, *args, **kwargs)
        if not _core.gradients_enabled() or all(each.stop_gradient for each in inputs):
            return returned
        made = as_list(returned)
        results = [VarBase.detach(each) if isinstance(each, VarBase) else each for each in made]
        constant = {id(each) for each in ctx.non_differentiable}
        varies = [
            id(each) not in constant and dtype_is_floating(each.dtype) for each in made if isinstance(each, VarBase)
        ]
        outputs = [each for each in results if isinstance(each, VarBase)]
        forms = [(each.shape, each.dtype) for each in outputs]
        wanted = [None if each.stop_gradient else (each.shape, each.dtype) for each in inputs]
        _core.record_custom(inputs, outputs, lambda given: cls._pull_back(ctx, given, forms, wanted), Tensor)
        for output, varied in zip(outputs, varies):
            output.stop_gradient = not varied
        return type(returned)(results) if type(returned) in (list, tuple) else results[0] if len(made) == 1 else results

    @classmethod
    def _pull_back(cls, ctx: PyLayerContext, given: list[Any], forms: list[Any], wanted: list[Any]) -> list[Any]:
        for index, (shape, dtype) in enumerate(forms):
            if given[index] is None and ctx.materialize_grads:
                given[index] = call("fill_constant", {}, {"shape": shape, "dtype": dtype})
        found = as_list(cls.backward(ctx, *given)) or [None]
        if len(found) != len(wanted):
            raise ValueError(f"{cls.__name__}.backward gives {len(found)} gradients for {len(wanted)} tensors")
        for form, gradient in zip(wanted, found):
            if form is not None and gradient is not None and (gradient.shape, gradient.dtype) != form:
                raise ValueError(f"{cls.__name__}.backward gives {gradient.shape, gradient.dtype} in place of {form}")
        return found
