:- modeh(*, grandparent(+person, +person)).

% Everyone has two parents, so only father/2 and mother/2 are determinate, from child to parent.
:- modeb(*, parent(+person, -person)).
:- modeb(1, father(-person, +person)).
:- modeb(1, mother(-person, +person)).

% Two families. The second is held out.
father(abe, ben). father(abe, cora). father(carl, eve). father(carl, finn). father(ben, gus).
father(ben, hana). father(ivan, jill). father(gus, leo). father(gus, mia). father(ned, otto).
father(paul, sam). father(paul, tess). father(sam, vic). father(sam, wren). father(yan, zoe).
father(vic, quin).

mother(ada, ben). mother(ada, cora). mother(dora, eve). mother(dora, finn). mother(eve, gus).
mother(eve, hana). mother(cora, jill). mother(kate, leo). mother(kate, mia). mother(jill, otto).
mother(rita, sam). mother(rita, tess). mother(uma, vic). mother(uma, wren). mother(tess, zoe).
mother(xena, quin).

parent(abe, ben). parent(ada, ben). parent(abe, cora). parent(ada, cora). parent(carl, eve).
parent(dora, eve). parent(carl, finn). parent(dora, finn). parent(ben, gus). parent(eve, gus).
parent(ben, hana). parent(eve, hana). parent(ivan, jill). parent(cora, jill). parent(gus, leo).
parent(kate, leo). parent(gus, mia). parent(kate, mia). parent(ned, otto). parent(jill, otto).
parent(paul, sam). parent(rita, sam). parent(paul, tess). parent(rita, tess). parent(sam, vic).
parent(uma, vic). parent(sam, wren). parent(uma, wren). parent(yan, zoe). parent(tess, zoe).
parent(vic, quin). parent(xena, quin).

pos(grandparent(abe, gus)). pos(grandparent(abe, hana)). pos(grandparent(abe, jill)).
pos(grandparent(ada, gus)). pos(grandparent(ada, hana)). pos(grandparent(ada, jill)).
pos(grandparent(ben, leo)). pos(grandparent(ben, mia)). pos(grandparent(carl, gus)).
pos(grandparent(carl, hana)). pos(grandparent(cora, otto)). pos(grandparent(dora, gus)).
pos(grandparent(dora, hana)). pos(grandparent(eve, leo)). pos(grandparent(eve, mia)).
pos(grandparent(ivan, otto)).

neg(grandparent(abe, abe)). neg(grandparent(abe, ben)). neg(grandparent(abe, carl)).
neg(grandparent(abe, cora)). neg(grandparent(abe, leo)). neg(grandparent(abe, mia)).
neg(grandparent(abe, otto)). neg(grandparent(ada, ada)). neg(grandparent(ada, ben)).
neg(grandparent(ada, cora)). neg(grandparent(ada, eve)). neg(grandparent(ada, kate)).
neg(grandparent(ada, leo)). neg(grandparent(ada, mia)). neg(grandparent(ada, otto)).
neg(grandparent(ben, gus)). neg(grandparent(ben, hana)). neg(grandparent(carl, dora)).
neg(grandparent(carl, eve)). neg(grandparent(carl, finn)). neg(grandparent(carl, jill)).
neg(grandparent(carl, leo)). neg(grandparent(carl, mia)). neg(grandparent(cora, gus)).
neg(grandparent(cora, jill)). neg(grandparent(cora, leo)). neg(grandparent(dora, ada)).
neg(grandparent(dora, dora)). neg(grandparent(dora, eve)). neg(grandparent(dora, finn)).
neg(grandparent(dora, kate)). neg(grandparent(dora, leo)). neg(grandparent(dora, mia)).
neg(grandparent(eve, ada)). neg(grandparent(eve, gus)). neg(grandparent(eve, hana)).
neg(grandparent(eve, ned)). neg(grandparent(finn, finn)). neg(grandparent(finn, hana)).
neg(grandparent(finn, otto)). neg(grandparent(gus, ada)). neg(grandparent(gus, dora)).
neg(grandparent(gus, finn)). neg(grandparent(gus, jill)). neg(grandparent(gus, kate)).
neg(grandparent(gus, leo)). neg(grandparent(gus, mia)). neg(grandparent(hana, ben)).
neg(grandparent(hana, carl)). neg(grandparent(hana, dora)). neg(grandparent(hana, eve)).
neg(grandparent(ivan, abe)). neg(grandparent(ivan, ada)). neg(grandparent(ivan, dora)).
neg(grandparent(ivan, gus)). neg(grandparent(ivan, jill)). neg(grandparent(jill, abe)).
neg(grandparent(jill, cora)). neg(grandparent(jill, ivan)). neg(grandparent(jill, kate)).
neg(grandparent(jill, leo)). neg(grandparent(jill, ned)). neg(grandparent(jill, otto)).
neg(grandparent(kate, hana)). neg(grandparent(kate, kate)). neg(grandparent(kate, leo)).
neg(grandparent(kate, mia)). neg(grandparent(leo, ada)). neg(grandparent(leo, ben)).
neg(grandparent(leo, eve)). neg(grandparent(leo, ivan)). neg(grandparent(leo, kate)).
neg(grandparent(leo, otto)). neg(grandparent(mia, gus)). neg(grandparent(mia, jill)).
neg(grandparent(mia, otto)). neg(grandparent(ned, ada)). neg(grandparent(ned, dora)).
neg(grandparent(ned, hana)). neg(grandparent(ned, mia)). neg(grandparent(ned, otto)).
neg(grandparent(otto, ben)). neg(grandparent(otto, cora)). neg(grandparent(otto, dora)).
neg(grandparent(otto, eve)). neg(grandparent(otto, ned)).

test_pos(grandparent(paul, vic)). test_pos(grandparent(paul, wren)).
test_pos(grandparent(paul, zoe)). test_pos(grandparent(rita, vic)).
test_pos(grandparent(rita, wren)). test_pos(grandparent(rita, zoe)).
test_pos(grandparent(sam, quin)). test_pos(grandparent(uma, quin)).

test_neg(grandparent(paul, quin)). test_neg(grandparent(paul, sam)).
test_neg(grandparent(paul, tess)). test_neg(grandparent(quin, paul)).
test_neg(grandparent(quin, rita)). test_neg(grandparent(quin, sam)).
test_neg(grandparent(quin, zoe)). test_neg(grandparent(rita, quin)).
test_neg(grandparent(rita, sam)). test_neg(grandparent(rita, tess)).
test_neg(grandparent(rita, uma)). test_neg(grandparent(sam, rita)).
test_neg(grandparent(sam, tess)). test_neg(grandparent(sam, uma)). test_neg(grandparent(sam, vic)).
test_neg(grandparent(sam, wren)). test_neg(grandparent(tess, tess)).
test_neg(grandparent(tess, zoe)). test_neg(grandparent(uma, vic)). test_neg(grandparent(uma, wren)).
test_neg(grandparent(uma, zoe)). test_neg(grandparent(vic, quin)).
test_neg(grandparent(wren, paul)). test_neg(grandparent(wren, sam)).
test_neg(grandparent(xena, quin)). test_neg(grandparent(xena, zoe)).
test_neg(grandparent(yan, rita)). test_neg(grandparent(yan, zoe)). test_neg(grandparent(zoe, paul)).
test_neg(grandparent(zoe, yan)).
