"""A page's facts as a file that plain SWI-Prolog loads, and a top level over that file."""

from __future__ import annotations

import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ilpwrap.errors import MissingDependency, PageError
from ilpwrap.files import write_text
from ilpwrap.logic.swipl import prolog_file
from ilpwrap.logic.terms import Atom, Clause, Struct, Term, Var, substitute
from ilpwrap.logic.writer import write_clause, write_term
from ilpwrap.page.document import Document
from ilpwrap.page.unfolding import unfolded
from ilpwrap.sources.page import Page
from ilpwrap.vocabulary.cuts import TOKENS, pattern_search
from ilpwrap.vocabulary.facts import STRUCTURE, PageFacts, asking_rule, is_stored, open_goal, uses
from ilpwrap.vocabulary.predicate import Predicate, Trait
from ilpwrap.vocabulary.table import PREDICATES, VOCABULARY
from ilpwrap.wrapper.engine.prolog import PrologEngine
from ilpwrap.wrapper.loaded import LoadedWrapper
from ilpwrap.wrapper.program import NOTES, RULES, Program

# A person who explores wants these as facts, though the engine asks for them one at a time.
WRITTEN_TEXTS = frozenset({"text", "own_text", "json_text"})
# A wrapper groups its clauses by record and field, not by predicate.
SCATTERED = (
    *(f"{name}/{arity}" for name, arity in RULES.items()),
    *("schema/2", "runs/1", "required/2", "alternative/6", "score/5"),
)
WELCOME = """\
The page's facts and the wrapper are loaded. Try:
    page_records(Records).
    record_scope(Record, Scope), field(Record, Field, Scope, Node, Value).
    inside(1, Node), tag(Node, h1), text(Node, Text).
Leave with halt. or Ctrl-D."""


def facts_text(
    page: Page,
    wrapper: LoadedWrapper | None,
    report: Callable[[str], None],
    everything: bool = False,
) -> str:
    """With a wrapper, only the predicates that it uses, unless `everything` is asked for.

    A clause that stops is reported, and the facts are written all the same: they help to mend it.
    """
    document = wrapper.document(page) if wrapper else Document(page, unfolded(page))
    used = {predicate.name: [open_goal(predicate)] for predicate in PREDICATES}
    if wrapper and not everything:
        used = uses(wrapper.program.clauses)
    facts = PageFacts(document, used.get("json_inside", ()))
    predicates = [
        each for each in PREDICATES if each.name in used and not each.has(Trait.IN_PROLOG)
    ]
    answers = python_answers(facts, wrapper.program, report) if wrapper else {}
    lines = [
        "% The facts of a page. Load them first, then a wrapper, and ask page_records(Records).",
        ":- encoding(utf8).",
        ":- set_prolog_flag(encoding, utf8).",
        *map(import_line, ("dom", "engine")),
        f":- discontiguous {', '.join(SCATTERED)}.",
        f":- dynamic {', '.join((*STRUCTURE, 'python_answers/2', 'record/3', 'field/5'))}.",
        *(respellings(wrapper.program) if wrapper else ()),
        "",
        "% page_node(Node, Kind, Parent, Last): Node and all that it holds are Node..Last.",
        *written(facts.structure()),
        *(line for predicate in predicates for line in definition(predicate, facts)),
        "",
        *written(Struct("python_answers", pair) for pair in answers.items()),
        *(stand_ins() if everything or not wrapper else ()),
    ]
    return "\n".join(lines).rstrip() + "\n"


def import_line(name: str) -> str:
    return f":- use_module({write_term(Atom(prolog_file(name).as_posix()))})."


def stand_ins() -> Iterator[str]:
    """What prolog/standalone.pl needs, to answer for clauses that we have not seen."""
    patterns = TOKENS | {mark: pattern_search(mark).pattern for mark in "9A"}
    yield import_line("standalone")
    yield "python_answers(Call, Answers) :- without_python(Call, Answers)."
    yield from written(Struct("text_pattern", (Atom(name), patterns[name])) for name in patterns)


def respellings(program: Program) -> Iterable[str]:
    """Have SWI-Prolog read label(N, "Price:") as label(N, "Price") too."""
    rules: dict[str, None] = {}
    for name, goals in uses(program.as_typed).items():
        head = open_goal(VOCABULARY[name])
        for goal in goals:
            (plain,) = program.with_plain_constants(Clause(head, (goal,))).body
            for variable, typed, meant in zip(head.args, goal.args, plain.args, strict=True):
                if write_term(typed) != write_term(meant):
                    assert isinstance(variable, Var)
                    pair = (head, substitute(head, {variable: meant}))
                    is_typed = Struct("==", (variable, typed))
                    rules[write_clause(Clause(Struct("goal_expansion", pair), (is_typed,)))] = None
    return rules


def is_written(predicate: Predicate) -> bool:
    return is_stored(predicate) or predicate.name in WRITTEN_TEXTS


def definition(predicate: Predicate, facts: PageFacts) -> Iterator[str]:
    yield ""
    if is_written(predicate):
        yield f":- dynamic {predicate.indicator}."
        yield from written(facts.stored(predicate, [open_goal(predicate)]))
    else:
        yield write_clause(asking_rule(predicate))


def written(facts: Iterable[Struct]) -> Iterator[str]:
    return (f"{write_term(fact)}." for fact in facts)


def python_answers(
    facts: PageFacts, program: Program, report: Callable[[str], None]
) -> dict[Struct, Term]:
    """All that the wrapper's clauses can ask of Python on this page. Prolog has to try them."""
    witnesses = [clause for clauses in program.witnesses.values() for clause in clauses]
    used = uses(clause for clause in program.clauses if clause.head.name not in NOTES)
    if all(VOCABULARY[name].has(Trait.IN_PROLOG) or is_written(VOCABULARY[name]) for name in used):
        return {}
    engine = PrologEngine(program, witnesses)
    engine.open(facts)
    record, scope, head, body = map(Var, ("Record", "Scope", "Head", "Body"))
    for name in ("field", "witness"):
        goals = (
            Struct("record_scope", (record, scope)),
            Struct("=", (head, Struct(name, (record, Var("_"), scope, Var("_"), Var("_"))))),
            Struct("clause", (head, body)),
            Struct("call", (body,)),
            Struct("fail"),
        )
        try:
            engine.ask((), goals)
        except PageError as error:
            report(str(error))
            break
    given = engine.python.given
    return {call: found for call, found in given.items() if call.name not in WRITTEN_TEXTS}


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
    with tempfile.TemporaryDirectory(prefix="ilpwrap-") as folder:
        facts, rules = Path(folder, "facts.pl"), Path(folder, "wrapper.pl")
        write_text(facts, facts_text(page, wrapper, report, everything=True))
        write_text(rules, "\n".join([*settings, *clauses, ""]))
        welcome = write_term(Struct("writeln", (Atom("user_error"), WELCOME)))
        with subprocess.Popen([swipl, "-q", "-g", welcome, facts, rules]) as shell:
            # Ctrl-C is for the top level, which offers to abort the query.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                return shell.wait()
            finally:
                signal.signal(signal.SIGINT, handler)
