wrapper(format(1), parser(html5)).
page_holds(page, one).
schema(page, [field(name, text, one), field(maker, text, one), field(price, text, one)]).
record(page, Scope, Scope).

% name: the text of the <h1>
field(page, name, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), text(Node, Value).

% maker: the text of the <td> that is labelled "Maker"
field(page, maker, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), label(Node, "Maker"), text(Node, Value).

% price: the text of the <td> that is labelled "Price"
field(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), label(Node, "Price"), text(Node, Value).

% Witnesses read the same values by other evidence. They change none.
witness(page, maker, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "Maker"), text(Node, Value).

witness(page, maker, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), parent(Node, Parent), starts_with(Parent, "Maker"),
    text(Node, Value).

witness(page, maker, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), word_before(Node, "Maker"), text(Node, Value).

witness(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "Price"), text(Node, Value).

witness(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), parent(Node, Parent), starts_with(Parent, "Price"),
    text(Node, Value).

witness(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), under_label(Node, "Price"), text(Node, Value).

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([">Tools", ".name", ">Maker", ">Price", ".notes"]).
profile(page, name, [pages(4, 4), filled(4, 4), length(10, 11), distinct(4, 4), shapes([words])]).
profile(page, maker, [pages(4, 4), filled(4, 4), length(4, 6), distinct(3, 4), shapes([words])]).
profile(page, price, [pages(4, 4), filled(4, 4), length(5, 6), distinct(4, 4), shapes([price])]).
region(name, "<h1", "<", one, always).
region(maker, "Maker", "<tr", one, always).
region(price, "Price", "<tr", one, always).
region("3e58079d").
score(page, name, 0, 2.1, [agreement(0.64), context(0.73), likeness(0.38), named(0.35)]).

alternative(page, name, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), class(Node, "name"), text(Node, Value).
score(page, name, 1, 1.97, [
    agreement(0.64), context(0.73), cost(-0.13), likeness(0.38), named(0.35)
]).

alternative(page, name, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), parent(Node, Parent), tag(Parent, body), text(Node, Value).
score(page, name, 2, 1.86, [
    agreement(0.64), context(0.73), cost(-0.24), likeness(0.38), named(0.35)
]).

alternative(page, name, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), parent(Node, Parent), parent(Parent, Grandparent),
    starts_with(Grandparent, "Tool"), text(Node, Value).
score(page, name, 3, 1.86, [
    agreement(0.64), context(0.73), cost(-0.24), likeness(0.38), named(0.35)
]).
score(page, maker, 0, 1.98, [
    agreement(0.64), constant(-0.02), context(0.73), cost(-0.1), likeness(0.38), named(0.35)
]).

alternative(page, maker, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "Maker"), text(Node, Value).
score(page, maker, 1, 1.95, [
    agreement(0.64), constant(-0.02), context(0.73), cost(-0.13), likeness(0.38), named(0.35)
]).

alternative(page, maker, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), parent(Node, Parent), starts_with(Parent, "Maker"),
    text(Node, Value).
score(page, maker, 2, 1.89, [
    agreement(0.64), constant(-0.02), context(0.73), cost(-0.19), likeness(0.38), named(0.35)
]).

alternative(page, maker, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), word_before(Node, "Maker"), text(Node, Value).
score(page, maker, 3, 1.82, [
    agreement(0.64), constant(-0.02), context(0.73), cost(-0.26), likeness(0.38), named(0.35)
]).
score(page, price, 0, 2.0, [
    agreement(0.64), context(0.73), cost(-0.1), likeness(0.38), named(0.35)
]).

alternative(page, price, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "Price"), text(Node, Value).
score(page, price, 1, 1.96, [
    agreement(0.64), context(0.73), cost(-0.13), likeness(0.38), named(0.35)
]).

alternative(page, price, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), parent(Node, Parent), starts_with(Parent, "Price"),
    text(Node, Value).
score(page, price, 2, 1.9, [
    agreement(0.64), context(0.73), cost(-0.2), likeness(0.38), named(0.35)
]).

alternative(page, price, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), under_label(Node, "Price"), text(Node, Value).
score(page, price, 3, 1.87, [
    agreement(0.64), context(0.73), cost(-0.23), likeness(0.38), named(0.35)
]).
