"""A tiny site with written wrappers, and the command line run on it in a process of its own."""

import json
import os
import subprocess
import sys

ILPWRAP = [sys.executable, "-m", "ilpwrap"]
ENVIRONMENT = {**os.environ, "no_proxy": "*"}

BOOK = """\
wrapper(format(1), parser(html5)).
page_holds(book, one).
schema(book, [field(title, text, one), field(price, text, one), field(note, text, one)]).
record(book, Page, Page).
field(book, title, Page, N, V) :- inside(Page, N), tag(N, h1), text(N, V).
field(book, price, Page, N, V) :- inside(Page, N), class(N, "price"), text(N, V).
field(book, note, Page, N, V) :- inside(Page, N), class(N, "note"), text(N, V).
"""
LISTING = """\
wrapper(format(1), parser(html5)).
page_holds(page, one).
schema(page, [field(next, text, many), field(books, record, many)]).
record(page, Page, Page).
schema(books, [field(title, text, one), field(link, text, one)]).
field(page, next, Page, N, V) :- inside(Page, N), class(N, "more"), attribute(N, href, V).
record(books, Page, Item) :- inside(Page, Item), tag(Item, li).
field(books, title, Item, N, V) :- inside(Item, N), tag(N, a), text(N, V).
field(books, link, Item, N, V) :- inside(Item, N), tag(N, a), attribute(N, href, V).
"""


def book(number):
    return f"<h1>Book {number}</h1><p class=price>${number}.50"


def write_books(folder, count):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number:05}.html").write_text(book(number))
    return sorted(folder.iterdir())


def ilpwrap(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT, **options}
    done = subprocess.run(
        [*ILPWRAP, *map(str, arguments)], encoding="utf-8", timeout=120, **options
    )
    assert "Traceback" not in (done.stderr or ""), done.stderr
    return done


def start(*arguments):
    command = [*ILPWRAP, *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, encoding="utf-8", env=ENVIRONMENT)


def column(lines, name):
    return [json.loads(line)[name] for line in lines.splitlines()]


def titles(numbers):
    return [f"Book {number}" for number in numbers]
