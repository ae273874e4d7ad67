"""Reading in forked processes."""

from __future__ import annotations

import contextlib
import multiprocessing
import multiprocessing.connection
import multiprocessing.util
import pickle
import signal
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .prefetch import Reader, prefetch

_SAMPLE, _END, _ERROR = range(3)
END = object()  # What is received from a process that has finished.

# It runs in a child, and makes samples from the requests that the parent sends.
Service = Callable[[Iterator[Any]], Iterable[Any]]


def _sendable(error: BaseException) -> BaseException:
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")


def _requests(pipe: Any) -> Iterator[Any]:
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            yield pipe.recv()


def _serve(service: Service, capacity: int, pipe: Any, parent_ends: Sequence[Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends this process.
    for end in parent_ends:
        end.close()  # Or a write would block for ever once the parent has died.
    try:
        samples = service(_requests(pipe))
        for message in prefetch(lambda: samples, capacity, lambda sample: pickle.dumps((_SAMPLE, sample), -1)):
            pipe.send_bytes(message)
        last: tuple[int, Any] = _END, None
    except BaseException as error:
        last = _ERROR, (_sendable(error), traceback.format_exc())
    with contextlib.suppress(ConnectionError):
        pipe.send(last)


def _stop(children: dict[Any, Any]) -> None:
    for pipe, child in children.items():
        child.kill()
        child.join()
        pipe.close()


class Processes:
    """A process for each service, `capacity` samples ahead. They end on `close`, or when this object is dropped."""

    def __init__(self, services: Sequence[Service], capacity: int) -> None:
        context = multiprocessing.get_context("fork")  # Readers are closures, which cannot be pickled.
        self._children: dict[Any, Any] = {}
        # With a priority it also runs at exit, before multiprocessing waits for its children.
        self.close = multiprocessing.util.Finalize(self, _stop, (self._children,), exitpriority=0)
        for service in services:
            pipe, child_end = context.Pipe()
            with child_end:
                child = context.Process(target=_serve, args=(service, capacity, child_end, [*self._children, pipe]))
                child.start()
            self._children[pipe] = child
        self.pipes = list(self._children)

    def send(self, pipe: Any, request: Any) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` tells why that process has ended.
            pipe.send(request)

    def receive(self, pipe: Any) -> Any:
        """The next sample of that pipe's process, or END. It raises what the process raised."""
        child = self._children[pipe]
        try:
            kind, value = pipe.recv()
        except (EOFError, OSError):
            child.join(1)
            raise RuntimeError(f"a reader's process died, with exit code {child.exitcode}") from None
        if kind == _ERROR:
            raise value[0] from RuntimeError(f"in the reader's process:\n{value[1]}")
        if kind == _END:
            child.join(1)  # It flushes what it printed.
        return END if kind == _END else value


def _service_of(reader: Reader) -> Service:
    return lambda requests: reader()


def read_in_processes(readers: Sequence[Reader], capacity: int) -> Iterator[Any]:
    """The samples of all the readers as they arrive. Each runs in its own process, `capacity` samples ahead."""
    processes = Processes([_service_of(reader) for reader in readers], capacity)
    try:
        running = list(processes.pipes)
        while running:
            for pipe in multiprocessing.connection.wait(running):
                if (sample := processes.receive(pipe)) is END:
                    running.remove(pipe)
                else:
                    yield sample
    finally:
        processes.close()
