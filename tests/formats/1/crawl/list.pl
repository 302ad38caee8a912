wrapper(format(1), parser(html5)).
page_holds(page, one).
schema(page, [field(next, text, one), field(tools, record, many)]).
schema(tools, [field(name, text, one), field(price, text, one), field(link, text, one)]).
record(page, Scope, Scope).

% next: the attribute href of the <a> that has the class "more"
field(page, next, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), class(Node, "more"), attribute(Node, href, Value).

% tools: each <li> that has the class "tool"
record(tools, Scope, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, li), class(Anchor, "tool").

% name: the text of the <a>
field(tools, name, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), text(Node, Value).

% price: the text of the <span> that has the class "price"
field(tools, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "price"), text(Node, Value).

% link: the attribute href of the <a>
field(tools, link, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), attribute(Node, href, Value).

% Witnesses read the same values by other evidence. They change none.
witness(page, next, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), starts_with(Node, "Next"), attribute(Node, href, Value).

witness(page, next, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), first_words(Node, "Next"), attribute(Node, href, Value).

witness(page, next, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), parent(Node, Parent), starts_with(Parent, "Tool"),
    attribute(Node, href, Value).

witness(tools, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), has_attribute(Node, class), text(Node, Value).

witness(tools, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), path(Node, "ul/li"), text(Node, Value).

witness(tools, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position(Node, 1), text(Node, Value).

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([".more", ">Next"]).
profile(page, next, [pages(2, 3), filled(2, 3), length(6, 6), distinct(2, 2), shapes([mixed])]).
profile(tools, '_record', [pages(3, 3), filled(3, 3), count(2, 2)]).
profile(tools, name, [pages(3, 3), filled(6, 6), length(9, 12), distinct(6, 6), shapes([words])]).
profile(tools, price, [pages(3, 3), filled(6, 6), length(5, 6), distinct(6, 6), shapes([price])]).
profile(tools, link, [pages(3, 3), filled(6, 6), length(15, 15), distinct(6, 6), shapes([words])]).
score(page, next, 0, 0.73, [agreement(0.38), context(0.44), cost(-0.32), likeness(0.23)]).

alternative(page, next, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), starts_with(Node, "Next"), attribute(Node, href, Value).
score(page, next, 1, 0.71, [agreement(0.38), context(0.44), cost(-0.34), likeness(0.23)]).

alternative(page, next, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), first_words(Node, "Next"), attribute(Node, href, Value).
score(page, next, 2, 0.68, [agreement(0.38), context(0.44), cost(-0.37), likeness(0.23)]).

alternative(page, next, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), parent(Node, Parent), starts_with(Parent, "Tool"),
    attribute(Node, href, Value).
score(page, next, 3, 0.66, [agreement(0.38), context(0.44), cost(-0.38), likeness(0.23)]).
score(tools, '_record', 0, 5.76, [cost(-0.24), resemblance(6.0)]).

alternative(tools, '_record', 1, Scope, Anchor, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, li).
score(tools, '_record', 1, 5.43, [cost(-0.57), resemblance(6.0)]).
score(tools, name, 0, 1.63, [agreement(0.65), context(0.74), cost(-0.16), likeness(0.39)]).

alternative(tools, name, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), own_text(Node, Value).
score(tools, name, 1, 1.53, [agreement(0.65), context(0.74), cost(-0.26), likeness(0.39)]).

alternative(tools, name, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), has_attribute(Node, href), text(Node, Value).
score(tools, name, 2, 1.53, [agreement(0.65), context(0.74), cost(-0.26), likeness(0.39)]).

alternative(tools, name, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), path(Node, "ul/li"), text(Node, Value).
score(tools, name, 3, 1.49, [agreement(0.65), context(0.74), cost(-0.3), likeness(0.39)]).
score(tools, price, 0, 2.01, [
    agreement(0.65), context(0.74), cost(-0.13), likeness(0.39), named(0.35)
]).

alternative(tools, price, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), text(Node, Value).
score(tools, price, 1, 1.98, [
    agreement(0.65), context(0.74), cost(-0.16), likeness(0.39), named(0.35)
]).

alternative(tools, price, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), has_attribute(Node, class), text(Node, Value).
score(tools, price, 2, 1.88, [
    agreement(0.65), context(0.74), cost(-0.26), likeness(0.39), named(0.35)
]).

alternative(tools, price, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), path(Node, "ul/li"), text(Node, Value).
score(tools, price, 3, 1.84, [
    agreement(0.65), context(0.74), cost(-0.3), likeness(0.39), named(0.35)
]).
score(tools, link, 0, 1.43, [agreement(0.65), context(0.74), cost(-0.35), likeness(0.39)]).

alternative(tools, link, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), has_attribute(Node, href), attribute(Node, href, Value).
score(tools, link, 1, 1.34, [agreement(0.65), context(0.74), cost(-0.45), likeness(0.39)]).

alternative(tools, link, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), path(Node, "ul/li"), attribute(Node, href, Value).
score(tools, link, 2, 1.3, [agreement(0.65), context(0.74), cost(-0.49), likeness(0.39)]).

alternative(tools, link, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), position(Node, 1), attribute(Node, href, Value).
score(tools, link, 3, 1.3, [agreement(0.65), context(0.74), cost(-0.49), likeness(0.39)]).
