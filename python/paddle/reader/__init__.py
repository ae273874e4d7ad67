"""Readers: functions without arguments that return an iterable of samples."""

from .decorator import *
