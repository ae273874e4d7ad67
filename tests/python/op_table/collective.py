"""A team of one gets back what it gave. test_distributed.py has the larger teams."""

from . import Row, normal

TESTED_IN_PROGRAMS = ["start_average", "finish_average", "average_rows", "team_batch_norm", "team_batch_norm_grad"]

LINEAR = ["c_allreduce_sum", "c_allgather", "c_reducescatter", "alltoall", "barrier"]
OTHERS = ["c_allreduce_max", "c_allreduce_min", "c_allreduce_prod", "c_broadcast"]

ROWS = [Row(op, {"X": normal(4, 3)}, lambda x: x, no_gradient=op in OTHERS or ()) for op in LINEAR + OTHERS]
