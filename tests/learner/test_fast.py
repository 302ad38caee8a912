"""`learn --fast`: delimiter clauses give what the relational ones do, and need no parse."""

import json
import warnings

import pytest
from click.testing import CliRunner

import ilpwrap
from ilpwrap.cli import main
from ilpwrap.errors import IlpwrapWarning
from ilpwrap.export.python import python_reader, python_source
from ilpwrap.logic.reader import read_clauses
from ilpwrap.sources import parse
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import LoadedWrapper

NAMES = "Heron Kestrel Juniper Lichen Fjord Ember Grove Delta".split()


def book(n, *, price=None, tags=None, title=None):
    tags = tags or NAMES[n % 3 : n % 3 + 1 + n % 2]
    return {
        "title": title or f"The {NAMES[n]} of {NAMES[n - 3]}",
        "price": price or f"${n + 3}.{n}5",
        "tags": [f"{tag}s" for tag in tags],
    }


def page(data, before="", cell="<td>{}</td>"):
    tags = "".join(f'\n<li><a href="/t/{tag}">{tag}</a></li>' for tag in data["tags"])
    price = f"<tr><th>Price:</th>\n{cell.format(data['price'])}</tr>" if data["price"] else ""
    return (
        '<html><head><meta charset="utf-8"></head><body id="shop">'
        f'<nav class="menu"><a href="/">Home</a></nav>{before}\n'
        f'<h1 class="name">{data["title"]}</h1><table class="facts">{price}'
        f"<tr><th>Pages:</th>\n<td>{len(data['title'])}</td></tr></table>"
        f'<ul class="tags">{tags}\n</ul><footer class="end"><a href="/a">About</a></footer>'
    )


PAGES = [page(book(n)).encode() for n in range(6)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("fast") / "w.pl"
    ilpwrap.learn([(PAGES[1], book(1))], PAGES, fast=True).save(path)
    return path


@pytest.fixture
def parses(monkeypatch):
    seen, html5_root = [], parse.html5_root
    monkeypatch.setattr(parse, "html5_root", lambda page: seen.append(page) or html5_root(page))
    return seen


def read(path, content, encoding=None, **options):
    outcome = ilpwrap.load(path, **options)._loaded.read(Page("p", content, None, encoding))
    assert outcome.problems == []
    return outcome.records


def run(*args):
    return CliRunner().invoke(main, list(map(str, args)))


def test_a_new_page_is_read_with_no_parse(saved, parses):
    data = book(7, tags=NAMES[:5], title="Fish &amp; <i>Chips</i> à 2")
    assert read(saved, page(data).encode()) == [data | {"title": "Fish & Chips à 2"}]
    assert parses == []


def test_delimiters_hold_the_caption_and_so_take_no_other_row(saved, parses):
    data = book(7) | {"price": None}
    assert read(saved, page(data).encode()) == [data]
    assert len(parses) == 1


def test_the_relational_clause_reads_what_the_delimiters_do_not(saved):
    content = page(book(7), cell="<TD>{}</TD>").replace("<ul class", "<ul id=x class")
    assert read(saved, content.replace("<a ", "<A ").encode()) == [book(7)]


@pytest.mark.parametrize("options", [{"engine": "prolog"}, {"whole_page": True}])
def test_every_way_of_running_it_agrees(saved, options):
    assert [read(saved, each, **options) for each in PAGES] == [[book(n)] for n in range(6)]


def test_the_python_export_agrees(saved):
    exported = python_reader(python_source(ilpwrap.load(saved)._loaded))
    assert exported(Page("p", PAGES[3])) == [book(3)]


def test_whole_page_leaves_the_wrapper_that_plain_learning_gives(saved):
    plain = ilpwrap.learn([(PAGES[1], book(1))], PAGES)
    assert str(ilpwrap.load(saved, whole_page=True)) == str(plain) != saved.read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "shift_jis", "iso-2022-jp", "euc-jp"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_page_reads_the_same_however_it_is_saved(saved, encoding, line_end):
    data = book(7, title="七つの海 表示", tags=["実", "湿"])  # some hold the bytes of < and \
    text = page(data).replace("\n", line_end)
    assert read(saved, text) == [data]
    assert read(saved, text.replace("utf-8", encoding).encode(encoding)) == [data]
    assert read(saved, text.encode(encoding), encoding) == [data]


def test_a_delimiter_is_not_found_in_the_second_byte_of_a_character():
    text = """wrapper(format(2), parser(html5)). page_holds(p, one).
        schema(p, [field(v, text, one)]). record(p, S, S).
        field(p, v, S, S, V) :- scan(S, "A:…<", V)."""
    content = "<meta charset=shift_jis><p>ア: no<p>A: yes<p>".encode("shift_jis")
    assert b"A: no" in content
    assert LoadedWrapper(read_clauses(text, "w")).read(Page("p", content)).records == [{"v": "yes"}]


def slipping(n):
    """A browser shows nothing of a comment, but delimiters match in it."""
    return page(book(n), f"<!-- {page(book(n, title='Old'))} -->").encode()


def test_delimiters_that_slip_are_drift(saved, tmp_path):
    with pytest.warns(IlpwrapWarning, match="delimiters read 'Old'"):
        ilpwrap.load(saved).extract(slipping(7))
    for n, content in enumerate([*PAGES, slipping(7)]):
        (tmp_path / f"{n}.html").write_bytes(content)
    checked = run("check", saved, tmp_path)
    assert checked.exit_code == 1 and "its delimiters read 'Old'" in " ".join(
        checked.output.split()
    )
    whole = run("extract", saved, tmp_path / "6.html", "--whole-page")
    assert json.loads(whole.stdout)["title"] == book(7)["title"]


def test_ordinary_pages_raise_no_alarm(saved):
    wrapper = ilpwrap.load(saved)
    with warnings.catch_warnings(action="error"):
        assert [wrapper.extract(each) for each in PAGES] == [[book(n)] for n in range(6)]


def test_learn_says_what_it_found(tmp_path):
    for n, content in enumerate(PAGES):
        (tmp_path / f"{n}.html").write_bytes(content)
    learn = ("learn", tmp_path / "1.html", f"title={book(1)['title']}", "--fast")
    said = run(*learn, "--pages", tmp_path, "-o", tmp_path / "w.pl").output
    assert "title: delimiters read the same as its rule on 6 of 6 pages" in said
    assert "times as fast" in said
    assert "it needs 3 pages" in run(*learn, "-o", tmp_path / "alone.pl").output
    assert "scan(" not in (tmp_path / "alone.pl").read_text()


def test_an_lr_wrapper_needs_no_parse(tmp_path, parses):
    ilpwrap.learn([(PAGES[1], book(1))], PAGES, learner="lr").save(tmp_path / "lr.pl")
    parses.clear()
    assert read(tmp_path / "lr.pl", PAGES[2])[0]["title"] == book(2)["title"]
    assert parses == []


@pytest.mark.parametrize("content", [b"", b"<p>Please prove that you are a person.</p>"])
def test_a_page_that_is_not_the_sites_still_fails(saved, content):
    assert ilpwrap.load(saved)._loaded.read(Page("p", content)).failed
