"""A traced layer as `<path>.pdmodel`, `<path>.pdiparams` and `<path>.pdiparams.info`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .. import static
from ..fluid import _core, core, unique_name
from ..fluid.dygraph.layers import Layer
from ..fluid.dygraph.tracing import Trace
from ..fluid.executor import scope_guard
from ..fluid.framework import Parameter, Program, dtype_is_floating
from ..fluid.io.checkpoint import read_dict, write_files
from ..fluid.io.pickles import dumps
from ..fluid.io.variables import PathLike, is_persistable
from ..framework.serialization import check_options
from ..tensor.classes import EagerParamBase, Tensor
from .static_function import StaticFunction, to_static
from .translated_layer import TranslatedLayer

_INFO = ".pdiparams.info"


@contextlib.contextmanager
def _evaluating(layer: Any) -> Iterator[None]:
    modes = [(each, each.training) for _, each in layer._tree("", set())] if isinstance(layer, Layer) else []
    try:
        if modes:
            layer.eval()
        yield
    finally:
        for each, training in modes:
            each.training = training


def _traced(saved: Any, input_spec: Sequence[Any] | None) -> tuple[Trace, Any]:
    """The trace, and the layer that it is of, if any."""
    function = saved.forward if isinstance(saved, Layer) else saved
    function = function if isinstance(function, StaticFunction) else to_static(function)
    owner = saved if isinstance(saved, Layer) else getattr(function.dygraph_function, "__self__", None)
    if input_spec is None and isinstance(owner, TranslatedLayer):
        input_spec = owner._saved_spec
    args, kwargs = function.arguments_for(input_spec)
    with _evaluating(owner):
        # A layer is called whole, so that its hooks run.
        return function.trace(args, kwargs, saved if isinstance(saved, Layer) else None), owner


def _chosen_outputs(trace: Trace, output_spec: Sequence[Any] | None) -> list[Any]:
    if output_spec is None or len(trace.outputs) == 1:
        return trace.outputs
    positions = [vars(each).get("_traced_position") for each in output_spec]
    if None in positions:
        raise ValueError("output_spec must list results of a call of the function under to_static")
    return [trace.outputs[position] for position in positions]


def _name_empty_slots(program: Program) -> None:
    """Paddle can differentiate a loaded op only if it lists the optional inputs that it lacks."""
    described = _core.describe_ops()
    for op in (op for block in program.blocks for op in block.ops):
        for slot in described[op.type]["inputs"]:
            if slot["name"] not in op.input_names:
                op.desc.set_input(slot["name"], [])


def save(layer: Any, path: PathLike, input_spec: Sequence[Any] | None = None, **configs: Any) -> None:
    """Saves a layer, in evaluation mode, or a function. `input_spec` lists its arguments: InputSpecs or tensors."""
    check_options(
        "jit.save", configs, "output_spec", "with_hook", "combine_params", "clip_extra", "input_names_after_prune"
    )
    trace, owner = _traced(layer, input_spec)
    kept = configs.get("input_names_after_prune")
    inputs = [each for each in trace.inputs if kept is None or each.name in kept]
    scope = core.Scope()
    with scope_guard(scope):
        program = static.normalize_program(
            trace.main_program, inputs, _chosen_outputs(trace, configs.get("output_spec"))
        )
    _name_empty_slots(program)
    weights = [each for each in program.list_vars() if is_persistable(each)]
    stored = {each.name for each in weights}
    members = {
        tensor.name: (key, tensor) for key, tensor in (owner.state_dict() if isinstance(owner, Layer) else {}).items()
    }
    members |= {each.name: (each.name, each) for each in trace.parameters if each.name not in members}
    info = {
        tensor.name: {"structured_name": key, "stop_gradient": tensor.stop_gradient}
        | ({"trainable": tensor.trainable} if isinstance(tensor, Parameter) else {})
        for key, tensor in members.values()
        if tensor.name in stored
    }
    contents = {".pdmodel": program.desc.serialize_to_string()}
    if weights:
        contents |= {
            ".pdiparams": _core.serialize_variables([each.desc for each in weights], scope),
            _INFO: dumps(info),
        }
    write_files(path, contents)


class SavedModel(NamedTuple):
    program: Program
    weights: dict[str, Any]  # By their names in the program.
    info: dict[str, Any]

    def state_dict(self) -> dict[str, Any]:
        """The weights under the paths that they had in their layer, if the files tell those."""
        names = [
            *filter(self.weights.__contains__, self.info),
            *(name for name in self.weights if name not in self.info),
        ]
        return {self.info.get(name, {}).get("structured_name", name): self.weights[name] for name in names}


def read_model(path: PathLike, model_filename: str | None, params_filename: str | None) -> SavedModel:
    """From a prefix, or from the folder of an inference model."""
    if os.path.isdir(path) and not os.path.exists(f"{path}.pdmodel"):
        model_filename = model_filename or "__model__"
    with scope_guard(scope := core.Scope()):
        program = static.load_inference_model(
            path, None, model_filename=model_filename, params_filename=params_filename
        )[0]
    info = read_dict(f"{path}{_INFO}") if os.path.exists(f"{path}{_INFO}") else {}
    stored = [each.desc for each in program.list_vars() if is_persistable(each)]
    weights: dict[str, Any] = {}
    written = program._written_names()
    for name, value in _core.collect_variables(stored, scope).items():
        known = info.get(name, {"trainable": True})  # What an op writes, as batch norm does, is never trained.
        if "trainable" in known and dtype_is_floating(value._dtype()):
            weights[name] = EagerParamBase(value, name=name, trainable=known["trainable"] and name not in written)
        else:
            weights[name] = Tensor(value, name=name, persistable=True)
    return SavedModel(program, weights, info)


def load(path: PathLike, **configs: Any) -> TranslatedLayer:
    """The layer that `save` wrote, or any inference model as a layer."""
    check_options("jit.load", configs, "model_filename", "params_filename")
    model = read_model(path, configs.get("model_filename"), configs.get("params_filename"))
    # So that one program or optimiser can hold this model and others that were saved with the same names.
    for tensor in model.weights.values():
        tensor.name = unique_name.generate_for_eager(f"{tensor.name}.loaded")
    return TranslatedLayer(model.program, dict(sorted(model.weights.items())))
