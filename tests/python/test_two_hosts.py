"""A job across two hosts, which are network namespaces with a cable between them."""

import os
import shutil
import subprocess

import pytest

import job_models as models
from test_distributed import LAUNCH, alone, check, errors_of, needs_mpi, results_in, start

pytestmark = needs_mpi

# It stands in for ssh: the command gets the host's network and name, and none of the caller's variables.
AGENT = """#!/bin/sh
host={prefix}${{1##*.}}; shift
exec env -i PATH="$PATH" HOME="$HOME" ip netns exec $host unshare --uts sh -c "hostname $host; $*"
"""


@pytest.fixture
def launcher(tmp_path):
    """The command that launches one rank on each host."""
    prefix = f"oarlock{os.getpid()}-"
    if shutil.which("ip") is None or subprocess.call(["ip", "netns", "add", f"{prefix}1"]) != 0:
        pytest.skip("network namespaces cannot be made here")
    try:
        commands = [f"netns add {prefix}2", f"-n {prefix}1 link add cable type veth peer name cable netns {prefix}2"]
        for host in "12":
            own = [f"addr add 192.0.2.{host}/24 dev cable", "link set cable up", "link set lo up"]
            commands += [f"-n {prefix}{host} {each}" for each in own]
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        agent = tmp_path / "agent"
        agent.write_text(AGENT.format(prefix=prefix))
        agent.chmod(0o755)
        inside = ["ip", "netns", "exec", f"{prefix}1", "env", f"OMPI_MCA_plm_rsh_agent={agent}"]
        yield [*inside, *LAUNCH, "--ips=192.0.2.1,192.0.2.2"]
    finally:
        for host in "12":
            subprocess.call(["ip", "netns", "delete", prefix + host])


def test_training_fails_over_and_resumes(launcher, tmp_path):
    errors = errors_of(start(launcher, tmp_path, "resumed"), fails=True)
    assert f"rank 1 on oarlock{os.getpid()}-2 was killed by SIGKILL" in errors
    errors_of(start(launcher, tmp_path, "resumed", "graphs"))
    ranks = results_in(tmp_path)
    check([rank["resumed"] for rank in ranks], alone("lstm", models.joined(2)))
    for name in models.MODELS:
        check([rank["graphs"][name] for rank in ranks], alone(name, models.joined(2)))
