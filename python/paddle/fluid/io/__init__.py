"""Saving, loading and reading data."""

from ...batch import batch
from ...reader.decorator import *
from ..reader import DataLoader, PyReader, default_collate_fn
from .checkpoint import (
    get_program_parameter,
    get_program_persistable_vars,
    is_belong_to_optimizer,
    load,
    load_program_state,
    save,
    set_program_state,
)
from .inference_model import append_fetch_ops, load_inference_model, prepend_feed_ops, save_inference_model
from .variables import (
    get_parameter_value,
    get_parameter_value_by_name,
    is_parameter,
    is_persistable,
    load_params,
    load_persistables,
    load_vars,
    save_params,
    save_persistables,
    save_vars,
)
