"""Making one job of trainers that were started one by one, on one host.

Trainer 0 starts mpirun with a stand-in for each rank. Each trainer takes its stand-in's variables through a socket that
only the user can reach, and so its place in the job. Either one ends when the other does.
"""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import hashlib
import json
import os
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence

from . import mpirun
from .rank import SECONDS_TO_GATHER


def _private_folder() -> str:
    folder = os.path.join(tempfile.gettempdir(), f"oarlock-{os.getuid()}")
    os.makedirs(folder, 0o700, exist_ok=True)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} must be a folder that only you can use")
    return folder


def _claim(path: str, rank: int) -> None:
    """Keeps two jobs with the same endpoints from mixing their trainers. The lock lasts as long as the process."""
    try:
        fcntl.lockf(os.open(f"{path}.lock", os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise RuntimeError(f"another process is trainer {rank} of a job with these endpoints") from None
    atexit.register(os.unlink, f"{path}.lock")


def _end_with(line: socket.socket, rank: int) -> None:
    with contextlib.suppress(OSError):
        line.recv(1)
    print(f"trainer {rank} ends, because its job has", file=sys.stderr, flush=True)
    os._exit(1)


def gather(rank: int, size: int, endpoints: Sequence[str]) -> None:
    """Waits for this process's place in the job of those endpoints, and puts it in the environment."""
    if not all(mpirun.is_local(endpoint.rpartition(":")[0]) for endpoint in endpoints):
        raise NotImplementedError(
            f"trainers that are started one by one must share a host, but the endpoints are {','.join(endpoints)}; "
            "start the job with python -m paddle.distributed.launch --ips, mpirun or srun"
        )
    prefix = os.path.join(_private_folder(), hashlib.sha256(repr((size, *endpoints)).encode()).hexdigest()[:16])
    path = f"{prefix}.{rank}"
    _claim(path, rank)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    with socket.socket(socket.AF_UNIX) as door:
        door.bind(path)
        try:
            door.listen(1)
            door.settimeout(SECONDS_TO_GATHER)
            if rank == 0:
                command, environment = mpirun.invocation([], size, ["lend", prefix])
                launcher = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)
                threading.Thread(target=launcher.wait, daemon=True).start()
            line = door.accept()[0]
        except socket.timeout:
            raise TimeoutError(f"trainer 0 has not started the job within {SECONDS_TO_GATHER} seconds") from None
        finally:
            os.unlink(path)
    with line.makefile("rb") as received:
        os.environ.update(json.loads(received.readline()))
    threading.Thread(target=_end_with, args=(line, rank), daemon=True).start()
