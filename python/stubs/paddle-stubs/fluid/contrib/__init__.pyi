# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (decoder, extend_optimizer, layers, memory_usage_calc, mixed_precision, model_stat, op_frequence,
    quantize, reader, slim, utils)
from paddle.fluid.contrib.decoder import (beam_search_decoder)
from paddle.fluid.contrib.decoder.beam_search_decoder import (BeamSearchDecoder, InitState, StateCell, TrainingDecoder)
from paddle.fluid.contrib.extend_optimizer.extend_optimizer_with_weight_decay import (extend_with_decoupled_weight_decay)
from paddle.fluid.contrib.layers import (metric_op, nn, rnn_impl)
from paddle.fluid.contrib.layers.metric_op import (ctr_metric_bundle)
from paddle.fluid.contrib.layers.nn import (fused_elemwise_activation, fused_embedding_seq_pool, match_matrix_tensor,
    multiclass_nms2, partial_concat, partial_sum, rank_attention, search_pyramid_hash, sequence_topk_avg_pooling,
    sparse_embedding, tdm_child, tdm_sampler, tree_conv, var_conv_2d)
from paddle.fluid.contrib.layers.rnn_impl import (basic_gru, basic_lstm)
from paddle.fluid.contrib.memory_usage_calc import (memory_usage)
from paddle.fluid.contrib.op_frequence import (op_freq_statistic)
from paddle.fluid.contrib.quantize.quantize_transpiler import (QuantizeTranspiler)
from paddle.fluid.contrib.reader import (distributed_batch_reader)
from paddle.fluid.contrib.slim.core.compressor import (Compressor)
from paddle.fluid.contrib.utils import (hdfs_utils, lookup_table_utils)
from paddle.fluid.layers.cell_units import (BasicGRUUnit, BasicLSTMUnit)
from paddle.fluid.layers.choosing import (shuffle_batch)
from paddle.fluid.layers.indexing import (index_sample)

__all__ = ['BasicGRUUnit', 'BasicLSTMUnit', 'BeamSearchDecoder', 'Compressor', 'HDFSClient', 'InitState',
    'QuantizeTranspiler', 'StateCell', 'TrainingDecoder', 'basic_gru', 'basic_lstm', 'beam_search_decoder',
    'convert_dist_to_sparse_program', 'ctr_metric_bundle', 'decoder', 'distributed_batch_reader', 'extend_optimizer',
    'extend_with_decoupled_weight_decay', 'fused_elemwise_activation', 'fused_embedding_seq_pool', 'hdfs_utils',
    'index_sample', 'layers', 'load_persistables_for_increment', 'load_persistables_for_inference',
    'lookup_table_utils', 'match_matrix_tensor', 'memory_usage', 'memory_usage_calc', 'metric_op', 'mixed_precision',
    'model_stat', 'multi_download', 'multi_upload', 'multiclass_nms2', 'nn', 'op_freq_statistic', 'op_frequence',
    'partial_concat', 'partial_sum', 'quantize', 'rank_attention', 'reader', 'rnn_impl', 'search_pyramid_hash',
    'sequence_topk_avg_pooling', 'shuffle_batch', 'slim', 'sparse_embedding', 'tdm_child', 'tdm_sampler', 'tree_conv',
    'utils', 'var_conv_2d']

class HDFSClient(builtins.object):
    """Refused, since it needs an HDFS cluster."""
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
class convert_dist_to_sparse_program(builtins.object):
    """Refused, since it needs Paddle's own parameter servers, and the shards that they save."""
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
class load_persistables_for_increment(builtins.object):
    """Refused, since it needs Paddle's own parameter servers, and the shards that they save."""
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
class load_persistables_for_inference(builtins.object):
    """Refused, since it needs Paddle's own parameter servers, and the shards that they save."""
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
class multi_download(builtins.object):
    """Refused, since it needs an HDFS cluster."""
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
class multi_upload(builtins.object):
    """Refused, since it needs an HDFS cluster."""
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
