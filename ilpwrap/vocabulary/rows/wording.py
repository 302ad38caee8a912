"""Tests of the words around a node, and of its own."""

from ilpwrap.page import cues, shapes, table_keys, tables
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
from ilpwrap.vocabulary.xpaths import holds, short_cue, short_equal, xpath_string

# fmt: off
ROWS = (
    P("label", "test", STRING, cues.label, "is labelled {0}", spelling=cues.as_cue,
      traits=T.NAMING | T.CUE | T.ADJACENT | T.NAMES_FIELD | T.IDENTIFIES | T.SINGLE, near="after",
      lxml=lx.cue_in(lx.BEFORE), short=short_cue("preceding::text()[normalize-space()][1]"),
      relatives=(PARENT, GRANDPARENT)),
    P("caption", "test", STRING, cues.caption, "comes under the caption {0}", spelling=cues.as_cue,
      traits=T.NAMING | T.CUE | T.DISTANT | T.NAMES_FIELD, near="caption", lxml=lx.caption,
      short=short_cue("preceding::text()[contains(., ':')][1]")),
    P("heading", "test", STRING, cues.heading, "comes under the heading {0}", spelling=cues.as_cue,
      traits=T.NAMING | T.CUE | T.DISTANT, near="heading", lxml=lx.heading),
    P("under_label", "test", STRING, cues.under_label, "is in a part labelled {0}", many=True,
      spelling=cues.as_cue, traits=T.CUE | T.ADJACENT | T.DISTANT, lxml=lx.under_label),
    P("followed_by", "test", STRING, cues.followed_by, "is followed by {0}", spelling=cues.as_cue,
      traits=T.CUE | T.SINGLE, near="before", lxml=lx.cue_in(lx.AFTER),
      short=short_cue("following::text()[normalize-space()][1]")),
    P("word_before", "test", STRING, cues.word_before, "comes after the word {0}",
      traits=T.WORD | T.SINGLE | T.INCIDENTAL, near="after",
      lxml=lx.word_at(r"(?<!\S){}\s*$", lx.BEFORE)),
    P("word_after", "test", STRING, cues.word_after, "comes before the word {0}",
      traits=T.WORD | T.BY_HAND, near="before",
      lxml=lx.word_at(r"^\s*{}(?!\S)", lx.AFTER)),
    P("column", "test", STRING, tables.column, "is in the column {0}", many=True,
      spelling=cues.as_cue, traits=T.NAMING | T.CUE | T.NAMES_FIELD | T.IDENTIFIES | T.HEADER,
      lxml=lx.column),
    P("grouped_column", "test", ("node", "string", "string"), table_keys.grouped_column,
      "is in the column {1} of {0}", choices=table_keys.column_groups, spelling=cues.as_cue,
      traits=T.CUE | T.IDENTIFIES | T.HEADER),
    P("column_number", "test", NUMBER, tables.column_number, "is in column {0}",
      traits=T.IDENTIFIES | T.BY_HAND,
      lxml=lambda number: f"{lx.CELL}[{lx.columns_before('.')} = {number - 1}]"),
    P("row_header", "test", STRING, tables.row_header, "is in the row {0}", spelling=cues.as_cue,
      traits=T.NAMING | T.CUE | T.ADJACENT | T.NAMES_FIELD, near="row",
      lxml=lx.cue_in(f"{lx.CELL}/preceding-sibling::*[last()]")),
    P("line_label", "test", STRING, table_keys.line_label, "is on the line of {0}",
      spelling=cues.as_cue, traits=T.NAMING | T.CUE | T.NAMES_FIELD | T.IDENTIFIES),
    P("starts_with", "test", STRING, cues.starts_with, "starts with the text {0}",
      spelling=cues.as_cue, traits=T.NAMING | T.CUE, near="starts", lxml=lx.cue_in(lx.FIRST),
      short=lambda name: [f"starts-with(normalize-space(), {xpath_string(name)})"],
      relatives=(PARENT, GRANDPARENT, BEFORE, BEFORE_PARENT)),
    P("first_words", "test", STRING, cues.first_words, "starts with the words {0}", many=True,
      traits=T.WORD | T.BY_HAND, near="starts", lxml=lx.word_at(r"^\s*{}(?!\S)", lx.FIRST)),
    P("has_word", "test", STRING, cues.own_words, "has the word {0}", many=True,
      traits=T.WORD | T.UNSHOWN | T.INCIDENTAL, near="holds",
      lxml=lambda word: f"(self::text() | text())[{lx.has_word('.', word)}]",
      short=lambda word: [holds(".", word)]),
    P("symbol", "test", STRING, cues.symbol, "shows only the symbol {0}", traits=T.NAMES_FIELD,
      lxml=lambda sign: lx.collapsed_is(".", sign), short=lambda sign: short_equal(".", sign)),
    P("shape", "test", NAME, shapes.shape, "has the shape of {0}", traits=T.NEGATABLE),
)
# fmt: on
