"""Running an op at once, if its operands and the mode say so."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from .. import _core
from . import mode

NO_ATTRS: dict[str, Any] = {}
default_class: Any = None  # Of results that no operand gives a class; eager.py sets it.


@contextlib.contextmanager
def no_recording(off: bool = True) -> Iterator[None]:
    previous = _core.enable_gradients(_core.gradients_enabled() and not off)
    try:
        yield
    finally:
        _core.enable_gradients(previous)


def _leaves(slots: Mapping[str, Any]) -> list[Any]:
    return [each for value in slots.values() for each in (value if isinstance(value, (list, tuple)) else [value])]


def run_if_eager(op_type: str, inputs: Any, attrs: Any, outputs: dict[str, Any], result_class: Any = None) -> Any:
    """The contents of each output slot, or NotImplemented if the op belongs in a graph.

    `outputs` maps a slot to None or to the length of a list. Paddle 2's functions give a `result_class`.
    """
    if mode.now.eager is False:
        return NotImplemented
    results = _core.run_op(op_type, inputs, attrs or NO_ATTRS, outputs, result_class, False)
    if results is not NotImplemented:
        return results
    operands = [each for each in _leaves(inputs) if each is not None]
    model = result_class or (operands[0] if operands else default_class)
    if mode.now.eager or result_class is not None or not getattr(model, "_is_fluid", True):
        results = _core.run_op(op_type, inputs, attrs or NO_ATTRS, outputs, model, True)
    return results


def fill_if_eager(op_type: str, inputs: Any, attrs: Any, outputs: Mapping[str, Any]) -> Any:
    """The same, where an output slot may also hold tensors to write to."""
    targets = [each for each in _leaves(outputs) if each is not None and not isinstance(each, int)]
    if not all(isinstance(each, _core.EagerTensor) for each in targets):
        return NotImplemented
    counts = {
        slot: len(each) if isinstance(each, (list, tuple)) else each if isinstance(each, int) else None
        for slot, each in outputs.items()
    }
    results = run_if_eager(op_type, inputs, attrs, counts)
    if results is NotImplemented or not targets:
        return results
    for given, result in zip(outputs.values(), results):
        for target, value in zip(_leaves({"": given}), _leaves({"": result})):
            if isinstance(target, _core.EagerTensor):
                target._assign(value)  # type: ignore[attr-defined]
    return [
        result if given is None or isinstance(given, int) else given for given, result in zip(outputs.values(), results)
    ]
