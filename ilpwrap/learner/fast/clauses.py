"""A delimiter clause for each field that can have one, ahead of its relational clauses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from turbohtml import Element, Text

from ilpwrap.learner.fast.candidates import Candidates, Delimiters, Seen
from ilpwrap.learner.lr.source import PageSource
from ilpwrap.learner.result import Learning
from ilpwrap.learner.rule import goal
from ilpwrap.logic.terms import CUT, Clause, Struct, Var, negation
from ilpwrap.page.document import Document
from ilpwrap.page.nodes import Dom, Node
from ilpwrap.schema import Field, Value, values_at
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.spans import GAP
from ilpwrap.wrapper.engine.clause import compile_clause
from ilpwrap.wrapper.engine.plan import NotCompilable
from ilpwrap.wrapper.loaded import LoadedWrapper

LEAST_PAGES = 3  # on fewer, data cannot be told from the template
MOST_SEEDS = 2  # pages from which delimiters are taken
MOST_TRIED = 600  # on one of them
SPAN = Var("Span")


@dataclass
class Delimited:
    wrapper: LoadedWrapper
    agreed: dict[str, int] = field(default_factory=dict)  # pages, for each field that got a clause
    obstacle: str = ""  # why none was looked for


def with_delimiters(learning: Learning) -> Delimited:
    wrapper = learning.wrapper
    if wrapper.may_skip_parse:
        return Delimited(wrapper, obstacle="the wrapper has only delimiter clauses already.")
    if wrapper.schema.many:
        return Delimited(wrapper, obstacle="a listing's records are found in the page's tree.")
    if len(learning.records) < LEAST_PAGES:
        return Delimited(wrapper, obstacle=f"it needs {LEAST_PAGES} pages. Give more with --pages.")
    search, clauses, agreed = Search(learning), list(wrapper.program.clauses), {}
    for each in wrapper.schema.fields:
        own = wrapper.program.fields.get((wrapper.schema.name, each.name), [])
        if found := search.best(each, own):
            clause, agreed[each.name] = found
            # The values of a list are those of all its clauses, so the others must stand back.
            guard = (negation(anonymous(clause.body[0])),) * each.many
            places = [clauses.index(other) for other in own]
            for at in places:
                clauses[at] = replace(clauses[at], body=(*guard, *clauses[at].body))
            clauses.insert(places[0], clause)
    return Delimited(LoadedWrapper(clauses), agreed)


def anonymous(search: Struct) -> Struct:
    return Struct(search.name, (*search.args[:-1], Var("_")))


def finds_spans(clause: Clause, document: Document) -> bool:
    search = Clause(Struct("record", ("", clause.head.args[2], SPAN)), clause.body[:1])
    return bool(compile_clause(search)(document.root, document))


class Search:
    def __init__(self, learning: Learning) -> None:
        self.records = list(learning.records.values())
        self.sources = list(map(PageSource, learning.records))
        self.documents = [learning.wrapper.document(d.page, d.root) for d in learning.records]
        self.candidates = Candidates(self.sources)

    def best(self, of: Field, own: Sequence[Clause]) -> tuple[Clause, int] | None:
        """The clause that agrees on most pages, and how many. On the rest it reads nothing."""
        wanted = [values_at(records, (of.name,)) for records in self.records]
        if (filled := sum(map(bool, wanted))) < LEAST_PAGES:
            return None
        best, fewest = None, (filled + 1) // 2
        for clause in (each for relational in own for each in self.clauses(of, relational)):
            if (missed := self.missed(clause, wanted, fewest)) < fewest:
                best, fewest = clause, missed
            if not fewest:
                break
        return (best, len(wanted) - fewest) if best else None

    def missed(self, clause: Clause, wanted: list[list[Value]], most: int) -> int:
        """The pages whose values it leaves to the other clauses; `most` if it reads another."""
        read, missed = compile_clause(clause), 0
        for document, values in zip(self.documents, wanted, strict=True):
            found = [value for _, value in read(document.root, document)]
            if found != values:
                is_guarding = SPAN in clause.head.args and finds_spans(clause, document)
                missed += most if found or is_guarding else 1
            if missed >= most:
                break
        return missed

    def clauses(self, of: Field, relational: Clause) -> Iterator[Clause]:
        if (parted := before_cuts(relational)) is None:
            return
        start, cuts = parted
        tried = set()
        for seen in self.seeds(start):
            found = self.candidates.for_many(seen) if of.many else self.candidates.for_one(seen)
            for delimiters in islice(found, MOST_TRIED):
                if delimiters not in tried:
                    tried.add(delimiters)
                    yield delimiter_clause(relational, delimiters, start.head.args[-1], cuts)

    def seeds(self, start: Clause) -> list[Seen]:
        """The pages with most values come first, as they show how a list goes on."""
        try:
            read = compile_clause(start)
        except NotCompilable:
            return []
        tests = {g: p for g in start.body if (p := predicate_of(g)) and p.role == "test"}
        cues = [test.args[-1] for test in tests if type(test.args[-1]) is str]
        is_captioned = any(each.near in ("after", "starts", "row") for each in tests.values())
        found = [
            Seen(
                source,
                [str(text) for _, text in output],
                whole_node(output[0][0], start),
                cues,
                is_captioned,
            )
            for source, document in zip(self.sources, self.documents, strict=True)
            if (output := read(document.root, document))
        ]
        return sorted(found, key=lambda seen: -len(seen.texts))[:MOST_SEEDS]


def before_cuts(clause: Clause) -> tuple[Clause, tuple[Struct, ...]] | None:
    """The clause that reads the text, and the literals that then cut and type it.

    A link is left out: the tree says where it starts from.
    """
    body = tuple(each for each in clause.body if each != CUT)
    roles = [predicate.role if (predicate := predicate_of(each)) else "" for each in body]
    size = len(body)
    while size and roles[size - 1] in ("cut", "type"):
        size -= 1
    if not size or roles[size - 1] != "source" or any(each.name == "to_url" for each in body):
        return None
    head = Struct("field", (*clause.head.args[:-1], body[size - 1].args[-1]))
    return Clause(head, body[:size] + (CUT,) * (CUT in clause.body)), body[size:]


def whole_node(node: Node, start: Clause) -> Dom | None:
    source = next(each for each in reversed(start.body) if each != CUT)
    return node if source.name == "text" and isinstance(node, Element | Text) else None


def delimiter_clause(
    relational: Clause, delimiters: Delimiters, text: object, cuts: tuple[Struct, ...]
) -> Clause:
    record, name, scope, _, value = relational.head.args
    assert isinstance(scope, Var) and isinstance(text, Var)
    node = SPAN if delimiters.bounds else scope
    body = (goal("scan", (node,), (delimiters.pattern,), text), *cuts)
    if delimiters.bounds == GAP:
        body = (goal("span", (scope,), (delimiters.pattern,), SPAN), *body)
    elif delimiters.bounds:
        body = (goal("span_within", (scope,), (delimiters.bounds, delimiters.pattern), SPAN), *body)
    comment = f"{name}: by its delimiters, with no parse. If they read nothing, what follows runs."
    return Clause(Struct("field", (record, name, scope, node, value)), body, comment=comment)
