wrapper(format(1), parser(html5)).
page_holds(page, one).
schema(page, [field(maker, text, one)]).
record(page, Scope, Scope).

% maker: the text of the <b> that is labelled "Maker"
field(page, maker, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), label(Node, "Maker"), text(Node, Value).

% Witnesses read the same values by other evidence. They change none.
witness(page, maker, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), class(Node, "maker"), text(Node, Value).

witness(page, maker, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), caption(Node, "Maker"), text(Node, Value).

witness(page, maker, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), parent(Node, Parent), starts_with(Parent, "Maker"),
    text(Node, Value).

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([">Tool", ">Maker:", ".maker"]).
profile(page, maker, [pages(6, 6), filled(6, 6), length(4, 6), distinct(3, 6), shapes([words])]).
score(page, maker, 0, 2.04, [
    agreement(0.66), constant(-0.03), context(0.75), cost(-0.1), likeness(0.4), named(0.35)
]).

alternative(page, maker, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), class(Node, "maker"), text(Node, Value).
score(page, maker, 1, 2.0, [
    agreement(0.66), constant(-0.03), context(0.75), cost(-0.13), likeness(0.4), named(0.35)
]).

alternative(page, maker, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), caption(Node, "Maker"), text(Node, Value).
score(page, maker, 2, 1.95, [
    agreement(0.66), constant(-0.03), context(0.75), cost(-0.18), likeness(0.4), named(0.35)
]).

alternative(page, maker, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), parent(Node, Parent), starts_with(Parent, "Maker"),
    text(Node, Value).
score(page, maker, 3, 1.94, [
    agreement(0.66), constant(-0.03), context(0.75), cost(-0.19), likeness(0.4), named(0.35)
]).
