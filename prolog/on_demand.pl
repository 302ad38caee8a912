% The shell's facts, which Python writes when a predicate is first called.
:- module(on_demand, [fetch_facts/2]).

% fetch_facts(+Goal, +Stem): put the predicate's facts in place of the clause that called this.
% Stem.wanted asks for them, and Stem.facts appears whole.
fetch_facts(Goal, Stem) :-
    file_name_extension(Stem, wanted, Request),
    file_name_extension(Stem, facts, File),
    (   exists_file(File)
    ->  true
    ;   open(Request, write, Out), close(Out),
        wait_for(File)
    ),
    functor(Goal, Name, Arity),
    functor(Any, Name, Arity),
    % Ctrl-C must not leave half of them.
    sig_atomic(( retractall(user:Any), assert_file(File) )),
    user:Goal.

wait_for(File) :- exists_file(File), !.
wait_for(File) :- sleep(0.01), wait_for(File).

assert_file(File) :-
    setup_call_cleanup(open(File, read, In, [encoding(utf8)]), assert_stream(In), close(In)).

assert_stream(In) :-
    read_term(In, Fact, [module(user)]),
    (   Fact == end_of_file
    ->  true
    ;   assertz(user:Fact), assert_stream(In)
    ).
