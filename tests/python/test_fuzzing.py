"""A short run of each fuzzer. `tools/run fuzz` makes a long one under the sanitizers."""

import dataclasses
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import paddle
import test_ops
from fuzzing import TARGETS
from paddle import fluid
from paddle.fluid import layers
from support import CPU, SANITIZER, close, randn, run


@pytest.mark.parametrize("target", TARGETS)
def test_a_seeded_run_finds_nothing(target):
    cases = {"ops": 5000, "edges": 5000, "tensor_files": 400}.get(target, 1000) // (3 if SANITIZER else 1)
    command = [sys.executable, "-m", "fuzzing", f"--target={target}", f"--cases={cases}"]
    result = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"{cases} cases" in result.stdout and " 0 of 0 kinds taken" not in result.stdout
    assert "never taken" not in result.stdout, "these need a call in fuzzing/starts.py"


FINDINGS = [
    ("auc", {"StatPos": np.full((1, 9), 2**63 - 1)}, "no counts"),
    ("detection_map", {"class_num": 2**31 - 2}, r"class_num can be 2\^20"),
    ("fake_channel_wise_quantize_dequantize_abs_max", {"quant_axis": 2**31 - 1}, "axis 2147483647 does not exist"),
    ("generate_mask_labels", {"resolution": 2**15}, r"2\^26 pixels"),
    ("multiclass_nms3", {"BBoxes": np.ones((2, 12, 130))}, "32 corners at most"),
    ("roi_align", {"sampling_ratio": 2**30}, "256 samples"),
    ("solve", {"Y": np.ones(3), "matrices": True}, "Y must have at least 2 axes"),
    ("spectral_norm", {"power_iters": 2**30}, "0 to 10000"),
]


@pytest.mark.parametrize(("op", "changes", "message"), FINDINGS, ids=[each[0] for each in FINDINGS])
def test_earlier_findings_are_refused(op, changes, message):
    row = next(row for row in test_ops.ROWS if row.op == op)
    test_ops.test_bad_input_is_explained(dataclasses.replace(row, bad=[(changes, message)]), CPU)


def test_the_gradient_of_columns_past_the_end_is_refused_when_the_width_is_known():
    x = fluid.data("x", [None, None])
    x.stop_gradient = False
    slopes = fluid.gradients(fluid.contrib.layers.partial_concat([x], 64, 2**31 - 1), x)
    with pytest.raises(ValueError, match="do not fit 5 columns"):
        run(*slopes, x=randn(3, 5))


def test_repeats_of_nothing_take_no_memory():
    x = paddle.zeros([0, 64])
    x.stop_gradient = False
    repeated = paddle.repeat_interleave(x, 2**31 - 1, 1)
    assert repeated.shape == [0, 64 * (2**31 - 1)]
    assert paddle.grad(repeated, x)[0].shape == [0, 64]


@pytest.mark.parametrize("slot", ["Scale", "Bias"])
def test_a_batch_norm_without_a_parameter_follows_a_convolution(slot):
    features = layers.conv2d(fluid.data("x", [1, 8, 6, 6]), 8, 3)
    result = layers.batch_norm(features, is_test=True, epsilon=3)
    result.op.desc.set_input(slot, [])
    before, after = run(features, result, x=randn(1, 8, 6, 6))
    close(after, before / 2)


def test_the_gradient_of_a_factorisation_is_not_derived_for_a_number():
    with pytest.raises(ValueError, match="at least 2 axes"):
        paddle.linalg.cholesky(paddle.to_tensor(3.0, stop_gradient=False))


@pytest.mark.parametrize(
    "state",
    [
        {"StructuredToParameterName@@": {"w": "name"}, "w": "no array"},
        {"StructuredToParameterName@@": 1},
        {"StructuredToParameterName@@": {}, "UnpackBigParamInfor@@": {"w": {}}},
    ],
)
def test_damaged_tables_of_a_state_dict_are_named(tmp_path, state):
    (tmp_path / "state").write_bytes(pickle.dumps(state))
    with pytest.raises(ValueError, match="state: its table of .* is damaged"):
        paddle.load(tmp_path / "state")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("multi_slot_desc: 1", "multi_slot_desc must be in braces"),
        ("multi_slot_desc { slots: 1 }", "slots must be in braces"),
        ("multi_slot_desc { slots { type: 'float' } }", "without a name"),
        ("multi_slot_desc { slots { name {} } }", "without a name"),
    ],
)
def test_a_malformed_description_of_slots_is_explained(tmp_path, text, message):
    (tmp_path / "description").write_text(text)
    with pytest.raises(ValueError, match=message):
        fluid.DataFeedDesc(tmp_path / "description").set_use_slots(["ids"])
