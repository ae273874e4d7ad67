"""Training on two GPUs, against one CPU process on the joined batches."""

import numpy as np
import pytest

import job_models as models
from paddle import fluid
from support import CPU, PLACE
from test_distributed import alone, check, launch, needs_mpi

pytestmark = pytest.mark.skipif(PLACE is CPU or fluid.core.get_cuda_device_count() < 2, reason="it needs two GPUs")


def on_both(name):
    graph, strategy = models.Graph(name, place=PLACE), fluid.BuildStrategy()
    strategy.sync_batch_norm = True
    return graph, fluid.CompiledProgram(graph.program).with_data_parallel(
        None, strategy, places=fluid.cuda_places([0, 1])
    )


@pytest.mark.parametrize("name", models.MODELS)
def test_with_data_parallel(name):
    graph, program = on_both(name)
    batches = [models.samples(size) for size in (6, 1, 4)]
    state = graph.train(lambda: batches, program)
    check([state, state], alone(name, batches))


def test_a_fault_on_one_gpu_changes_no_weight():
    graph, program = on_both("sparse")
    before = graph.state()
    with pytest.raises(IndexError, match="id 99"):
        graph.train(lambda: [[*models.samples(3), (np.zeros(6), [99], 0)]], program)
    check([graph.state(), before], before)


@needs_mpi
def test_a_process_for_each(tmp_path):
    ranks = launch(2, tmp_path, "graphs", "layers", "calls")
    for name in models.MODELS:
        check([rank["graphs"][name] for rank in ranks], alone(name, models.joined(2)))
    check([rank["layers"]["paddle"] for rank in ranks], models.train_eagerly(lambda: models.joined(2)))
    assert [rank["calls"]["scatter"] for rank in ranks] == [[2, 4], [-2, -4]]
