"""Training in mixed precision."""

from . import decorator
from .decorator import *
from .decorator import all_finite, factor_type
