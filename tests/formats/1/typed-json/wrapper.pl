wrapper(format(1), parser(html5)).
page_holds(recipe, one).
schema(recipe, [
    field(name, text, one), field(author, text, one), field(published, date, one),
    field(calories, number, one), field(ingredients, text, many), field(steps, text, many)
]).
required(recipe, name).
record(recipe, Scope, Scope).

% name: the HTML, as text, of the value in the JSON of "ld+json" that has the key "name" and belongs to a "Recipe"
field(recipe, name, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), json_type(Node, "Recipe"),
    json_html(Node, Value).

% author: the HTML, as text, of the value in the JSON of "ld+json" that has the key "name" and belongs to a "Person"
field(recipe, author, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), json_type(Node, "Person"),
    json_html(Node, Value).

% published: the text, as a date in the order ymd, in the language en, of the value in the JSON of "ld+json" that has the key "datePublished"
field(recipe, published, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "datePublished"), json_text(Node, Text),
    to_date(Text, ymd, en, Value).

% calories: the HTML, as text, as a number written like "1,234.5", of the value in the JSON of "ld+json" that has the key "calories"
field(recipe, calories, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "calories"), json_html(Node, Text),
    to_number(Text, "1,234.5", Value).

% ingredients: the HTML, as text, of each value in the JSON of "ld+json" that has the key "recipeIngredient"
field(recipe, ingredients, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "recipeIngredient"), json_html(Node, Value).

% steps: the text of each <p> that comes under the heading "Method" and whose parent has the class "entry"
field(recipe, steps, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, p), heading(Node, "Method"), parent(Node, Parent),
    class(Parent, "entry"), text(Node, Value).

% Witnesses read the same values by other evidence. They change none.
witness(recipe, name, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), beside(Node, "@type", "Recipe"),
    json_html(Node, Value).

witness(recipe, name, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, h1), text(Node, Value).

witness(recipe, name, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), has_key(Node, "author"),
    json_html(Node, Value).

witness(recipe, author, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), key_path(Node, "author"),
    json_html(Node, Value).

witness(recipe, author, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), key_path(Node, "@graph.author"),
    json_html(Node, Value).

witness(recipe, author, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), key_path(Node, "$.@graph.author"),
    json_html(Node, Value).

witness(recipe, ingredients, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, li), heading(Node, "Ingredient"), text(Node, Value).

witness(recipe, ingredients, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, li), parent(Node, Parent), parent(Parent, Grandparent),
    class(Grandparent, "entry"), text(Node, Value).

witness(recipe, ingredients, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, li), parent(Node, Parent), label(Parent, "Ingredient"),
    text(Node, Value).

witness(recipe, steps, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, p), has_word(Node, "and"), parent(Node, Parent),
    tag(Parent, div), text(Node, Value).

% Bookkeeping: how the site looks, and the runners-up with their scores.
template([
    ".single", ">Recipes", ">About", ".meta", ".entry", ">Ingredients", ">Method", ">Try next",
    ">Skillet Flatbread", "#comments", ">Comments"
]).
profile(recipe, name, [pages(3, 3), filled(3, 3), length(12, 18), distinct(3, 3), shapes([words])]).
profile(recipe, author, [
    pages(3, 3), filled(3, 3), length(11, 16), distinct(3, 3), shapes([words])
]).
profile(recipe, published, [pages(3, 3), filled(3, 3), distinct(3, 3)]).
profile(recipe, calories, [pages(3, 3), filled(3, 3), distinct(3, 3)]).
profile(recipe, ingredients, [
    pages(3, 3), filled(3, 3), count(3, 4), length(7, 18), distinct(10, 10), shapes([mixed, words])
]).
profile(recipe, steps, [
    pages(3, 3), filled(3, 3), count(2, 3), length(34, 63), distinct(7, 7), shapes([words])
]).
score(recipe, name, 0, 2.07, [
    agreement(0.61), context(0.7), cost(0.11), likeness(0.3), named(0.35)
]).

alternative(recipe, name, 1, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), beside(Node, "@type", "Recipe"),
    json_html(Node, Value).
score(recipe, name, 1, 1.94, [
    agreement(0.61), context(0.7), cost(-0.02), likeness(0.3), named(0.35)
]).

alternative(recipe, name, 2, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), has_key(Node, "author"),
    json_html(Node, Value).
score(recipe, name, 2, 1.93, [
    agreement(0.61), context(0.7), cost(-0.03), likeness(0.3), named(0.35)
]).

alternative(recipe, name, 3, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), has_key(Node, "datePublished"),
    json_html(Node, Value).
score(recipe, name, 3, 1.93, [
    agreement(0.61), context(0.7), cost(-0.03), likeness(0.3), named(0.35)
]).
score(recipe, author, 0, 1.78, [agreement(0.61), context(0.7), cost(0.11), likeness(0.37)]).

alternative(recipe, author, 1, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), key_path(Node, "author"),
    json_html(Node, Value).
score(recipe, author, 1, 1.75, [agreement(0.61), context(0.7), cost(0.08), likeness(0.37)]).

