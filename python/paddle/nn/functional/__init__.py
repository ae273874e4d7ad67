"""The layers of paddle.nn as functions of their inputs and parameters."""

from ...missing import explain_missing
from ...tensor.creation import diag_embed
from .activation import *
from .common import *
from .conv import *
from .distance import *
from .extension import *
from .loss import *
from .norm import *
from .pooling import *
from .vision import *

__getattr__ = explain_missing(__name__)
