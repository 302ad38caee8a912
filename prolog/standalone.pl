:- module(ilpwrap_standalone, [without_python/2]).

/** <module> The commonest of Python's answers, for a file of facts

A file from `ilpwrap facts` cannot hold every token of every text, nor every node's place in every
scope. These stand in where there is no Python to ask, and tests hold them to its answers.

The file supplies the vocabulary's own regular expressions, as text_pattern(Name, Expression).
*/

:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [nth1/3, reverse/2]).
:- use_module(library(solution_sequences), [call_nth/2, limit/2]).
:- autoload(library(pcre), [re_foldl/6, re_matchsub/4]).
:- use_module(dom).

:- meta_predicate without_python(:, -).

%!  without_python(:Call, -Answers:list) is semidet.
%
%   Fails for a call that only Python can answer.

without_python(Page:Call, Answers) :-
    functor(Call, Name, _),
    memberchk(Name, [token, pattern, before_pattern, depth, nth]),
    findall(Answer, once(answer(Call, Page, Answer)), Answers).

answer(token(Text, Kind, Number), Page, Token) :-
    Page:text_pattern(Kind, Expression),
    re_foldl(add_match, Expression, Text, [], FromEnd, [ucp(true)]),
    (   Number > 0
    ->  reverse(FromEnd, Tokens),
        nth1(Number, Tokens, Token)
    ;   Place is -Number,
        nth1(Place, FromEnd, Token)
    ).
answer(pattern(Text, Shape), Page, Value) :-
    first_shaped(Page, Text, Shape, _, Part),
    until(Part, "", Value).
answer(before_pattern(Text, Shape), Page, Value) :-
    first_shaped(Page, Text, Shape, Before, _),
    until(Before, "", Value).
answer(depth(Scope, Node), Page, Depth) :-
    \+ Page:page_node(Node, json, _, _),
    depth(Page, Scope, Node, Depth).
answer(nth(Scope, Node), Page, Number) :-
    Page:page_node(Node, Kind, _, _),
    limit(50, call_nth(alike(Kind, Page, Scope, Node, Other), Number)),
    Other == Node.

add_match(Match, Parts, [Part|Parts]) :-
    get_dict(0, Match, Part).

first_shaped(Page, Text, Shape, Before, Part) :-
    string_chars(Shape, Marks),
    maplist(mark_pattern(Page), Marks, Pieces),
    atomic_list_concat(Pieces, Inner),
    format(string(Expression), "^(.*?)(~w)", [Inner]),
    re_matchsub(Expression, Text, Match, [ucp(true), dotall(true)]),
    get_dict(1, Match, Before),
    get_dict(2, Match, Part).

mark_pattern(Page, Mark, Expression) :-
    (   Page:text_pattern(Mark, Expression)
    ->  true
    ;   char_code(Mark, Code),
        format(string(Expression), "\\x{~16r}", [Code])
    ).

depth(Page, Scope, Node, Depth) :-
    (   is_top(Page, Scope, Node)
    ->  Depth = 0
    ;   Page:page_node(Node, _, Parent, _),
        depth(Page, Scope, Parent, Above),
        Depth is Above + 1
    ).

is_top(_, Node, Node).
is_top(Page, run(First, Last), Node) :-
    between(First, Last, Node),
    Page:page_node(First, _, Parent, _),
    Page:page_node(Node, _, Parent, _).

alike(text, Page, Scope, _, Other) :-
    text_inside(Page:Scope, Other).
alike(element, Page, Scope, Node, Other) :-
    Page:tag(Node, Tag),
    inside(Page:Scope, Other),
    Page:tag(Other, Tag).
