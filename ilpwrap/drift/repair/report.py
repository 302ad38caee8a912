"""A repair in words: the evidence for each field, what to do about the rest, and the diff."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from difflib import unified_diff

from ilpwrap.drift.repair.clues import HEADLINE
from ilpwrap.drift.repair.pipeline import FieldRepair
from ilpwrap.drift.repair.placement import Scored
from ilpwrap.logic.writer import write_clause
from ilpwrap.wrapper.loaded import LoadedWrapper
from ilpwrap.wrapper.witnesses import quoted

WORTH_TELLING = 0.3
PLACES = {
    "shown": "it stands under or after {}",
    "title": "the page's <title> has it",
    "attribute": "the attribute or <meta> named {} has it",
    "json": "the JSON key {} has it",
}
CLAUSES = {"field": "the old rule", "witness": "a witness", "alternative": "a runner-up"}
TERMS = {
    "value": "it matches the old label of the same item",
    "known": "other items had such values",
    "form": "its digits and marks are in the old pattern",
    "markup": "its markup has the old words",
    "near": "it stands about where it stood",
}


def command_line(*arguments: object) -> str:
    words = ["ilpwrap", *map(str, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def value_of(scored: Scored) -> str:
    return quoted(next(iter(scored.reading.values.values())))


def evidence(best: Scored) -> list[str]:
    found: dict[str, None] = {}
    for each in (best, *best.backers):
        reading = each.reading
        if reading.clause:
            found[f"{CLAUSES[reading.clause.role]} (line {reading.clause.line}) reads it"] = None
        elif each.terms.get("name", 0) > WORTH_TELLING:
            place = "it is the main heading" if each.name == HEADLINE else PLACES[reading.kind]
            found[place.format(quoted(each.name))] = None
        found |= {
            said: None for term, said in TERMS.items() if each.terms.get(term, 0) > WORTH_TELLING
        }
    return list(found) or ["it has the old shape"]


def told(verdict: FieldRepair) -> Iterator[str]:
    name, choice = ".".join(verdict.path), verdict.choice
    if not choice and not verdict.failure:
        yield f"{name}: shows no drift, so its rule is kept."
        return
    if choice and not verdict.failure:
        yield f"{name}: {value_of(choice.best)} in {verdict.page.name}"
        yield from (f"  {each}" for each in evidence(choice.best))
        return
    yield f"{name}: left empty, as {verdict.failure}."
    if choice and choice.is_likely:
        guesses = " or ".join(value_of(each) for each in (choice.best, choice.rival) if each)
        yield f"  In {verdict.page.name} it may be {guesses}."


def rules_diff(old: LoadedWrapper, new: LoadedWrapper, new_name: str) -> Iterator[str]:
    """Of the clauses that decide values. Witnesses and bookkeeping always change."""

    def lines(wrapper: LoadedWrapper) -> list[str]:
        rules = (c for c in wrapper.program.clauses if c.head.name in ("record", "field", "runs"))
        written = (write_clause(c if c.body else replace(c, comment="")) for c in rules)
        return [line for each in written for line in each.split("\n")]

    return unified_diff(lines(old), lines(new), old.program.name, new_name, n=1, lineterm="")
