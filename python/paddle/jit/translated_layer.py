"""A saved program as a layer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..fluid import core, layers, unique_name
from ..fluid.dygraph.tracing import Input
from ..fluid.framework import Block, Operator, Program, Variable, VarType, default_main_program, mode
from ..nn import Layer
from ..tensor.dispatch import adopt, call
from .static_function import StaticFunction

_SWITCHED_BY_MODE = "is_test"


def _copy_selection(op: Operator, target: Block, names: Mapping[str, str]) -> None:
    """Paddle joins the results of branches with an op that has no gradient. Conditional assignments have one."""
    target._sync_with_cpp()
    mask, out, *choices = (
        target._var_recursive(names[n]) for n in [*op.input("Mask"), *op.output("Out"), *op.input("X")]
    )
    with target.as_current():
        for number, choice in enumerate(choices):
            with layers.Switch().case(mask == number):
                layers.assign(choice, out)


def _copy_block(source: Block, target: Block, names: dict[str, str], prefix: str, training: bool) -> None:
    """Appends the ops, and the blocks under them. `names` has the variables that exist already, and gains the rest."""
    names = dict(names) if source.idx else names
    for name, variable in source.vars.items():
        if (source.idx and not variable.persistable) or name not in names:
            names[name] = f"{prefix}/{name}"
            declared = target.desc.var(names[name])
            declared.set_type(variable.type)
            if variable.type in (VarType.LOD_TENSOR, VarType.LOD_TENSOR_ARRAY):
                declared.set_shape(variable.shape)
                declared.set_dtype(variable.dtype)
                declared.set_lod_level(variable.lod_level)
    target._sync_with_cpp()
    for op in source.ops:
        if op.type in ("feed", "fetch"):
            continue
        if op.type == "select_input":
            _copy_selection(op, target, names)
            continue
        copy = target.desc._insert_op(target.desc.op_size())
        copy.copy_from(op.desc)
        for slots, set_slot in ((op.desc.inputs(), copy.set_input), (op.desc.outputs(), copy.set_output)):
            for slot, arguments in slots.items():
                set_slot(slot, [names.get(name, name) for name in arguments])
        if op.has_attr(_SWITCHED_BY_MODE):
            copy._set_attr(_SWITCHED_BY_MODE, not training)
        for attr in (attr for attr in op.attr_names if op.attr_type(attr) == core.AttrType.BLOCK):
            body = target.program._create_block(target.idx)
            _copy_block(op.attr(attr), body, names, prefix, training)
            target.program._rollback()
            copy.set_block_attr(attr, body.desc)
    target._sync_with_cpp()


class TranslatedLayer(Layer):
    """What `jit.load` gives. It starts in evaluation mode, and can be trained, traced and saved like any layer."""

    def __init__(self, program: Program, weights: Mapping[str, Any]) -> None:
        super().__init__()
        self._program = program
        self._members: dict[str, str] = {}  # The member for each stored variable.
        for name, tensor in weights.items():
            is_parameter = isinstance(tensor, self._parameter_class)
            member = f"param_{len(self._parameters)}" if is_parameter else f"buffer_{len(self._buffers)}"
            (self.add_parameter if is_parameter else self.register_buffer)(member, tensor)
            self._members[name] = member
        feeds = [program.global_block().var(name) for name in program.desc.get_feed_target_names()]
        # Saved sizes are often narrower than what the ops can take.
        spec = [Input([-1] * len(each.shape), each.dtype, each.name, False) for each in feeds]
        self._saved_spec = [Input.like(each, named=True) for each in feeds]
        self.forward = StaticFunction(self._append, spec)  # type: ignore[method-assign]
        self.forward.enabled = True  # It has no other way to run.
        self.eval()

    def program(self, method_name: str = "forward") -> Program:
        """The program as it was saved."""
        if method_name != "forward":
            raise ValueError(f"only forward was saved, not {method_name}")
        return self._program

    def _append(self, *inputs: Variable) -> Any:
        feeds: Sequence[str] = self._program.desc.get_feed_target_names()
        if len(inputs) != len(feeds):
            raise TypeError(f"the model takes {len(feeds)} inputs, {', '.join(feeds)}, but is given {len(inputs)}")
        block = default_main_program().current_block()
        with mode.switched(False):
            names = {name: getattr(self, member)._captured(block).name for name, member in self._members.items()}
            names.update({name: call("assign", {"X": given}).name for name, given in zip(feeds, inputs)})
            _copy_block(self._program.global_block(), block, names, unique_name.generate("loaded"), self.training)
        results = adopt([block._var_recursive(names[name]) for name in self._program.desc.get_fetch_target_names()])
        return results[0] if len(results) == 1 else results