alternative(recipe, author, 2, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), key_path(Node, "@graph.author"),
    json_html(Node, Value).
score(recipe, author, 2, 1.75, [agreement(0.61), context(0.7), cost(0.08), likeness(0.37)]).

alternative(recipe, author, 3, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "name"), key_path(Node, "$.@graph.author"),
    json_html(Node, Value).
score(recipe, author, 3, 1.75, [agreement(0.61), context(0.7), cost(0.08), likeness(0.37)]).
score(recipe, published, 0, 2.08, [
    agreement(0.61), context(0.7), cost(0.24), likeness(0.37), named(0.17)
]).

alternative(recipe, published, 1, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "datePublished"), json_type(Node, "Recipe"),
    json_text(Node, Text), to_date(Text, ymd, en, Value).
score(recipe, published, 1, 2.0, [
    agreement(0.61), context(0.7), cost(0.16), likeness(0.37), named(0.17)
]).

alternative(recipe, published, 2, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "datePublished"), key_path(Node, "@graph"),
    json_text(Node, Text), to_date(Text, ymd, en, Value).
score(recipe, published, 2, 1.97, [
    agreement(0.61), context(0.7), cost(0.13), likeness(0.37), named(0.17)
]).

alternative(recipe, published, 3, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "datePublished"), key_path(Node, "$.@graph"),
    json_text(Node, Text), to_date(Text, ymd, en, Value).
score(recipe, published, 3, 1.97, [
    agreement(0.61), context(0.7), cost(0.13), likeness(0.37), named(0.17)
]).
score(recipe, calories, 0, 1.96, [
    agreement(0.61), context(0.7), cost(-0.06), likeness(0.37), named(0.35)
]).

alternative(recipe, calories, 1, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "calories"),
    json_type(Node, "NutritionInformation"), json_html(Node, Text),
    to_number(Text, "1,234.5", Value).
score(recipe, calories, 1, 1.88, [
    agreement(0.61), context(0.7), cost(-0.14), likeness(0.37), named(0.35)
]).

alternative(recipe, calories, 2, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "calories"), key_path(Node, "nutrition"),
    json_html(Node, Text), to_number(Text, "1,234.5", Value).
score(recipe, calories, 2, 1.85, [
    agreement(0.61), context(0.7), cost(-0.17), likeness(0.37), named(0.35)
]).

alternative(recipe, calories, 3, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "calories"), key_path(Node, "@graph.nutrition"),
    json_html(Node, Text), to_number(Text, "1,234.5", Value).
score(recipe, calories, 3, 1.85, [
    agreement(0.61), context(0.7), cost(-0.17), likeness(0.37), named(0.35)
]).
score(recipe, ingredients, 0, 2.27, [
    agreement(0.61), context(0.7), cost(0.19), length(0.31), likeness(0.29), named(0.17)
]).

alternative(recipe, ingredients, 1, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "recipeIngredient"), json_type(Node, "Recipe"),
    json_html(Node, Value).
score(recipe, ingredients, 1, 2.19, [
    agreement(0.61), context(0.7), cost(0.11), length(0.31), likeness(0.29), named(0.17)
]).

alternative(recipe, ingredients, 2, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "recipeIngredient"), key_path(Node, "@graph"),
    json_html(Node, Value).
score(recipe, ingredients, 2, 2.16, [
    agreement(0.61), context(0.7), cost(0.08), length(0.31), likeness(0.29), named(0.17)
]).

alternative(recipe, ingredients, 3, Scope, Node, Value) :-
    json_inside(Scope, "ld+json", Node), key(Node, "recipeIngredient"), key_path(Node, "$.@graph"),
    json_html(Node, Value).
score(recipe, ingredients, 3, 2.16, [
    agreement(0.61), context(0.7), cost(0.08), length(0.31), likeness(0.29), named(0.17)
]).
score(recipe, steps, 0, 1.51, [
    agreement(0.61), context(0.7), cost(-0.4), length(0.23), likeness(0.37)
]).

alternative(recipe, steps, 1, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, p), heading(Node, "Method"), parent(Node, Parent),
    starts_with(Parent, "This began as a way to empty the cupboard."), text(Node, Value).
score(recipe, steps, 1, 1.43, [
    agreement(0.61), context(0.7), cost(-0.47), length(0.23), likeness(0.37)
]).

alternative(recipe, steps, 2, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, p), heading(Node, "Method"), parent(Node, Parent),
    parent(Parent, Grandparent), parent(Grandparent, Ancestor), class(Ancestor, "single"),
    text(Node, Value).
score(recipe, steps, 2, 1.41, [
    agreement(0.61), context(0.7), cost(-0.49), length(0.23), likeness(0.37)
]).

alternative(recipe, steps, 3, Scope, Node, Value) :-
    inside(Scope, Node), tag(Node, p), heading(Node, "Method"), parent(Node, Parent),
    parent(Parent, Grandparent), tag(Grandparent, article), text(Node, Value).
score(recipe, steps, 3, 1.39, [
    agreement(0.61), context(0.7), cost(-0.51), length(0.23), likeness(0.37)
]).
