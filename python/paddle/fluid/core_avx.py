"""Another name for `core`, under which editors complete its members."""

from .core import *  # noqa: F403
