% List membership. The background is a rule, so this task needs SWI-Prolog.

:- modeh(*, member_of(+item, +list)).
:- modeb(*, member_of(+item, +list)).
:- modeb(1, components(+list, -item, -list)).

components([Head|Tail], Head, Tail).

% A recursive goal is looked up among the positives, so each list's tails are here too.
pos(member_of(a, [a, b, c, d])). pos(member_of(b, [a, b, c, d])). pos(member_of(c, [a, b, c, d])).
pos(member_of(d, [a, b, c, d])). pos(member_of(b, [b, c, d])). pos(member_of(c, [b, c, d])).
pos(member_of(d, [b, c, d])). pos(member_of(c, [c, d])). pos(member_of(d, [c, d])).
pos(member_of(d, [d])). pos(member_of(a, [d, c, a])). pos(member_of(c, [d, c, a])).
pos(member_of(d, [d, c, a])). pos(member_of(a, [c, a])). pos(member_of(c, [c, a])).
pos(member_of(a, [a])). pos(member_of(a, [b, a, b])). pos(member_of(b, [b, a, b])).
pos(member_of(a, [a, b])). pos(member_of(b, [a, b])). pos(member_of(b, [b])).
pos(member_of(b, [c, b])). pos(member_of(c, [c, b])).

neg(member_of(a, [b, c, d])). neg(member_of(a, [c, d])). neg(member_of(b, [c, d])).
neg(member_of(a, [d])). neg(member_of(b, [d])). neg(member_of(c, [d])). neg(member_of(a, [])).
neg(member_of(b, [])). neg(member_of(c, [])). neg(member_of(d, [])). neg(member_of(b, [d, c, a])).
neg(member_of(b, [c, a])). neg(member_of(d, [c, a])). neg(member_of(b, [a])).
neg(member_of(c, [a])). neg(member_of(d, [a])). neg(member_of(c, [b, a, b])).
neg(member_of(d, [b, a, b])). neg(member_of(c, [a, b])). neg(member_of(d, [a, b])).
neg(member_of(a, [b])). neg(member_of(c, [b])). neg(member_of(d, [b])). neg(member_of(a, [c, b])).
neg(member_of(d, [c, b])).

test_pos(member_of(u, [u, v, w, x, y, z])). test_pos(member_of(x, [u, v, w, x, y, z])).
test_pos(member_of(z, [u, v, w, x, y, z])). test_pos(member_of(u, [x, u, x])).
test_pos(member_of(x, [x, u, x])).

test_neg(member_of(q, [u, v, w, x, y, z])). test_neg(member_of(z, [x, u, x])).
test_neg(member_of(q, [x, u, x])). test_neg(member_of(u, [])). test_neg(member_of(x, [])).
test_neg(member_of(z, [])). test_neg(member_of(q, [])).
