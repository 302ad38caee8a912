"""The one door to pyswip: it starts SWI-Prolog, and passes text to prolog/door.pl and back.

pyswip's own queries cut text at NUL and cannot be interrupted, so this uses its C bindings.
"""

from __future__ import annotations

import atexit
import ctypes
import itertools
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from ilpwrap.errors import MissingDependency
from ilpwrap.logic.terms import Atom, Struct, Term, Var
from ilpwrap.logic.writer import write_term

_ESCAPE = re.compile(r"\\(?:x([0-9A-F]+)\\|.)")
_starting = threading.Lock()
_queries = itertools.count()

# What `python/3` may call, by number. A function gives the text of its answers, and never raises.
functions: dict[int, Callable[[tuple[Term, ...]], str]] = {}


def prolog_file(name: str) -> Path:
    """A wheel holds the Prolog modules inside the package, and a checkout beside it."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "prolog"
    return (inside if inside.is_dir() else package.parent / "prolog") / f"{name}.pl"


def run(template: Term, goal: Term, seconds: float) -> Term | None:
    """A tuple of the template's instances, or `error(Kind, Text)`, or None if time ran out."""
    with _starting:
        door = _door()
    queue = Atom(f"ilpwrap_query_{next(_queries)}")
    query = source(Struct("-", (template, goal)))
    deadline = time.monotonic() + seconds
    wire = None
    with door.engine():
        try:
            door.call("start", queue, query)
            while wire is None and time.monotonic() < deadline:
                wire = door.call("await", queue, None)
        finally:
            door.call("stop", queue, "" if wire is None else "finished")
    return None if wire is None else _unwire(wire)


def source(term: Term) -> str:
    """SWI-Prolog holds a lone surrogate, but refuses its escape. So send the character itself."""
    text = write_term(term)
    return _ESCAPE.sub(_bare_surrogate, text) if "\\xD" in text else text


def _bare_surrogate(escape: re.Match[str]) -> str:
    code = int(escape[1] or "0", 16)
    return chr(code) if 0xD800 <= code <= 0xDFFF else escape[0]


def _unwire(wire: str) -> Term:
    stack: list[Any] = []
    at = 0
    while at < len(wire):
        kind, space = wire[at], wire.index(" ", at)
        number = int(wire[at + 1 : space])
        at = space + 1
        if kind == "i":
            stack.append(number)
        elif kind in "lc":
            name = str(stack.pop()) if kind == "c" else None
            start = len(stack) - number
            items = tuple(stack[start:])
            stack[start:] = [items if name is None else Struct(name, items)]
        else:
            stack.append(_TEXTS[kind](wire[at : at + number]))
            at += number
    term: Term = stack[0]
    return term


_TEXTS: dict[str, Callable[[str], Term]] = {"s": str, "a": Atom, "v": Var, "f": float}


@cache
def _door() -> _Door:
    try:
        from pyswip import core
    except Exception as error:  # pyswip raises many kinds, even a bare Exception
        raise MissingDependency(
            f"This needs SWI-Prolog 9, which could not be loaded ({error or type(error).__name__})."
            " Install it with 'apt install swi-prolog-nox' or 'brew install swi-prolog', or from"
            " https://www.swi-prolog.org. If it is installed, set SWI_HOME_DIR to its folder and"
            " LIBSWIPL_PATH to its libswipl library."
        ) from error
    # There is nothing to save at exit, and pyswip's clean-up would wait for stopped queries.
    atexit.unregister(core.cleanupProlog)
    return _Door(core)


class _Door:
    def __init__(self, core: Any) -> None:
        self.core = core
        self.library = core._lib
        self.callback = ctypes.CFUNCTYPE(core.foreign_t, core.term_t, core.term_t)(self._answer)
        with self.engine():
            core.PL_register_foreign_in_module("ilpwrap_door", "call_python", 2, self.callback, 0)
            self.call("load_files", str(prolog_file("door")), (), module="system")

    @contextmanager
    def engine(self) -> Iterator[None]:
        """Lend this thread a Prolog engine, if it has none."""
        lent = self.core.PL_thread_self() < 0
        if lent:
            self.core.PL_thread_attach_engine(None)
        try:
            yield
        finally:
            if lent:
                self.library.PL_thread_destroy_engine()

    def call(
        self, name: str, first: str, second: str | tuple[()] | None, module: str = "ilpwrap_door"
    ) -> str | None:
        """Call name/2. If `second` is None, return its text, or None where the call fails."""
        core = self.core
        with self._frame():
            args = core.PL_new_term_refs(2)
            self._put(args, first)
            if isinstance(second, str):
                self._put(args + 1, second)
            elif second is not None:
                core.PL_put_nil(args + 1)
            predicate = core.PL_predicate(name, 2, module)
            flags = core.PL_Q_NODEBUG | core.PL_Q_PASS_EXCEPTION
            succeeded = core.PL_call_predicate(None, flags, predicate, args)
            if not succeeded and core.PL_exception(0):
                raise RuntimeError(f"SWI-Prolog was interrupted in {name}/2")
            return self._get(args + 1) if succeeded and second is None else None

    @contextmanager
    def _frame(self) -> Iterator[None]:
        """Frees a call's terms, and the buffers of its texts, which nothing else would."""
        with self.core.PL_STRINGS_MARK():
            frame = self.core.PL_open_foreign_frame()
            try:
                yield
            finally:
                self.core.PL_discard_foreign_frame(frame)

    def _put(self, handle: int, text: str) -> None:
        core = self.core
        data = text.encode("utf-8", "surrogatepass")
        kind = core.PL_ATOM if isinstance(text, Atom) else core.PL_STRING
        core.PL_put_chars(handle, kind | core.REP_UTF8, len(data), data)

    def _get(self, handle: int) -> str:
        core = self.core
        size, data = ctypes.c_size_t(), ctypes.c_void_p()
        flags = core.CVT_STRING | core.REP_UTF8 | core.BUF_MALLOC
        self.library.PL_get_nchars(
            core.term_t(handle), ctypes.byref(size), ctypes.byref(data), flags
        )
        try:
            return ctypes.string_at(data, size.value).decode("utf-8", "surrogatepass")
        finally:
            self.library.PL_free(data)

    def _answer(self, request: int, reply: int) -> bool:
        asked: Any = _unwire(self._get(request))
        function = functions.get(asked[0])
        text = self.core.PL_new_term_ref()
        self._put(text, function(asked[1:]) if function else "dropped")
        return bool(self.core.PL_unify(text, reply))
