"""Starts a training script on several processes and hosts, through Open MPI's mpirun."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence

from . import mpirun
from .rank import FIRST_PORT


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m paddle.distributed.launch", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("--nproc_per_node", "--worker_num", "--trainer_num", type=_positive, help="default: one for each GPU, or 1")
    add("--ips", "--cluster_node_ips", type=_listed, default=[], help="the hosts, separated by commas")
    add("--node_ip", "--host", help="this host; only the first of --ips starts the job")
    add("--nnodes", type=_positive, help="the number of --ips")
    add("--gpus", "--selected_gpus", "--devices", type=_listed, help="the GPUs of each host, separated by commas")
    add("--log_dir", help="a folder for each rank's output, as workerlog.N; by default it goes to the terminal")
    add("--started_port", "--start_port", type=int, default=FIRST_PORT, help="the first port in the endpoints' names")
    add("--server_num", type=int, default=0, help="also runs the script that many times as a parameter server")
    for unused in ("--log_level", "--print_config", "--job_id"):
        add(unused, help=argparse.SUPPRESS)
    add("training_script")
    add("training_script_args", nargs=argparse.REMAINDER)
    return parser


def _run_servers(command: list[str], count: int, first_port: int, trainers: int) -> None:
    """A server has nothing to serve, but what its branch of the script asks for may have to be refused."""
    ports = [str(first_port + each) for each in range(count)]
    os.environ["PADDLE_PSERVERS_IP_PORT_LIST"] = ",".join(f"127.0.0.1:{port}" for port in ports)
    shared = {"TRAINING_ROLE": "PSERVER", "PADDLE_TRAINING_ROLE": "PSERVER", "PADDLE_TRAINERS_NUM": str(trainers)}
    for port in ports:
        own = {"POD_IP": "127.0.0.1", "PADDLE_PORT": port, "PADDLE_CURRENT_ENDPOINT": f"127.0.0.1:{port}"}
        if status := subprocess.call(command, env={**os.environ, **shared, **own}):
            sys.exit(f"the parameter server of port {port} exited with status {status}")


def launch(arguments: Sequence[str] | None = None, **defaults: int) -> None:
    """Replaces this process with the job that the command line describes."""
    from ..fluid.core import get_cuda_device_count

    parser = _parser()
    parser.set_defaults(**defaults)
    options = parser.parse_args(arguments)
    hosts = options.ips or ["127.0.0.1"]
    per_host = options.nproc_per_node or len(options.gpus or ()) or get_cuda_device_count() or 1
    if options.nnodes not in (None, len(hosts)) or len(set(hosts)) < len(hosts):
        parser.error("--ips must name each host once, and --nnodes must be their number")
    if options.gpus and len(options.gpus) != per_host:
        parser.error(f"there are {len(options.gpus)} --gpus for {per_host} processes")
    if not os.path.isfile(options.training_script):
        parser.error(f"there is no file {options.training_script}")
    here = [options.node_ip] if options.node_ip else [host for host in hosts if mpirun.is_local(host)]
    if options.node_ip and options.node_ip not in hosts:
        parser.error(f"--node_ip {options.node_ip} is not one of the hosts")
    # Paddle's users run the command on every host.
    if here and hosts[0] not in here:
        print(f"the same command on {hosts[0]} starts this host's ranks; there is nothing to do here", file=sys.stderr)
        return

    ports = range(options.started_port, options.started_port + per_host)
    os.environ["PADDLE_TRAINER_ENDPOINTS"] = ",".join(f"{host}:{port}" for host in hosts for port in ports)
    os.environ["OARLOCK_JOB_GPUS"] = ",".join(options.gpus or ())
    interpreter = [sys.executable, "-u"] if not options.training_script.endswith(".sh") else ["bash"]
    script = [*interpreter, options.training_script, *options.training_script_args]
    if options.server_num:
        _run_servers(script, options.server_num, ports.stop, per_host * len(hosts))
    remote = hosts if len(hosts) > 1 or not here else []
    command, environment = mpirun.invocation(remote, per_host, ["run", options.log_dir or "", *script])
    os.execve(command[0], command, environment)


if __name__ == "__main__":
    launch()
