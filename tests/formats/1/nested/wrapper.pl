wrapper(format(1), parser(html5)).
page_holds(item, many).
schema(item, [field(album, text, one), field(year, text, one), field(tracks, record, many)]).
schema(tracks, [field(title, text, one), field(length, text, one)]).

% item: each <div> that has the class "release"
record(item, Scope, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, div), class(Anchor, "release").

% album: the own text of the <h2>
field(item, album, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h2), own_text(Node, Value).

% year: the text, between "(" and ")", of the <small>
field(item, year, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, small), text(Node, Text), delimited(Text, "(", ")", Value).

% tracks: each <li>
record(tracks, Scope, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, li).

% title: the text of the <span> that has the class "name"
field(tracks, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "name"), text(Node, Value).

% length: the text of the <span> that has the class "time"
field(tracks, length, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "time"), text(Node, Value).

% Witnesses read the same values by other evidence. They change none.
witness(item, album, Scope, Node, Value) :-
    text_inside(Scope, Node), parent(Node, Parent), tag(Parent, h2), text(Node, Value).

witness(item, year, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h2), text(Node, Text), delimited(Text, "(", ")", Value).

witness(tracks, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position(Node, 1), text(Node, Value).

witness(tracks, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), nth(Scope, Node, 1), text(Node, Value).

witness(tracks, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), shape(Node, words), text(Node, Value).

witness(tracks, length, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position(Node, 2), text(Node, Value).

witness(tracks, length, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), shape(Node, mixed), text(Node, Value).

witness(tracks, length, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), nth(Scope, Node, 2), text(Node, Value).

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([
    ">Artists", ">Labels", ">Charts", "#discography", ">Most played today", ">Deadwax © 2024"
]).
profile(item, '_record', [
    pages(3, 3), filled(3, 3), count(1, 4), length(53, 374), other_text(151, 182)
]).
profile(item, album, [pages(3, 3), filled(8, 8), length(11, 14), distinct(8, 8), shapes([words])]).
profile(item, year, [pages(3, 3), filled(8, 8), length(4, 4), distinct(7, 8), shapes([number])]).
profile(tracks, '_record', [pages(3, 3), filled(8, 8), count(2, 4)]).
profile(tracks, title, [
    pages(3, 3), filled(25, 25), length(10, 16), distinct(25, 25), shapes([words])
]).
profile(tracks, length, [
    pages(3, 3), filled(23, 25), length(4, 4), distinct(23, 23), shapes([mixed])
]).
score(item, '_record', 0, 7.76, [cost(-0.24), resemblance(8.0)]).

alternative(item, '_record', 1, Scope, Anchor, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, div), holds_tag(Anchor, a), parent(Anchor, Parent),
    tag(Parent, div).
score(item, '_record', 1, 6.77, [cost(-1.23), resemblance(8.0)]).

alternative(item, '_record', 2, Scope, Anchor, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, div), has_attribute(Anchor, class), holds_tag(Anchor, a).
score(item, '_record', 2, 6.74, [cost(-1.26), resemblance(8.0)]).

alternative(item, '_record', 3, Scope, Anchor, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, div), holds_tag(Anchor, a), under_tag(Anchor, div).
score(item, '_record', 3, 6.74, [cost(-1.26), resemblance(8.0)]).
score(item, album, 0, 1.56, [agreement(0.66), context(0.75), cost(-0.26), likeness(0.4)]).

alternative(item, album, 1, Scope, Node, Value) :-
    text_inside(Scope, Node), parent(Node, Parent), tag(Parent, h2), text(Node, Value).
score(item, album, 1, 1.56, [agreement(0.66), context(0.75), cost(-0.26), likeness(0.4)]).

alternative(item, album, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h2), has_child(Node, small), own_text(Node, Value).
score(item, album, 2, 1.43, [agreement(0.66), context(0.75), cost(-0.38), likeness(0.4)]).

alternative(item, album, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h2), path(Node, "div/div"), own_text(Node, Value).
score(item, album, 3, 1.42, [agreement(0.66), context(0.75), cost(-0.39), likeness(0.4)]).
score(item, year, 0, 1.31, [agreement(0.66), context(0.75), cost(-0.5), likeness(0.4)]).

alternative(item, year, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, small), path(Node, "div/h2"), text(Node, Text),
    delimited(Text, "(", ")", Value).
score(item, year, 1, 1.25, [agreement(0.66), context(0.75), cost(-0.56), likeness(0.4)]).

alternative(item, year, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, small), position(Node, 1), text(Node, Text),
    delimited(Text, "(", ")", Value).
score(item, year, 2, 1.25, [agreement(0.66), context(0.75), cost(-0.56), likeness(0.4)]).

alternative(item, year, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, small), path(Node, "div/div/h2"), text(Node, Text),
    delimited(Text, "(", ")", Value).
score(item, year, 3, 1.24, [agreement(0.66), context(0.75), cost(-0.57), likeness(0.4)]).
score(tracks, '_record', 0, 25.0, [resemblance(25.0)]).
score(tracks, title, 0, 1.75, [agreement(0.69), context(0.78), cost(-0.13), likeness(0.41)]).

alternative(tracks, title, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "name"), own_text(Node, Value).
score(tracks, title, 1, 1.66, [agreement(0.69), context(0.78), cost(-0.22), likeness(0.41)]).

alternative(tracks, title, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position(Node, 1), text(Node, Value).
score(tracks, title, 2, 1.58, [agreement(0.69), context(0.78), cost(-0.3), likeness(0.41)]).

alternative(tracks, title, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), nth(Scope, Node, 1), text(Node, Value).
score(tracks, title, 3, 1.57, [agreement(0.69), context(0.78), cost(-0.31), likeness(0.41)]).
score(tracks, length, 0, 1.67, [agreement(0.66), context(0.75), cost(-0.13), likeness(0.39)]).

alternative(tracks, length, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "time"), own_text(Node, Value).
score(tracks, length, 1, 1.57, [agreement(0.66), context(0.75), cost(-0.22), likeness(0.39)]).

alternative(tracks, length, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position(Node, 2), text(Node, Value).
score(tracks, length, 2, 1.49, [agreement(0.66), context(0.75), cost(-0.31), likeness(0.39)]).

alternative(tracks, length, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), shape(Node, mixed), text(Node, Value).
score(tracks, length, 3, 1.48, [agreement(0.66), context(0.75), cost(-0.32), likeness(0.39)]).
