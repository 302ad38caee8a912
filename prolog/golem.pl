:- module(golem, [theory/1, candidates/2]).

/** <module> GOLEM: bottom-up induction by relative least general generalisation

After Muggleton and Feng, "Efficient induction of logic programs" (1990). Saturate an example with
the ij-determinate literals that are true of it, generalise it with sampled examples for as long
as no negative is covered, reduce the clause, and go on with the examples that are left.

It departs from the paper in three ways.

  - A determinate literal binds its variables in just one way, so a variable is named by how it
    is reached, and each literal is true or false of each example by itself. The rlgg of a clause
    and an example is then the literals that are true of the example: a test whose constants
    differ is dropped, and so is same/2 where the example needs two variables. Terms are
    anti-unified in the same way, since each subterm is a variable too: a functor stays where the
    examples share it, and one variable stands wherever they have the same pair of subterms.
  - Positives come in bags. A bag is explained when one of its examples is covered.
  - Reduction weighs literals by their cost, and is repeated to give rival clauses.

A set of examples is an integer, with a bit for each. The other terms are these.

  | variable | `arg(N)` of the head, or `out(Step, N)`, counting from 0                    |
  | literal  | `step(Mode, Inputs, Constants)`, whose outputs are new variables            |
  |          | `test(Mode, Inputs, Constants, Outputs)`, with no new variable              |
  |          | `same(Variable, Variable)`                                                  |
  | clause   | a list of `lit(Literal, Cost, Cover)`. A literal implies the steps that its |
  |          | variables name, and its Cover is the set of examples that it is true of     |

A task is a list of `Key-Value` pairs, with these keys.

  | head       | the types of the target's arguments                                           |
  | modes      | a list of `mode(Mode, InputTypes, OutputTypes, Recursive)`                    |
  | examples   | a list that holds the arguments of each positive, in the order of their bits  |
  | bags       | a list of sets                                                                |
  | negatives  | a set                                                                         |
  | depth, inputs, noise, seed | i, j, the negatives that a clause may cover, and the seed     |
  | limit      | the most goals that a saturation may ask about                                |
  | answers    | called with a list of `Mode-InputValues`, gives for each a list of            |
  |            | `answer(Constants, OutputValues, Cost)`                                       |
  | covers     | called with a list of literals, gives each one's set, or `indeterminate` for  |
  |            | a step that has several answers in some example                               |
  | noises     | for `theory`, the values of noise to try in each round                        |
  | choose     | for `theory`, called with `round(Offers, Sample)`, gives the bags that remain |
  | trace      | if given, called with each `event(Name, Example, Literals, Bags)`             |
*/

:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(golem/saturation).
:- use_module(golem/reduction).

:- set_prolog_flag(optimise, true).
:- meta_predicate theory(:), candidates(:, -).

sample_size(12).        % bags drawn in one round
rival_rlggs(3).         % kept for one seed
rival_clauses(40).      % for one seed

%!  theory(:Task) is det.
%
%   Greedy covering. Each round offers rival clauses to the task's `choose`, which keeps one, and
%   answers with the bags that are still to be explained.

theory(Options) :-
    task(Options, Task),
    cover(Task.bags, Task).

cover([], _) :- !.
cover(Bags, Task) :-
    sample(Bags, Sample),
    findall(Offer, offer(Task, Bags, Sample, Offer), Offers),
    once(call(Task.module:Task.choose, round(Offers, Sample), Rest)),
    cover(Rest, Task).

%   A clause as `Literal-Cover` pairs: a reduction of the best rlgg, at each level of noise.
offer(Strict, Bags, Sample, Offer) :-
    member(Noise, Strict.noises),
    Task = Strict.put(noise, Noise),
    findall(Rlgg, ( example(Sample, Seed), best_pair(Task, Bags, Seed, Rlgg) ), Pairs),
    best_first(Pairs, Bags, [Pair|_]),
    climb(Task, Bags, Pair, General),
    rivals(Task, [General], Bags, Clauses),
    member(Clause, Clauses),
    findall(Literal-Cover, member(lit(Literal, _, Cover), Clause), Offer).

best_pair(Task, Bags, Seed, Rlgg) :-
    pairs(Task, Bags, Seed, [Rlgg|_]).

%!  candidates(:Task, -Bodies:list) is det.
%
%   Many consistent clauses: those that explain the most bags first, and of them the cheapest.
%   A clause for all the bags must explain the smallest, so each example of that one is a seed.

candidates(Options, Bodies) :-
    task(Options, Task),
    sorted_by(size, Task.bags, Bags),
    seed_bags(Bags, Task, Clauses0),
    ranked(Clauses0, Bags, Clauses),
    maplist(body, Clauses, Bodies).

seed_bags([], _, []).
seed_bags([Bag|Bags], Task, Clauses) :-
    findall(Clause, ( example([Bag], Seed), seed_clause(Task, Seed, Clause) ), Found),
    (   ranked(Found, Bags, [Best|_])
    ->  unexplained(Best, Bags, Rest)
    ;   Rest = Bags
    ),
    append(Found, More, Clauses),
    seed_bags(Rest, Task, More).

