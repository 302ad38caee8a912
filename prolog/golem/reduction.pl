:- module(golem_reduction, [reductions/5, covered/3, clause_cost/2]).

/** <module> Reduction against negatives

An rlgg holds all that its examples have in common, and few of its literals are needed to keep the
negatives out. Reduction uses no positives, so it serves the saturation of a single example too.
golem.pl describes clauses.
*/

:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).

:- set_prolog_flag(optimise, true).

%!  reductions(+Negatives, +Noise, +Count, +Clause, -Reductions:list) is det.
%
%   Up to Count different parts of a consistent Clause, each consistent with no literal to spare.
%   A literal weighs more each time that it is chosen, so later reductions use other evidence.

reductions(Negatives, Noise, Count, Clause, Reductions) :-
    foldl(choice(Negatives), Clause, Choices, []),
    Attempts is Count + Count // 2,
    attempts(Attempts, Count, Choices, Negatives, Noise, [], Reductions).

%   choice(Weight, Price, Admitted, Lit) for each literal that keeps out any negative.
choice(Negatives, Lit) -->
    { Lit = lit(_, _, Cover), Admitted is Cover /\ Negatives },
    (   { Admitted =:= Negatives }
    ->  []
    ;   { clause_cost([Lit], Cost), Price is max(Cost, 0.01) },
        [choice(Price, Price, Admitted, Lit)]
    ).

attempts(Attempts, Count, _, _, _, Found, Found) :-
    ( Attempts =:= 0 ; Count =:= 0 ),
    !.
attempts(Attempts, Count, Choices, Negatives, Noise, Found, Reductions) :-
    chosen(Choices, Negatives, Noise, Chosen),
    sort(1, @>=, Chosen, Heaviest),
    maplist(arg(4), Heaviest, Lits),
    pruned(Lits, Negatives, Noise, Needed),
    sort(Needed, Reduction),
    maplist(make_heavier, Chosen),
    Fewer is Attempts - 1,
    (   memberchk(Reduction, Found)
    ->  attempts(Fewer, Count, Choices, Negatives, Noise, Found, Reductions)
    ;   Left is Count - 1,
        attempts(Fewer, Left, Choices, Negatives, Noise, [Reduction|Found], Reductions)
    ).

make_heavier(Choice) :-
    Choice = choice(Weight, Price, _, _),
    Heavier is Weight + 2 * Price,
    setarg(1, Choice, Heavier).

%   Greedily, the literal that most shrinks the covered negatives for its weight.
chosen(Choices, Covered, Noise, Chosen) :-
    Count is popcount(Covered),
    (   Count =< Noise
    ->  Chosen = []
    ;   Doubt is log(Count + 1),
        best(Choices, Covered, Doubt, 0, none, Best),
        Best = choice(_, _, Admitted, _),
        Still is Covered /\ Admitted,
        Chosen = [Best|More],
        chosen(Choices, Still, Noise, More)
    ).

best([], _, _, _, Best, Best).
best([Choice|Choices], Covered, Doubt, Top, Leader, Best) :-
    Choice = choice(Weight, _, Admitted, _),
    (   Doubt > Top * Weight,       % else it could not lead, even by keeping all out
        Gain is (Doubt - log(popcount(Covered /\ Admitted) + 1)) / Weight,
        Gain > Top
    ->  best(Choices, Covered, Doubt, Gain, Choice, Best)
    ;   best(Choices, Covered, Doubt, Top, Leader, Best)
    ).

pruned([], _, _, []).
pruned([Lit|Lits], Negatives, Noise, Needed) :-
    covered(Lits, Negatives, Without),
    (   popcount(Without) =< Noise
    ->  pruned(Lits, Negatives, Noise, Needed)
    ;   Needed = [Lit|More],
        covered([Lit], Negatives, Left),
        pruned(Lits, Left, Noise, More)
    ).

%!  covered(+Clause, +Examples:integer, -Covered:integer) is det.

covered([], Covered, Covered).
covered([lit(_, _, Cover)|Lits], Examples, Covered) :-
    Left is Examples /\ Cover,
    covered(Lits, Left, Covered).

%!  clause_cost(+Clause, -Cost:number) is det.
%
%   A literal costs `cost(Own, Steps)`. A step that several literals need is paid for once.

clause_cost(Clause, Cost) :-
    costs(Clause, Owns, Shared),
    sort(Shared, Steps),
    pairs_values(Steps, StepCosts),
    sum_list(Owns, Own),
    sum_list(StepCosts, Reach),
    Cost is float(Own + Reach).

costs([], [], []).
costs([lit(_, cost(Own, Steps), _)|Lits], [Own|Owns], Shared) :-
    append(Steps, More, Shared),
    costs(Lits, Owns, More).
