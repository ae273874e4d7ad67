"""The messages of framework.proto as classes of Python's protobuf package."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

from ...missing import optional_module
from .. import _core


@functools.cache
def definitions() -> dict[str, Any]:
    """Each top-level message, enum and enum value by its name, and the file's DESCRIPTOR."""
    pb2, pools, factory, enums = (
        optional_module(f"google.protobuf.{name}", "proto")
        for name in ("descriptor_pb2", "descriptor_pool", "message_factory", "internal.enum_type_wrapper")
    )
    (file,) = pb2.FileDescriptorSet.FromString(Path(_core.__file__).with_name("framework.binpb").read_bytes()).file
    pool = pools.DescriptorPool()  # Not the default one, where a host's own definitions could clash.
    pool.Add(file)
    descriptor = pool.FindFileByName(file.name)

    def message_class(message: Any) -> Any:
        made = factory.GetMessageClass(message)
        for name, nested in message.nested_types_by_name.items():
            setattr(made, name, message_class(nested))
        return made

    found = {name: message_class(message) for name, message in descriptor.message_types_by_name.items()}
    for name, enum in descriptor.enum_types_by_name.items():
        found |= {name: enums.EnumTypeWrapper(enum), **{value.name: value.number for value in enum.values}}
    return {**found, "DESCRIPTOR": descriptor}
