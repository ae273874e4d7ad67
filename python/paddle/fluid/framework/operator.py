from __future__ import annotations

import contextlib
import linecache
import os
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .. import core
from ..wrapped_decorator import signature_safe_contextmanager
from .variable import Variable

if TYPE_CHECKING:
    from .block import Block

OpRole = core.op_proto_and_checker_maker.OpRole

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_name_scopes = ["/"]


@signature_safe_contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Labels the ops made inside, in their attribute `op_namescope`. Variables keep their names."""
    if not prefix:
        raise ValueError("name_scope needs a prefix")
    _name_scopes.append(f"{_name_scopes[-1]}{prefix}/")
    try:
        yield
    finally:
        _name_scopes.pop()


def as_list(value: Any) -> list[Any]:
    """A list or tuple as a list, None as an empty one, anything else as a list of one."""
    return list(value) if isinstance(value, (list, tuple)) else [] if value is None else [value]


def _users_line() -> str:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith((_PACKAGE, contextlib.__file__)):
        frame = frame.f_back
    path = frame.f_code.co_filename
    line = f"{os.path.basename(path)}:{frame.f_lineno}: {linecache.getline(path, frame.f_lineno).strip()}"
    return line.encode(errors="backslashreplace").decode()


def _names(block: Block, op_type: str, slot: str, variables: Any) -> list[str]:
    names = [each._captured(block).name if isinstance(each, Variable) else each for each in as_list(variables)]
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"{op_type}: {slot} takes Variables, not {type(name).__name__}")
    return names


class Operator:
    """One op of a block. With a `type` it fills `desc` and checks it; without, it only wraps it."""

    def __init__(
        self,
        block: Block,
        desc: Any,
        type: str | None = None,
        inputs: Mapping[str, Any] | None = None,
        outputs: Mapping[str, Any] | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        self.block = block
        self.desc = desc
        if type is None:
            return
        desc.set_type(type)
        desc.set_origin(_users_line())
        for slot, variables in (inputs or {}).items():
            desc.set_input(slot, _names(block, type, slot, variables))
        for slot, variables in (outputs or {}).items():
            desc.set_output(slot, _names(block, type, slot, variables))
        labels = {
            "op_role": int(block.program._op_role),
            "op_role_var": block.program._op_role_var or None,
            "op_namescope": _name_scopes[-1] if len(_name_scopes) > 1 else None,
        }
        for name, value in {**labels, **(attrs or {})}.items():
            if value is not None:
                self._set_attr(name, value)
        desc.infer()
        for variables in (outputs or {}).values():
            for variable in as_list(variables):
                if isinstance(variable, Variable):
                    variable._captured(block).op = self

    @property
    def type(self) -> str:
        return self.desc.type()

    @property
    def idx(self) -> int:
        return self.block.ops.index(self)

    @property
    def input_names(self) -> list[str]:
        return self.desc.input_names()

    @property
    def output_names(self) -> list[str]:
        return self.desc.output_names()

    @property
    def input_arg_names(self) -> list[str]:
        return self.desc.input_arg_names()

    @property
    def output_arg_names(self) -> list[str]:
        return self.desc.output_arg_names()

    @property
    def attr_names(self) -> list[str]:
        return self.desc.attr_names()

    def input(self, name: str) -> list[str]:
        """The names of the variables in an input slot."""
        return self.desc.input(name)

    def output(self, name: str) -> list[str]:
        """The names of the variables in an output slot."""
        return self.desc.output(name)

    def _rename_input(self, old_name: str, new_name: str) -> None:
        self.desc._rename_input(old_name, new_name)

    def _rename_output(self, old_name: str, new_name: str) -> None:
        self.desc._rename_output(old_name, new_name)

    def has_attr(self, name: str) -> bool:
        """Whether the op has the attribute."""
        return self.desc.has_attr(name)

    def attr_type(self, name: str) -> Any:
        """An attribute's AttrType."""
        return self.desc.attr_type(name)

    def attr(self, name: str) -> Any:
        """An attribute's value."""
        return self._block_attr(name) if self.attr_type(name) == core.AttrType.BLOCK else self.desc.attr(name)

    def all_attrs(self) -> dict[str, Any]:
        """Every attribute's value, by name."""
        return {name: self.attr(name) for name in self.attr_names}

    def _set_attr(self, name: str, val: Any) -> None:
        self.desc._set_attr(name, val.desc if isinstance(val, self.block.__class__) else val)

    _update_desc_attr = _set_attr

    def _remove_attr(self, name: str) -> None:
        self.desc.remove_attr(name)

    def _block_attr_id(self, name: str) -> int:
        return self.desc._block_attr_id(name)

    def _block_attr(self, name: str) -> Block:
        return self.block.program.block(self._block_attr_id(name))

    def to_string(self, throw_on_error: bool) -> str:
        """The op in protobuf's text format."""
        return self.desc.to_text()

    def __str__(self) -> str:
        return self.to_string(True)

    def __repr__(self) -> str:
        return f"<Operator {self.type}: {self.desc.inputs()} -> {self.desc.outputs()}>"
