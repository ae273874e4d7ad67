"""Running programs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _core, core
from .dataset_runs import FetchHandler, run_dataset, without_training
from .framework import Operator, Program, as_list, default_main_program
from .wrapped_decorator import signature_safe_contextmanager

_scopes = [core.Scope()]


def global_scope() -> Any:
    """The scope that runs use unless they are given another."""
    return _scopes[-1]


@signature_safe_contextmanager
def scope_guard(scope: Any) -> Iterator[None]:
    """A context in which `scope` is the global scope."""
    if not isinstance(scope, core.Scope):
        raise TypeError(f"scope_guard takes a Scope, not {type(scope).__name__}")
    _scopes.append(scope)
    try:
        yield
    finally:
        _scopes.pop()


class OneElementArray(np.ndarray):
    """A result of one element, or a column of such rows.

    Scripts write float(loss) and "%f" % row, which NumPy allows only without axes.
    """

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item() if spec and self.size == 1 else np.asarray(self), spec)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def squeeze(self, axis: Any = None) -> Any:
        """A plain array. NumPy's own method refuses the scalar that `__array_wrap__` makes of it."""
        return np.asarray(self).squeeze(axis)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        array = np.asarray(array)
        return array[()] if array.ndim == 0 else array.view(OneElementArray) if array.shape[-1] == 1 else array


_core.set_one_element_class(OneElementArray)


def as_numpy(tensor: Any) -> Any:
    """A tensor as an array; a tensor array or list as a list of them."""
    if isinstance(tensor, (list, core.LoDTensorArray)):
        return [as_numpy(tensor[index]) for index in range(len(tensor))]
    return np.array(tensor)


def _fetch_var(name: str, scope: Any = None, return_numpy: bool = True) -> Any:
    """The value of a persistable variable."""
    variable = (global_scope() if scope is None else scope).find_var(name)
    if variable is None:
        raise ValueError(f"the scope has no variable {name}; only persistable ones stay there after a run")
    return as_numpy(variable.get_tensor()) if return_numpy else variable.get_tensor()


class Executor:
    """Runs programs at one place. It prepares each program once, and again only after an edit."""

    def __init__(self, place: Any = None) -> None:
        self.place = core.CPUPlace() if place is None else place
        self._core = _core.Executor(self.place)

    def close(self) -> None:
        """Frees the prepared plans and their memory."""
        self._core.close()

    def run(
        self,
        program: Any = None,
        feed: Any = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Any = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        return_merged: bool = True,
        use_prune: bool = False,
    ) -> list[Any]:
        """Runs the program, and returns the values of `fetch_list`: variables or their names.

        With `use_prune` only what the fetches need runs, so nothing is trained unless an optimiser op is among them.
        """
        if program is None:
            program = default_main_program()
        if scope is None:
            scope = _scopes[-1]
        if type(fetch_list) is not list:
            fetch_list = as_list(fetch_list)
        if not isinstance(program, Program):
            if not hasattr(program, "_run"):
                raise TypeError(f"Executor.run takes a Program or a CompiledProgram, not {type(program).__name__}")
            return program._run(self, feed, fetch_list, scope, return_numpy, return_merged)
        if type(feed) is not dict:
            feed = _as_dict(feed)
        if use_prune:
            program, fetch_list = _pruned(program, feed, fetch_list)
        if program._captured:
            program._share_captured(scope)
        if program._feeders:
            for feeder in program._feeders_beside(feed):
                feed = {**feeder(), **feed}
        if program._replication is None and program._factor_type is None:
            return self._core.run(program.desc, scope, feed, fetch_list, return_numpy)
        with contextlib.ExitStack() as settings:
            if program._factor_type is not None:
                settings.callback(_core.set_factor_type, _core.set_factor_type(program._factor_type))
            if program._replication is not None:
                program = settings.enter_context(program._replication.running(program, scope))
            return self._core.run(program.desc, scope, feed, fetch_list, return_numpy)

    def train_from_dataset(
        self,
        program: Any = None,
        dataset: Any = None,
        scope: Any = None,
        thread: int = 0,
        debug: bool = False,
        fetch_list: Any = None,
        fetch_info: Any = None,
        print_period: int = 100,
        fetch_handler: FetchHandler | None = None,
    ) -> None:
        """Runs the program on each batch in turn, while `thread` threads read ahead."""
        reports = debug, fetch_list, fetch_info, print_period, fetch_handler
        run_dataset(self, program, dataset, _scopes[-1] if scope is None else scope, thread, *reports)

    def infer_from_dataset(self, program: Any = None, *args: Any, **kwargs: Any) -> None:
        """The same, but a program that trains runs as its `clone(for_test=True)`."""
        self.train_from_dataset(without_training(program), *args, **kwargs)

    # So that it shows the arguments that it passes on.
    infer_from_dataset.__wrapped__ = train_from_dataset  # type: ignore[attr-defined]


def _as_dict(feed: Any) -> dict[str, Any]:
    # A loader gives a list with one dict for each place.
    if isinstance(feed, (list, tuple)) and len(feed) == 1:
        feed = feed[0]
    if feed is not None and not isinstance(feed, Mapping):
        raise TypeError(f"feed must be a dict of names to values, not {type(feed).__name__}")
    return dict(feed or {})


def _pruned(program: Program, feed: dict[str, Any], fetch_list: list[Any]) -> tuple[Program, list[Any]]:
    # What `minimize` returns may be listed whole.
    targets = [each for item in fetch_list for each in as_list(item[0] if isinstance(item, tuple) else item)]
    fed = [name for name in feed if program.global_block().has_var(name)]
    key = (program.desc._revision(), tuple(fed), tuple(each if isinstance(each, str) else id(each) for each in targets))
    if key not in program._pruned:
        program._pruned = {old: kept for old, kept in program._pruned.items() if old[0] == key[0]}
        program._pruned[key] = program._prune_with_input(fed, targets)
    return program._pruned[key], [target for target in targets if not isinstance(target, Operator)]
