import numpy as np
import pytest

from paddle import fluid
from support import PLACE


@pytest.fixture(autouse=True)
def fresh_state():
    """Gives each test its own programs, names and scope, and no explicit mode."""
    np.random.seed(0)
    fluid._core.set_eager_place(PLACE)
    with (
        fluid.program_guard(fluid.Program(), fluid.Program()),
        fluid.framework.mode.announced(None),
        fluid.unique_name.guard(),
        fluid.scope_guard(fluid.Scope()),
    ):
        yield
