"""The command line of Open MPI's launcher."""

from __future__ import annotations

import os
import shutil
import socket
import sys
from collections.abc import Sequence

from ..fluid import _core
from . import rank

# Ranks of one host talk through shared memory, and open no port. Copying from another process's memory is left out,
# since containers and Yama forbid it.
ONE_HOST = {"pml": "ob1", "btl": "self,vader", "btl_vader_single_copy_mechanism": "none"}
# A host that falls silent is given up after 5 + 3 * 4 seconds.
_SEVERAL_HOSTS = {"oob_tcp_keepalive_time": "5", "oob_tcp_keepalive_intvl": "4", "oob_tcp_keepalive_probes": "3"}
_PASSED_ON = ("PADDLE_", "FLAGS_", "OARLOCK_", "PYTHON", "OMP_", "NCCL_", "CUDA_", "CPU_NUM", "PATH", "LD_LIBRARY")


def is_local(host: str) -> bool:
    """Whether the address or name is this host's."""
    with socket.socket() as probe:
        try:
            probe.bind((host, 0))
        except OSError:
            return False
    return True


def invocation(hosts: Sequence[str], per_host: int, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The command and the environment that run rank.py with those arguments. No hosts stand for this one."""
    program = shutil.which("mpirun.openmpi") or shutil.which("mpirun")
    if program is None:
        raise FileNotFoundError("several processes need Open MPI's mpirun, which is in Debian's package openmpi-bin")
    settings = {"mpi_yield_when_idle": "1", **(_SEVERAL_HOSTS if hosts else ONE_HOST)}
    environment = {**{f"OMPI_MCA_{name}": value for name, value in settings.items()}, **os.environ}
    environment.setdefault("OMP_NUM_THREADS", str(max(1, len(os.sched_getaffinity(0)) // per_host)))
    command = [program, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    command += ["-n", str(per_host * max(1, len(hosts)))]
    if hosts:
        command += ["--host", ",".join(f"{host}:{per_host}" for host in hosts), "--map-by", f"ppr:{per_host}:node"]
        command += [word for name in environment if name.startswith(_PASSED_ON) for word in ("-x", name)]
    else:
        command += ["--host", f"localhost:{per_host}", "--mca", "oob_tcp_if_include", "lo"]
        # LD_PRELOAD cannot hold a path with spaces, but the search path can.
        for name, first in (
            ("LD_LIBRARY_PATH", os.path.dirname(_core.__file__)),
            ("LD_PRELOAD", "liboarlock_loopback.so"),
        ):
            environment[name] = ":".join(filter(None, [first, environment.get(name)]))
    return [*command, sys.executable, "-I", "-S", rank.__file__, *arguments], environment
