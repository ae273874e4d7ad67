"""The registry of ops, in the form of Paddle's OpProto messages."""

from __future__ import annotations

import functools
from typing import NamedTuple

from .. import _core


class SlotProto(NamedTuple):
    name: str
    dispensable: bool
    duplicable: bool


class AttrProto(NamedTuple):
    name: str


class OpProto(NamedTuple):
    type: str
    comment: str
    inputs: list[SlotProto]
    outputs: list[SlotProto]
    attrs: list[AttrProto]


def get_all_op_protos() -> list[OpProto]:
    """A description of each op, custom ones included."""
    protos = []
    for name, op in _core.describe_ops().items():
        inputs, outputs = (
            [SlotProto(slot["name"], slot["optional"], slot["many"]) for slot in op[side]]
            for side in ("inputs", "outputs")
        )
        protos.append(OpProto(name, op["summary"], inputs, outputs, list(map(AttrProto, op["attrs"]))))
    return protos


class OpProtoHolder:
    """The descriptions by type. `instance` gives the one that is shared."""

    def __init__(self) -> None:
        self.update_op_proto()

    @staticmethod
    @functools.cache
    def instance() -> OpProtoHolder:
        """The holder."""
        return OpProtoHolder()

    def update_op_proto(self) -> None:
        """Reads the registry again, which may have gained custom ops."""
        self.op_proto_map = {proto.type: proto for proto in get_all_op_protos()}

    def get_op_proto(self, type: str) -> OpProto:
        """The slots and attributes of an op type."""
        if type not in self.op_proto_map:
            self.update_op_proto()  # A library of ops may have been loaded since.
        if type not in self.op_proto_map:
            raise ValueError(f"there is no op {type}; docs/ops.md lists them")
        return self.op_proto_map[type]

    @staticmethod
    def generated_op_attr_names() -> set[str]:
        """The attributes that label an op, and do not change what it computes."""
        return {"op_role", "op_role_var", "op_namescope", "op_callstack", "op_device"}
