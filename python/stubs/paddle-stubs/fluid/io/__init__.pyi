# tools/describe_packages.py writes this file.
import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from paddle.fluid.framework.variable import Variable

from . import (checkpoint, inference_model, pickles, variables)
from paddle.batch import (batch)
from paddle.fluid.io.checkpoint import (get_program_parameter, get_program_persistable_vars, is_belong_to_optimizer,
    load, load_program_state, save, set_program_state)
from paddle.fluid.io.inference_model import (append_fetch_ops, load_inference_model, prepend_feed_ops,
    save_inference_model)
from paddle.fluid.io.variables import (get_parameter_value, get_parameter_value_by_name, is_parameter, is_persistable,
    load_params, load_persistables, load_vars, save_params, save_persistables, save_vars)
from paddle.fluid.reader import (DataLoader, PyReader, default_collate_fn)
from paddle.reader.decorator import (ComposeNotAligned, buffered, cache, chain, compose, firstn, map_readers,
    multiprocess_reader, shuffle, xmap_readers)

__all__ = ['ComposeNotAligned', 'DataLoader', 'PyReader', 'append_fetch_ops', 'batch', 'buffered', 'cache', 'chain',
    'checkpoint', 'compose', 'default_collate_fn', 'firstn', 'get_parameter_value', 'get_parameter_value_by_name',
    'get_program_parameter', 'get_program_persistable_vars', 'inference_model', 'is_belong_to_optimizer',
    'is_parameter', 'is_persistable', 'load', 'load_inference_model', 'load_params', 'load_persistables',
    'load_program_state', 'load_vars', 'map_readers', 'multiprocess_reader', 'pickles', 'prepend_feed_ops', 'save',
    'save_inference_model', 'save_params', 'save_persistables', 'save_vars', 'set_program_state', 'shuffle',
    'variables', 'xmap_readers']
