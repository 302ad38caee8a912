% Naive reverse. No mode takes a list apart: GOLEM finds the patterns in the examples.

:- modeh(1, rev(+list, -list)).
:- modeb(1, rev(+list, -list)).
:- modeb(1, append(+list, [+item], -list)).

% A recursive goal is looked up among the positives, so each list's tails are here too.
pos(rev([], [])). pos(rev([a], [a])). pos(rev([b], [b])). pos(rev([c], [c])).
pos(rev([a, b], [b, a])). pos(rev([b, c], [c, b])). pos(rev([c, b], [b, c])).
pos(rev([d, a], [a, d])). pos(rev([d, b], [b, d])). pos(rev([a, a, b], [b, a, a])).
pos(rev([a, b, c], [c, b, a])). pos(rev([a, d, b], [b, d, a])). pos(rev([b, d, a], [a, d, b])).
pos(rev([d, c, b], [b, c, d])). pos(rev([c, a, d, b], [b, d, a, c])).

neg(rev([], [a])). neg(rev([], [d])). neg(rev([], [c])). neg(rev([a], [])). neg(rev([a], [a, a])).
neg(rev([a], [d])). neg(rev([a], [c])). neg(rev([b], [])). neg(rev([b], [b, a])).
neg(rev([b], [d])). neg(rev([b], [c])). neg(rev([c], [])). neg(rev([c], [c, a])).
neg(rev([c], [d])). neg(rev([a, b], [a, b])). neg(rev([a, b], [a])). neg(rev([a, b], [b])).
neg(rev([a, b], [b, a, a])). neg(rev([a, b], [b, d])). neg(rev([a, b], [c, a])).
neg(rev([b, c], [b, c])). neg(rev([b, c], [b])). neg(rev([b, c], [c])). neg(rev([b, c], [c, b, a])).
neg(rev([b, c], [c, d])). neg(rev([c, b], [c, b])). neg(rev([c, b], [c])). neg(rev([c, b], [b])).
neg(rev([c, b], [b, c, a])). neg(rev([c, b], [b, d])). neg(rev([c, b], [c, c])).
neg(rev([d, a], [d, a])). neg(rev([d, a], [d])). neg(rev([d, a], [a])). neg(rev([d, a], [a, d, a])).
neg(rev([d, a], [c, d])). neg(rev([d, b], [d, b])). neg(rev([d, b], [d])). neg(rev([d, b], [b])).
neg(rev([d, b], [b, d, a])). neg(rev([d, b], [c, d])). neg(rev([a, a, b], [a, a, b])).
neg(rev([a, a, b], [a, a])). neg(rev([a, a, b], [b, a])). neg(rev([a, a, b], [b, a, a, a])).
neg(rev([a, a, b], [b, a, d])). neg(rev([a, a, b], [c, a, a])). neg(rev([a, b, c], [a, b, c])).
neg(rev([a, b, c], [b, a])). neg(rev([a, b, c], [c, b])). neg(rev([a, b, c], [c, b, a, a])).
neg(rev([a, b, c], [c, b, d])). neg(rev([a, b, c], [b, c, a])). neg(rev([a, d, b], [a, d, b])).
neg(rev([a, d, b], [d, a])). neg(rev([a, d, b], [b, d])). neg(rev([a, d, b], [b, d, a, a])).
neg(rev([a, d, b], [b, d, d])). neg(rev([a, d, b], [c, d, a])). neg(rev([b, d, a], [b, d, a])).
neg(rev([b, d, a], [d, b])). neg(rev([b, d, a], [a, d])). neg(rev([b, d, a], [a, d, b, a])).
neg(rev([b, d, a], [a, d, d])). neg(rev([b, d, a], [c, d, b])). neg(rev([d, c, b], [d, c, b])).
neg(rev([d, c, b], [c, d])). neg(rev([d, c, b], [b, c])). neg(rev([d, c, b], [b, c, d, a])).
neg(rev([d, c, b], [c, c, d])). neg(rev([d, c, b], [c, b, d])).
neg(rev([c, a, d, b], [c, a, d, b])). neg(rev([c, a, d, b], [d, a, c])).
neg(rev([c, a, d, b], [b, d, a])). neg(rev([c, a, d, b], [b, d, a, c, a])).
neg(rev([c, a, d, b], [b, d, a, d])). neg(rev([c, a, d, b], [c, d, a, c])).

test_pos(rev([x, y, z], [z, y, x])). test_pos(rev([u, v, w, x, y], [y, x, w, v, u])).
test_pos(rev([q], [q])). test_pos(rev([z, y, z, x], [x, z, y, z])).

test_neg(rev([x, y, z], [x, y, z])). test_neg(rev([x, y, z], [y, x])).
test_neg(rev([x, y, z], [z, y])). test_neg(rev([u, v, w, x, y], [u, v, w, x, y])).
test_neg(rev([u, v, w, x, y], [x, w, v, u])). test_neg(rev([u, v, w, x, y], [y, x, w, v])).
test_neg(rev([q], [])). test_neg(rev([q], [q, a])). test_neg(rev([q], [d])).
test_neg(rev([z, y, z, x], [z, y, z, x])). test_neg(rev([z, y, z, x], [z, y, z])).
test_neg(rev([z, y, z, x], [x, z, y])).
