"""The layers that Paddle's users import from this path."""

from .anchors import *  # noqa: F403
from .boxes import *  # noqa: F403
from .proposals import *  # noqa: F403
from .single_shot import *  # noqa: F403
from .suppression import *  # noqa: F403
