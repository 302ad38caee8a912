wrapper(format(1), parser(html5)).
page_holds(item, many).
schema(item, [field(ship, text, one), field(port, text, one), field(tons, text, one)]).

% item: each span of the source from "<LI><B>" to "</TT>"
record(item, Scope, Span) :-
    span(Scope, "<LI><B>…</B>…<I>…</I>…<TT>…</TT>", Span).

% ship: between "<LI><B>" and "</B>"
field(item, ship, Span, Span, Value) :-
    scan(Span, "<LI><B>…</B>", Value).

% port: after ship, between "<I>" and "</I>"
field(item, port, Span, Span, Value) :-
    scan(Span, "<LI><B>…</B>…<I>…</I>", Value).

% tons: after port, between "<TT>" and "</TT>"
field(item, tons, Span, Span, Value) :-
    scan(Span, "<LI><B>…</B>…<I>…</I>…<TT>…</TT>", Value).

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([
    ">The Harbour Archive", ">1891", ">1892", ">1893", ">1894", ">1895", ">Sign our guestbook",
    ">any", ">browser (", ">visitors)", ">© 1997. Best viewed at 800×600."
]).
profile(item, '_record', [
    pages(3, 3), filled(3, 3), count(4, 8), length(242, 481), other_text(7, 73)
]).
profile(item, ship, [
    pages(3, 3), filled(18, 18), length(9, 16), distinct(18, 18), shapes([words])
]).
profile(item, port, [pages(3, 3), filled(18, 18), length(9, 10), distinct(5, 18), shapes([words])]).
profile(item, tons, [
    pages(3, 3), filled(18, 18), length(2, 3), distinct(18, 18), shapes([number])
]).
