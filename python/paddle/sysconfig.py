"""Where the C++ headers and library are, for building a custom op."""

import os

__all__ = ["get_include", "get_lib"]


def get_include() -> str:
    """The folder of the headers."""
    return os.path.join(os.path.dirname(__file__), "include")


def get_lib() -> str:
    """The folder of `libpaddle_fluid.so`."""
    return os.path.join(os.path.dirname(__file__), "lib")
