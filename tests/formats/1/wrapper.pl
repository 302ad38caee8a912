wrapper(format(1), parser(html5)).
page_holds(page, one).
schema(page, [
    field(title, text, one), field(artists, text, many), field(released, date, one),
    field(price, number, one), field(cover, url, one), field(tracks, record, many)
]).
required(page, title).
schema(tracks, [field(title, text, one), field(length, text, one)]).

% Links on a page that has no address of its own start from here.
site("https://example.com/albums/tide").
record(page, Scope, Scope).

% title: the text of the <h1>
field(page, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), text(Node, Value).

% artists: the text of each <a> that has the class "artist"
field(page, artists, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), class(Node, "artist"), text(Node, Value).

% released: the text, as a date in the order dmy, in the language en, of the <td> that is labelled "Released"
field(page, released, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), label(Node, "Released"), text(Node, Text),
    to_date(Text, dmy, en, Value).

% price: the text, as a number written like "1,234.5", of the <td> that is labelled "Price"
field(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), label(Node, "Price"), text(Node, Text),
    to_number(Text, "1,234.5", Value).

% cover: the attribute src, as an absolute URL, of the <img> that has the class "cover"
field(page, cover, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, img), class(Node, "cover"), attribute(Node, src, Text),
    to_url(Text, Value).

% tracks: each <li> that has the class "track"
record(tracks, Scope, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, li), class(Anchor, "track").

% title: the text of the <b>
field(tracks, title, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), text(Node, Value).

% length: the text of the <span> that has the class "length"
field(tracks, length, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), class(Node, "length"), text(Node, Value).

% Witnesses read the same values by other evidence. They change none.
witness(page, artists, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), parent(Node, Parent), class(Parent, "by"), text(Node, Value).

witness(page, artists, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), under_id(Node, "album"), text(Node, Value).

witness(page, artists, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), under_class(Node, "by"), text(Node, Value).

witness(page, released, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "Released"), text(Node, Text),
    to_date(Text, dmy, en, Value).

witness(page, released, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), parent(Node, Parent), starts_with(Parent, "Released"),
    text(Node, Text), to_date(Text, dmy, en, Value).

witness(page, released, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), word_before(Node, "Released"), text(Node, Text),
    to_date(Text, dmy, en, Value).

witness(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "Price"), text(Node, Text),
    to_number(Text, "1,234.5", Value).

witness(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), parent(Node, Parent), starts_with(Parent, "Price"),
    text(Node, Text), to_number(Text, "1,234.5", Value).

witness(page, price, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), under_label(Node, "Price"), text(Node, Text),
    to_number(Text, "1,234.5", Value).

witness(page, cover, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, img), parent(Node, Parent), id(Parent, "album"),
    attribute(Node, src, Text), to_url(Text, Value).

witness(page, cover, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, img), under_id(Node, "album"), attribute(Node, src, Text),
    to_url(Text, Value).

witness(page, cover, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, img), url_word(Node, "jpg"), attribute(Node, src, Text),
    to_url(Text, Value).

witness(tracks, length, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), has_attribute(Node, class), text(Node, Value).

witness(tracks, length, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), path(Node, "ol/li"), text(Node, Value).

witness(tracks, length, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), position(Node, 1), text(Node, Value).

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([
    "#menu", ">Albums", ">Basket", "#album", ">Released", ">Price", ".cover", ".tracks", ".notes"
]).
profile(page, title, [pages(3, 3), filled(3, 3), length(9, 12), distinct(3, 3), shapes([words])]).
profile(page, artists, [
    pages(3, 3), filled(3, 3), count(1, 3), length(4, 9), distinct(6, 6), shapes([words])
]).
profile(page, released, [pages(3, 3), filled(3, 3), distinct(3, 3)]).
profile(page, price, [pages(3, 3), filled(3, 3), distinct(3, 3)]).
profile(page, cover, [pages(3, 3), filled(3, 3), length(35, 36), distinct(3, 3), shapes([url])]).
profile(tracks, '_record', [pages(3, 3), filled(3, 3), count(2, 4)]).
profile(tracks, title, [pages(3, 3), filled(9, 9), length(3, 10), distinct(9, 9), shapes([words])]).
profile(tracks, length, [pages(3, 3), filled(9, 9), length(4, 4), distinct(9, 9), shapes([mixed])]).
region(title, "<h1", "<", one, always).
region(artists, "artist", "<", many, always).
region(released, "Released", "<table", one, always).
region(price, "Price", "<table", one, always).
region(cover, "cover", "<", one, always).
region(tracks, "track", "<", many, always).
region("ff55fb5a").
score(page, title, 0, 1.67, [agreement(0.61), context(0.7), likeness(0.37)]).

alternative(page, title, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), own_text(Node, Value).
score(page, title, 1, 1.57, [agreement(0.61), context(0.7), cost(-0.1), likeness(0.37)]).

alternative(page, title, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), parent(Node, Parent), id(Parent, "album"),
    text(Node, Value).
score(page, title, 2, 1.51, [agreement(0.61), context(0.7), cost(-0.16), likeness(0.37)]).

alternative(page, title, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), under_id(Node, "album"), text(Node, Value).
score(page, title, 3, 1.49, [agreement(0.61), context(0.7), cost(-0.18), likeness(0.37)]).
score(page, artists, 0, 2.08, [
    agreement(0.61), context(0.7), cost(-0.13), length(0.21), likeness(0.35), named(0.35)
]).

