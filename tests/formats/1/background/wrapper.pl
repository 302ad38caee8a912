wrapper(format(1), parser(html5)).
page_holds(page, one).
schema(page, [field(name, text, one), field(maker, text, one)]).
record(page, Scope, Scope).

% name: the text of the <h1>
field(page, name, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), text(Node, Value).

% maker: the text of the <span>, where text(Node, Shown), maker(Shown)
field(page, maker, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), text(Node, Shown), maker(Shown), text(Node, Value).
maker("Acme").
maker("Bolt").
maker("Zephyr").

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([">New", ">Acme", ">Steel", ">Oak"]).
profile(page, name, [pages(4, 4), filled(4, 4), length(10, 11), distinct(4, 4), shapes([words])]).
profile(page, maker, [pages(4, 4), filled(4, 4), length(4, 6), distinct(3, 4), shapes([words])]).
score(page, name, 0, 1.73, [agreement(0.64), context(0.71), likeness(0.38)]).

alternative(page, name, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), own_text(Node, Value).
score(page, name, 1, 1.64, [agreement(0.64), context(0.71), cost(-0.1), likeness(0.38)]).

alternative(page, name, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), parent(Node, Parent), tag(Parent, body), text(Node, Value).
score(page, name, 2, 1.49, [agreement(0.64), context(0.71), cost(-0.24), likeness(0.38)]).

alternative(page, name, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), under_tag(Node, html), text(Node, Value).
score(page, name, 3, 1.48, [agreement(0.64), context(0.71), cost(-0.26), likeness(0.38)]).
score(page, maker, 0, 1.52, [
    agreement(0.64), constant(-0.02), context(0.59), cost(-0.07), likeness(0.38)
]).

alternative(page, maker, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), text(Node, Shown), maker(Shown), own_text(Node, Value).
score(page, maker, 1, 1.43, [
    agreement(0.64), constant(-0.02), context(0.59), cost(-0.16), likeness(0.38)
]).

alternative(page, maker, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position(Node, 2), text(Node, Value).
score(page, maker, 2, 0.25, [agreement(0.21), context(-0.04), cost(-0.31), likeness(0.38)]).

alternative(page, maker, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position_from_end(Node, 2), text(Node, Value).
score(page, maker, 3, 0.18, [agreement(0.21), context(-0.04), cost(-0.38), likeness(0.38)]).
