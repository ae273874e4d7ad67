"""Reading in forked processes."""

from __future__ import annotations

import contextlib
import multiprocessing
import multiprocessing.connection
import multiprocessing.util
import pickle
import signal
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

from .prefetch import Reader, prefetch

_SAMPLE, _END, _ERROR = range(3)


def _sendable(error: BaseException) -> BaseException:
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")


def _serve(reader: Reader, capacity: int, pipe: Any, parent_ends: Sequence[Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends this process.
    for end in parent_ends:
        end.close()  # Or a write would block for ever once the parent has died.
    try:
        for message in prefetch(reader, capacity, lambda sample: pickle.dumps((_SAMPLE, sample), -1)):
            pipe.send_bytes(message)
        last: tuple[int, Any] = _END, None
    except BaseException as error:
        last = _ERROR, (_sendable(error), traceback.format_exc())
    with contextlib.suppress(BrokenPipeError):
        pipe.send(last)


def _stop(children: dict[Any, Any]) -> None:
    for pipe, child in children.items():
        child.kill()
        child.join()
        pipe.close()


def read_in_processes(readers: Sequence[Reader], capacity: int) -> Iterator[Any]:
    """The samples of all the readers as they arrive. Each runs in its own process, `capacity` samples ahead."""
    context = multiprocessing.get_context("fork")  # Readers are closures, which cannot be pickled.
    children: dict[Any, Any] = {}
    # With a priority it also runs at exit, before multiprocessing waits for its children.
    stop = multiprocessing.util.Finalize(None, _stop, (children,), exitpriority=0)
    try:
        for reader in readers:
            pipe, child_end = context.Pipe(duplex=False)
            with child_end:
                child = context.Process(target=_serve, args=(reader, capacity, child_end, [*children, pipe]))
                child.start()
            children[pipe] = child
        running = list(children)
        while running:
            ready: list[Any] = multiprocessing.connection.wait(running)
            for pipe in ready:
                try:
                    kind, value = pipe.recv()
                except (EOFError, OSError):
                    children[pipe].join(1)
                    raise RuntimeError(f"a reader's process died, with exit code {children[pipe].exitcode}") from None
                if kind == _SAMPLE:
                    yield value
                elif kind == _END:
                    running.remove(pipe)
                    children[pipe].join(1)  # It flushes what it printed.
                else:
                    raise value[0] from RuntimeError(f"in the reader's process:\n{value[1]}")
    finally:
        stop()
