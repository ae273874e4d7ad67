"""Programs as strategies see them."""

from .executor import SlimGraphExecutor
from .graph_wrapper import GraphWrapper
from .nodes import OpWrapper, VarWrapper

__all__ = ["GraphWrapper", "OpWrapper", "SlimGraphExecutor", "VarWrapper"]
