"""From text to the terms that are indexed and asked for."""

from __future__ import annotations

import re

import Stemmer

from ilpwrap.containers import LazyDict
from ilpwrap.errors import IlpwrapError
from ilpwrap.mediate.words import UNSPACED, folded

_VOWEL_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # not in \w
# Each character of a script without spaces is a term, and its words are asked for as phrases.
WORD = re.compile(rf"(?=\w)[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[{_VOWEL_MARKS}])+")
_ASCII_WORD = re.compile("[a-z0-9]+")
# They are indexed, for phrases, but say nothing in a query that has other words.
STOP_WORDS = frozenset(
    """a about after all also am an and any anyone are as at be because been being between both but
    by can could did do does each for from had has have he her his how i if in into is it its me
    may more most my no not of on only or other our she should so some such than that the their them
    then there these they this those to us very was we were what when where whether which while who
    why will with would you your""".split()
)


def words_in(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else WORD).findall(folded(text))


class Terms:
    def __init__(self, language: str) -> None:
        try:
            stem = str if language == "none" else Stemmer.Stemmer(language).stemWord
        except KeyError:
            known = ", ".join(Stemmer.algorithms())
            raise IlpwrapError(f"There is no language {language!r}. Use none, {known}.") from None
        self.stems: dict[str, str] = LazyDict(lambda word: stem(word) or word)

    def of(self, text: str) -> list[str]:
        return list(map(self.stems.__getitem__, words_in(text)))
