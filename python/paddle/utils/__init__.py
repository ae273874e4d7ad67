"""Odds and ends."""

from ..fluid import require_version, unique_name
from ..fluid.layers.utils import assert_same_structure, convert_to_list, flatten, map_structure, pack_sequence_as
from ..missing import explain_missing
from . import dlpack

__getattr__ = explain_missing(__name__)
