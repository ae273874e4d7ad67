"""The layers that Paddle's users import from this path."""

from .algebra import *  # noqa: F403
from .choosing import *  # noqa: F403
from .click_features import *  # noqa: F403
from .convolution import *  # noqa: F403
from .dense import *  # noqa: F403
from .elementwise import *  # noqa: F403
from .gradient_tools import *  # noqa: F403
from .host import py_func  # noqa: F401
from .indexing import *  # noqa: F403
from .learning_rate_scheduler import autoincreased_step_counter  # noqa: F401
from .loss import *  # noqa: F403
from .metric_op import *  # noqa: F403
from .normalization import *  # noqa: F403
from .ops import *  # noqa: F403
from .ordering import *  # noqa: F403
from .pooling import *  # noqa: F403
from .previews import *  # noqa: F403
from .random import *  # noqa: F403
from .rearranging import *  # noqa: F403
from .reductions import *  # noqa: F403
from .regions import *  # noqa: F403
from .resizing import *  # noqa: F403
from .search import *  # noqa: F403
from .searching import *  # noqa: F403
from .sequence_lod import im2sequence, lod_append, lod_reset, row_conv  # noqa: F401
from .series import *  # noqa: F403
from .shapes import *  # noqa: F403
from .similarity import *  # noqa: F403
from .tagging import *  # noqa: F403
from .warping import *  # noqa: F403
