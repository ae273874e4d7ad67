"""The layers that Paddle's users import from this path."""

from .cells import *  # noqa: F403
from .decode_helpers import *  # noqa: F403
from .decoders import *  # noqa: F403
from .recurrent import *  # noqa: F403
from .search import *  # noqa: F403
