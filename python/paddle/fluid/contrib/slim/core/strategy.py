"""The hooks of a `Compressor`."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from ....log_helper import get_logger

if TYPE_CHECKING:
    from .context import Context

__all__ = ["Strategy"]

logger = get_logger("paddle.fluid.contrib.slim", logging.INFO, "%(asctime)s-%(levelname)s: %(message)s")


class Strategy:
    """Every hook is called in every epoch. Checkpoints keep those attributes that are numbers, text or lists and dicts
    of them, apart from the constructor's arguments."""

    def __init__(self, start_epoch: int = 0, end_epoch: int = 0) -> None:
        self.start_epoch, self.end_epoch = start_epoch, end_epoch

    def on_compression_begin(self, context: Context) -> None:
        """Called before the first epoch, after any checkpoint has been loaded."""

    def on_epoch_begin(self, context: Context) -> None:
        """Called before an epoch's training."""

    def on_epoch_end(self, context: Context) -> None:
        """Called after an epoch's training and evaluation, and before its checkpoint."""

    def on_batch_begin(self, context: Context) -> None:
        """Called before each training step."""

    def on_batch_end(self, context: Context) -> None:
        """Called after each training step."""

    def on_compression_end(self, context: Context) -> None:
        """Called after the last epoch."""

    def restore_from_checkpoint(self, context: Context) -> None:
        """Makes again the edits of the epochs before `context.epoch_id`. Weights that it adds are then loaded."""
