"""Tests of the words around a node, and of its own."""

from ilpwrap.page import cues, shapes, tables
from ilpwrap.vocabulary import lxml_forms as lx
from ilpwrap.vocabulary.predicate import (
    BEFORE,
    BEFORE_PARENT,
    GRANDPARENT,
    NAME,
    NUMBER,
    PARENT,
    STRING,
)
from ilpwrap.vocabulary.predicate import Predicate as P
from ilpwrap.vocabulary.predicate import Trait as T

# fmt: off
ROWS = (
    P("label", "test", STRING, cues.label, "is labelled {0}", cost=0.6, spelling=cues.as_cue,
      traits=T.CUE | T.ADJACENT | T.NAMES_FIELD | T.IDENTIFIES | T.SINGLE, naming=(1.0, 0.0),
      near="after", lxml=lx.cue_in(lx.BEFORE),
      relatives=(PARENT, GRANDPARENT)),
    P("caption", "test", STRING, cues.caption, "comes under the caption {0}", cost=1.1,
      spelling=cues.as_cue, traits=T.CUE | T.DISTANT | T.NAMES_FIELD, naming=(0.6, 0.8),
      near="caption", lxml=lx.caption),
    P("heading", "test", STRING, cues.heading, "comes under the heading {0}", cost=1.2,
      spelling=cues.as_cue, traits=T.CUE | T.DISTANT, naming=(0.3, 0.8), near="heading",
      lxml=lx.heading),
    P("under_label", "test", STRING, cues.under_label, "is in a part labelled {0}", cost=1.4,
      many=True, spelling=cues.as_cue, traits=T.CUE | T.ADJACENT | T.DISTANT, lxml=lx.under_label),
    P("followed_by", "test", STRING, cues.followed_by, "is followed by {0}", cost=1.7,
      spelling=cues.as_cue, traits=T.CUE | T.SINGLE, near="before", lxml=lx.cue_in(lx.AFTER)),
    P("word_before", "test", STRING, cues.word_before, "comes after the word {0}", cost=1.6,
      traits=T.WORD | T.SINGLE | T.INCIDENTAL, near="after",
      lxml=lx.word_at(r"(?<!\S){}\s*$", lx.BEFORE)),
    P("word_after", "test", STRING, cues.word_after, "comes before the word {0}", cost=2.0,
      traits=T.WORD | T.SINGLE | T.INCIDENTAL, near="before",
      lxml=lx.word_at(r"^\s*{}(?!\S)", lx.AFTER)),
    P("column", "test", STRING, tables.column, "is in the column {0}", cost=0.6, many=True,
      spelling=cues.as_cue, traits=T.CUE | T.NAMES_FIELD | T.IDENTIFIES, naming=(1.0, 1.0),
      lxml=lx.column),
    P("column_number", "test", NUMBER, tables.column_number, "is in column {0}", cost=1.7,
      traits=T.IDENTIFIES,
      lxml=lambda number: f"{lx.CELL}[{lx.columns_before('.')} = {number - 1}]"),
    P("row_header", "test", STRING, tables.row_header, "is in the row {0}", cost=0.8,
      spelling=cues.as_cue, traits=T.CUE | T.ADJACENT | T.NAMES_FIELD, naming=(0.7, 0.7),
      lxml=lx.cue_in(f"{lx.CELL}/preceding-sibling::*[last()]")),
    P("starts_with", "test", STRING, cues.starts_with, "starts with the text {0}", cost=0.9,
      spelling=cues.as_cue, traits=T.CUE, naming=(0.9, 0.9), near="starts",
      lxml=lx.cue_in(lx.FIRST),
      relatives=(PARENT, GRANDPARENT, BEFORE, BEFORE_PARENT)),
    P("first_words", "test", STRING, cues.first_words, "starts with the words {0}", cost=1.1,
      many=True, traits=T.WORD, near="starts", lxml=lx.word_at(r"^\s*{}(?!\S)", lx.FIRST)),
    P("has_word", "test", STRING, cues.own_words, "has the word {0}", cost=1.7, many=True,
      traits=T.WORD | T.UNSHOWN | T.INCIDENTAL, near="holds",
      lxml=lambda word: f"(self::text() | text())[{lx.has_word('.', word)}]"),
    P("shape", "test", NAME, shapes.shape, "has the shape of {0}", cost=2.0, traits=T.NEGATABLE),
)
# fmt: on
