"""Jobs of several processes, against one process on the joined batches."""

import os
import pickle
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest

import job_models as models
import paddle
import paddle.distributed as dist
from paddle import fluid
from paddle.fluid.incubate.fleet import collective
from paddle.fluid.incubate.fleet.base import role_maker
from paddle.fluid.incubate.fleet.parameter_server import distribute_transpiler

SCRIPT = str(Path(__file__).with_name("job_scripts.py"))
LAUNCH = [sys.executable, "-m", "paddle.distributed.launch"]

needs_mpi = pytest.mark.skipif(shutil.which("mpirun") is None, reason="Open MPI is not installed")


def start(command, folder, *names, **variables):
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **variables}
    return subprocess.Popen([*command, SCRIPT, str(folder), *names], env=environment, stderr=subprocess.PIPE, text=True)


def errors_of(process, fails=False):
    try:
        errors = process.communicate(timeout=240)[1]
    finally:
        process.terminate()
    assert (process.returncode != 0) == fails, errors
    return errors


def results_in(folder):
    return [pickle.loads(path.read_bytes()) for path in sorted(folder.glob("rank?"))]


def launch(ranks, folder, *names, **variables):
    errors_of(start([*LAUNCH, f"--nproc_per_node={ranks}"], folder, *names, **variables))
    return results_in(folder)


def check(states, expected):
    """The ranks agree to the bit, and with one process to rounding."""
    assert len(states) > 1
    for state in states:
        assert state.keys() == expected.keys()
        for name, value in state.items():
            np.testing.assert_allclose(value, expected[name], atol=2e-5, err_msg=name)
            np.testing.assert_array_equal(value, states[0][name], name)


def alone(name, batches, epochs=models.EPOCHS):
    return models.Graph(name).train(lambda: batches, epochs=epochs)


def even_rounds():
    return list(paddle.batch(lambda: models.samples(8 * models.BATCH), 2 * models.BATCH)())


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """What each of two ranks gives for most of the scripts."""
    folder = tmp_path_factory.mktemp("pair")
    rows = [[6, *x, len(words), *words, 1, label] for x, words, label in models.samples(11)]
    (folder / "samples").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return launch(
        2, folder, "graphs", "own_loop", "layers", "accumulation", "lone_table", "calls", "dataset", "listeners"
    )


@needs_mpi
@pytest.mark.parametrize("name", models.MODELS)
def test_two_ranks_with_uneven_batches(pair, name):
    check([rank["graphs"][name] for rank in pair], alone(name, models.joined(2)))


@needs_mpi
def test_four_ranks_under_plain_mpirun(tmp_path):
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "4", sys.executable]
    errors_of(start(mpirun, tmp_path, "graphs"))
    for name in models.MODELS:
        check([rank["graphs"][name] for rank in results_in(tmp_path)], alone(name, models.joined(4)))


@needs_mpi
def test_a_rank_that_leaves_its_own_loop_early_catches_up_at_a_barrier(pair):
    backwards = models.batches(2)[::-1]
    rounds = [sum(backwards[at : at + 2], []) for at in range(0, 5, 2)]
    check([rank["own_loop"][0] for rank in pair], alone("mlp", rounds, epochs=1))
    assert np.ravel(pair[1]["own_loop"][1]).tolist() == [len(each) for each in rounds]


@needs_mpi
@pytest.mark.parametrize("generation", ["paddle", "fluid"])
def test_eager_layers_with_synchronised_batch_norm(pair, generation):
    check([rank["layers"][generation] for rank in pair], models.train_eagerly(lambda: models.joined(2)))


@needs_mpi
def test_no_sync_accumulates(pair):
    assert [rank["accumulation"] for rank in pair] == [(1, 6.5), (2, 6.5)]


@needs_mpi
def test_eager_sparse_gradients_stay_rows(pair):
    assert [rank["lone_table"] for rank in pair] == [(True, [[0], [0], [0.5]])] * 2


@needs_mpi
def test_collective_calls(pair):
    first, second = (dict(rank["calls"]) for rank in pair)
    assert "rank 1 has 2 elements of float32" in first.pop("mismatch")
    assert "rank 0 has 1 elements of float32" in second.pop("mismatch")
    shared = {"SUM": [3, 9], "MAX": [2, 5], "MIN": [1, 4], "PROD": [2, 20], "AVG": [1.5, 4.5], "broadcast": [2, 4]}
    shared |= {"half": [3, 9], "gathered": [[1, 5], [2, 4]], "graph": [[4], [5]]}
    shared |= {"objects": [{"rank": ""}, {"rank": "x"}]}
    own = {"reduce": [1, 5], "scatter": [2, 4], "reduce_scatter": [3, 9], "group": [1, 5]}
    assert first == {**shared, **own, "swapped": [[1, 5], [2, 4]]}
    own = {"reduce": [3, 9], "scatter": [-2, -4], "reduce_scatter": [-3, -9], "group": [2, 4]}
    assert second == {**shared, **own, "swapped": [[-1, -5], [-2, -4]]}


@needs_mpi
def test_a_rank_without_files_gets_the_weights_and_then_half_of_the_samples(pair):
    states, features, sizes = zip(*(rank["dataset"] for rank in pair))
    check(states, alone("sparse", list(paddle.batch(lambda: models.samples(11), models.BATCH)()), epochs=1))
    assert [len(each) for each in features] == [6, 5] and sizes == (11, 11)
    assert sorted(np.concatenate(features)) == sorted(x[0] for x, _, _ in models.samples(11))


