"""Datasets of MultiSlot text files, which `Executor.train_from_dataset` reads."""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import random
import signal
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..reader.prefetch import Prefetcher
from . import _core
from .framework import Variable, as_list, convert_dtype

__all__ = ["DatasetFactory", "InMemoryDataset", "QueueDataset"]

Feed = dict[str, Any]

_SAMPLES_AT_ONCE = 2048  # Threads hand batches over in lists of about so many, since each handover costs a wake-up.


@contextlib.contextmanager
def _opened(path: str, command: str) -> Iterator[Any]:
    """A reader of what the command makes of the file."""
    stages = ["gzip -dc"] * path.endswith(".gz") + [command] * (command.strip() != "cat")
    with open(path, "rb", buffering=0) as file, contextlib.ExitStack() as running:
        source: Any = file
        processes = []
        for stage in stages:
            process = subprocess.Popen(["bash", "-c", stage], stdin=source, stdout=subprocess.PIPE)
            source.close()
            source = running.enter_context(process).stdout
            running.callback(process.kill)
            processes.append(process)
        piped = f"the output of `{command}` for " if command in stages else ""
        yield _core.SampleReader(source.fileno(), (piped + path).encode(errors="backslashreplace").decode())
        for stage, process in zip(stages, processes):
            # A later stage, such as head, may have stopped reading.
            if process.wait() != 0 and (process is processes[-1] or process.returncode != -signal.SIGPIPE):
                raise RuntimeError(f"`{stage}` exited with status {process.returncode} while it read {path}")


def _positive(name: str, number: int) -> int:
    if number < 1:
        raise ValueError(f"{name} must be positive, not {number}")
    return int(number)


def _job_team(fleet: Any) -> Any:
    from ..distributed import job

    return job.meet() if fleet is not None else _core.ThreadTeam.form(1)[0]


