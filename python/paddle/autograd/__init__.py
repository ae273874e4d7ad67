"""Eager gradients."""

from __future__ import annotations

from typing import Any

from ..fluid.framework import as_list
from ..fluid.framework.eager import run_backward
from ..framework import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from ..missing import explain_missing
from .derivatives import hessian, jacobian
from .py_layer import PyLayer, PyLayerContext

__all__ = ["PyLayer", "PyLayerContext", "backward", "hessian", "jacobian"]
__getattr__ = explain_missing(__name__)


def backward(tensors: Any, grad_tensors: Any = None, retain_graph: bool = False) -> None:
    """`Tensor.backward` for several tensors in one pass."""
    roots = as_list(tensors)
    run_backward(roots, as_list(grad_tensors) or [None] * len(roots), retain_graph)
