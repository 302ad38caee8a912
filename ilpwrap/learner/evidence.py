"""The vocabulary as a learner sees it on one site: modes, cached answers, and costs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from math import inf
from typing import TYPE_CHECKING, Any

from ilpwrap.containers import LazyDict
from ilpwrap.ilp.task import Arg, Bag, Example, Mode, Relation, Settings, Task
from ilpwrap.learner.rule import OWN, Family, Test, has, predicate_of, takes_scope
from ilpwrap.learner.scopes import RecordScope
from ilpwrap.page.cues import LONGEST_CUE, as_cue
from ilpwrap.page.equality import fold
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.names import is_generated
from ilpwrap.page.nodes import Node, Scope, root_of
from ilpwrap.page.places import Constants
from ilpwrap.page.texts import words
from ilpwrap.page.tree import MARKER, text_inside
from ilpwrap.schema import Value
from ilpwrap.vocabulary.predicate import RELATIVES, Trait
from ilpwrap.vocabulary.table import PREDICATES, VOCABULARY

if TYPE_CHECKING:
    from ilpwrap.learner.knowledge import Knowledge

ATTRIBUTE_COST = 0.6
NEGATION_COST = 0.8
UNSTABLE_COST = 2.0
LOOSE_COST = 1.2
WIDE_COST = 0.8
FAR_TEXTS = 100  # a heading over this many texts is no longer about each of them


class Evidence:
    def __init__(
        self,
        documents: Sequence[IndexedDocument],
        values: Iterable[str],
        settings: Settings,
        knowledge: Knowledge | None = None,
    ) -> None:
        self.documents = documents
        values = list(values)
        self.values = frozenset(map(fold, values))  # of the labels: text that is known to be data
        self.words = frozenset(word for value in values for word in words(value) if len(word) > 3)
        self.record_text: str | None = None
        self.has_many_records = False
        self.settings, self.knowledge = settings, knowledge
        self.by_root = {document.root: document for document in documents}
        self.document_of: LazyDict[Node, IndexedDocument] = LazyDict(self.find_document)
        self.translations: dict[tuple[IndexedDocument, IndexedDocument], bool] = {}
        self.answers: LazyDict[str, LazyDict[Example, Sequence[Constants]]]
        self.answers = LazyDict(lambda name: LazyDict(self.answerer(name)))
        self.spread = LazyDict(self.count_pages)
        self.costs = LazyDict(self.cost_of)
        self.modes: LazyDict[tuple[str, bool, bool], list[Mode]] = LazyDict(
            lambda key: list(self.modes_for(*key))
        )

    def within(self, records: Sequence[RecordScope]) -> Evidence:
        """The same for fields of a record, where text outside the records says little."""
        labelled = [item.scope for item in records if item.label is not None]
        texts = (node.data for scope in labelled[:12] for node in text_inside(scope))
        inner = copy(self)
        inner.record_text = fold("".join(texts))
        inner.has_many_records = len(records) > 3
        inner.costs = LazyDict(inner.cost_of)
        return inner

    def find_document(self, node: Node) -> IndexedDocument:
        return self.by_root[root_of(node)]

    def answerer(self, name: str) -> Callable[[Constants], Sequence[Constants]]:
        if (knowledge := self.knowledge) and name in knowledge.modes:
            return lambda inputs: knowledge.constants(name, inputs[0], self.document_of[inputs[0]])
        predicate = VOCABULARY[name]
        document_of, function = self.document_of, predicate.function
        if predicate.name == "attribute":
            return lambda inputs: [
                pair
                for pair in predicate.constants(inputs, document_of[inputs[-1]])
                if pair[0] not in ("class", "id") and len(pair[1]) < 60
            ]
        if predicate.choices:
            return lambda inputs: predicate.constants(inputs, document_of[inputs[-1]])

        def call(inputs: tuple[Any, ...]) -> Any:
            return function(*inputs, document_of[inputs[-1]]) if wants else function(*inputs)

        wants = predicate.wants_document
        if predicate.many:
            return lambda inputs: list(zip(call(inputs)))
        return lambda inputs: () if (found := call(inputs)) in (None, "") else ((found,),)

    def relative(self, node: Node, path: tuple[str, ...]) -> Node | None:
        for step in path:
            if not (found := self.answers[step][node,]):
                return None
            node = found[0][0]
        return node

    def constants(
        self, path: tuple[str, ...], name: str, scope: Scope | None, node: Node
    ) -> Sequence[Constants]:
        if (own := self.relative(node, path) if path else node) is None:
            return ()
        inputs = (scope, own) if takes_scope(name) else (own,)
        found: Sequence[Constants] = self.answers[name][inputs]
        return found

    def holds(self, test: Test, scope: Scope | None, node: Node) -> bool:
        if test.negated and self.relative(node, test.path) is None:
            return False
        return (test.constants in self.constants(test.path, test.name, scope, node)) != test.negated

    def questions(self, kind: str, in_record: bool) -> list[tuple[tuple[str, ...], str]]:
        """Each (path, predicate) that can be asked of a node of this kind."""
        own = [((), name) for name in self.knowledge.questions(kind)] if self.knowledge else []
        asked = (*questions(kind, in_record), *own)
        return [q for q in asked if self.allows((*q[0], q[1].partition(OWN)[0]))]

    def allows(self, names: Iterable[str]) -> bool:
        return self.settings.without.isdisjoint(names)

    def tests_on(self, family: Family, scope: Scope | None, node: Node) -> list[Test]:
        """Every test that holds for the node and that a clause may use."""
        return [
            test
            for path, name in self.questions(family.kind, scope is not None)
            for constants in self.constants(path, name, scope, node)
            if (test := Test(path, name, constants)) != family.test and self.costs[test] < inf
        ]

    def count_pages(self, key: tuple[str, str]) -> int:
        """On how many pages a constant occurs."""
        name, constant = key
        if has(name, Trait.CLASS):
            return sum(constant in document.names for document in self.documents)
        if name != "word" and VOCABULARY[name].spelling:
            return sum(constant in document.cues for document in self.documents)
        needle = fold(constant)
        if name == "word" or has(name, Trait.UNSHOWN):
            return sum(
                needle in each.texts.text or needle in each.source for each in self.documents
            )
        return sum(needle in document.texts.text for document in self.documents)

    def is_stable(self, name: str, constant: str) -> bool:
        """Whether it belongs to the template: other pages have it too.

        With only one page, a text must repeat in it, or be set as a label.
        """
        pages = len(self.documents)
        if pages > 1 or has(name, Trait.CLASS) or name == "word":
            return bool(self.spread[name, constant] >= min(pages, 2 + pages // 8))
        page = self.documents[0]
        if self.is_data(constant):
            return False
        if name == "column" or constant.endswith(":") or page.texts.text.count(fold(constant)) > 2:
            return True
        return page.looseness[constant] < 0.5 and not any(map(str.isdigit, constant))

    def is_data(self, constant: str) -> bool:
        needle = fold(constant)
        return needle in self.values or f"{needle}s" in self.values

    def is_word_of_data(self, word: str) -> bool:
        return word in self.words or not self.is_stable("word", word)

    def is_cue(self, value: Value) -> bool:
        """Whether it is a text that the first page sets as a label."""
        if not isinstance(value, str) or len(value) > LONGEST_CUE:
            return False
        return bool(words(value)) and self.documents[0].looseness[as_cue(value)] == 0

    def is_template(self, value: Value) -> bool:
        """Whether it is a text that every page has."""
        if not isinstance(value, str) or len(self.documents) < 3 or self.is_data(value):
            return False
        return bool(words(value)) and all(">" + value in each.marks for each in self.documents)

    def is_translation(self, page: IndexedDocument, original: IndexedDocument) -> bool:
        """Whether the page has few of the original's texts, as when it is in another language."""
        if (page, original) not in self.translations:
            texts = [text for text in original.cues if len(text) > 3 and text[0].isalpha()]
            counts = [sum(text in each.cues for text in texts) for each in (page, *self.documents)]
            typical = sorted(counts[1:])[-3:][0]
            self.translations[page, original] = counts[0] < max(0.4 * typical, 0.05 * len(texts))
        return self.translations[page, original]

    def width(self, name: str, constant: str) -> float:
        """The share of the page that is under this class or id: the less, the more it says."""
        css, root = VOCABULARY[name].css, self.documents[0].root
        if not (name.startswith("under_") and css and constant.isprintable()):
            return 0.0
        return len(root.select(css(constant))) / (self.documents[0].size or 1)

    def looseness(self, name: str, constant: str) -> float:
        """From 0 for a text that is set as a label, to 1 for one that only happens to be near."""
        if name == "column":
            return 0.0
        if self.record_text is not None and fold(constant)[:-1] not in self.record_text:
            return 2.0
        if (
            self.has_many_records
            and sum(len(d.cues.get(constant, ())) for d in self.documents) == 1
        ):
            return 2.0
        if name in ("caption", "heading") and self.record_text is None:
            return min(1.0, self.documents[0].texts_under(name)[constant] / FAR_TEXTS)
        if not has(name, Trait.ADJACENT):
            return 0.0
        return min(document.looseness[constant] for document in self.documents[:3])

    def cost_of(self, test: Test) -> float:
        steps = sum(VOCABULARY[step].cost for step in test.path)
        own = ATTRIBUTE_COST if test.name == "attribute" else predicate_of(test.name).cost
        return steps + own + NEGATION_COST * test.negated + self.constant_cost(*test[1:3])

    def constant_cost(self, name: str, constants: Constants) -> float:
        if name not in VOCABULARY:
            return 0.0
        if isinstance(constants[-1], int):
            return 0.06 * min(constants[-1], 10)
        constant: str = constants[-1]
        if len(constant) > 200:
            return inf
        if name == "path":
            return 0.05 * constant.count("/")
        if has(name, Trait.CLASS):
            is_stable = self.is_stable(name, constant)
            cost = generated_cost(constant) + UNSTABLE_COST * (not is_stable)
            return cost + WIDE_COST * self.width(name, constant)
        if name == "attribute":
            is_marker = bool(MARKER.fullmatch(constants[0]))
            if self.is_data(constant):
                return 3.0
            if is_marker:
                return generated_cost(constant)
            if constants[0] in ("src", "alt", "title"):
                # An icon that every page has is a label.
                return 0.6 if self.is_stable("word", constant) else 1.3 + UNSTABLE_COST
            return 1.3 + generated_cost(constant)
        if has(name, Trait.KEY):
            is_data = constant in self.words or any(map(self.is_data, constant.split("-")))
            return generated_cost(constant) + 2 * is_data + 0.4 * (len(constant) < 3)
        if not VOCABULARY[name].quotes:
            return 0.0
        is_stable, has_digit = self.is_stable(name, constant), any(map(str.isdigit, constant))
        is_part = has(name, Trait.WORD)
        if has_digit and not words(constant):
            return inf
        if not is_stable and (has_digit or is_part or self.is_data(constant)):
            return inf
        needle = fold(constant)
        is_own = is_part or name == "starts_with"
        is_data = self.is_data(constant) or (is_own and any(needle in v for v in self.values))
        is_data = is_data or not self.words.isdisjoint(
            words(constant) if name != "column" and not self.is_cue(constant) else ()
        )
        return (
            UNSTABLE_COST * (not is_stable)
            + 2.0 * is_data
            + LOOSE_COST * self.looseness(name, constant)
            + 1.0 * has_digit
            + 0.02 * max(0, len(constant) - 25)
            - 0.3 * (is_part and constant.endswith(":"))
        )

    def modes_for(self, kind: str, in_record: bool, negated: bool) -> Iterator[Mode]:
        def type_at(path: tuple[str, ...]) -> str:
            return "_".join(path) or "node"

        asked = self.questions(kind, in_record)
        for path in dict.fromkeys(p[:size] for p, _ in asked for size in range(1, len(p) + 1)):
            args = (Arg("+", type_at(path[:-1])), Arg("-", type_at(path)))
            yield Mode(path[-1], args, VOCABULARY[path[-1]].cost, determinate=True)
        for path, name in asked:
            predicate = predicate_of(name)
            own = self.knowledge and self.knowledge.modes.get(name)
            inputs = [Arg("+", "scope")] * takes_scope(name) + [Arg("+", type_at(path))]
            constants = [Arg("#", "constant")] * (len((own or predicate).args) - len(inputs))
            cost = ATTRIBUTE_COST if name == "attribute" else predicate.cost
            yield Mode(
                name, (*inputs, *constants), cost, negatable=negated and has(name, Trait.NEGATABLE)
            )

    def task(
        self,
        family: Family,
        positives: Sequence[Bag],
        negatives: Sequence[Example],
        *,
        in_record: bool,
        many: bool,
        negated: bool = False,
    ) -> Task:
        def solve(mode: Mode) -> Relation:
            relation: Relation = self.answers[mode.predicate].__getitem__
            return relation

        def constant_cost(mode: Mode, constants: Constants) -> float:
            if not constants:
                return 0.0
            name = mode.predicate
            own = self.costs[Test((), name, constants)] - mode.cost
            return float(own + (single_cost(name) if many and mode.args[0].type == "node" else 0))

        target = Mode("target", (Arg("+", "scope"), Arg("+", "node")))
        modes = self.modes[family.kind, in_record, negated]
        return Task(target, modes, solve, positives, negatives, constant_cost)


def generated_cost(constant: str) -> float:
    return 1.0 if is_generated(constant) else 0.4 * any(map(str.isdigit, constant))


def single_cost(name: str) -> float:
    """In a list, a test that can match only one node stops at the first value."""
    return 2.2 * has(name, Trait.SINGLE)


@cache
def questions(kind: str, in_record: bool) -> list[tuple[tuple[str, ...], str]]:
    own = [
        p.name
        for p in PREDICATES
        if (p.role == "test" or p.name == "attribute") and kind in p.on and not p.has(Trait.FAMILY)
        if in_record or not takes_scope(p.name)
    ]
    relatives = () if kind == "json" else RELATIVES
    others = [(path, p.name) for path in relatives for p in PREDICATES if path in p.relatives]
    return [*(((), name) for name in own), *others]
