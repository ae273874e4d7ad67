import os
import pickle
import random
import resource
import signal

import numpy as np
import pytest

from paddle import fluid
from paddle.fluid import core, io, layers
from support import close, parameter, randn, start, stored, weight

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(folder, matrix, **files):
    with (
        fluid.program_guard(fluid.Program(), fluid.Program()),
        fluid.unique_name.guard(),
        fluid.scope_guard(fluid.Scope()),
    ):
        y = layers.fc(fluid.data("x", [None, len(matrix)]), matrix.shape[1], param_attr=weight(matrix))
        _, y = layers.while_loop(
            lambda i, y: i < 1, lambda i, y: (i + 1, layers.relu(y)), [layers.zeros([1], "int64"), y]
        )
        io.save_inference_model(folder, ["x"], [y], start(), **files)


def load(folder, **files):
    executor = fluid.Executor()
    program, (name,), targets = io.load_inference_model(folder, executor, **files)
    return lambda x: executor.run(program, {name: x}, targets)[0]


def set_all(value):
    for var in io.get_program_persistable_vars(fluid.default_main_program()):
        fluid.global_scope().var(var.name).get_tensor().set(np.full(var.shape, value, "float32"), fluid.CPUPlace())


@pytest.mark.parametrize("files", [{}, {"model_filename": "m", "params_filename": "p"}])
def test_an_exported_model_runs_through_both_interfaces(tmp_path, files):
    folder, matrix, x = tmp_path / "我的 模型", randn(4, 3), randn(5, 4)
    export(folder, matrix, **files)
    want = np.maximum(x @ matrix, 0)
    close(load(folder, **files)(x), want)
    predictor = core.create_paddle_predictor(
        core.AnalysisConfig(*[folder / name for name in files.values()] or [folder])
    )
    close(predictor.clone().run([core.PaddleTensor(x)])[0].as_ndarray(), want)
    predictor.get_input_tensor("x").copy_from_cpu(x)
    predictor.zero_copy_run()
    close(predictor.get_output_tensor(predictor.get_output_names()[0]).copy_to_cpu(), want)


def test_the_tensor_format_is_stable():
    header = "00000000 0000000000000000 00000000 06000000 0805 1001 1002"
    parameter("w", np.float32([[1, -2]]))
    assert io.save_params(start(), None) == bytes.fromhex(header + "0000803f 000000c0")


def test_two_models_with_the_same_names_share_a_scope():
    matrices, x = {"a": randn(4, 3), "b": randn(4, 3)}, randn(5, 4)
    for folder, matrix in matrices.items():
        export(folder, matrix)
    for model, matrix in zip([load(folder) for folder in matrices], matrices.values()):
        close(model(x), np.maximum(x @ matrix, 0))


def test_export_names_a_feed_that_is_not_listed():
    y = fluid.data("x", [1]) + fluid.data("other", [1])
    with pytest.raises(ValueError, match="other"):
        io.save_inference_model("model", ["x"], [y], start())


@pytest.mark.parametrize("name", ["__model__", "fc_0.w_0"])
def test_damaged_files_are_named(tmp_path, name):
    export("model", randn(4, 3))
    path = tmp_path / "model" / name
    whole = path.read_bytes()
    for content, cause in [(whole[:40], "cut short"), (b"", "empty"), (b"version https://git-lfs.github.com", "LFS")]:
        path.write_bytes(content)
        with pytest.raises(core.EnforceNotMet, match=f"{name}.*{cause}"):
            load("model")


def test_any_damage_to_a_program_gives_a_result_or_an_error(tmp_path):
    export("model", randn(4, 3))
    path, chance, refused = tmp_path / "model/__model__", random.Random(0), 0
    whole = path.read_bytes()
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        try:
            core.create_paddle_predictor(core.AnalysisConfig("model"))
        except core.EnforceNotMet:
            refused += 1
    assert 100 < refused < 500


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({b"\x04relu": b"\x04rexu", b"\x03mul": b"\x03mux"}, "does not have: mux, rexu"),
        ({b"sub_block": b"something"}, "while: .*sub_block"),
        ({b"fc_0.w_0": b"../other"}, r"\.\./other.*outside"),
    ],
)
def test_bad_programs_are_explained(tmp_path, changes, message):
    export("model", randn(4, 3))
    path = tmp_path / "model/__model__"
    for old, new in changes.items():
        path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(core.EnforceNotMet, match=message):
        load("model")(randn(1, 4))


