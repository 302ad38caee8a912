"""The vocabulary: every predicate that a clause can use, with its cost, meaning and English.

Cheap evidence is what a site's author wrote to say what a thing is. Dear evidence is where the
thing happens to stand.
"""

from __future__ import annotations

from ilpwrap.vocabulary.rows import embedded, markup, readings, search, wording

PREDICATES = (*search.ROWS, *markup.ROWS, *wording.ROWS, *embedded.ROWS, *readings.ROWS)
VOCABULARY = {predicate.name: predicate for predicate in PREDICATES}
