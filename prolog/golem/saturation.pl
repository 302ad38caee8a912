:- module(golem_saturation, [saturation/3]).

/** <module> The ij-determinate saturation of an example

golem.pl describes tasks, literals and clauses. Here a variable is known as
`var(Name, Type, Value, Steps)`: its value in the example, and the `Step-Cost` pairs that reach it.
*/

:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).

:- set_prolog_flag(optimise, true).

%!  saturation(+Task, +Example:integer, -Clause) is det.
%
%   Clause is the most specific that covers Example, with no variable more than i steps from
%   the head, and no step with more than j inputs.
%
%   @error resource_error(saturation) if one layer needs more than Task.limit goals.

saturation(Task, Example, Clause) :-
    nth0(Example, Task.examples, Values),
    findall(var(arg(N), Type, Value, []),
            ( nth0(N, Values, Value), nth0(N, Task.head, Type) ),
            Head),
    findall(Same, same([], Head, Same), Sames),
    measured(Task, Sames, Lits),
    layers(0, Task, Values, [], Head, More),
    append(Lits, More, Clause).

%   Each layer holds the literals that use a variable of the layer before.
layers(_, _, _, _, [], []) :- !.
layers(Depth, Task, Example, Old, New, Clause) :-
    append(Old, New, Known),
    facts(Task, Example, Known, Facts),
    findall(Test, test(Facts, Known, New, Test), Tests),
    findall(Step-Outputs, step(Task, Depth, Facts, New, Step, Outputs), Pairs),
    pairs_keys_values(Pairs, Proposed, OutputLists),
    measured(Task, Proposed, Measured),
    determinate(Measured, OutputLists, Steps, Reached),
    fresh(Reached, Task, Known, Fresh, Sames),
    measured(Task, Tests, TestLits),
    Deeper is Depth + 1,
    layers(Deeper, Task, Example, Known, Fresh, More),
    append([TestLits, Steps, Sames, More], Clause).

%   What the background says of the known values, as fact(Mode, Inputs, Answer).
facts(Task, Example, Known, Facts) :-
    Limit = Task.limit,
    findall(Goal, limit(Limit, goal(Task.modes, Known, Goal)), Goals),
    (   length(Goals, Limit)
    ->  resource_error(saturation)
    ;   true
    ),
    maplist(question, Goals, Questions),
    remembered(Task, answers, Questions, AnswerLists),
    pairs_keys_values(Pairs, Goals, AnswerLists),
    findall(fact(Mode, Inputs, Answer),
            ( member((Mode-Inputs)-Answers, Pairs),
              member(Answer, Answers),
              \+ circular(Mode, Inputs, Answer, Example)
            ),
            Facts).

goal(Modes, Known, Mode-Inputs) :-
    member(Mode, Modes),
    Mode = mode(_, InputTypes, _, _),
    maplist(typed(Known), InputTypes, _, Inputs).

typed(Known, Type, Value, Variable) :-
    Variable = var(_, Type, Value, _),
    member(Variable, Known).

question(mode(Mode, _, _, _)-Inputs, Mode-Values) :-
    maplist(arg(3), Inputs, Values).

%   An example must not be explained by itself, or by its own arguments in another order.
circular(mode(_, _, _, true), Inputs, answer(_, Outputs, _), Example) :-
    maplist(arg(3), Inputs, Values),
    append(Values, Outputs, Arguments),
    msort(Arguments, Sorted),
    msort(Example, Sorted).

%   A literal whose variables are all bound is determinate, however many answers its mode has.
test(Facts, Known, New, lit(test(Mode, InputNames, Constants, OutputNames), Cost, _)) :-
    member(fact(mode(Mode, _, OutputTypes, _), Inputs, answer(Constants, Values, Own)), Facts),
    maplist(typed(Known), OutputTypes, Values, Outputs),
    append(Inputs, Outputs, Variables),
    uses(New, Variables),
    names(Inputs, InputNames),
    names(Outputs, OutputNames),
    reach(Variables, Steps),
    Cost = cost(Own, Steps).

step(Task, Depth, Facts, New, lit(Step, cost(0, Steps), _), Outputs) :-
    Depth < Task.depth,
    Most = Task.inputs,
    member(fact(mode(Mode, _, Types, _), Inputs, answer(Constants, Values, Own)), Facts),
    Types = [_|_],
    length(Inputs, Count),
    Count =< Most,
    uses(New, Inputs),
    names(Inputs, Names),
    Step = step(Mode, Names, Constants),
    reach(Inputs, Earlier),
    sort([Step-Own|Earlier], Steps),
    findall(var(out(Step, N), Type, Value, Steps),
            ( nth0(N, Values, Value), nth0(N, Types, Type) ),
            Outputs).

determinate([], [], [], []).
determinate([Lit|Lits], [Outputs|OutputLists], Steps, Reached) :-
    (   Lit = lit(_, _, indeterminate)
    ->  determinate(Lits, OutputLists, Steps, Reached)
    ;   Steps = [Lit|MoreSteps],
        append(Outputs, MoreReached, Reached),
        determinate(Lits, OutputLists, MoreSteps, MoreReached)
    ).

%   A variable that equals an earlier one in every example where it has a value is not fresh:
%   nothing new can be said of it.
fresh([], _, _, [], []).
fresh([Variable|Reached], Task, Known, Fresh, Clause) :-
    findall(Same, same(Known, [Variable], Same), Proposed),
    measured(Task, Proposed, Sames),
    Variable = var(out(Step, _), _, _, _),
    remembered(Task, covers, [Step], [Cover]),
    (   memberchk(lit(Literal, Cost, Cover), Sames)
    ->  Clause = [lit(Literal, Cost, Cover)|More],
        fresh(Reached, Task, Known, Fresh, More)
    ;   Fresh = [Variable|MoreFresh],
        append(Sames, More, Clause),
        fresh(Reached, Task, [Variable|Known], MoreFresh, More)
    ).

same(Known, New, lit(same(Earlier, Name), cost(1, Steps), _)) :-
    append(Before, [Variable|_], New),
    Variable = var(Name, Type, Value, _),
    ( typed(Known, Type, Value, Other) ; typed(Before, Type, Value, Other) ),
    Other = var(Earlier, _, _, _),
    reach([Other, Variable], Steps).

uses(New, Variables) :-
    (   Variables == []
    ->  New = [var(arg(_), _, _, _)|_]
    ;   member(Variable, Variables), memberchk(Variable, New)
    ->  true
    ).

names(Variables, Names) :-
    maplist(arg(1), Variables, Names).

reach(Variables, Steps) :-
    maplist(arg(4), Variables, Lists),
    append(Lists, All),
    sort(All, Steps).

measured(Task, Lits, Lits) :-
    maplist(arg(1), Lits, Literals),
    remembered(Task, covers, Literals, Covers),
    maplist(arg(3), Lits, Covers).

%   Ask the task's `answers` or `covers` in one call, and only what it was never asked before.
remembered(Task, Key, Questions, Replies) :-
    Memo = Task.memo,
    exclude(known(Memo), Questions, Unknown0),
    sort(Unknown0, Unknown),
    (   Unknown == []
    ->  true
    ;   get_dict(Key, Task, Ask),
        Module = Task.module,
        once(call(Module:Ask, Unknown, Found)),
        maplist(trie_insert(Memo), Unknown, Found)
    ),
    maplist(trie_lookup(Memo), Questions, Replies).

known(Memo, Question) :-
    trie_lookup(Memo, Question, _).