CHECKPOINTS = {
    "folder": (lambda main: io.save_persistables(None, "saved"), lambda main: io.load_persistables(None, "saved")),
    "file": (
        lambda main: io.save_persistables(None, "saved", main, "all"),
        lambda main: io.load_persistables(None, "saved", main, "all"),
    ),
    "pickles": (lambda main: fluid.save(main, "saved/model"), lambda main: fluid.load(main, "saved/model")),
    "folder by load": (lambda main: io.save_persistables(None, "saved"), lambda main: fluid.load(main, "saved")),
    "state": (
        lambda main: io.save_persistables(None, "saved"),
        lambda main: fluid.set_program_state(main, fluid.load_program_state("saved")),
    ),
}


@pytest.mark.parametrize(("save", "restore"), CHECKPOINTS.values(), ids=CHECKPOINTS)
def test_a_checkpoint_survives_a_full_disk(tmp_path, save, restore):
    main = fluid.default_main_program()
    fluid.optimizer.Adam().minimize(
        layers.mean(parameter("a", randn(2))) + layers.mean(parameter("b", randn(300, 300)))
    )
    set_all(1)
    save(main)
    (tmp_path / "saved" / "notes").write_text("mine")
    set_all(2)
    limit, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100000, limit[1]))
    try:
        with pytest.raises(OSError, match="saved"):
            save(main)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
        signal.signal(signal.SIGXFSZ, handler)
    assert (tmp_path / "saved" / "notes").read_text() == "mine"
    (tmp_path / "saved" / "notes").unlink()
    restore(main)
    assert all((stored(name) == 1).all() for name in ("a", "b", "b_moment1_0", "a_beta2_pow_acc_0"))


@pytest.mark.parametrize(("save", "restore"), CHECKPOINTS.values(), ids=CHECKPOINTS)
def test_another_shape_changes_nothing(save, restore):
    for shape in ([11, 13], [17, 19]):
        with fluid.program_guard(main := fluid.Program(), fluid.Program()):
            parameter("a", randn(1)), parameter("b", randn(*shape))
            set_all(shape[0])
            if shape[0] == 11:
                save(main)
                continue
            with pytest.raises(ValueError, match=r"b.*\[11, 13\].*\[17, 19\]"):
                restore(main)
    assert stored("a") == 17


def test_a_save_that_was_cut_short_after_its_commit_loads_whole(tmp_path):
    parameter("a", randn(1)), parameter("b", randn(1))
    for folder, value in (("saved", 1), ("saved/.oarlock-committed", 2)):
        set_all(value)
        io.save_params(None, folder)
    os.replace("saved/.oarlock-committed/a", "saved/a")
    set_all(0)
    io.load_params(None, "saved")
    assert (stored("a"), stored("b")) == (2, 2)


def test_loading_nothing_is_an_error_and_loading_some_a_warning():
    for name in ("present", "absent"):
        parameter(name, randn(1))
    io.save_vars(start(), "saved", predicate=lambda var: var.name == "present")
    with pytest.raises(ValueError, match="mistyped"):
        io.load_vars(None, "mistyped", predicate=lambda var: os.path.exists(f"mistyped/{var.name}"))
    with pytest.warns(UserWarning, match=": absent$"):
        io.load_vars(None, "saved", predicate=lambda var: os.path.exists(f"saved/{var.name}"))


def test_a_checkpoint_that_lacks_a_parameter_is_loaded_only_on_request(tmp_path):
    present, _ = parameter("present", randn(1)), parameter("absent", randn(1))
    (tmp_path / "model.pdparams").write_bytes(pickle.dumps({"present": np.float32([5])}))
    with pytest.raises(ValueError, match="lacks absent"):
        fluid.load(fluid.default_main_program(), "model")
    fluid.load(fluid.default_main_program(), "model.pdparams", var_list=[present])
    assert stored("present") == 5