class DatasetBase:
    """The files, and how their lines become batches."""

    def __init__(self) -> None:
        self.thread_num = self._batch_size = 1
        self.filelist: list[str] = []
        self._command = "cat"
        self._names: tuple[str, ...] = ()
        self._slots: list[Any] = []

    def set_pipe_command(self, pipe_command: str) -> None:
        """A shell command that reads one file on its standard input, and writes MultiSlot lines."""
        self._command = pipe_command

    def set_batch_size(self, batch_size: int) -> None:
        """Sets the number of samples in a batch."""
        self._batch_size = _positive("batch_size", batch_size)

    def set_thread(self, thread_num: int) -> None:
        """How many files are read at once."""
        self.thread_num = _positive("thread_num", thread_num)

    def set_filelist(self, filelist: Sequence[Any]) -> None:
        """Sets the local files to read. They may be the lines of a list, with their ends and blank ones."""
        paths = (os.fspath(path).removeprefix("\ufeff").rstrip("\r\n") for path in as_list(filelist))
        self.filelist = [path for path in paths if path.strip()]
        for path in self.filelist:
            if path.startswith(("hdfs:", "afs:")):
                raise NotImplementedError(f"{path} is not a local file; mount or copy it first")

    def set_use_var(self, var_list: Sequence[Variable]) -> None:
        """The variables that a line's slots feed, in order."""
        slots = []
        for var in var_list:
            dtype = convert_dtype(var.dtype)
            if dtype not in ("float32", "int64", "int32") or var.lod_level > 1:
                raise ValueError(f"a slot is float32, int64 or int32, with one LoD level at most; {var.name} is not")
            slots.append(_core.DataSlot(var.name, dtype == "float32", var.lod_level > 0, var.shape))
        self._names, self._slots = tuple(var.name for var in var_list), slots

    def set_hdfs_config(self, fs_name: str, fs_ugi: str) -> None:
        """Has no effect: `set_filelist` refuses the paths that it would apply to."""

    def init(
        self, batch_size: int = 1, thread_num: int = 1, use_var: Sequence[Variable] = (), pipe_command: str = "cat"
    ) -> None:
        """Paddle 2's way to give the settings."""
        self.set_batch_size(batch_size)
        self.set_thread(thread_num)
        self.set_use_var(use_var)
        self.set_pipe_command(pipe_command)

    def desc(self) -> str:
        """The settings, as text."""
        slots = "".join(f'  slots {{ name: "{name}" }}\n' for name in self._names)
        return f'batch_size: {self._batch_size}\nmulti_slot_desc {{\n{slots}}}\npipe_command: "{self._command}"\n'

    def _handful(self) -> int:
        return self._batch_size * max(1, _SAMPLES_AT_ONCE // self._batch_size)

    def _feeds(self, threads: int = 0) -> Iterator[Feed]:
        """One pass. `threads` overrides `set_thread`."""
        raise NotImplementedError


class QueueDataset(DatasetBase):
    """Reads the files anew on each pass, beside the training."""

    def _read(self, paths: list[str]) -> Iterator[list[Feed]]:
        samples, count = _core.Samples(self._slots), self._handful()
        for path in paths:
            with _opened(path, self._command) as reader:
                while reader.fill(samples, count):
                    yield samples.feeds(0, count, self._batch_size, self._names)
                    samples.clear()
        yield samples.feeds(0, len(samples), self._batch_size, self._names)

    def _feeds(self, threads: int = 0) -> Iterator[Feed]:
        """Of n threads, each reads every nth file, and they take turns. So the order is the same on every run."""
        count = min(threads or self.thread_num, len(self.filelist))
        with contextlib.ExitStack() as reading:
            lanes: collections.deque[Iterator[Feed]] = collections.deque()
            for first in range(count):
                lane = Prefetcher(functools.partial(self._read, self.filelist[first::count]), capacity=4)
                reading.callback(lane.close)
                lanes.append(feed for handful in lane for feed in handful)
            while lanes:
                feed = next(lanes[0], None)
                if feed is None:
                    lanes.popleft()
                    continue
                lanes.rotate(-1)
                yield feed

    def local_shuffle(self) -> None:
        """Fails: only an InMemoryDataset can shuffle."""
        raise NotImplementedError("a QueueDataset is read in order; use an InMemoryDataset to shuffle")

    def global_shuffle(self, fleet: Any = None) -> None:
        """Fails: only an InMemoryDataset can shuffle."""
        self.local_shuffle()


class InMemoryDataset(DatasetBase):
    """Holds the parsed samples, so that they can be shuffled and used for many passes."""

    def __init__(self) -> None:
        super().__init__()
        self._samples: Any = None
        self._loading: Any = None

    def _load_file(self, path: str) -> np.ndarray:
        samples = _core.Samples(self._slots)
        with _opened(path, self._command) as reader:
            reader.fill(samples, 2**62)
        return samples.pack(0, 1)

    def _load(self, threads: int) -> None:
        samples = _core.Samples(self._slots)
        for packed in Prefetcher(self.filelist.copy, threads + 1, self._load_file, threads):
            samples.unpack(packed)
        self._samples = samples

    def load_into_memory(self) -> None:
        """Reads all the files, in place of what was held."""
        self.release_memory()
        self._load(self.thread_num)

    def preload_into_memory(self, thread_num: int | None = None) -> None:
        """Begins to read them in the background."""
        self.release_memory()
        import concurrent.futures  # Not above: it would slow every import of Fluid.

        pool = concurrent.futures.ThreadPoolExecutor(1)
        self._loading = pool.submit(self._load, thread_num or self.thread_num)
        pool.shutdown(wait=False)

    def wait_preload_done(self) -> None:
        """Waits until `preload_into_memory` has ended."""
        loading, self._loading = self._loading, None
        if loading is not None:
            loading.result()

    def release_memory(self) -> None:
        """Frees the samples."""
        self.wait_preload_done()
        self._samples = None

    def _loaded(self) -> Any:
        self.wait_preload_done()
        if self._samples is None:
            raise RuntimeError("the dataset holds nothing; call load_into_memory first")
        return self._samples

    def local_shuffle(self) -> None:
        """Shuffles this rank's samples. `random.seed` decides the order."""
        self._loaded().shuffle(random.getrandbits(64))

    def global_shuffle(self, fleet: Any = None, thread_num: int = 12) -> None:
        """With a fleet, deals all ranks' samples out anew, so that their numbers differ by 1 at most."""
        self.local_shuffle()
        team, samples = _job_team(fleet), self._loaded()
        if team.size == 1:
            return
        dealt = sum(team.gather([len(samples)])[: team.rank])
        parts = [samples.pack((rank - dealt) % team.size, team.size) for rank in range(team.size)]
        lengths = np.reshape(team.gather([len(part) for part in parts]), (team.size, team.size))
        samples.clear()
        padded = np.zeros((team.size, lengths.max()), np.int32)
        for row, part in zip(padded, parts):
            row[: len(part)] = part
        for row, length in zip(team.all_to_all(padded), lengths[:, team.rank]):
            samples.unpack(row[:length])
        self.local_shuffle()

    def get_memory_data_size(self, fleet: Any = None) -> int:
        """The number of samples on this rank, or with a fleet on all."""
        self.wait_preload_done()
        return sum(_job_team(fleet).gather([len(self._samples or ())]))

    get_shuffle_data_size = get_memory_data_size

    def _tune(self, *settings: Any, **named: Any) -> None:
        """Tuned Paddle's queues, and has no effect."""

    set_queue_num = set_fleet_send_batch_size = set_fleet_send_sleep_seconds = _tune

    def _feeds(self, threads: int = 0) -> Iterator[Feed]:
        samples, count = self._loaded(), self._handful()
        for begin in range(0, len(samples), count):
            yield from samples.feeds(begin, min(begin + count, len(samples)), self._batch_size, self._names)


class DatasetFactory:
    """Makes datasets by the name of their class."""

    def create_dataset(self, datafeed_class: str = "QueueDataset") -> Any:
        """A new dataset of the class with this name."""
        classes = {"QueueDataset": QueueDataset, "InMemoryDataset": InMemoryDataset, "FileInstantDataset": QueueDataset}
        if datafeed_class == "BoxPSDataset":
            raise NotImplementedError("BoxPSDataset needs Baidu's BoxPS servers, which Oarlock does not support")
        if datafeed_class not in classes:
            raise ValueError(f"the dataset class must be one of {', '.join(classes)}, not {datafeed_class!r}")
        return classes[datafeed_class]()
