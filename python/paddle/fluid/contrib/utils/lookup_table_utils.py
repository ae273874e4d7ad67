"""Embedding tables that are stored in shards, on parameter servers."""

from ....missing import needs_baidu

__all__ = ["convert_dist_to_sparse_program", "load_persistables_for_increment", "load_persistables_for_inference"]

_SERVERS = "Paddle's own parameter servers, and the shards that they save"
convert_dist_to_sparse_program = needs_baidu("convert_dist_to_sparse_program", _SERVERS)
load_persistables_for_increment = needs_baidu("load_persistables_for_increment", _SERVERS)
load_persistables_for_inference = needs_baidu("load_persistables_for_inference", _SERVERS)
