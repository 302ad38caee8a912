"""One-way unification, in which a list is the same whether it is a tuple or a chain."""

from __future__ import annotations

from ilpwrap.logic.terms import CONS, Struct, Term, Var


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
