"""What the ranks of test_distributed.py's jobs run: `job_scripts.py FOLDER NAME...`."""

import os
import pickle
import signal
import sys
import warnings
from pathlib import Path

import numpy as np

import job_models as models
import paddle
import paddle.distributed as dist
from paddle import fluid
from paddle.distributed import replication
from paddle.fluid.contrib.reader import distributed_batch_reader
from paddle.fluid.incubate.fleet import collective
from paddle.fluid.incubate.fleet.base import role_maker
from paddle.fluid.incubate.fleet.parameter_server import distribute_transpiler

RANK, RANKS = int(os.environ.get("PADDLE_TRAINER_ID", 0)), int(os.environ.get("PADDLE_TRAINERS_NUM", 1))
PLACE = paddle.set_device("gpu" if os.environ.get("OARLOCK_TEST_PLACE") == "cuda" else "cpu")
replication.BUCKET_BYTES = 100


def reader():
    return distributed_batch_reader(lambda: models.batches(RANKS))()


def with_fleet(name, sync_batch_norm=False):
    """Only rank 0 starts from the weights of the single process."""
    strategy = collective.DistributedStrategy()
    strategy.sync_batch_norm = sync_batch_norm
    collective.fleet.init(role_maker.PaddleCloudRoleMaker(is_collective=True))
    return models.Graph(name, 1 + RANK, lambda inner: collective.fleet.distributed_optimizer(inner, strategy), PLACE)


def graphs(folder):
    return {name: with_fleet(name, name == "normalized").train(reader) for name in models.MODELS}


def own_loop(folder):
    """Nothing tells where the data ends, and each step's loss is added up."""
    graph, totals = with_fleet("mlp"), []
    for batch in models.batches(RANKS)[::-1][RANKS - 1 - RANK :: RANKS]:
        graph.executor.run(graph.program, graph.feed(batch), scope=graph.scope)
        totals.append(np.zeros(1, "int64"))
        collective.fleet.all_reduce_worker(np.array([len(batch)]), totals[-1])
    collective.fleet.barrier_worker()
    return graph.state(), totals


def layers(folder):
    dist.init_parallel_env()
    wrappers = {
        "paddle": lambda net: paddle.DataParallel(net, comm_buffer_size=1e-5),
        "fluid": lambda net: fluid.dygraph.DataParallel(net, fluid.dygraph.prepare_context()),
    }
    return {name: models.train_eagerly(reader, 1 + RANK, wrap) for name, wrap in wrappers.items()}


def accumulation(folder):
    net = paddle.DataParallel(paddle.nn.Linear(1, 1, bias_attr=False))
    with net.no_sync():
        net(paddle.full([2, 1], 1.0 + RANK)).mean().backward()
    alone = net.parameters()[0].grad.item()
    net(paddle.full([2, 1], 10.0 * RANK)).mean().backward()
    return alone, net.parameters()[0].grad.item()


def lone_table(folder):
    """Rank 0 has no gradient."""
    net = fluid.dygraph.DataParallel(fluid.dygraph.Embedding([3, 1], is_sparse=True))
    if RANK == 1:
        net.scale_loss(net(paddle.to_tensor([2])).sum()).backward()
    net.apply_collective_grads()
    return fluid._core.gradients_of(net.parameters())[0]._is_sparse, net.parameters()[0].gradient().tolist()


