:- use_module(library(plunit)).
:- use_module('../golem').
:- use_module('../golem/reduction').
:- use_module('../golem/saturation').

:- begin_tests(golem).

% The background. A mode is named by its predicate, whose inputs come first.

female(X) :- member(X, [ann, mary, eve]).
parent(X, Y) :- member(X-Y, [ann-mary, ann-tom, tom-eve, tom-ian]).
mother(X, Y) :- member(X-Y, [a1-a2, a2-a3, a3-a4, b1-b2, b2-b3]).
child(X, Y) :- parent(X, Y).
components([Head|Tail], Head, Tail).
member_of(X, List) :- memberchk(X, List).
colour(X, Colour) :- member(X-Colour, [1-red, 2-red, 3-blue, 4-blue]).
shape(X, Shape) :- member(X-Shape, [1-round, 2-square, 3-round, 4-square]).

solution(constant(Name), Inputs, Constant, []) :- !,
    append(Inputs, [Constant], Args),
    apply(Name, Args).
solution(Name/Count, Inputs, none, Outputs) :-
    length(Outputs, Count),
    append(Inputs, Outputs, Args),
    apply(Name, Args).

answers(Mode-Inputs, Answers) :-
    findall(answer(Constant, Outputs, 1), solution(Mode, Inputs, Constant, Outputs), Answers).

value(Example, arg(N), Value) :-
    nth0(N, Example, Value).
value(Example, out(Step, N), Value) :-
    outputs(Example, Step, Outputs),
    nth0(N, Outputs, Value).

outputs(Example, step(Mode, Inputs, Constant), Outputs) :-
    maplist(value(Example), Inputs, Values),
    solution(Mode, Values, Constant, Outputs).

holds(Example, step(Mode, Inputs, Constant)) :-
    outputs(Example, step(Mode, Inputs, Constant), _).
holds(Example, test(Mode, Inputs, Constant, Outputs)) :-
    maplist(value(Example), Outputs, Values),
    outputs(Example, step(Mode, Inputs, Constant), Values).
holds(Example, same(Left, Right)) :-
    value(Example, Left, Value),
    value(Example, Right, Value).

cover(Examples, Step, indeterminate) :-
    member(Example, Examples),
    findall(Outputs, outputs(Example, Step, Outputs), [_, _|_]),
    !.
cover(Examples, Literal, Cover) :-
    aggregate_all(sum(1 << N), ( nth0(N, Examples, Row), once(holds(Row, Literal)) ), Cover).

% The theory in which each round's first offer is kept.
bodies(Options, Bodies) :-
    memberchk(bags-Bags, Options),
    memberchk(noise-Noise, Options),
    State = kept([], Bags),
    theory([noises-[Noise], choose-keep_first(State)|Options]),
    arg(1, State, Bodies).

keep_first(State, round(Offers, Sample), Left) :-
    State = kept(Earlier, Bags),
    (   Offers = [Offer|_]
    ->  pairs_keys_values(Offer, Body, Covers),
        exclude([Bag]>>forall(member(Cover, Covers), Bag /\ Cover =\= 0), Bags, Left),
        nb_setarg(1, State, [Body|Earlier])
    ;   subtract(Bags, Sample, Left)
    ),
    nb_setarg(2, State, Left).

options(Head, Modes, Positives, Negatives, Changes, Options) :-
    append(Positives, Negatives, Examples),
    findall(Bag, ( nth0(N, Positives, _), Bag is 1 << N ), Bags),
    length(Positives, Start),
    length(Examples, End),
    Set is (1 << End) - (1 << Start),
    Usual = _{ head:Head, modes:Modes, examples:Positives, bags:Bags, negatives:Set,
               depth:2, inputs:2, noise:0, seed:0, limit:1000,
               answers:maplist(answers), covers:maplist(cover(Examples)) },
    dict_pairs(Usual.put(Changes), _, Options).

saturated(Options, Clause, Literals) :-
    golem:task(plunit_golem:Options, Task),
    saturation(Task, 0, Clause),
    maplist(arg(1), Clause, Literals).

daughters(Changes, Options) :-
    options([p, p], [mode(female/0, [p], [], false), mode(parent/0, [p, p], [], false)],
            [[mary, ann], [eve, tom]], [[tom, ann], [eve, ann]], Changes, Options).

