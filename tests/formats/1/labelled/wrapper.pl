wrapper(format(1), parser(html5)).
page_holds(page, one).
schema(page, [field(title, text, one), field(price, number, one), field(isbn, text, one)]).
record(page, Scope, Scope).

% title: the text of the <h1>
field(page, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), text(Node, Value).

% price: the text, as a number written like "1,234.5", of the <span> whose parent has the class "buy"
field(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), parent(Node, Parent), class(Parent, "buy"),
    text(Node, Text), to_number(Text, "1,234.5", Value).

% isbn: the text of the <td> that is labelled "ISBN"
field(page, isbn, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), label(Node, "ISBN"), text(Node, Value).

% Witnesses read the same values by other evidence. They change none.
witness(page, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, div), class(Node, "crumbs"), text(Node, Text),
    delimited(Text, " › ", "", Value).

witness(page, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, title), text(Node, Text), delimited(Text, "", " | ", Value).

witness(page, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, div), starts_with(Node, "Book"), text(Node, Text),
    delimited(Text, " › ", "", Value).

witness(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, div), class(Node, "buy"), text(Node, Text),
    to_number(Text, "1,234.5", Value).

witness(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, div), parent(Node, Parent), class(Parent, "product"),
    text(Node, Text), to_number(Text, "1,234.5", Value).

witness(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, div), under_class(Node, "product"), text(Node, Text),
    to_number(Text, "1,234.5", Value).

witness(page, isbn, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "ISBN"), text(Node, Value).

witness(page, isbn, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), caption(Node, "ISBN"), own_text(Node, Value).

witness(page, isbn, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), parent(Node, Parent), starts_with(Parent, "ISBN"),
    own_text(Node, Value).

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([
    "#top", ".logo", ">Marginalia Books", ">All books", ">Gifts", ">Basket", ">$0.00", ".related",
    ">Readers also bought", ">Paper Harbour", ">$10.50", ">1847", ">Caspar Nwosu-Hale", ">$11.95",
    ">Ines Calloway", ".crumbs"
]).
profile(page, title, [
    pages(3, 3), filled(3, 3), length(4, 14), distinct(3, 3), shapes([number, words])
]).
profile(page, price, [pages(3, 3), filled(3, 3), distinct(3, 3)]).
profile(page, isbn, [pages(3, 3), filled(3, 3), length(14, 14), distinct(3, 3), shapes([mixed])]).
score(page, title, 0, 1.24, [agreement(0.61), context(0.7), likeness(-0.06)]).

alternative(page, title, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), own_text(Node, Value).
score(page, title, 1, 1.15, [agreement(0.61), context(0.7), cost(-0.1), likeness(-0.06)]).

alternative(page, title, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), parent(Node, Parent), class(Parent, "product"),
    text(Node, Value).
score(page, title, 2, 1.07, [agreement(0.61), context(0.7), cost(-0.18), likeness(-0.06)]).

alternative(page, title, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), heading(Node, "Readers also bought"), text(Node, Value).
score(page, title, 3, 1.02, [agreement(0.61), context(0.7), cost(-0.22), likeness(-0.06)]).
score(page, price, 0, 1.36, [
    agreement(0.61), context(0.7), cost(-0.19), likeness(0.37), named(0.35), neighbour(-0.47)
]).

alternative(page, price, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, div), class(Node, "buy"), text(Node, Text),
    to_number(Text, "1,234.5", Value).
score(page, price, 1, 1.35, [agreement(0.61), context(0.7), cost(-0.32), likeness(0.37)]).

alternative(page, price, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), under_class(Node, "buy"), text(Node, Text),
    to_number(Text, "1,234.5", Value).
score(page, price, 2, 1.34, [
    agreement(0.61), context(0.7), cost(-0.21), likeness(0.37), named(0.35), neighbour(-0.47)
]).

alternative(page, price, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), parent(Node, Parent), parent(Parent, Grandparent),
    class(Grandparent, "product"), text(Node, Text), to_number(Text, "1,234.5", Value).
score(page, price, 3, 1.31, [
    agreement(0.61), context(0.7), cost(-0.24), likeness(0.37), named(0.35), neighbour(-0.47)
]).
score(page, isbn, 0, 1.69, [
    agreement(0.61), context(0.47), cost(-0.1), likeness(0.37), named(0.35)
]).

alternative(page, isbn, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "ISBN"), text(Node, Value).
score(page, isbn, 1, 1.66, [
    agreement(0.61), context(0.47), cost(-0.13), likeness(0.37), named(0.35)
]).

alternative(page, isbn, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), caption(Node, "ISBN"), text(Node, Value).
score(page, isbn, 2, 1.61, [
    agreement(0.61), context(0.47), cost(-0.18), likeness(0.37), named(0.35)
]).

alternative(page, isbn, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), label(Node, "ISBN"), own_text(Node, Value).
score(page, isbn, 3, 1.6, [
    agreement(0.61), context(0.47), cost(-0.19), likeness(0.37), named(0.35)
]).
