"""Paddle 2.6's name for `paddle.fluid`."""

import sys

from . import fluid

sys.modules.update(
    {
        name.replace(fluid.__name__, __name__, 1): module
        for name, module in list(sys.modules.items())
        if name.startswith(fluid.__name__)
    }
)
