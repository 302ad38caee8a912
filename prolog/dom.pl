:- module(ilpwrap_dom,
          [ inside/2, text_inside/2, back_from/2, back_among/4, json_inside/3,
            delimited/4, until/3, after_last/3, before_last/3, split/3, contains/2,
            from_python/2
          ]).

/** <module> A page's nodes, and the relations between strings

The page is facts in the caller's module, as ilpwrap/vocabulary/facts.py exports them:

  - page_node(Node, Kind, Parent, Last)
    Nodes are numbered from 1 in document order, so Node and all that it holds are Node..Last.
    Kind is `element`, `text` or `json`. JSON stands inside the element that holds it.
  - json_top(Source, Top)
    Top is the outermost value of a piece of JSON.
  - python_answers(Call, Answers)
    What the vocabulary's Python makes of Call.

A scope is a node, or run(Anchor, Last): the anchor and its later siblings, as far as node Last.
*/

:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(lists), [member/2]).
:- set_prolog_flag(optimise, true).

:- thread_local kept/3.

:- meta_predicate
    inside(:, ?),
    text_inside(:, ?),
    back_from(:, ?),
    back_among(:, -, +, 0),
    json_inside(:, ?, ?),
    from_python(:, ?).

%!  inside(:Scope, ?Element) is nondet.
%!  text_inside(:Scope, ?Text) is nondet.
%
%   The scope's nodes, its own included, in document order.

inside(Page:Scope, Element) :-
    scope_node(Page, Scope, element, Element).

text_inside(Page:Scope, Text) :-
    scope_node(Page, Scope, text, Text).

scope_node(Page, Scope, Kind, Node) :-
    scope_span(Page, Scope, _, First, Last),
    between(First, Last, Node),
    Page:page_node(Node, Found, _, _),
    Found == Kind.

scope_span(Page, First, Kind, First, Last) :-
    \+ compound(First),
    !,
    Page:page_node(First, Kind, _, Last).
scope_span(Page, run(First, Last), Kind, First, Last) :-
    Page:page_node(First, Kind, _, _).

%!  back_from(:Scope, ?Element) is nondet.
%
%   The page's elements, from the end of the scope back to the start of the page.

back_from(Page:Scope, Element) :-
    scope_span(Page, Scope, Kind, _, Last),
    Kind \== json,
    count_down(Last, Element),
    Page:page_node(Element, element, _, _).

count_down(From, Number) :-
    between(1, From, Step),
    Number is From + 1 - Step.

%!  back_among(:Scope, -Element, +Key:atom, :Tests) is nondet.
%
%   As back_from/2, but only the elements that pass Tests. Those are found once in a thread, and
%   kept under Key, so the rows of a long table do not each walk back over all the others.

back_among(Page:Scope, Element, Key, Tests) :-
    scope_span(Page, Scope, Kind, _, Last),
    Kind \== json,
    (   nb_current(Key, Passed)
    ->  true
    ;   findall(Element, ( inside(Page:1, Element), once(Tests) ), Elements),
        compound_name_arguments(Passed, elements, Elements),
        nb_setval(Key, Passed)
    ),
    compound_name_arity(Passed, _, Count),
    count_up_to(Passed, Last, 0, Count, Earlier),
    count_down(Earlier, Place),
    arg(Place, Passed, Element).

count_up_to(_, _, Count, Count, Count) :- !.
count_up_to(Sorted, Limit, Least, Most, Count) :-
    Middle is (Least + Most + 1) // 2,
    arg(Middle, Sorted, Number),
    (   Number =< Limit
    ->  count_up_to(Sorted, Limit, Middle, Most, Count)
    ;   Fewer is Middle - 1,
        count_up_to(Sorted, Limit, Least, Fewer, Count)
    ).

%!  json_inside(:Scope, ?Source:string, ?Value) is nondet.
%
%   The values of the scope's JSON from Source. A scope that is JSON has just its own values.

json_inside(Page:Scope, Source, Value) :-
    scope_span(Page, Scope, Kind, First, Last),
    (   Kind == json
    ->  between(First, Last, Value)
    ;   between(First, Last, Top),
        Page:json_top(Source, Top),
        Page:page_node(Top, _, _, End),
        between(Top, End, Value)
    ).

