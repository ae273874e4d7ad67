"""A stack of scopes for each thread."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from . import core

__all__ = ["enter_local_scope", "find_var", "get_cur_scope", "leave_local_scope", "scoped_function", "var"]


class _Stack(threading.local):
    def __init__(self) -> None:
        self.scopes = [core.Scope()]


_stack = _Stack()


def get_cur_scope() -> Any:
    """This thread's innermost scope."""
    return _stack.scopes[-1]


def enter_local_scope() -> None:
    """Starts a scope inside the current one."""
    _stack.scopes.append(get_cur_scope().new_scope())


def leave_local_scope() -> None:
    """Drops the current scope and its variables."""
    if len(_stack.scopes) == 1:
        raise ValueError("there is no local scope to leave")
    _stack.scopes.pop()
    get_cur_scope().drop_kids()


def var(name: str) -> Any:
    """The current scope's variable of that name, created if need be."""
    return get_cur_scope().var(name)


def find_var(name: str) -> Any:
    """The variable in the current scope or one around it, or None."""
    return get_cur_scope().find_var(name)


def scoped_function(func: Callable[[], Any]) -> None:
    """Calls the function in a local scope."""
    enter_local_scope()
    try:
        func()
    finally:
        leave_local_scope()
