# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (communication, eager_gradients, fleet, job, launch, launch_ps, mpirun, parallel, places, processes, rank,
    rendezvous, replication)
from paddle.distributed.communication import (ReduceOp, all_gather, all_gather_object, all_reduce, alltoall, barrier,
    broadcast, broadcast_object_list, destroy_process_group, get_group, get_rank, get_world_size, init_parallel_env,
    is_available, is_initialized, new_group, reduce, reduce_scatter, scatter, wait)
from paddle.distributed.processes import (spawn)
from paddle.fluid.dataset import (InMemoryDataset, QueueDataset)
from paddle.fluid.dygraph.parallel import (ParallelEnv)

__all__ = ['InMemoryDataset', 'ParallelEnv', 'QueueDataset', 'ReduceOp', 'all_gather', 'all_gather_object',
    'all_reduce', 'alltoall', 'barrier', 'broadcast', 'broadcast_object_list', 'communication', 'destroy_process_group',
    'eager_gradients', 'fleet', 'get_group', 'get_rank', 'get_world_size', 'init_parallel_env', 'is_available',
    'is_initialized', 'job', 'launch', 'launch_ps', 'mpirun', 'new_group', 'parallel', 'places', 'processes', 'rank',
    'reduce', 'reduce_scatter', 'rendezvous', 'replication', 'scatter', 'spawn', 'wait']
