"""Tests of a node's markup, and of where it stands in the tree."""

from ilpwrap.page import tree
from ilpwrap.page.css import css_name, css_path, css_string
from ilpwrap.vocabulary import lxml_forms as lx
from ilpwrap.vocabulary.predicate import ELEMENT, NAME, NUMBER, STRING
from ilpwrap.vocabulary.predicate import Predicate as P
from ilpwrap.vocabulary.predicate import Trait as T
from ilpwrap.vocabulary.xpaths import xpath_class, xpath_path, xpath_string, xpath_tag

# fmt: off
ROWS = (
    P("tag", "test", NAME, tree.tag, "is a <{0}>", ELEMENT, cost=1.2,
      traits=T.FAMILY | T.PLACING | T.NEGATABLE,
      css=css_name, xpath=lambda tag: f"self::{xpath_tag(tag)}"),
    P("id", "test", STRING, tree.element_id, "has the id {0}", ELEMENT, cost=0.7,
      traits=T.CLASS | T.NAMES_FIELD | T.IDENTIFIES | T.SINGLE,
      css=lambda name: f"[id={css_string(name)}]", xpath=lambda name: f"@id={xpath_string(name)}"),
    P("class", "test", STRING, tree.classes, "has the class {0}", ELEMENT, cost=0.8, many=True,
      traits=T.CLASS | T.NAMES_FIELD | T.PLACING | T.NEGATABLE,
      css=lambda name: f"[class~={css_string(name)}]", xpath=xpath_class),
    P("id_stem", "test", STRING, tree.id_stem, "has an id that starts with {0}", ELEMENT, cost=1.3,
      traits=T.CLASS | T.PLACING, loose_css="[id*={0}]",
      lxml=lambda start: lx.has_stem("id", start)),
    P("class_stem", "test", STRING, tree.class_stems, "has a class that starts with {0}", ELEMENT,
      cost=1.3, many=True, traits=T.CLASS | T.PLACING, loose_css="[class*={0}]",
      lxml=lambda start: lx.has_stem("class", start)),
    P("has_attribute", "test", NAME, tree.attribute_names, "has the attribute {0}", ELEMENT,
      cost=1.6, many=True, traits=T.PLACING | T.NEGATABLE, css=lambda name: f"[{css_name(name)}]",
      xpath=lambda name: f"@*[name()={xpath_string(name)}]"),
    P("url_word", "test", STRING, tree.url_words, "has {0} in its address", ELEMENT, cost=1.4,
      many=True, traits=T.KEY, loose_css=":is([href*={0}], [src*={0}])",
      lxml=lambda word: lx.has_word("(@href | @src)[1]", word)),

    P("under_tag", "test", NAME, tree.under_tag, "is under a <{0}>", cost=1.6, many=True,
      traits=T.PLACING | T.NEGATABLE,
      css=lambda tag: f":is({css_name(tag)} *)", xpath=lambda tag: f"ancestor::{xpath_tag(tag)}"),
    P("under_id", "test", STRING, tree.under_id, "is under the id {0}", cost=1.1, many=True,
      traits=T.CLASS | T.PLACING | T.NEGATABLE, css=lambda name: f":is([id={css_string(name)}] *)",
      xpath=lambda name: f"ancestor::*[@id={xpath_string(name)}]"),
    P("under_class", "test", STRING, tree.under_class, "is under the class {0}", cost=1.2,
      many=True, traits=T.CLASS | T.PLACING | T.NEGATABLE,
      css=lambda name: f":is([class~={css_string(name)}] *)",
      xpath=lambda name: f"ancestor::*[{xpath_class(name)}]"),
    P("under_stem", "test", STRING, tree.under_stem, "is under a class or id that starts with {0}",
      cost=1.7, many=True, traits=T.CLASS | T.INCIDENTAL,
      loose_css=":is([class*={0}] *, [id*={0}] *)",
      lxml=lambda s: f"ancestor::*[{lx.has_stem('class', s)} or {lx.has_stem('id', s)}]"),
    P("under_marker", "test", ("node", "name", "string"), tree.under_marker, "is under {0}={1}",
      cost=1.0, many=True, choices=tree.markers_above, traits=T.KEY | T.PLACING,
      loose_css=":is([{1}*={0}] *)",
      lxml=lambda name, value: f"ancestor::*[{lx.collapsed_is(lx.attribute(name), value)}]"),
    P("path", "test", STRING, tree.paths, "is a child of {0}", cost=1.8, many=True,
      traits=T.PLACING, css=css_path, xpath=xpath_path),
    P("position", "test", NUMBER, tree.position, "is number {0} of its kind among its siblings",
      cost=1.8, traits=T.SINGLE | T.NEGATABLE, css=lambda number: f":nth-of-type({number})"),
    P("position_from_end", "test", NUMBER, tree.position_from_end,
      "is number {0} of its kind from the end", cost=2.2,
      traits=T.SINGLE | T.NEGATABLE | T.INCIDENTAL,
      css=lambda number: f":nth-last-of-type({number})"),
    P("has_child", "test", NAME, tree.child_tags, "has a child <{0}>", ELEMENT, cost=1.8,
      many=True, traits=T.CONTENT | T.NEGATABLE, css=lambda tag: f":has(> {css_name(tag)})",
      xpath=xpath_tag),
    P("holds_tag", "test", NAME, tree.inner_tags, "holds a <{0}>", ELEMENT, cost=1.9, many=True,
      traits=T.CONTENT | T.NEGATABLE | T.INCIDENTAL, css=lambda tag: f":has({css_name(tag)})",
      xpath=lambda tag: f"descendant::{xpath_tag(tag)}"),
    P("holds_class", "test", STRING, tree.inner_classes, "holds the class {0}", ELEMENT, cost=1.7,
      many=True, traits=T.CLASS | T.CONTENT | T.NEGATABLE,
      css=lambda name: f":has([class~={css_string(name)}])",
      xpath=lambda name: f"descendant::*[{xpath_class(name)}]"),
    P("child_count", "test", NUMBER, tree.child_count, "has {0} child elements", ELEMENT, cost=2.4,
      traits=T.INCIDENTAL, xpath=lambda count: f"count(*)={count}"),
    P("depth", "test", ("scope", "node", "integer"), tree.depth, "is {0} below the record's top",
      cost=1.6, traits=T.PLACING),
    P("nth", "test", ("scope", "node", "integer"), tree.nth,
      "is number {0} of its kind in the record", cost=1.9, traits=T.SINGLE | T.INCIDENTAL),
)
# fmt: on
