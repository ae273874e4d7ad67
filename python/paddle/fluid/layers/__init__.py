"""Functions that add ops to the default program. Each module lists its own in `__all__`."""

from ...missing import explain_missing
from .. import core
from ..framework import Variable
from . import collective, nn
from .arrays import *
from .control_flow import *
from .detection import *
from .distributions import *
from .io import *
from .learning_rate_scheduler import *
from .learning_rate_scheduler import _decay_step_counter
from .loss import *
from .metric_op import *
from .nn import *
from .recurrent import *
from .rnn import *
from .sequence_lod import *
from .tensor import *

__getattr__ = explain_missing(__name__)
