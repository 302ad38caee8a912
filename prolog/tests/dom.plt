:- encoding(utf8).
:- use_module(library(plunit)).
:- use_module('../dom').

:- begin_tests(dom).

% <ul><li>a</li><li>b</li></ul><script>{"k": 1}</script><p></p>, in a root
page_node(1, element, 0, 10).
page_node(2, element, 1, 6).
page_node(3, element, 2, 4).
page_node(4, text, 3, 4).
page_node(5, element, 2, 6).
page_node(6, text, 5, 6).
page_node(7, element, 1, 9).
page_node(8, json, 7, 9).
page_node(9, json, 8, 9).
page_node(10, element, 1, 10).

json_top("ld+json", 8).

python_answers(token("a 12", number, 1), ["12"]).
python_answers(token("a", number, 1), []).

test(inside_has_the_scope_itself, all(Node == [2, 3, 5])) :- inside(2, Node).
test(inside_a_run, all(Node == [5, 7])) :- inside(run(5, 9), Node).
test(inside_checks_a_bound_node, fail) :- inside(2, 10).
test(text_inside, all(Node == [4, 6])) :- text_inside(1, Node).
test(back_from_starts_at_the_scopes_end, all(Node == [5, 3, 2, 1])) :- back_from(2, Node).
test(back_from_json, fail) :- back_from(8, _).
test(json_inside, all(Node == [8, 9])) :- json_inside(1, "ld+json", Node).
test(json_of_another_source, fail) :- json_inside(1, "#data", _).
test(json_outside_the_scope, fail) :- json_inside(2, "ld+json", _).
test(json_scope, all(Node == [9])) :- json_inside(9, "ld+json", Node).

test(back_among_agrees_with_back_from, [forall(between(1, 10, Scope)), Found == Expected]) :-
    findall(Node, ( back_from(Scope, Node), Node > 2 ), Expected),
    findall(Node, back_among(Scope, Node, later_than_two, Node > 2), Found).

cut(delimited("£9 each, £8 each", "£", " each"), ["9"]).
cut(delimited("x] [a]", "[", "]"), ["a"]).
cut(delimited("Price: 9", ":", ""), ["9"]).
cut(delimited("9 kg", "", "kg"), ["9"]).
cut(delimited("[ ]", "[", "]"), []).
cut(delimited("[a", "[", "]"), []).
cut(delimited("价：a\0\b 元", "：", "元"), ["a\0\b"]).
cut(until("a, b", ","), ["a"]).
cut(until("a b", ","), ["a b"]).
cut(after_last("a/b/c", "/"), ["c"]).
cut(after_last("abc", "/"), []).
cut(before_last("aaa", "aa"), ["a"]).
cut(split("1, 2,, 1", ","), ["1", "2", "1"]).
cut(split("a\0\b", ","), ["a\0\b"]).

test(cut, [forall(cut(Call, Expected)), Values == Expected]) :-
    findall(Value, call(Call, Value), Values).

test(contains) :- contains("a b a", "a").
test(does_not_contain, fail) :- contains("a b", "c").

test(python_answer, all(Value == ["12"])) :- from_python(token("a 12", number, 1), Value).
test(python_has_no_answer, fail) :- from_python(token("a", number, 1), _).
test(python_was_not_asked, error(ilpwrap_unanswered(_))) :- from_python(token("b", number, 1), _).
test(python_needs_inputs, error(instantiation_error)) :- from_python(token(_, number, 1), _).

:- end_tests(dom).
