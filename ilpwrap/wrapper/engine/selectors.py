"""The tests of a clause that CSS can state, so that the parser makes them."""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache

from turbohtml import parse_fragment

from ilpwrap.logic.terms import CUT, Clause, Struct, Term, Var, unnegated, variables
from ilpwrap.page.tree import LONGEST_PATH
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.predicate import Predicate


def take_css(clause: Clause, node: Var, later: list[Struct], bound: Collection[Var]) -> str:
    """Move the later goals that CSS can state about the element into a selector."""
    if CUT in later or node.name == "_":
        return ""
    tag, rest = "", ""
    for goal in list(later):
        test = unnegated(goal)
        if goal not in later or test.args[:1] != (node,) or not (predicate := predicate_of(test)):
            continue
        last = test.args[-1]
        if predicate.css and is_selectable(predicate, last):
            css = predicate.css(last)
            if test is not goal:
                rest += f":not({css})"
            elif test.name == "tag" and not tag:
                tag = css
            else:
                rest += f":is({css})" if test.name == "tag" else css
            later.remove(goal)
        elif (
            test is goal
            and predicate.combinator
            and isinstance(last, Var)
            and last not in (*bound, node, *variables(clause.body[: clause.body.index(goal)]))
            and (other := take_css(clause, last, later, bound))
        ):
            rest += f":is({other} {predicate.combinator} *)"
            used = [clause.head, *(each for each in later if each is not goal)]
            if not any(last in variables(each) for each in used):
                later.remove(goal)
    return tag + rest


def is_selectable(predicate: Predicate, constant: Term) -> bool:
    """CSS ignores the case of a tag or an attribute's name, and the vocabulary does not."""
    is_name = predicate.args[-1] == "name" or predicate.name == "path"
    return is_expressible(predicate, constant) and not (is_name and has_capitals(str(constant)))


@lru_cache(maxsize=1024)
def has_capitals(names: str) -> bool:
    """As they are written, or as the parser spells them in SVG: "clipPath" for "clippath"."""
    markup = "".join(f"<svg><{name} {name}>" for name in names.split("/"))
    spelled = (n for e in parse_fragment(markup).iter_elements() for n in (e.tag, *e.attrs))
    return any(name != name.lower() for name in (names, *spelled))


def is_expressible(predicate: Predicate, constant: Term) -> bool:
    """CSS and XPath have no empty names, nor ones with spaces, NUL or lone surrogates."""
    if isinstance(constant, str):
        names = constant.removeprefix("/").split("/")
        if predicate.name == "path" and constant[:1] != "/" and not 1 < len(names) <= LONGEST_PATH:
            return False
        return constant.isprintable() and " " not in constant and "" not in names
    return isinstance(constant, int) and 0 < constant < 2**31