grandmothers(Changes, Options) :-
    options([p, p], [mode(mother/1, [p], [p], false)],
            [[a1, a3], [a2, a4], [b1, b3]], [[a1, a2], [a1, a4], [a1, b3]], Changes, Options).

blocks(Positives, Negatives, Changes, Options) :-
    options([b], [mode(constant(colour), [b], [], false), mode(constant(shape), [b], [], false)],
            Positives, Negatives, Changes, Options).

test(saturation_holds_all_that_is_true_of_the_example) :-
    daughters(_{}, Options),
    saturated(Options, _, Literals),
    assertion(Literals == [ test(female/0, [arg(0)], none, []),
                            test(female/0, [arg(1)], none, []),
                            test(parent/0, [arg(1), arg(0)], none, []) ]).

test(rlgg_keeps_what_two_examples_share) :-
    daughters(_{}, Options),
    saturated(Options, Clause, _),
    golem:rlgg(Clause, 1, General),
    assertion(General = [ lit(test(female/0, [arg(0)], _, _), _, _),
                          lit(test(parent/0, [arg(1), arg(0)], _, _), _, _) ]).

test(rlgg_drops_a_test_whose_constants_differ, Name-Constant == colour-red) :-
    blocks([[1], [2]], [[3]], _{}, Options),
    saturated(Options, Clause, [_, _]),
    golem:rlgg(Clause, 1, [lit(test(constant(Name), _, Constant, _), _, _)]).

test(daughter, Bodies == [[ test(female/0, [arg(0)], none, []),
                            test(parent/0, [arg(1), arg(0)], none, []) ]]) :-
    daughters(_{}, Options),
    bodies(Options, Bodies).

test(grandmother, Bodies == [[test(mother/1, [Mother], none, [arg(1)])]]) :-
    Mother = out(step(mother/1, [arg(0)], none), 0),
    grandmothers(_{}, Options),
    bodies(Options, Bodies).

test(depth_bounds_the_chain_of_steps, Bodies == []) :-
    grandmothers(_{depth:0}, Options),
    bodies(Options, Bodies).

test(an_indeterminate_step_is_left_out, Literals == []) :-
    options([p], [mode(child/1, [p], [p], false)], [[ann]], [[eve]], _{}, Options),
    saturated(Options, _, Literals).

test(member_has_a_base_and_a_recursive_clause) :-
    findall([X, L], ( member(L, [[a], [b, a], [c, b, a], [a, c]]), member(X, L) ), Positives),
    options([item, list],
            [mode(components/2, [list], [item, list], false),
             mode(member_of/0, [item, list], [], true)],
            Positives, [[a, []], [b, [a]], [c, [b, a]], [b, [a, c]], [d, [c, b, a]]], _{}, Options),
    bodies(Options, Bodies),
    Step = step(components/2, [arg(1)], none),
    msort(Bodies, Sorted),
    assertion(Sorted == [ [same(arg(0), out(Step, 0))],
                          [test(member_of/0, [arg(0), out(Step, 1)], none, [])] ]).

test(covering_makes_a_clause_for_each_kind, Count == 2) :-
    blocks([[1], [4]], [[2], [3]], _{}, Options),
    bodies(Options, Bodies),
    length(Bodies, Count).

test(one_example_of_a_bag_is_enough, Best == [test(constant(colour), [arg(0)], red, [])]) :-
    blocks([[1], [2], [4]], [[3]], _{bags:[0b001, 0b110]}, Options),
    candidates(Options, [Best|_]).

test(a_single_example_has_rival_reductions, Count == 2) :-
    blocks([[1]], [[4]], _{}, Options),
    candidates(Options, Bodies),
    assertion(maplist([[_]]>>true, Bodies)),
    length(Bodies, Count).

test(noise_lets_a_clause_cover_a_negative, Body = [_]) :-
    daughters(_{noise:1}, Options),
    bodies(Options, [Body]).

test(reduction_drops_a_literal_that_later_ones_make_needless, Names == [b, c]) :-
    Clause = [lit(a, cost(1, []), 0b1001), lit(b, cost(3, []), 0b1100), lit(c, cost(3, []), 0b0011)],
    reductions(0b1111, 0, 1, Clause, [Reduction]),
    maplist(arg(1), Reduction, Names).

test(a_shared_step_is_paid_for_once, Cost =:= 7) :-
    clause_cost([lit(a, cost(1, [up-4]), 0), lit(b, cost(2, [up-4]), 0)], Cost).

:- end_tests(golem).
