wrapper(format(1), parser(html5)).
page_holds(item, many).
schema(item, [
    field(title, text, one), field(author, text, one), field(price, text, one),
    field(rating, text, one), field(link, text, one)
]).

% item: each <li> that has the class "book"
record(item, Scope, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, li), class(Anchor, "book").

% title: the text of the <a>
field(item, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), text(Node, Value).

% author: the text of the <span> that has the class "author"
field(item, author, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "author"), text(Node, Value).

% price: the text of the <span> that has the class "price"
field(item, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "price"), text(Node, Value).

% rating: the text, before " out of", of the <span> that has the class "rating"
field(item, rating, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "rating"), text(Node, Text),
    delimited(Text, "", " out of", Value).

% link: the attribute href of the <a>
field(item, link, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), attribute(Node, href, Value).

% Witnesses read the same values by other evidence. They change none.
witness(item, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h3), text(Node, Value).

witness(item, author, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), previous(Node, Before), tag(Before, h3),
    text(Node, Value).

witness(item, author, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position_from_end(Node, 2), text(Node, Value).

witness(item, author, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), next(Node, After), tag(After, span), text(Node, Value).

witness(item, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), parent(Node, Parent), class(Parent, "buy"),
    text(Node, Value).

witness(item, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), under_class(Node, "buy"), text(Node, Value).

witness(item, rating, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, li), holds_class(Node, "rating"), text(Node, Text),
    token(Text, number, 1, Value).

witness(item, rating, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), has_word(Node, "out"), text(Node, Text),
    delimited(Text, "", " out of", Value).

witness(item, rating, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), has_word(Node, "of"), text(Node, Text),
    delimited(Text, "", " out of", Value).

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([
    "#top", ".logo", ">Marginalia Books", ">Gifts", ">Basket", ">$0.00", ".bestsellers",
    ">Bestsellers", ".count", ".results", ".sponsored", ">Sponsored", ".was", ".pager",
    ">Back to top"
]).
profile(item, '_record', [
    pages(3, 3), filled(3, 3), count(3, 5), length(162, 334), other_text(286, 327)
]).
profile(item, title, [
    pages(3, 3), filled(12, 12), length(4, 26), distinct(12, 12), shapes([number, words])
]).
profile(item, author, [
    pages(3, 3), filled(12, 12), length(12, 17), distinct(10, 12), shapes([words])
]).
profile(item, price, [
    pages(3, 3), filled(12, 12), length(5, 6), distinct(12, 12), shapes([price])
]).
profile(item, rating, [pages(3, 3), filled(9, 12), length(3, 3), distinct(7, 9), shapes([number])]).
profile(item, link, [
    pages(3, 3), filled(12, 12), length(27, 48), distinct(12, 12), shapes([mixed, words])
]).
score(item, '_record', 0, 11.36, [cost(-0.24), resemblance(11.6)]).

alternative(item, '_record', 1, Scope, Anchor, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, li), has_attribute(Anchor, 'data-sku').
score(item, '_record', 1, 11.12, [cost(-0.48), resemblance(11.6)]).

alternative(item, '_record', 2, Scope, Anchor, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, li), holds_class(Anchor, "author").
score(item, '_record', 2, 10.88, [cost(-0.72), resemblance(11.6)]).

alternative(item, '_record', 3, Scope, Anchor, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, li), child_count(Anchor, 4).
score(item, '_record', 3, 8.82, [cost(-0.79), resemblance(9.61)]).
score(item, title, 0, 1.42, [agreement(0.68), context(0.63), cost(-0.16), likeness(0.28)]).

alternative(item, title, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h3), text(Node, Value).
score(item, title, 1, 1.36, [agreement(0.68), context(0.58), cost(-0.17), likeness(0.28)]).

alternative(item, title, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), own_text(Node, Value).
score(item, title, 2, 1.33, [agreement(0.68), context(0.63), cost(-0.26), likeness(0.28)]).

alternative(item, title, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), has_attribute(Node, href), text(Node, Value).
score(item, title, 3, 1.33, [agreement(0.68), context(0.63), cost(-0.26), likeness(0.28)]).
score(item, author, 0, 1.93, [
    agreement(0.68), constant(-0.01), context(0.63), cost(-0.13), likeness(0.41), named(0.35)
]).

alternative(item, author, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "author"), own_text(Node, Value).
score(item, author, 1, 1.84, [
    agreement(0.68), constant(-0.01), context(0.63), cost(-0.22), likeness(0.41), named(0.35)
]).

alternative(item, author, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), previous(Node, Before), tag(Before, h3),
    text(Node, Value).
score(item, author, 2, 1.74, [
    agreement(0.68), constant(-0.01), context(0.63), cost(-0.32), likeness(0.41), named(0.35)
]).

alternative(item, author, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position_from_end(Node, 2), text(Node, Value).
score(item, author, 3, 1.69, [
    agreement(0.68), constant(-0.01), context(0.63), cost(-0.37), likeness(0.41), named(0.35)
]).
score(item, price, 0, 2.0, [
    agreement(0.68), context(0.7), cost(-0.13), likeness(0.41), named(0.35)
]).

alternative(item, price, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), parent(Node, Parent), class(Parent, "buy"),
    text(Node, Value).
score(item, price, 1, 1.95, [
    agreement(0.68), context(0.7), cost(-0.18), likeness(0.41), named(0.35)
]).

alternative(item, price, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), under_class(Node, "buy"), text(Node, Value).
score(item, price, 2, 1.93, [
    agreement(0.68), context(0.7), cost(-0.2), likeness(0.41), named(0.35)
]).

alternative(item, price, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), parent(Node, Parent), parent(Parent, Grandparent),
    class(Grandparent, "card"), text(Node, Value).
score(item, price, 3, 1.68, [
    agreement(0.58), ambiguous(-0.03), context(0.66), cost(-0.22), likeness(0.35), named(0.35)
]).
score(item, rating, 0, 1.39, [
    agreement(0.58), constant(-0.01), context(0.52), cost(-0.4), likeness(0.35), named(0.35)
]).

alternative(item, rating, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), text(Node, Text), delimited(Text, "", " out of", Value).
score(item, rating, 1, 1.28, [
    agreement(0.58), constant(-0.01), context(0.52), cost(-0.51), likeness(0.35), named(0.35)
]).

alternative(item, rating, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), has_word(Node, "out"), text(Node, Text),
    delimited(Text, "", " out of", Value).
score(item, rating, 2, 1.25, [
    agreement(0.58), constant(-0.01), context(0.52), cost(-0.55), likeness(0.35), named(0.35)
]).

alternative(item, rating, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), has_word(Node, "of"), text(Node, Text),
    delimited(Text, "", " out of", Value).
score(item, rating, 3, 1.25, [
    agreement(0.58), constant(-0.01), context(0.52), cost(-0.55), likeness(0.35), named(0.35)
]).
score(item, link, 0, 1.33, [agreement(0.68), context(0.63), cost(-0.35), likeness(0.38)]).

alternative(item, link, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), has_attribute(Node, href), attribute(Node, href, Value).
score(item, link, 1, 1.23, [agreement(0.68), context(0.63), cost(-0.45), likeness(0.38)]).

alternative(item, link, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), position(Node, 1), attribute(Node, href, Value).
score(item, link, 2, 1.19, [agreement(0.68), context(0.63), cost(-0.49), likeness(0.38)]).

alternative(item, link, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), path(Node, "li/h3"), attribute(Node, href, Value).
score(item, link, 3, 1.07, [agreement(0.58), context(0.66), cost(-0.49), likeness(0.32)]).
