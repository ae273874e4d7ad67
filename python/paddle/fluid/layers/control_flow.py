"""The layers that Paddle's users import from this path."""

from .arrays import *  # noqa: F403
from .blocks import *  # noqa: F403
from .branches import *  # noqa: F403
from .elementwise import equal, greater_equal, greater_than, increment, less_equal, less_than, not_equal  # noqa: F401
from .host import *  # noqa: F403
from .loops import *  # noqa: F403
from .shapes import is_empty  # noqa: F401