seed_clause(Task, Seed, Clause) :-
    Bags = Task.bags,
    pairs(Task, Bags, Seed, Pairs),
    rival_rlggs(Count),
    first(Count, Pairs, Best),
    maplist(climb(Task, Bags), Best, Climbed),
    best_first(Climbed, Bags, Generals),
    rivals(Task, Generals, Bags, Clauses),
    member(Clause, Clauses).

                 /*******************************
                 *        GENERALISATION        *
                 *******************************/

%!  rlgg(+Clause, +Example:integer, -General) is det.
%
%   General is the least general clause that subsumes Clause and covers Example.

rlgg([], _, []).
rlgg([Lit|Lits], Example, General) :-
    Lit = lit(_, _, Cover),
    (   getbit(Cover, Example) =:= 1
    ->  General = [Lit|More]
    ;   General = More
    ),
    rlgg(Lits, Example, More).

%   The consistent rlggs of Seed and a sampled example, best first, or else Seed's saturation.
%   Fails if even that covers negatives.
pairs(Task, Bags, Seed, Rlggs) :-
    saturation(Task, Seed, Clause),
    (   consistent(Task, Clause)
    ->  report(Task, saturated, Seed, Clause)
    ;   report(Task, inconsistent, Seed, Clause),
        fail
    ),
    (   generalisations(Task, Bags, Clause, Rlggs),
        Rlggs = [_|_]
    ->  true
    ;   Rlggs = [Clause]
    ).

climb(Task, Bags, Clause, General) :-
    report(Task, generalised, none, Clause),
    (   generalisations(Task, Bags, Clause, [Better|_])
    ->  climb(Task, Bags, Better, General)
    ;   General = Clause
    ).

generalisations(Task, Bags, Clause, Rlggs) :-
    unexplained(Clause, Bags, Left),
    sample(Left, Sample),
    findall(Example, example(Sample, Example), Examples),
    maplist(rlgg(Clause), Examples, All),
    include(consistent(Task), All, Consistent),
    best_first(Consistent, Bags, Rlggs).

%   Of two that explain as many bags, the longer shows that its examples have more in common.
best_first(Clauses, Bags, Sorted) :-
    sorted_by(likeness(Bags), Clauses, Sorted).

likeness(Bags, Clause, Left-Order) :-
    unexplained_count(Bags, Clause, Left),
    length(Clause, Length),
    Order is -Length.

                 /*******************************
                 *            RIVALS            *
                 *******************************/

rivals(Task, Generals, Bags, Clauses) :-
    rival_clauses(Total),
    length(Generals, Count),
    Share is ceiling(Total / Count),
    maplist(reductions(Task.negatives, Task.noise, Share), Generals, Lists),
    append(Lists, Reduced),
    ranked(Reduced, Bags, Clauses),
    Clauses = [Best|_],
    report(Task, reduced, none, Best).

ranked(Clauses, Bags, Sorted) :-
    sorted_by(merit(Bags), Clauses, Sorted).

merit(Bags, Clause, Left-Cost) :-
    unexplained_count(Bags, Clause, Left),
    clause_cost(Clause, Cost).

body(Clause, Literals) :-
    maplist(arg(1), Clause, Literals).

                 /*******************************
                 *       SETS OF EXAMPLES       *
                 *******************************/

consistent(Task, Clause) :-
    covered(Clause, Task.negatives, Covered),
    popcount(Covered) =< Task.noise.

unexplained(Clause, Bags, Left) :-
    covered(Clause, -1, Cover),
    include(disjoint(Cover), Bags, Left).

unexplained_count(Bags, Clause, Count) :-
    unexplained(Clause, Bags, Left),
    length(Left, Count).

disjoint(Set, Other) :-
    Set /\ Other =:= 0.

size(Set, Size) :-
    Size is popcount(Set).

example(Bags, Example) :-
    member(Bag, Bags),
    Bag > 0,
    First is lsb(Bag),
    Last is msb(Bag),
    between(First, Last, Example),
    getbit(Bag, Example) =:= 1.

sample(Bags, Sample) :-
    sample_size(Size),
    (   length(Bags, Count), Count =< Size
    ->  Sample = Bags
    ;   random_permutation(Bags, Shuffled),
        first(Size, Shuffled, Sample)
    ).

%   Ties fall to the standard order of terms, so the result never depends on a sample's order.
sorted_by(Key, Items, Sorted) :-
    map_list_to_pairs(Key, Items, Keyed),
    sort(Keyed, Pairs),
    pairs_values(Pairs, Sorted).

first(Count, List, First) :-
    (   length(First, Count), append(First, _, List)
    ->  true
    ;   First = List
    ).

task(Module:Options, Task) :-
    trie_new(Memo),
    dict_pairs(Task, task, [module-Module, memo-Memo|Options]),
    set_random(seed(Task.seed)).

report(Task, Name, Example, Clause) :-
    (   get_dict(trace, Task, Trace)
    ->  exclude(disjoint_clause(Clause), Task.bags, Explained),
        length(Explained, Bags),
        body(Clause, Body),
        call(Task.module:Trace, event(Name, Example, Body, Bags))
    ;   true
    ).

disjoint_clause(Clause, Bag) :-
    covered(Clause, Bag, 0).
