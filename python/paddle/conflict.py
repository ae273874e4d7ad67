"""Importing this fails if PaddlePaddle is installed beside Oarlock: both own `paddle/`, so their files are mixed."""

import os

_folder = os.path.dirname(os.path.dirname(__file__))
for _entry in os.listdir(_folder):
    _name = _entry.partition("-")[0]
    if _name in ("paddlepaddle", "paddlepaddle_gpu", "paddlepaddle_tiny") and _entry.endswith("-info"):
        raise ImportError(
            f"{_name} and Oarlock are both installed in {_folder}, and have overwritten each other's files. "
            f"Run `pip uninstall {_name} oarlock`, and then install the one that you want. "
            "Install packages that ask for paddlepaddle with `pip install --no-deps`."
        )
