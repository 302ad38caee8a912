"""The vocabulary: every predicate that a clause can use, with its cost, meaning and English.

Cheap evidence is what a site's author wrote to say what a thing is. Dear evidence is where the
thing happens to stand.
"""

from __future__ import annotations

from ilpwrap.page import cues as cues
from ilpwrap.page import embedded, nodes, tables, texts, tree
from ilpwrap.page.css import css_name, css_path, css_string
from ilpwrap.vocabulary import cuts, links, typed
from ilpwrap.vocabulary.predicate import DOM, ELEMENT, JSON, TEXT
from ilpwrap.vocabulary.predicate import Predicate as P
from ilpwrap.vocabulary.selectors import xpath_class, xpath_path, xpath_string, xpath_tag
from ilpwrap.vocabulary.spans import scan, span, span_until, span_within

NAME, STRING, NUMBER = ("node", "name"), ("node", "string"), ("node", "integer")
SCOPE, STEP, READ = ("scope", "node"), ("node", "node"), ("node", "value")
CUT = ("text", "string", "value")

# fmt: off
PREDICATES = (
    P("inside", "generator", SCOPE, tree.inside, "element", many=True, cost=0),
    P("text_inside", "generator", SCOPE, tree.text_inside, "text", gives="text", many=True,
      cost=0.6),
    P("back_from", "generator", SCOPE, tree.back_from, "nearest earlier element", many=True,
      cost=1.5),
    P("json_inside", "generator", ("scope", "string", "node"), embedded.json_inside,
      "value in the JSON of {0}", gives="json", many=True, cost=0.3),
    P("span", "generator", ("scope", "string", "node"), span, "span of the source like {0}",
      many=True),
    P("span_within", "generator", ("scope", "string", "string", "node"), span_within,
      "span of the source, within {0}, like {1}", many=True),
    P("span_until", "generator", ("scope", "string", "string", "string", "node"), span_until,
      "span of the source, within {0}, like {1} or cut short at {2}", many=True),

    P("parent", "step", STEP, nodes.parent, "parent", cost=0.3, xpath=lambda: "parent::*"),
    P("previous", "step", STEP, tree.previous_element, "previous sibling", cost=0.8, single=True,
      xpath=lambda: "preceding-sibling::*[1]"),
    P("next", "step", STEP, tree.next_element, "next sibling", cost=1.2, single=True,
      xpath=lambda: "following-sibling::*[1]"),

    P("tag", "test", NAME, tree.tag, "is a <{0}>", ELEMENT, cost=1.2,
      css=css_name, xpath=lambda tag: f"self::{xpath_tag(tag)}"),
    P("id", "test", STRING, tree.element_id, "has the id {0}", ELEMENT, cost=0.7, single=True,
      css=lambda name: f"[id={css_string(name)}]", xpath=lambda name: f"@id={xpath_string(name)}"),
    P("class", "test", STRING, tree.classes, "has the class {0}", ELEMENT, cost=0.8, many=True,
      css=lambda name: f"[class~={css_string(name)}]", xpath=xpath_class),
    P("id_stem", "test", STRING, tree.id_stem, "has an id that starts with {0}", ELEMENT, cost=1.3),
    P("class_stem", "test", STRING, tree.class_stems, "has a class that starts with {0}", ELEMENT,
      cost=1.3, many=True),
    P("has_attribute", "test", NAME, tree.attribute_names, "has the attribute {0}", ELEMENT,
      cost=1.6, many=True, css=lambda name: f"[{css_name(name)}]",
      xpath=lambda name: f"@*[name()={xpath_string(name)}]"),
    P("url_word", "test", STRING, tree.url_words, "has {0} in its address", ELEMENT, cost=1.4,
      many=True),

    P("under_tag", "test", NAME, tree.under_tag, "is under a <{0}>", cost=1.6, many=True,
      css=lambda tag: f":is({css_name(tag)} *)", xpath=lambda tag: f"ancestor::{xpath_tag(tag)}"),
    P("under_id", "test", STRING, tree.under_id, "is under the id {0}", cost=1.1, many=True,
      css=lambda name: f":is([id={css_string(name)}] *)",
      xpath=lambda name: f"ancestor::*[@id={xpath_string(name)}]"),
    P("under_class", "test", STRING, tree.under_class, "is under the class {0}", cost=1.2,
      many=True, css=lambda name: f":is([class~={css_string(name)}] *)",
      xpath=lambda name: f"ancestor::*[{xpath_class(name)}]"),
    P("under_stem", "test", STRING, tree.under_stem, "is under a class or id that starts with {0}",
      cost=1.7, many=True),
    P("under_marker", "test", ("node", "name", "string"), tree.under_marker, "is under {0}={1}",
      cost=1.0, many=True, choices=tree.markers_above),
    P("path", "test", STRING, tree.paths, "is a child of {0}", cost=1.8, many=True,
      css=css_path, xpath=xpath_path),
    P("position", "test", NUMBER, tree.position, "is number {0} of its kind among its siblings",
      cost=1.8, single=True, css=lambda number: f":nth-of-type({number})"),
    P("position_from_end", "test", NUMBER, tree.position_from_end,
      "is number {0} of its kind from the end", cost=2.2, single=True,
      css=lambda number: f":nth-last-of-type({number})"),
    P("has_child", "test", NAME, tree.child_tags, "has a child <{0}>", ELEMENT, cost=1.8,
      many=True, xpath=xpath_tag),
    P("holds_tag", "test", NAME, tree.inner_tags, "holds a <{0}>", ELEMENT, cost=1.9, many=True,
      xpath=lambda tag: f"descendant::{xpath_tag(tag)}"),
    P("holds_class", "test", STRING, tree.inner_classes, "holds the class {0}", ELEMENT, cost=1.7,
      many=True, xpath=lambda name: f"descendant::*[{xpath_class(name)}]"),
    P("child_count", "test", NUMBER, tree.child_count, "has {0} child elements", ELEMENT, cost=2.4,
      xpath=lambda count: f"count(*)={count}"),
    P("depth", "test", ("scope", "node", "integer"), tree.depth, "is {0} below the record's top",
      cost=1.6),
    P("nth", "test", ("scope", "node", "integer"), tree.nth,
      "is number {0} of its kind in the record", cost=1.9, single=True),

    P("label", "test", STRING, cues.label, "is labelled {0}", cost=0.6, quotes=True,
      spelling=cues.as_cue, single=True),
    P("caption", "test", STRING, cues.caption, "comes under the caption {0}", cost=1.1,
      quotes=True, spelling=cues.as_cue),
    P("heading", "test", STRING, cues.heading, "comes under the heading {0}", cost=1.2,
      quotes=True, spelling=cues.as_cue),
    P("under_label", "test", STRING, cues.under_label, "is in a part labelled {0}", cost=1.4,
      many=True, quotes=True, spelling=cues.as_cue),
    P("followed_by", "test", STRING, cues.followed_by, "is followed by {0}", cost=1.7,
      quotes=True, spelling=cues.as_cue, single=True),
    P("word_before", "test", STRING, cues.word_before, "comes after the word {0}", cost=1.6,
      quotes=True, single=True),
    P("word_after", "test", STRING, cues.word_after, "comes before the word {0}", cost=2.0,
      quotes=True, single=True),
    P("column", "test", STRING, tables.column, "is in the column {0}", cost=0.6, many=True,
      quotes=True, spelling=cues.as_cue),
    P("column_number", "test", NUMBER, tables.column_number, "is in column {0}", cost=1.7),
    P("row_header", "test", STRING, tables.row_header, "is in the row {0}", cost=0.8, quotes=True,
      spelling=cues.as_cue),
    P("starts_with", "test", STRING, cues.starts_with, "starts with the text {0}", cost=0.9,
      quotes=True, spelling=cues.as_cue),
    P("first_words", "test", STRING, cues.first_words, "starts with the words {0}", cost=1.1,
      many=True, quotes=True),
    P("has_word", "test", STRING, cues.own_words, "has the word {0}", cost=1.7, many=True,
      quotes=True),
    P("shape", "test", NAME, cues.shape, "has the shape of {0}", cost=2.0),

    P("key", "test", STRING, embedded.json_key, "has the key {0}", JSON, cost=0.5, many=True),
    P("key_path", "test", STRING, embedded.key_paths, "stands in {0}", JSON, cost=0.7, many=True),
    P("under_key", "test", STRING, embedded.under_key, "is under the key {0}", JSON, cost=1.2,
      many=True),
    P("json_type", "test", STRING, embedded.json_type, "belongs to a {0}", JSON, cost=0.5,
      many=True),
    P("under_type", "test", STRING, embedded.under_type, "is inside a {0}", JSON, cost=0.9,
      many=True),
    P("has_key", "test", STRING, embedded.keys_beside, "is in an object with the key {0}", JSON,
      cost=1.4, many=True),
    P("beside", "test", ("node", "string", "string"), embedded.beside,
      "is in an object whose {0} is {1}", JSON, cost=1.3, choices=embedded.keys_beside,
      quotes=True),
    P("item_number", "test", NUMBER, embedded.item_number, "is in item {0} of its list", JSON,
      cost=1.6, single=True),

    P("text", "source", READ, texts.text, "the text", DOM, cost=0),
    P("own_text", "source", READ, texts.own_text, "the own text", ELEMENT, cost=0.4),
    P("attribute", "source", ("node", "name", "value"), texts.attribute, "the attribute {0}",
      ELEMENT, cost=0.4, choices=tree.attribute_names),
    P("text_without", "source", ("node", "name", "value"), texts.text_without,
      "the text, less any <{0}>,", ELEMENT, cost=0.9),
    P("text_without_class", "source", ("node", "string", "value"), texts.text_without_class,
      "the text, less the class {0},", ELEMENT, cost=0.7),
    P("line_text", "source", READ, texts.line_text, "the text, to the end of the line,", cost=0.8),
    P("paragraphs", "source", READ, texts.paragraphs,
      "the text, with its like up to the next heading,", ELEMENT, cost=0.8),
    P("run_text", "source", READ, texts.run_text, "the text, up to the next heading,", cost=0.9),
    P("source_line", "source", ("node", "integer", "value"), texts.source_line,
      "source line {0}", cost=1.2),
    P("columns", "source", ("node", "integer", "integer", "value"), texts.columns,
      "columns {0} to {1}", TEXT, cost=1.0),
    P("script_text", "source", READ, texts.script_text, "the code", ELEMENT, cost=1.5),
    P("json_text", "source", READ, embedded.json_text, "the text", JSON, cost=0),
    P("json_html", "source", READ, embedded.json_html, "the HTML, as text,", JSON, cost=0),
    P("scan", "source", ("scope", "string", "value"), scan,
      "the last gap of {0}, in the source,", ELEMENT),

    P("delimited", "cut", ("text", "string", "string", "value"), cuts.delimited,
      "between {0} and {1}", cost=1.0),
    P("until", "cut", CUT, cuts.until, "up to any {0}", cost=1.1),
    P("after_last", "cut", CUT, cuts.after_last, "after the last {0}", cost=1.2),
    P("before_last", "cut", CUT, cuts.before_last, "before the last {0}", cost=1.2),
    P("token", "cut", ("text", "name", "integer", "value"), cuts.token, "{0} token {1}", cost=1.2),
    P("pattern", "cut", CUT, cuts.pattern, "the part shaped like {0}", cost=1.5),
    P("before_pattern", "cut", CUT, cuts.before_pattern, "before the part shaped like {0}",
      cost=1.8),
    P("split", "cut", CUT, cuts.split, "split at {0}", cost=0.5, many=True),
    P("contains", "cut", ("text", "string"), cuts.contains, "if it contains {0}", boolean=True),

    P("to_number", "type", CUT, typed.read_number, "as a number written like {0}", cost=0),
    P("to_date", "type", ("text", "name", "name", "value"), typed.read_date,
      "as a date in the order {0}, in the language {1}", cost=0),
    P("to_url", "type", ("text", "value"), links.to_url, "as an absolute URL", cost=0),
)
# fmt: on

VOCABULARY = {predicate.name: predicate for predicate in PREDICATES}
