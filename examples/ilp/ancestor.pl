:- modeh(*, ancestor(+person, +person)).

% A mode for the target allows recursion.
:- modeb(*, ancestor(+person, +person)).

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

pos(ancestor(abe, ben)). pos(ancestor(abe, cora)). pos(ancestor(abe, gus)).
pos(ancestor(abe, hana)). pos(ancestor(abe, jill)). pos(ancestor(abe, leo)).
pos(ancestor(abe, mia)). pos(ancestor(abe, otto)). pos(ancestor(ada, ben)).
pos(ancestor(ada, cora)). pos(ancestor(ada, gus)). pos(ancestor(ada, hana)).
pos(ancestor(ada, jill)). pos(ancestor(ada, leo)). pos(ancestor(ada, mia)).
pos(ancestor(ada, otto)). pos(ancestor(ben, gus)). pos(ancestor(ben, hana)).
pos(ancestor(ben, leo)). pos(ancestor(ben, mia)). pos(ancestor(carl, eve)).
pos(ancestor(carl, finn)). pos(ancestor(carl, gus)). pos(ancestor(carl, hana)).
pos(ancestor(carl, leo)). pos(ancestor(carl, mia)). pos(ancestor(cora, jill)).
pos(ancestor(cora, otto)). pos(ancestor(dora, eve)). pos(ancestor(dora, finn)).
pos(ancestor(dora, gus)). pos(ancestor(dora, hana)). pos(ancestor(dora, leo)).
pos(ancestor(dora, mia)). pos(ancestor(eve, gus)). pos(ancestor(eve, hana)).
pos(ancestor(eve, leo)). pos(ancestor(eve, mia)). pos(ancestor(gus, leo)). pos(ancestor(gus, mia)).
pos(ancestor(ivan, jill)). pos(ancestor(ivan, otto)). pos(ancestor(jill, otto)).
pos(ancestor(kate, leo)). pos(ancestor(kate, mia)). pos(ancestor(ned, otto)).

neg(ancestor(abe, eve)). neg(ancestor(abe, ned)). neg(ancestor(ada, abe)). neg(ancestor(ada, carl)).
neg(ancestor(ada, ivan)). neg(ancestor(ada, ned)). neg(ancestor(ben, ben)).
neg(ancestor(ben, carl)). neg(ancestor(ben, cora)). neg(ancestor(ben, dora)).
neg(ancestor(ben, finn)). neg(ancestor(ben, jill)). neg(ancestor(ben, ned)).
neg(ancestor(carl, abe)). neg(ancestor(carl, ben)). neg(ancestor(carl, ivan)).
neg(ancestor(carl, jill)). neg(ancestor(cora, ada)). neg(ancestor(cora, dora)).
neg(ancestor(cora, eve)). neg(ancestor(cora, ivan)). neg(ancestor(cora, mia)).
neg(ancestor(cora, ned)). neg(ancestor(dora, carl)). neg(ancestor(dora, cora)).
neg(ancestor(dora, dora)). neg(ancestor(dora, ned)). neg(ancestor(eve, ada)).
neg(ancestor(eve, ben)). neg(ancestor(eve, dora)). neg(ancestor(eve, eve)).
neg(ancestor(eve, jill)). neg(ancestor(finn, abe)). neg(ancestor(finn, ben)).
neg(ancestor(finn, cora)). neg(ancestor(finn, ivan)). neg(ancestor(finn, mia)).
neg(ancestor(gus, abe)). neg(ancestor(gus, ben)). neg(ancestor(gus, hana)).
neg(ancestor(gus, jill)). neg(ancestor(hana, abe)). neg(ancestor(hana, ben)).
neg(ancestor(hana, gus)). neg(ancestor(hana, jill)). neg(ancestor(hana, kate)).
neg(ancestor(hana, leo)). neg(ancestor(ivan, abe)). neg(ancestor(ivan, carl)).
neg(ancestor(ivan, cora)). neg(ancestor(ivan, gus)). neg(ancestor(ivan, ivan)).
neg(ancestor(ivan, kate)). neg(ancestor(jill, ben)). neg(ancestor(jill, carl)).
neg(ancestor(jill, dora)). neg(ancestor(jill, finn)). neg(ancestor(jill, hana)).
neg(ancestor(jill, jill)). neg(ancestor(kate, abe)). neg(ancestor(kate, ada)).
neg(ancestor(kate, carl)). neg(ancestor(kate, finn)). neg(ancestor(kate, gus)).
neg(ancestor(kate, jill)). neg(ancestor(kate, kate)). neg(ancestor(kate, ned)).
neg(ancestor(leo, carl)). neg(ancestor(leo, cora)). neg(ancestor(leo, gus)).
neg(ancestor(leo, leo)). neg(ancestor(mia, abe)). neg(ancestor(mia, gus)). neg(ancestor(mia, jill)).
neg(ancestor(mia, leo)). neg(ancestor(mia, mia)). neg(ancestor(mia, ned)). neg(ancestor(ned, abe)).
neg(ancestor(ned, ada)). neg(ancestor(ned, ben)). neg(ancestor(ned, leo)). neg(ancestor(ned, mia)).
neg(ancestor(otto, abe)). neg(ancestor(otto, ben)). neg(ancestor(otto, cora)).
neg(ancestor(otto, dora)). neg(ancestor(otto, finn)). neg(ancestor(otto, gus)).
neg(ancestor(otto, kate)). neg(ancestor(otto, otto)).

test_pos(ancestor(paul, quin)). test_pos(ancestor(paul, sam)). test_pos(ancestor(paul, tess)).
test_pos(ancestor(paul, vic)). test_pos(ancestor(paul, wren)). test_pos(ancestor(paul, zoe)).
test_pos(ancestor(rita, quin)). test_pos(ancestor(rita, sam)). test_pos(ancestor(rita, tess)).
test_pos(ancestor(rita, vic)). test_pos(ancestor(rita, wren)). test_pos(ancestor(rita, zoe)).
test_pos(ancestor(sam, quin)). test_pos(ancestor(sam, vic)). test_pos(ancestor(sam, wren)).
test_pos(ancestor(tess, zoe)). test_pos(ancestor(uma, quin)). test_pos(ancestor(uma, vic)).
test_pos(ancestor(uma, wren)). test_pos(ancestor(vic, quin)). test_pos(ancestor(xena, quin)).
test_pos(ancestor(yan, zoe)).

test_neg(ancestor(paul, uma)). test_neg(ancestor(paul, xena)). test_neg(ancestor(paul, yan)).
test_neg(ancestor(quin, tess)). test_neg(ancestor(quin, vic)). test_neg(ancestor(quin, yan)).
test_neg(ancestor(quin, zoe)). test_neg(ancestor(sam, sam)). test_neg(ancestor(sam, tess)).
test_neg(ancestor(vic, paul)). test_neg(ancestor(vic, tess)). test_neg(ancestor(xena, paul)).
test_neg(ancestor(xena, vic)). test_neg(ancestor(xena, zoe)). test_neg(ancestor(yan, sam)).
test_neg(ancestor(yan, yan)).
