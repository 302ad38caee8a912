"""The words whose absence from a stretch of a page shows that a clause reads nothing there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ilpwrap.logic.terms import Clause, Struct
from ilpwrap.page.document import Document
from ilpwrap.page.nodes import Dom, lineage
from ilpwrap.page.payloads import FLIGHT
from ilpwrap.schema import Field, FieldPath
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.predicate import KINDS, Trait
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.profile import read_profiles
from ilpwrap.wrapper.program import Program
from ilpwrap.wrapper.skips import Word, spelled_in_source

SHORTEST_WORD = 3
IMPLIED_TAGS = ("html", "head", "body", "tbody", "colgroup")  # the parser makes these unasked
NAMING = Trait.CLASS | Trait.CUE | Trait.WORD | Trait.KEY | Trait.NAMES


class Sign(NamedTuple):
    """A test of a clause, with words of which the source must spell one where the test holds."""

    goal: Struct
    words: tuple[Word, ...]

    def holds_around(self, node: Dom, document: Document) -> bool:
        """Return whether the test holds at the node or above, by a word that stands earlier."""
        predicate = VOCABULARY[self.goal.name]
        if predicate.role == "generator":
            return False
        _, *given, constant = self.goal.args
        nodes = (each for each in lineage(node) if KINDS[type(each)] in predicate.on)
        return any(constant in predicate.answers((each, *given), document) for each in nodes)


def signs_of(clause: Clause) -> list[Sign]:
    """Return the clause's signs, those with the longest and so the rarest words first."""
    signs = [Sign(goal, words) for goal in clause.body if (words := words_of(goal))]
    return sorted(signs, key=lambda sign: (sign.goal.name == "tag", -len(sign.words[0].piece)))


def words_of(goal: Struct) -> tuple[Word, ...]:
    if (predicate := predicate_of(goal)) is None:  # it is negated
        return ()
    constant = goal.args[1] if goal.name == "json_inside" else goal.args[-1]
    if not isinstance(constant, str):
        return ()
    if goal.name == "tag":
        return tag_words(constant)
    is_in_json = "json" in predicate.on or goal.name == "json_inside"
    if goal.name in ("state", "symbol") or not (is_in_json or predicate.has(NAMING)):
        return ()
    if predicate.has(Trait.CUE) and goal.name != "holds_text":
        cue = Word("cue", str(constant))
        return (cue,) if len(cue.piece) >= SHORTEST_WORD else ()
    piece = spelled_in_source(constant)
    if len(piece) < SHORTEST_WORD or (goal.name, piece) == ("json_inside", "script"):
        return ()
    if predicate.has(Trait.CUE | Trait.WORD):
        piece = piece.removesuffix("y")  # a cue stands for its plural too
    is_whole_name = predicate.css is not None and piece == constant
    return (Word("word" if is_whole_name else "text", piece),)


def tag_words(tag: str) -> tuple[Word, ...]:
    if tag in IMPLIED_TAGS or not tag.isascii():
        return ()
    tags = ("tr", "td") if tag == "tr" else (tag,)  # a cell outside any row makes one
    return tuple(Word("word", f"<{name}") for each in tags for name in (each, each.upper()))


class Needs:
    """What a stretch must lack, so that the program loses nothing with it.

    The loss of a field that every page has would show, as the field comes out empty. That of a
    record, a list's member or an optional value would not, so their clauses are `watched`.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.watched: list[list[Sign]] = []  # a stretch must lack one sign of each
        self.others: list[list[Sign]] = []  # and of each of these, where it has one to lack
        self.optional: list[str] = []  # the fields that a page may lack, with no second parse
        self.add_record(program.schema, ())
        rules = chain(*program.records.values(), *program.fields.values())
        self.context = list(dict.fromkeys(word for rule in rules for word in context_words(rule)))

    def add_record(self, record: Field, path: FieldPath, is_in_list: bool = False) -> None:
        name, profiles = self.program.record_name(path), read_profiles(self.program)
        if record.many and not is_in_list:
            self.watched += map(signs_of, self.program.records.get(name, ()))
        is_in_list = is_in_list or record.many
        for field in record.fields:
            own = (*path, field.name)
            if field.type == "record":
                self.add_record(field, own, is_in_list)
            clauses = [c for c in self.program.fields.get((name, field.name), ()) if c.body]
            if is_in_list:  # a record is kept whole, so only a search that leaves it can lose
                self.watched += (signs_of(c) for c in clauses if c.body[0].name == "back_from")
                continue
            signs = list(map(signs_of, clauses))
            is_usual = own not in profiles or profiles[own].is_on_every_page
            # A tag is in most stretches. It is cheaper to parse the pages that lack the field.
            is_optional = not is_usual and all(map(names_among, signs))
            if is_optional and not path:
                self.optional.append(field.name)
            is_watched = is_optional or field.many or bool(path) or len(clauses) > 1
            if is_watched:
                self.watched += signs
            else:
                self.others += map(names_among, signs)


def names_among(signs: Sequence[Sign]) -> list[Sign]:
    return [sign for sign in signs if sign.goal.name != "tag"]


def context_words(clause: Clause) -> Iterator[Word]:
    """Yield the words of what the clause consults away from its node, such as a <base>."""
    for goal in clause.body:
        if predicate := predicate_of(goal):
            yield from (Word("text", text) for text in predicate.context)
            if predicate.has(Trait.DISTANT | Trait.HEADER):
                yield from words_of(goal)
        if goal.name == "json_inside" and goal.args[1] == FLIGHT:
            yield Word("text", FLIGHT)  # one stream runs through many scripts
