"""Reading ahead on threads."""

from __future__ import annotations

import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Reader = Callable[[], Iterable[Any]]

# Python cannot interrupt a thread. One that stays longer in the user's code ends when that returns.
_SECONDS_TO_WAIT_FOR_THREADS = 2.0


class _Work:
    """What the threads share. They never see the Prefetcher, so dropping that ends them.

    The consumer takes no lock and uses only SimpleQueue, which is safe under Ctrl-C and inside a finaliser.
    """

    def __init__(self, reader: Reader, capacity: float, mapper: Callable[[Any], Any] | None) -> None:
        self.items: Iterable[Any] = (item for each in [reader] for item in each())  # It is called on a thread.
        self.mapper = mapper
        self.reading = threading.Lock()
        self.room = capacity
        self.freed: queue.SimpleQueue[None] = queue.SimpleQueue()
        # In the reader's order. Each cell gets one (item, error), or None at the end.
        self.cells: queue.SimpleQueue[queue.SimpleQueue[Any]] = queue.SimpleQueue()
        self.ended = False

    def _read(self, cell: queue.SimpleQueue[Any]) -> list[Any]:
        """The next item, or none at the end."""
        with self.reading:
            if not self.ended and (self.room <= 0 or not self.freed.empty()):
                self.freed.get()
                self.room += 1
            self.room -= 1
            self.cells.put(cell)
            if not self.ended:
                for item in self.items:
                    return [item]
            self.ended, self.items = True, ()
            return []

    def run(self) -> None:
        while True:
            cell: queue.SimpleQueue[Any] = queue.SimpleQueue()
            try:
                read = self._read(cell)
                if not read:
                    return cell.put(None)
                cell.put((read[0] if self.mapper is None else self.mapper(read[0]), None))
            except BaseException as error:
                self.ended = True
                cell.put((None, error))


def _stop(work: _Work, threads: list[threading.Thread]) -> None:
    work.ended = True
    work.freed.put(None)
    deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_THREADS
    # The garbage collector may call this on one of the threads.
    for thread in threads if threading.current_thread() not in threads else ():
        thread.join(max(0, deadline - time.monotonic()))


class Prefetcher:
    """One pass over `reader`, at most `capacity` items ahead. The threads apply `mapper`; the order is kept.

    An exception reaches the consumer in its turn. The threads end with the pass, on `close`, when this object is
    dropped, and when the interpreter exits.
    """

    def __init__(
        self, reader: Reader, capacity: float, mapper: Callable[[Any], Any] | None = None, threads: int = 1
    ) -> None:
        self._work = _Work(reader, capacity, mapper)
        self._cell: queue.SimpleQueue[Any] | None = None  # Kept here, so that Ctrl-C loses no item.
        self._threads: list[threading.Thread] = []
        self.close = weakref.finalize(self, _stop, self._work, self._threads)
        for _ in range(threads):
            thread = threading.Thread(target=self._work.run, name="paddle.reader", daemon=True)
            thread.start()
            self._threads.append(thread)

    def ahead(self) -> int:
        """The number of items that are waiting or being read. The end of the pass counts as one."""
        return self._work.cells.qsize()

    def __iter__(self) -> Prefetcher:
        return self

    def _take(self, source: queue.SimpleQueue[Any]) -> Any:
        if source.empty() and not any(thread.is_alive() for thread in self._threads) and source.empty():
            raise RuntimeError("this pass over the reader began before the process forked; begin a new one")
        return source.get()

    def __next__(self) -> Any:
        if not self.close.alive:
            raise StopIteration
        if self._cell is None:
            self._cell = self._take(self._work.cells)
        result = self._take(self._cell)
        self._cell = None
        if result is not None and result[1] is None:
            self._work.freed.put(None)
            return result[0]
        self.close()
        if result is None:
            raise StopIteration
        if isinstance(result[1], StopIteration):
            raise RuntimeError("a reader or its mapper raised StopIteration") from result[1]
        raise result[1]


def prefetch(
    reader: Reader, capacity: float, mapper: Callable[[Any], Any] | None = None, threads: int = 1
) -> Iterator[Any]:
    """A Prefetcher that starts when its first item is asked for."""
    yield from Prefetcher(reader, capacity, mapper, threads)
