"""All the losses, under Paddle's import path."""

from .classification import *  # noqa: F403
from .regression import *  # noqa: F403
from .sequence_loss import *  # noqa: F403
