"""Sharing a reader among trainer processes."""

from __future__ import annotations

import itertools
import os

from ...data_passes import as_pass
from ...reader.prefetch import Reader


def distributed_batch_reader(batch_reader: Reader) -> Reader:
    """Of every PADDLE_TRAINERS_NUM batches, the one at PADDLE_TRAINER_ID."""
    count, own = int(os.environ.get("PADDLE_TRAINERS_NUM", 1)), int(os.environ.get("PADDLE_TRAINER_ID", 0))
    if not 0 <= own < count:
        raise ValueError(f"PADDLE_TRAINER_ID is {own}, but must be from 0 to below PADDLE_TRAINERS_NUM, {count}")
    return lambda: as_pass(itertools.islice(batch_reader(), own, None, count))
