"""Which engine runs a wrapper."""

from __future__ import annotations

from ilpwrap.errors import IlpwrapError
from ilpwrap.wrapper.engine.compiled import CompiledEngine, Engine
from ilpwrap.wrapper.engine.plan import NotCompilable
from ilpwrap.wrapper.program import Program

ENGINES = ("compiled", "prolog")


def make_engine(program: Program, engine: str) -> Engine:
    if engine not in ENGINES:
        raise IlpwrapError(f"there is no engine {engine!r}. Choose {' or '.join(ENGINES)}.")
    if engine == "compiled":
        try:
            return CompiledEngine(program)
        except NotCompilable:
            pass
    from ilpwrap.wrapper.engine.prolog import PrologEngine

    return PrologEngine(program)