@needs_mpi
def test_a_job_on_one_host_listens_only_on_loopback(pair):
    assert {"0100007F"} <= pair[0]["listeners"] <= {"0100007F", "00000000000000000000000001000000"}


@needs_mpi
def test_a_parameter_server_fleet_trains_synchronously_with_one_notice(tmp_path):
    errors_of(start([sys.executable, "-m", "paddle.distributed.launch_ps", "--server_num=1"], tmp_path, "servers"))
    states, notices = zip(*(rank["servers"] for rank in results_in(tmp_path)))
    check(states, alone("sparse", even_rounds()))
    assert [len(each) for each in notices] == [1, 0] and "runs synchronously" in notices[0][0]


@needs_mpi
def test_trainers_that_are_started_one_by_one(tmp_path):
    variables = {"SERVERS": f"127.0.0.1:{uuid.uuid4().int}", "PADDLE_TRAINERS_NUM": "2"}
    trainers = [start([sys.executable], tmp_path, "transpiler", PADDLE_TRAINER_ID=rank, **variables) for rank in "10"]
    for trainer in trainers:
        errors_of(trainer)
    check([rank["transpiler"] for rank in results_in(tmp_path)], alone("sparse", even_rounds()))


@needs_mpi
def test_trainers_that_are_started_one_by_one_end_together(tmp_path):
    endpoints = f"127.0.0.1:{uuid.uuid4().int},127.0.0.1:1"
    variables = {"PADDLE_TRAINER_ENDPOINTS": endpoints, "PADDLE_TRAINERS_NUM": "2"}
    trainers = [start([sys.executable], tmp_path, "dying", PADDLE_TRAINER_ID=rank, **variables) for rank in "01"]
    errors = [errors_of(trainer, fails=True) for trainer in trainers]
    assert "rank 1" in errors[0]


@needs_mpi
def test_a_killed_rank_is_named_and_a_restart_reaches_the_same_weights(tmp_path):
    errors = errors_of(start([*LAUNCH, "--nproc_per_node=2"], tmp_path, "resumed"), fails=True)
    assert "rank 1 on " in errors and "SIGKILL" in errors
    check([rank["resumed"] for rank in launch(2, tmp_path, "resumed")], alone("lstm", models.joined(2)))


@needs_mpi
def test_waiting_for_a_rank_that_has_ended_is_an_error(tmp_path):
    command = [*LAUNCH, "--nproc_per_node=2", f"--log_dir={tmp_path}"]
    assert "workerlog.0" in errors_of(start(command, tmp_path, "abandoned"), fails=True)
    assert "rank 1 has ended, while rank 0 waits" in (tmp_path / "workerlog.0").read_text()


def add_ranks(fails):
    total = paddle.to_tensor([1 + dist.get_rank()])
    dist.all_reduce(total)
    assert not (fails and dist.get_rank() == 1), "on purpose"
    return total.item()


@needs_mpi
def test_spawn():
    assert dist.spawn(add_ranks, [False], nprocs=2).results == [3, 3]
    with pytest.raises(RuntimeError, match=r"(?s)rank 1 has failed.*on purpose"):
        dist.spawn(add_ranks, [True], nprocs=2)


def test_places_of_one_process_share_batch_statistics():
    graph, strategy = models.Graph("normalized"), fluid.BuildStrategy()
    strategy.sync_batch_norm = True
    program = fluid.CompiledProgram(graph.program).with_data_parallel(None, strategy, places=fluid.cpu_places(3))
    # A batch of 2 leaves one place out of date.
    batches = [models.samples(size) for size in (6, 2, 9)]
    state = graph.train(lambda: batches, program)
    check([state, state], alone("normalized", batches))
    with pytest.raises(IndexError, match="label"):
        graph.train(lambda: [[*batches[1], (np.zeros(6), [1], 7)]], program)


def test_one_process_needs_no_job():
    collective.fleet.init(role_maker.UserDefinedCollectiveRoleMaker(0, ["127.0.0.1:1"]))
    state = models.Graph("mlp", wrap=collective.fleet.distributed_optimizer).train(lambda: models.batches(1))
    check([state, state], alone("mlp", models.batches(1)))
    dist.all_reduce(total := paddle.to_tensor([2.0]))
    assert total.item() == 2 and "libmpi" not in Path("/proc/self/maps").read_text()


def test_other_semantics_are_refused():
    optimizer, fleet = fluid.optimizer.SGD(1.0), distribute_transpiler.fleet
    fleet.init(role_maker.UserDefinedRoleMaker(0, role_maker.Role.SERVER, 2, ["127.0.0.1:1"]))
    with pytest.raises(NotImplementedError, match="GEO-SGD"):
        fleet.distributed_optimizer(optimizer, distribute_transpiler.StrategyFactory.create_geo_strategy(4))
    with pytest.raises(NotImplementedError, match="on the first worker"):
        fleet.init_server("model")
    strategy = collective.DistributedStrategy()
    strategy.use_local_sgd = True
    with pytest.raises(NotImplementedError, match="local SGD"):
        collective.fleet.distributed_optimizer(optimizer, strategy)