%!  delimited(+Text, +Left, +Right, ?Value:string) is semidet.
%
%   Value stands between the first Left and the first Right after it. An empty delimiter is the
%   start, or the end, of Text. Here and below, Value is trimmed and is not empty.

delimited(Text, Left, Right, Value) :-
    first_split(Text, Left, _, Rest),
    (   empty(Right)
    ->  Inner = Rest
    ;   first_split(Rest, Right, Inner, _)
    ),
    trimmed(Inner, Value).

%!  until(+Text, +Right, ?Value:string) is semidet.
%
%   Value stands before the first Right or, if there is none, is all of Text.

until(Text, Right, Value) :-
    (   \+ empty(Right),
        first_split(Text, Right, Before, _)
    ->  trimmed(Before, Value)
    ;   trimmed(Text, Value)
    ).

%!  after_last(+Text, +Left, ?Value:string) is semidet.
%!  before_last(+Text, +Right, ?Value:string) is semidet.

after_last(Text, Left, Value) :-
    last_split(Text, Left, _, After),
    trimmed(After, Value).

before_last(Text, Right, Value) :-
    last_split(Text, Right, Before, _),
    trimmed(Before, Value).

%!  split(+Text, +Separator, ?Value:string) is nondet.

split(Text, Separator, Value) :-
    (   empty(Separator)
    ->  Piece = Text
    ;   atomic_list_concat(Pieces, Separator, Text),
        member(Piece, Pieces)
    ),
    trimmed(Piece, Value).

%!  contains(+Text, +Part) is semidet.

contains(Text, Part) :-
    string_length(Part, Length),
    once(sub_string(Text, _, Length, _, Part)).

first_split(Text, Mark, Before, After) :-
    string_length(Mark, Length),
    once(sub_string(Text, Start, Length, _, Mark)),
    split_at(Text, Start, Length, Before, After).

last_split(Text, Mark, Before, After) :-
    string_length(Mark, Length),
    Length > 0,
    aggregate_all(max(Start), sub_string(Text, Start, _, _, Mark), Last),
    split_at(Text, Last, Length, Before, After).

split_at(Text, Start, Length, Before, After) :-
    sub_string(Text, 0, Start, _, Before),
    End is Start + Length,
    sub_string(Text, End, _, 0, After).

empty(Text) :-
    string_length(Text, 0).

% A page's texts come with their whitespace collapsed. split_string/4 would also cut at NUL.
trimmed(Text, Value) :-
    (   sub_string(Text, 0, 1, _, " ")
    ->  sub_string(Text, 1, _, 0, Rest),
        trimmed(Rest, Value)
    ;   sub_string(Text, Length, 1, 0, " ")
    ->  sub_string(Text, 0, Length, _, Rest),
        trimmed(Rest, Value)
    ;   \+ empty(Text),
        sub_string(Text, 0, _, 0, Whole),
        Value = Whole
    ).

%!  from_python(:Call, ?Answer) is nondet.
%
%   Call is a goal of the vocabulary without its last argument, and Answer is that argument.
%
%   @error ilpwrap_unanswered(Call) if the facts were written to a file without Call's answers.

from_python(Page:Call, Answer) :-
    (   \+ ground(Call)
    ->  throw(error(instantiation_error, _))
    ;   kept_answers(Page, Call, Answers)
    ->  (   Answers = error(Error)
        ->  throw(error(Error, _))
        ;   member(Answer, Answers)
        )
    ;   throw(error(ilpwrap_unanswered(Call), _))
    ).

% A record's fields ask the same of the same nodes. The engine starts a thread for each page.
kept_answers(Page, Call, Answers) :-
    term_hash(Page:Call, Hash),
    (   kept(Hash, Page:Call, Answers)
    ->  true
    ;   once(Page:python_answers(Call, Answers)),
        assertz(kept(Hash, Page:Call, Answers))
    ).

:- multifile prolog:error_message//1.

prolog:error_message(ilpwrap_unanswered(Call)) -->
    { functor(Call, Name, _) },
    [ '~q is worked out in Python, and these facts lack its answer to ~q.'-[Name, Call], nl,
      'Put the goal in a wrapper, and run: ilpwrap facts PAGE --wrapper WRAPPER'-[]
    ].
