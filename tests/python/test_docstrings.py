"""Every public function, class and method says what it does."""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import paddle

PADDLE_NAMES = Path(__file__).parents[2] / "tools/paddle_names.txt"


def modules():
    yield paddle
    for found in pkgutil.walk_packages(paddle.__path__, "paddle.", onerror=lambda name: None):
        if not re.search(r"\.(_|lib|pslib)", found.name):
            yield importlib.import_module(found.name)


def public_objects():
    """What a module lists in `__all__`, what a package without one holds, and what Paddle lists."""
    listed = dict(re.findall(r"^\[(.+)\]\n([^[]*)", PADDLE_NAMES.read_text(), re.M))
    for module in modules():
        is_gathering = hasattr(module, "__path__") or module is paddle.fluid.core
        names = getattr(module, "__all__", vars(module) if is_gathering else [])
        for name in {*names, *listed.get(module.__name__, "").split()}:
            value = getattr(module, name, None)
            is_ours = (getattr(value, "__module__", None) or "").startswith("paddle")
            if is_ours and not name.startswith("_") and (inspect.isroutine(value) or inspect.isclass(value)):
                yield f"{module.__name__}.{name}", value


def undocumented():
    for name, value in public_objects():
        if not value.__doc__:
            yield name, value
        if inspect.isclass(value):
            for member, method in inspect.getmembers(value, inspect.isroutine):
                # An override may rest on what its base says.
                bases = (getattr(base, member, None) for base in value.__mro__)
                if not member.startswith("_") and not any(each is not None and each.__doc__ for each in bases):
                    yield f"{name}.{member}", method


def test_public_names_have_docstrings():
    assert len(dict(public_objects())) > 1500
    assert sorted(dict(undocumented())) == []
