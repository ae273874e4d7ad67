"""What mpirun starts for each rank. It runs as a script without the package, so it imports nothing of it.

rank.py run LOG_FOLDER COMMAND...   runs the command with Paddle's variables, and says how it failed
rank.py lend SOCKET_PREFIX          hands its place in the job to a process that is already running
"""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
import time

FIRST_PORT = 6170  # Endpoints only name the ranks; nothing listens on them.
SECONDS_TO_GATHER = 300

# The rank, the number of ranks and the rank within the host, as mpirun and srun give them.
_SOURCES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
)


def given_place() -> list[int] | None:
    """Those three numbers, or None if no launcher started this process."""
    for names in _SOURCES:
        if all(name in os.environ for name in names):
            return [int(os.environ[name]) for name in names]
    return None


def variables(rank: int, size: int, local_rank: int) -> dict[str, str]:
    """What Paddle's launchers tell a trainer."""
    endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")
    if len(endpoints) != size or not endpoints[0]:
        endpoints = [f"127.0.0.1:{FIRST_PORT + each}" for each in range(size)]
    gpus = os.environ.get("OARLOCK_JOB_GPUS")
    values = {
        "PADDLE_TRAINER_ID": rank,
        "PADDLE_TRAINERS_NUM": size,
        "PADDLE_TRAINER_ENDPOINTS": ",".join(endpoints),
        "PADDLE_CURRENT_ENDPOINT": endpoints[rank],
        "PADDLE_LOCAL_RANK": local_rank,
        "PADDLE_RANK_IN_NODE": local_rank,
        "PADDLE_TRAINING_ROLE": "TRAINER",
        "TRAINING_ROLE": "TRAINER",
        "POD_IP": endpoints[rank].rpartition(":")[0],
        "FLAGS_selected_gpus": gpus.split(",")[local_rank] if gpus else local_rank,
    }
    return {name: str(value) for name, value in values.items()}


def adopt_variables() -> None:
    """Gives a process that plain mpirun or srun started the variables that it lacks."""
    place = given_place()
    if place is not None and "PADDLE_TRAINER_ID" not in os.environ:
        for name, value in variables(*place).items():
            os.environ.setdefault(name, value)


def _run(place: list[int], log_folder: str, command: list[str]) -> int:
    rank, log = place[0], None
    if log_folder:
        os.makedirs(log_folder, exist_ok=True)
        path = os.path.join(log_folder, f"workerlog.{rank}")
        log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    status = subprocess.call(command, env={**os.environ, **variables(*place)}, stdout=log, stderr=log)
    if status != 0:
        how = f"exited with status {status}" if status > 0 else f"was killed by {signal.Signals(-status).name}"
        hint = f"; see {path}" if log_folder else ""
        print(f"rank {rank} on {socket.gethostname()} {how}{hint}", file=sys.stderr, flush=True)
    return status if status >= 0 else 128 - status


def _lend(rank: int, prefix: str) -> int:
    deadline = time.monotonic() + SECONDS_TO_GATHER
    with socket.socket(socket.AF_UNIX) as line:
        while line.connect_ex(f"{prefix}.{rank}") != 0:
            if time.monotonic() > deadline:
                sys.exit(f"trainer {rank} has not started within {SECONDS_TO_GATHER} seconds")
            time.sleep(0.02)
        own = {name: value for name, value in os.environ.items() if name.startswith(("OMPI_", "PMIX_", "ORTE_"))}
        line.sendall(json.dumps(own).encode() + b"\n")
        line.recv(1)  # It returns when the trainer has ended.
    return 0


if __name__ == "__main__":
    _place = given_place() or sys.exit(__doc__)
    # The library that keeps mpirun to the loopback address must not reach the user's program.
    _libraries = os.environ.pop("LD_PRELOAD", "").split(":")
    if _kept := ":".join(each for each in _libraries if "oarlock_loopback" not in each):
        os.environ["LD_PRELOAD"] = _kept
    sys.exit(_run(_place, sys.argv[2], sys.argv[3:]) if sys.argv[1] == "run" else _lend(_place[0], sys.argv[2]))
