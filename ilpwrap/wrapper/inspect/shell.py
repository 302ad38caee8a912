"""SWI-Prolog's top level over a page's facts and a wrapper.

Most predicates are never asked for, so each one's facts are written when it is first called.
"""

from __future__ import annotations

import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ilpwrap.errors import MissingDependency
from ilpwrap.files import write_text
from ilpwrap.logic.terms import Atom, Clause, Struct
from ilpwrap.logic.writer import write_clause, write_term
from ilpwrap.sources.page import Page
from ilpwrap.vocabulary.facts import PageFacts, open_goal
from ilpwrap.vocabulary.predicate import Predicate
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.inspect.facts_file import (
    EVERYTHING,
    FROM_PYTHON,
    definition,
    every_fact,
    file_text,
    import_line,
    is_written,
    stand_ins,
)
from ilpwrap.wrapper.loaded import LoadedWrapper

POLL_SECONDS = 0.02
WELCOME = """\
The page's facts and the wrapper are loaded. Try:
    page_records(Records).
    record_scope(Record, Scope), field(Record, Field, Scope, Node, Value).
    inside(1, Node), tag(Node, h1), text(Node, Text).
Leave with halt. or Ctrl-D."""


def run_shell(wrapper: LoadedWrapper, page: Page, report: Callable[[str], None]) -> int:
    """SWI-Prolog reads the clauses that were checked, never the wrapper's own file."""
    swipl = shutil.which("swipl")
    if swipl is None:
        raise MissingDependency(
            "The shell needs SWI-Prolog's swipl on the PATH. Install it with 'apt install "
            "swi-prolog-nox' or 'brew install swi-prolog', or from https://www.swi-prolog.org."
        )
    settings = [
        ":- style_check(-singleton), style_check(-discontiguous).",
        ":- set_prolog_flag(answer_write_options, "
        "[quoted(true), max_depth(200), spacing(next_argument)]).",
    ]
    clauses = (write_clause(replace(clause, comment="")) for clause in wrapper.program.clauses)
    facts = PageFacts(wrapper.document(page), EVERYTHING["json_inside"])
    with tempfile.TemporaryDirectory(prefix="ilpwrap-") as name:
        folder = Path(name)
        own = (on_demand(p, folder) if is_written(p) else definition(p, facts) for p in FROM_PYTHON)
        definitions = [import_line("on_demand"), *own, *stand_ins()]
        files = folder / "facts.pl", folder / "wrapper.pl"
        write_text(files[0], file_text(facts, wrapper, report, definitions))
        write_text(files[1], "\n".join([*settings, *clauses, ""]))
        welcome = write_term(Struct("writeln", (Atom("user_error"), WELCOME)))
        with subprocess.Popen([swipl, "-q", "-g", welcome, *files]) as shell:
            # Ctrl-C is for the top level, which offers to abort the query.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                return serve(shell, facts, folder)
            finally:
                signal.signal(signal.SIGINT, handler)
                shell.kill()  # if we failed, it would wait for ever


def on_demand(predicate: Predicate, folder: Path) -> str:
    head = open_goal(predicate)
    fetch = Struct("fetch_facts", (head, Atom((folder / predicate.name).as_posix())))
    return f":- dynamic {predicate.indicator}.\n{write_clause(Clause(head, (fetch,)))}"


def serve(shell: subprocess.Popen[bytes], facts: PageFacts, folder: Path) -> int:
    """Answers prolog/on_demand.pl until the top level ends."""
    while True:
        for request in folder.glob("*.wanted"):
            request.unlink()
            write_text(request.with_suffix(".facts"), every_fact(VOCABULARY[request.stem], facts))
        with suppress(subprocess.TimeoutExpired):
            return shell.wait(POLL_SECONDS)