alternative(page, artists, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), parent(Node, Parent), class(Parent, "by"), text(Node, Value).
score(page, artists, 1, 2.04, [
    agreement(0.61), context(0.7), cost(-0.18), length(0.21), likeness(0.35), named(0.35)
]).

alternative(page, artists, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), under_id(Node, "album"), text(Node, Value).
score(page, artists, 2, 2.03, [
    agreement(0.61), context(0.7), cost(-0.18), length(0.21), likeness(0.35), named(0.35)
]).

alternative(page, artists, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, a), under_class(Node, "by"), text(Node, Value).
score(page, artists, 3, 2.02, [
    agreement(0.61), context(0.7), cost(-0.19), length(0.21), likeness(0.35), named(0.35)
]).
score(page, released, 0, 1.92, [
    agreement(0.61), context(0.7), cost(-0.1), likeness(0.37), named(0.35)
]).

alternative(page, released, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "Released"), text(Node, Text),
    to_date(Text, dmy, en, Value).
score(page, released, 1, 1.89, [
    agreement(0.61), context(0.7), cost(-0.13), likeness(0.37), named(0.35)
]).

alternative(page, released, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), parent(Node, Parent), starts_with(Parent, "Released"),
    text(Node, Text), to_date(Text, dmy, en, Value).
score(page, released, 2, 1.83, [
    agreement(0.61), context(0.7), cost(-0.19), likeness(0.37), named(0.35)
]).

alternative(page, released, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), text(Node, Text), to_date(Text, dmy, en, Value).
score(page, released, 3, 1.78, [
    agreement(0.61), context(0.7), cost(-0.24), likeness(0.37), named(0.35)
]).
score(page, price, 0, 1.91, [
    agreement(0.61), context(0.7), cost(-0.1), likeness(0.35), named(0.35)
]).

alternative(page, price, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), row_header(Node, "Price"), text(Node, Text),
    to_number(Text, "1,234.5", Value).
score(page, price, 1, 1.88, [
    agreement(0.61), context(0.7), cost(-0.13), likeness(0.35), named(0.35)
]).

alternative(page, price, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), parent(Node, Parent), starts_with(Parent, "Price"),
    text(Node, Text), to_number(Text, "1,234.5", Value).
score(page, price, 2, 1.81, [
    agreement(0.61), context(0.7), cost(-0.19), likeness(0.35), named(0.35)
]).

alternative(page, price, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, td), under_label(Node, "Price"), text(Node, Text),
    to_number(Text, "1,234.5", Value).
score(page, price, 3, 1.78, [
    agreement(0.61), context(0.7), cost(-0.23), likeness(0.35), named(0.35)
]).
score(page, cover, 0, 1.7, [
    agreement(0.61), context(0.7), cost(-0.32), likeness(0.37), named(0.35)
]).

alternative(page, cover, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, img), parent(Node, Parent), id(Parent, "album"),
    attribute(Node, src, Text), to_url(Text, Value).
score(page, cover, 1, 1.67, [
    agreement(0.61), context(0.7), cost(-0.35), likeness(0.37), named(0.35)
]).

alternative(page, cover, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, img), under_id(Node, "album"), attribute(Node, src, Text),
    to_url(Text, Value).
score(page, cover, 2, 1.65, [
    agreement(0.61), context(0.7), cost(-0.37), likeness(0.37), named(0.35)
]).

alternative(page, cover, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, img), url_word(Node, "jpg"), attribute(Node, src, Text),
    to_url(Text, Value).
score(page, cover, 3, 1.6, [
    agreement(0.61), context(0.7), cost(-0.42), likeness(0.37), named(0.35)
]).
score(tracks, '_record', 0, 8.76, [cost(-0.24), resemblance(9.0)]).

alternative(tracks, '_record', 1, Scope, Anchor, Anchor) :-
    inside(Scope, Anchor), tag(Anchor, li).
score(tracks, '_record', 1, 8.43, [cost(-0.57), resemblance(9.0)]).
score(tracks, title, 0, 1.66, [agreement(0.67), context(0.76), cost(-0.16), likeness(0.39)]).

alternative(tracks, title, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), own_text(Node, Value).
score(tracks, title, 1, 1.57, [agreement(0.67), context(0.76), cost(-0.26), likeness(0.39)]).

alternative(tracks, title, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), path(Node, "ol/li"), text(Node, Value).
score(tracks, title, 2, 1.53, [agreement(0.67), context(0.76), cost(-0.3), likeness(0.39)]).

alternative(tracks, title, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, b), position(Node, 1), text(Node, Value).
score(tracks, title, 3, 1.52, [agreement(0.67), context(0.76), cost(-0.3), likeness(0.39)]).
score(tracks, length, 0, 2.05, [
    agreement(0.67), context(0.76), cost(-0.13), likeness(0.4), named(0.35)
]).

alternative(tracks, length, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), text(Node, Value).
score(tracks, length, 1, 2.02, [
    agreement(0.67), context(0.76), cost(-0.16), likeness(0.4), named(0.35)
]).

alternative(tracks, length, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), has_attribute(Node, class), text(Node, Value).
score(tracks, length, 2, 1.92, [
    agreement(0.67), context(0.76), cost(-0.26), likeness(0.4), named(0.35)
]).

alternative(tracks, length, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, span), path(Node, "ol/li"), text(Node, Value).
score(tracks, length, 3, 1.88, [
    agreement(0.67), context(0.76), cost(-0.3), likeness(0.4), named(0.35)
]).
