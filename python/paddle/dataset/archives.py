"""Reading downloaded archives in place. Nothing is extracted to disk."""

from __future__ import annotations

import tarfile
from collections.abc import Callable, Iterator
from typing import IO, Any


def members(path: str, wanted: Callable[[str], Any]) -> Iterator[tuple[str, IO[bytes]]]:
    """The wanted files of a tar archive, in one pass."""
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and wanted(member.name) and (file := archive.extractfile(member)):
                yield member.name, file


def lines(path: str, name: str) -> Iterator[bytes]:
    """The lines of the first file in the archive whose name ends so."""
    for _, file in members(path, lambda found: found.endswith(name)):
        yield from file
        return
    raise ValueError(f"{path} holds no file {name}")


def repeated(one_pass: Callable[[], Iterator[Any]], cycle: bool, if_empty: str) -> Callable[[], Iterator[Any]]:
    """A reader of one pass or, with `cycle`, of endless ones. An empty pass is an error with that message."""

    def samples() -> Iterator[Any]:
        while True:
            is_empty = True
            for sample in one_pass():
                is_empty = False
                yield sample
            if is_empty:
                raise ValueError(if_empty)
            if not cycle:
                return

    return samples
