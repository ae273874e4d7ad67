"""Builds a custom op, loads it, and trains through it: which side makes a hypotenuse of 5 with a side of 3?"""

import subprocess
import tempfile
from pathlib import Path

from paddle import fluid, sysconfig
from paddle.fluid import layers
from paddle.fluid.layer_helper import LayerHelper

with tempfile.TemporaryDirectory() as folder:
    source, library = str(Path(__file__).with_name("hypotenuse.cc")), f"{folder}/hypotenuse.so"
    paths = [f"-I{sysconfig.get_include()}", f"-L{sysconfig.get_lib()}", "-lpaddle_fluid"]
    subprocess.run(["c++", "-std=c++20", "-shared", "-fPIC", source, *paths, "-o", library], check=True)
    fluid.load_op_library(library)

side = layers.create_parameter([1], "float32", default_initializer=fluid.initializer.Constant(1))
helper = LayerHelper("my_hypotenuse")
length = helper.create_variable_for_type_inference("float32")
helper.append_op(
    type="my_hypotenuse", inputs={"X": side, "Y": layers.ones([1], "float32") * 3}, outputs={"Out": length}
)
fluid.optimizer.SGD(0.3).minimize(layers.square(length - 5))

executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
for _ in range(50):
    (value,) = executor.run(fetch_list=[side])
print(f"the side is {value:.3f}")
