"""Loggers that leave the root logger alone."""

from __future__ import annotations

import logging

__all__ = ["get_logger"]


def get_logger(name: str, level: int | str, fmt: str | None = None) -> logging.Logger:
    """The logger of that name, writing to standard error and not to its parents."""
    logger = logging.getLogger(name)
    logger.setLevel(level)
    logger.propagate = False
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
    if fmt:
        logger.handlers[-1].setFormatter(logging.Formatter(fmt))
    return logger