def calls(folder):
    def own(dtype="float32"):
        return paddle.to_tensor([1 + RANK, 5 - RANK], dtype)

    results = {}
    for name, run in {
        **{op.name: lambda x, op=op: dist.all_reduce(x, op) for op in dist.ReduceOp},
        "broadcast": lambda x: dist.broadcast(x, 1),
        "reduce": lambda x: dist.reduce(x, 1),
        "scatter": lambda x: dist.scatter(x, [own(), -own()], 1),
        "reduce_scatter": lambda x: dist.reduce_scatter(x, [own(), -own()]),
        "group": lambda x: dist.all_reduce(x, group=dist.new_group([1])),
    }.items():
        run(tensor := own())
        results[name] = tensor.tolist()
    dist.all_reduce(half := own("float16"))
    dist.all_gather(gathered := [], own("int64"))
    dist.alltoall([own(), -own()], swapped := [])
    dist.all_gather_object(objects := [], {"rank": "x" * RANK})
    try:
        dist.all_reduce(paddle.ones([1 + RANK]))
    except ValueError as error:
        results["mismatch"] = str(error)
    with fluid.program_guard(program := fluid.Program()):
        x = fluid.data("x", [None, 1])
        rows = fluid.layers.collective._c_allgather(fluid.layers.collective._c_allreduce(x) + x, RANKS)
    (rows,) = fluid.Executor().run(program, {"x": [[1.0 + RANK]]}, [rows])
    listed = {"half": half, "gathered": paddle.stack(gathered), "swapped": paddle.stack(swapped), "graph": rows}
    return {**results, **{name: each.tolist() for name, each in listed.items()}, "objects": objects}


def dataset(folder):
    graph = with_fleet("sparse")
    data = fluid.DatasetFactory().create_dataset("InMemoryDataset")
    data.init(models.BATCH, use_var=graph.inputs)
    data.set_filelist(collective.fleet.split_files([str(folder / "samples")]))
    data.load_into_memory()
    graph.executor.train_from_dataset(graph.program, data, graph.scope)
    data.global_shuffle(collective.fleet)
    features = np.concatenate([np.array(feed["x"])[:, 0] for feed in data._feeds()])
    return graph.state(), features, data.get_shuffle_data_size(collective.fleet)


def even_reader():
    return paddle.batch(lambda: models.samples(4 * RANKS * models.BATCH)[RANK::RANKS], models.BATCH)()


def servers(folder):
    fleet = distribute_transpiler.fleet
    fleet.init(role_maker.PaddleCloudRoleMaker())
    with warnings.catch_warnings(record=True) as notices:
        strategy = distribute_transpiler.StrategyFactory.create_async_strategy()
        graph = models.Graph("sparse", 1 + RANK, lambda inner: fleet.distributed_optimizer(inner, strategy))
    if fleet.is_server():
        fleet.init_server()
        fleet.run_server()
        sys.exit()
    fleet.init_worker()
    program = fluid.CompiledProgram(fleet.main_program).with_data_parallel(graph.loss.name, places=fluid.cpu_places(2))
    graph.train(even_reader, program)
    fleet.stop_worker()
    return graph.state(), [str(each.message) for each in notices]


def transpiler(folder):
    graph, rewriter = models.Graph("sparse", 1 + RANK), fluid.DistributeTranspiler()
    rewriter.transpile(RANK, graph.program, os.environ["SERVERS"], RANKS, startup_program=graph.startup)
    return graph.train(even_reader, rewriter.get_trainer_program())


def resumed(folder):
    """Rank 1 dies in the second epoch of the first attempt."""
    graph, fleet = with_fleet("lstm"), collective.fleet
    with fluid.scope_guard(graph.scope):
        status = fleet.load_check_point(graph.executor, folder / "saved", RANK)
        for epoch in range(status.next() if status else 0, models.EPOCHS):
            if epoch == 1 and RANK == 1 and status is None:
                graph.train(lambda: [next(reader())], epochs=1)
                os.kill(os.getpid(), signal.SIGKILL)
            graph.train(reader, epochs=1)
            if fleet.is_first_worker():
                fleet.save_check_point(graph.executor, folder / "saved", collective.TrainStatus(epoch))
    return graph.state()


def dying(folder):
    dist.barrier()
    if RANK == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    dist.barrier()


def abandoned(folder):
    dist.init_parallel_env()
    if RANK == 0:
        dist.barrier()


def listeners(folder):
    """The addresses, in the kernel's notation, at which this rank and mpirun accept connections."""
    dist.barrier()
    processes = [
        os.getpid(),
        os.getppid(),
        Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1],
    ]
    sockets = {
        os.path.realpath(path).rpartition("/")[2] for each in processes for path in Path(f"/proc/{each}/fd").iterdir()
    }
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    return {row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    results = {name: globals()[name](folder) for name in sys.argv[2:]}
    (folder / f"rank{RANK}").write_bytes(pickle.dumps(results))
