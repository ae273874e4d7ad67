"""What a machine without a usable GPU is told."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
from paddle import fluid
assert not fluid.is_compiled_with_cuda() and fluid.core.get_cuda_device_count() == 0
place = fluid.CUDAPlace(0)
for attempt in (lambda: fluid.Executor(place), fluid.cuda_places, lambda: fluid.enable_dygraph(place)):
    try:
        attempt()
    except NotImplementedError as error:
        print(error)
fluid.Executor(fluid.CPUPlace()).run(fluid.default_startup_program())
"""


@pytest.mark.parametrize(
    ("library", "reasons"),
    [
        ("", ["built without its CUDA library", "driver", "could not find a GPU", "are needed"]),
        ("/no/such/library.so", ["built without its CUDA library"]),
        (__file__, ["CUDA 13 and cuDNN 9 are needed"]),
    ],
    ids=["own", "missing", "unloadable"],
)
def test_the_error_says_what_is_missing(library, reasons):
    environment = {**os.environ, "OARLOCK_CUDA_LIBRARY": library, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=True)
    lines = done.stdout.splitlines()
    assert len(lines) == 3 and not done.stderr
    assert all("CUDAPlace(0) cannot be used" in line and any(each in line for each in reasons) for line in lines)
