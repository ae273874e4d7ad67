"""The programs to which layers add."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ..wrapped_decorator import signature_safe_contextmanager
from . import mode
from .program import Program
from .variable import Variable

_defaults = {"main": Program(), "startup": Program()}


def default_main_program() -> Program:
    """The program that layers add their ops to."""
    return _defaults["main"]


def default_startup_program() -> Program:
    """The program that gives the parameters their first values."""
    return _defaults["startup"]


def _switch(role: str, program: Program) -> Program:
    if not isinstance(program, Program):
        raise TypeError(f"the {role} program must be a Program, not {type(program).__name__}")
    previous, _defaults[role] = _defaults[role], program
    return previous


def switch_main_program(program: Program) -> Program:
    """Sets the default main program, and returns the one before."""
    return _switch("main", program)


def switch_startup_program(program: Program) -> Program:
    """Sets the default startup program, and returns the one before."""
    return _switch("startup", program)


@signature_safe_contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """A context in which layers add to these programs."""
    with contextlib.ExitStack() as restore:
        restore.callback(switch_main_program, switch_main_program(main_program))
        if startup_program is not None:
            restore.callback(switch_startup_program, switch_startup_program(startup_program))
        restore.enter_context(mode.switched(False))
        yield


def _get_var(name: str, program: Program | None = None) -> Variable:
    return (program or default_main_program()).global_block().var(name)
