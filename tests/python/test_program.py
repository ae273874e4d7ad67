import copy
import subprocess
import sys

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import layers
from support import CPU, close, randn, run, start


def test_generated_names():
    y = layers.fc(layers.fc(fluid.data("x", [None, 3]), 4, act="relu"), 2, name="out") + 1
    names = [parameter.name for parameter in fluid.default_main_program().all_parameters()]
    assert names == ["fc_0.w_0", "fc_0.b_0", "out.w_0", "out.b_0"]
    assert (y.name, y.op.input("X"), y.shape) == ("tmp_0", ["out.tmp_1"], (-1, 2))
    with fluid.unique_name.guard("inner_"):
        assert fluid.unique_name.generate("fc") == "inner_fc_0"
    assert fluid.unique_name.generate("fc") == "fc_1"


def test_each_edit_reaches_the_next_run():
    x, block, executor = fluid.data("x", [1]), fluid.default_main_program().global_block(), start()
    y = layers.scale(x, 2.0)

    def result():
        return float(executor.run(feed={x.name: [3]}, fetch_list=[y])[0])

    assert result() == 6
    y.op._set_attr("scale", 5)
    assert result() == 15
    block._insert_op(0, "square", {"X": x}, {"Out": x})
    assert result() == 45
    block._remove_op(0)
    x.name = "renamed"
    assert result() == 15


def test_copies_are_independent_and_keep_parameters():
    main = fluid.default_main_program()
    layers.dropout(layers.fc(fluid.data("x", [None, 3]), 2, param_attr=fluid.ParamAttr(trainable=False)), 0.5)
    for clone in (main.clone(), copy.deepcopy(main), main.clone(for_test=True)):
        assert [each.trainable for each in clone.all_parameters()] == [False, True]
    assert [each.global_block().ops[-1].attr("is_test") for each in (main, clone)] == [False, True]
    assert str(fluid.Program.parse_from_string(main.desc.serialize_to_string())) == str(main)
    assert fluid.core.ProgramDesc.from_text(str(main)).serialize_to_string() == main.desc.serialize_to_string()


def test_an_error_gives_the_rule_the_values_and_the_line_and_adds_no_op():
    x, y = fluid.data("x", [None, 128]), fluid.data("y", [1, 20])
    with pytest.raises(ValueError) as raised:
        layers.mul(x, y)
    assert str(raised.value).startswith("mul: X has 128 columns but Y has 1 rows\n  X = x, float32 [-1, 128]")
    assert "test_program.py" in str(raised.value) and str(raised.value).endswith("layers.mul(x, y)")
    assert fluid.default_main_program().global_block().ops == []


def test_one_name_for_two_shapes_is_refused():
    x = fluid.data("x", [None, 3])
    layers.fc(x, 2, param_attr="taken")
    with pytest.raises(ValueError, match="taken"):
        layers.fc(x, 5, param_attr="taken")


def test_operators():
    x, n, rows = fluid.data("x", [None, 2], "float64"), fluid.data("n", [2], "int64"), np.random.randn(3, 2)
    results = run(0.1 - x / 3, np.float32(2) ** -x, x * n, n * 0.5, 7 // n, n + (2**40 + 1), x=rows, n=[2, 3])
    wanted = [0.1 - rows / 3, 2**-rows, rows * [2, 3], [1, 1.5], [3, 2], [2**40 + 3, 2**40 + 4]]
    for got, want in zip(results, wanted):
        close(got, want, 1e-14)


def test_nesting_has_a_limit():
    with pytest.raises(ValueError, match="at most 100 deep"):
        for _ in range(200):
            fluid.default_main_program()._create_block()


def test_versions_and_flags():
    fluid.require_version("1.6", "1.8.5")
    with pytest.raises(RuntimeError, match="OARLOCK_PADDLE_VERSION"):
        fluid.require_version("2.0.0")
    with pytest.raises(ValueError, match="FLAGS_no_such"):
        fluid.set_flags({"FLAGS_no_such": 1})
    y = layers.log(fluid.data("x", [3]))
    fluid.set_flags({"FLAGS_check_nan_inf": True})
    try:
        with pytest.raises(ValueError, match="log: .* NaN"):
            fluid.Executor(CPU).run(feed={"x": -abs(randn(3))}, fetch_list=[y])
    finally:
        fluid.set_flags({"FLAGS_check_nan_inf": False})


@pytest.mark.parametrize(
    ("left", "right", "aligned"),
    [
        (([-1, 1], (3, 1)), ([-1], (3,)), ((3, 1), (3, 1))),
        (([-1, -1, 1, 1], (2, 3, 1, 1)), ([-1, -1], (2, 3)), ((2, 3, 1, 1), (2, 3, 1, 1))),
        (([-1], (3,)), ([-1, 3], (3, 3)), ((3, 1), (3, 3))),
        (([-1, 3], (3, 3)), ([3], (3,)), ((3, 3), (1, 3))),
        (([3], (3,)), ([-1, 3], (2, 3)), ((1, 3), (2, 3))),
        (([-1, 3, 4], (3, 3, 4)), ([-1, 4], (3, 4)), ((3, 3, 4), (1, 3, 4))),
    ],
)
def test_operators_align_a_batch_on_the_right_at_the_first_axis(left, right, aligned):
    x, y, values = fluid.data("x", left[0]), fluid.data("y", right[0]), [randn(*left[1]), randn(*right[1])]
    product, less = run(x * y, x < y, x=values[0], y=values[1])
    a, b = (value.reshape(shape) for value, shape in zip(values, aligned))
    close(product, a * b)
    close(less, a < b)


ABANDONED_GUARDS = """
import gc
from paddle import fluid

program, scope = fluid.Program(), fluid.Scope()
fluid.program_guard(program).__enter__()
fluid.scope_guard(scope).__enter__()
fluid.unique_name.guard("my_").__enter__()
gc.collect()
assert fluid.default_main_program() is program and fluid.global_scope() is scope
assert fluid.unique_name.generate("x") == "my_x_0"
fluid.dygraph.guard().__enter__()
gc.collect()
assert fluid.layers.ones([1], "float32").numpy() == 1
"""


def test_a_guard_that_is_entered_and_dropped_stays_in_force():
    done = subprocess.run([sys.executable, "-c", ABANDONED_GUARDS], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_guard_decorates_each_call():
    named = fluid.unique_name.guard("my_")(fluid.unique_name.generate)
    assert [named("x"), named("x"), fluid.unique_name.generate("x")] == ["my_x_0", "my_x_0", "x_0"]
