"""The layer classes. Each module lists its own in `__all__`."""

from .activation import *
from .common import *
from .container import *
from .conv import *
from .layers import Layer
from .loss import *
from .norm import *
from .pooling import *
from .rnn import *
from .transformer import *
from .vision import *
