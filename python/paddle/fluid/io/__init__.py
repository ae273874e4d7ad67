"""Saving and loading."""

from .inference_model import append_fetch_ops, load_inference_model, prepend_feed_ops, save_inference_model
from .variables import (
    is_parameter,
    is_persistable,
    load_params,
    load_persistables,
    load_vars,
    save_params,
    save_persistables,
    save_vars,
)
