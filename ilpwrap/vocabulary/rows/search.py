"""Generators and steps: the literals that bring a node into a clause."""

from ilpwrap.page import embedded, nodes, tree
from ilpwrap.vocabulary import lxml_forms as lx
from ilpwrap.vocabulary import spans
from ilpwrap.vocabulary.predicate import SCOPE, STEP
from ilpwrap.vocabulary.predicate import Predicate as P
from ilpwrap.vocabulary.predicate import Trait as T

# fmt: off
ROWS = (
    P("inside", "generator", SCOPE, tree.inside, "element", many=True,
      traits=T.IN_ORDER | T.IN_PROLOG, lxml=lambda: "descendant-or-self::*"),
    P("text_inside", "generator", SCOPE, tree.text_inside, "text", gives="text", many=True,
      traits=T.IN_ORDER | T.IN_PROLOG, lxml=lambda: f"descendant::{lx.SHOWN}"),
    P("back_from", "generator", SCOPE, tree.back_from, "nearest earlier element", many=True,
      traits=T.IN_PROLOG, lxml=lambda: "(preceding::* | ancestor::* | descendant-or-self::*)"),
    P("json_inside", "generator", ("scope", "string", "node"), embedded.json_inside,
      "value in the JSON of {0}", gives="json", many=True, traits=T.IN_ORDER | T.IN_PROLOG),
    P("span", "generator", ("scope", "string", "node"), spans.span, "span of the source like {0}",
      many=True, traits=T.ON_SOURCE),
    P("span_within", "generator", ("scope", "string", "string", "node"), spans.span_within,
      "span of the source, within {0}, like {1}", many=True, traits=T.ON_SOURCE),
    P("span_until", "generator", ("scope", "string", "string", "string", "node"), spans.span_until,
      "span of the source, within {0}, like {1} or cut short at {2}", many=True,
      traits=T.ON_SOURCE),

    P("parent", "step", STEP, nodes.parent, "parent", combinator=">", xpath=lambda: "parent::*"),
    P("previous", "step", STEP, tree.previous_element, "previous sibling", traits=T.SINGLE,
      combinator="+", xpath=lambda: "preceding-sibling::*[1]"),
    P("next", "step", STEP, tree.next_element, "next sibling", traits=T.SINGLE,
      xpath=lambda: "following-sibling::*[1]"),
)
# fmt: on
