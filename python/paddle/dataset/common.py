"""The cache of downloads, and datasets in parts."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import http.client
import itertools
import os
import pickle
import sys
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from ..fluid.io.pickles import safe_loads
from ..reader.prefetch import Reader

__all__ = ["DATA_HOME", "cluster_files_reader", "download", "md5file", "split"]

DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 30
_CHUNK = 1 << 16
_BAR_WIDTH = 30


class DownloadError(RuntimeError, OSError):
    """A file could not be fetched, or is not the expected one."""


def must_mkdirs(path: str | os.PathLike[str]) -> None:
    os.makedirs(path, exist_ok=True)


def md5file(fname: str | os.PathLike[str]) -> str:
    """The file's MD5 digest, in hexadecimal."""
    digest = hashlib.md5(usedforsecurity=False)
    with open(fname, "rb") as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


def _show_progress(done: int, total: int | None) -> None:
    if total:
        text = f"[{'=' * (_BAR_WIDTH * done // total):{_BAR_WIDTH}}] {done / total:4.0%} of {total / 1e6:.1f} MB"
    else:
        text = f"{done / 1e6:.1f} MB"
    print(f"\r{text}", end="", file=sys.stderr, flush=True)


def _copy(url: str, file: BinaryIO) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        total, done, shown = getattr(response, "length", None), 0, time.monotonic()
        interval = 0.1 if sys.stderr.isatty() else 5  # A log keeps every state of the bar.
        try:
            while chunk := response.read1(_CHUNK):
                done += file.write(chunk)
                if time.monotonic() - shown > interval:
                    shown = time.monotonic()
                    _show_progress(done, total)
        finally:
            _show_progress(done, total)
            print(file=sys.stderr)
    if total is not None and done < total:
        raise ConnectionError(f"the connection closed after {done} of {total} bytes")


def _fetch(url: str, path: str, md5sum: str | None) -> None:
    """Replaces `path` only with a whole, checked file."""
    partial = f"{path}.{uuid.uuid4().hex}.part"
    try:
        with open(partial, "xb") as file:
            _copy(url, file)
        if md5sum is not None and (found := md5file(partial)) != md5sum:
            raise DownloadError(f"the server sent a file whose MD5 is {found}")
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)


def download(url: str, module_name: str, md5sum: str | None, save_name: str | None = None) -> str:
    """The path of the file under DATA_HOME/module_name. It is downloaded unless it is there with that checksum."""
    path = os.path.join(DATA_HOME, module_name, save_name or url.rsplit("/", 1)[-1])
    exists = os.path.exists(path)
    if exists and (md5sum is None or md5file(path) == md5sum):
        return path
    must_mkdirs(os.path.dirname(path))
    print(f"Downloading {url} to {path}", file=sys.stderr)
    for _ in range(_ATTEMPTS):
        try:
            _fetch(url, path, md5sum)
            return path
        except urllib.error.HTTPError as error:
            error.close()
            cause = str(error)
            if error.code < 500:
                break
        except (OSError, http.client.HTTPException) as error:
            cause = str(error.reason if isinstance(error, urllib.error.URLError) else error)
    raise DownloadError(
        f"cannot download {url}: {cause}. To work offline, put the file at {path}"
        + (f"; its MD5 must be {md5sum}" if md5sum else "")
        + (", and the file that is there has another" if exists else "")
    )


def split(
    reader: Reader, line_count: int, suffix: str = "%05d.pickle", dumper: Callable[[Any, BinaryIO], Any] = pickle.dump
) -> None:
    """Writes the samples as lists of `line_count`, each to the file `suffix % number`."""
    if line_count < 1:
        raise ValueError(f"line_count must be positive, not {line_count}")
    samples = iter(reader())
    for number, part in enumerate(iter(lambda: list(itertools.islice(samples, line_count)), [])):
        with open(suffix % number, "wb") as file:
            dumper(part, file)


def cluster_files_reader(
    files_pattern: str, trainer_count: int, trainer_id: int, loader: Callable[[BinaryIO], Any] | None = None
) -> Reader:
    """A reader of one trainer's share of what `split` wrote. By default, only arrays and plain containers load."""

    def samples() -> Iterator[Any]:
        paths = sorted(glob.glob(files_pattern))
        if not paths:
            raise FileNotFoundError(f"no file matches {files_pattern}")
        for path in paths[trainer_id::trainer_count]:
            with open(path, "rb") as file:
                yield from safe_loads(file, path) if loader is None else loader(file)

    return samples
