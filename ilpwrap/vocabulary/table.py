"""The vocabulary: every predicate that a clause can use."""

from __future__ import annotations

from ilpwrap.vocabulary.rows import embedded, markup, readings, search, wording

PREDICATES = (*search.ROWS, *markup.ROWS, *wording.ROWS, *embedded.ROWS, *readings.ROWS)
VOCABULARY = {predicate.name: predicate for predicate in PREDICATES}
