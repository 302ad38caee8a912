"""One-way unification, in which a list is the same whether it is a tuple or a chain."""

from __future__ import annotations

from collections.abc import Mapping

from ilpwrap.logic.terms import Struct, Term, Var

CONS = "[|]"


def instance(term: Term, bindings: Mapping[Var, Term]) -> Term:
    """As `substitute`, but a chain whose tail is now known becomes a tuple."""
    if isinstance(term, Var):
        return bindings.get(term, term)
    if isinstance(term, tuple):
        return tuple(instance(item, bindings) for item in term)
    if not isinstance(term, Struct):
        return term
    args = tuple(instance(arg, bindings) for arg in term.args)
    is_list = term.name == CONS and len(args) == 2 and isinstance(args[1], tuple)
    return (args[0], *args[1]) if is_list else Struct(term.name, args)  # type: ignore[misc]


def as_compound(term: Term) -> Struct | None:
    if isinstance(term, tuple) and term:
        return Struct(CONS, (term[0], term[1:]))
    return term if isinstance(term, Struct) else None


def match(pattern: Term, ground: Term, bindings: dict[Var, Term]) -> bool:
    """Adds to the bindings, even where it then fails."""
    if isinstance(pattern, Var):
        return pattern.name == "_" or bindings.setdefault(pattern, ground) == ground
    if isinstance(pattern, tuple) and isinstance(ground, tuple):
        own, other = pattern, ground
    elif isinstance(pattern, Struct) and (parts := as_compound(ground)):
        if parts.name != pattern.name:
            return False
        own, other = pattern.args, parts.args
    else:
        return pattern == ground
    return len(own) == len(other) and all(map(match, own, other, [bindings] * len(own)))
