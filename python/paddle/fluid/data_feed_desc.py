"""The description of a file of slots, in protobuf's text format."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

__all__ = ["DataFeedDesc"]

_DEEPEST = 100
_TOKEN = re.compile(r"""#.*|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}]|[^\s:{},;]+)""")
Message = dict[str, list[Any]]  # The values of each field: messages, or scalars as they were written.


def _parse(tokens: Iterator[str], depth: int = 0) -> Message:
    if depth > _DEEPEST:
        raise ValueError(f"the description is nested over {_DEEPEST} deep")
    message: Message = {}
    for field in tokens:
        if field == "}" and depth:
            return message
        value = next(tokens, "}")
        if not field.isidentifier() or value == "}":
            raise ValueError(f"the description has no field with a value at {field!r}")
        message.setdefault(field, []).append(_parse(tokens, depth + 1) if value == "{" else value)
    if depth:
        raise ValueError("the description lacks a closing brace")
    return message


def _messages(message: Message, field: str) -> list[Message]:
    values = message.get(field, [])
    if not all(isinstance(value, dict) for value in values):
        raise ValueError(f"the description's {field} must be in braces")
    return values


def _name(slot: Message) -> str:
    name = slot.get("name", [None])[0]
    if not isinstance(name, str):
        raise ValueError("the description has a slot without a name")
    return name[1:-1]


def _lines(message: Message) -> Iterator[str]:
    for field, values in message.items():
        for value in values:
            if isinstance(value, dict):
                yield from (f"{field} {{", *(f"  {line}" for line in _lines(value)), "}")
            else:
                yield f"{field}: {value}"


class DataFeedDesc:
    """Reads a description, changes it, and gives it back as text."""

    def __init__(self, proto_file: str | os.PathLike[str]) -> None:
        with open(proto_file, encoding="utf-8-sig") as file:
            self._message = _parse(filter(None, _TOKEN.findall(file.read())))
        self._message.setdefault("pipe_command", ['"cat"'])

    def set_batch_size(self, batch_size: int) -> None:
        """Sets the number of samples in a batch."""
        self._message["batch_size"] = [str(int(batch_size))]

    def _mark(self, names: Sequence[str], field: str) -> None:
        groups = _messages(self._message, "multi_slot_desc")
        slots = {_name(slot): slot for group in groups for slot in _messages(group, "slots")}
        if unknown := [name for name in names if name not in slots]:
            raise ValueError(f"the description has no slot {', '.join(unknown)}; it has {list(slots)}")
        for name in names:
            slots[name][field] = ["true"]

    def set_dense_slots(self, dense_slots_name: Sequence[str]) -> None:
        """Marks the slots of these names as dense."""
        self._mark(dense_slots_name, "is_dense")

    def set_use_slots(self, use_slots_name: Sequence[str]) -> None:
        """Marks the slots of these names as used."""
        self._mark(use_slots_name, "is_used")

    def desc(self) -> str:
        """The description in protobuf's text format."""
        return "".join(f"{line}\n" for line in _lines(self._message))
