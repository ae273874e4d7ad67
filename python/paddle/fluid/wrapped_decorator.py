"""Decorators that keep the name and signature of what they wrap."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    P = ParamSpec("P")

Function = Callable[..., Any]
T = TypeVar("T")

_entered: set[Guard[Any]] = set()


class Guard(Generic[T]):
    """A context that lasts until it is left, even if nothing refers to it, as after `dygraph.guard().__enter__()`.

    Python would close the generator of such a context, and so undo it at once.
    """

    def __init__(self, make: Callable[[], contextlib.AbstractContextManager[T]]) -> None:
        self._make, self._context = make, make()

    def __enter__(self) -> T:
        value = self._context.__enter__()
        _entered.add(self)
        return value

    def __exit__(self, *error: Any) -> Any:
        _entered.discard(self)
        return self._context.__exit__(*error)

    def __call__(self, function: Function) -> Function:
        """The function, with each call inside a new context."""

        @functools.wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            with self._make():
                return function(*args, **kwargs)

        return guarded


def signature_safe_contextmanager(func: Callable[P, Iterator[T]]) -> Callable[P, Guard[T]]:
    """Like `contextlib.contextmanager`, but the context is a `Guard`."""
    make = contextlib.contextmanager(func)

    @functools.wraps(func)
    def guard(*args: P.args, **kwargs: P.kwargs) -> Guard[T]:
        return Guard(lambda: make(*args, **kwargs))

    return guard


def wrap_decorator(decorator_func: Callable[[Function], Function]) -> Callable[[Function], Function]:
    return lambda function: functools.wraps(function)(decorator_func(function))
