"""Eager code as programs: to run it faster, and to save it."""

from ..missing import explain_missing
from .files import load, save
from .static_function import (
    StaticFunction,
    enable_to_static,
    ignore_module,
    not_to_static,
    set_code_level,
    set_verbosity,
    to_static,
)
from .translated_layer import TranslatedLayer

__all__ = [
    "TranslatedLayer",
    "enable_to_static",
    "ignore_module",
    "load",
    "not_to_static",
    "save",
    "set_code_level",
    "set_verbosity",
    "to_static",
]

__getattr__ = explain_missing(__name__)
