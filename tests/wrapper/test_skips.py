"""Skips shorten a page before it is parsed, and never change what is read from it."""

import json
import pickle
from random import Random

import pytest

import ilpwrap
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import load_wrapper
from ilpwrap.wrapper.router import load_router
from ilpwrap.wrapper.skips import Word
from tests import small_site
from tests.wrapper.wrappers import wrapper

PAGES = 6
SLOTS = ("menu", "tips", "footer")
FRAME = """<!doctype html><html><head><meta charset="{charset}"><title>Shop</title></head><body>
<div id="menu" class="menu"><ul>{links}</ul>{menu}<ul>{links}</ul></div>
<div id="page"><div id="crumbs" class="crumbs">{crumbs}</div>
<div id="content" class="content">{content}</div><div id="share">{crumbs}</div></div>
<div id="tips" class="tips"><ul>{links}</ul>{tips}<ul>{links}</ul></div>
<div id="footer" class="footer"><ul>{links}</ul>{footer}<ul>{links}</ul></div></body></html>"""
LINKS = "".join(f'<li><a href="/topic/{n}">All about topic {n}</a></li>' for n in range(60))
CRUMBS = "".join(f"<i>step {n}</i> " for n in range(12))


def framed(content, charset="utf-8", **slots):
    filling = dict.fromkeys(SLOTS, "") | slots
    return FRAME.format(content=content, charset=charset, links=LINKS, crumbs=CRUMBS, **filling)


def tag(name):
    return f'<span class="genre">{name}</span>'


def prize(name):
    return f'<p class="award">{name}</p>'


def card(number):
    title, price = f'<h2 class="name">Item {number}</h2>', f'<b class="cost">${number}.50</b>'
    return f'<section class="card">{title}{price}</section>'


def book(number, **slots):
    content = f'<h1 class="title">Café {number}</h1><b class="price">${number}.25</b>'
    content += tag(f"Genre {number}a") + tag(f"Genre {number}b")
    return framed(content + (prize(f"Medal {number}") if number % 3 != 1 else ""), **slots)


def listing(number, **slots):
    return framed("".join(card(10 * number + n) for n in range(4)), **slots)


BOOK_LABEL = {
    "title": "Café 0",
    "price": "$0.25",
    "genres": ["Genre 0a", "Genre 0b"],
    "award": "Medal 0",
}
LISTING_LABEL = [{"name": f"Item {n}", "cost": f"${n}.50"} for n in range(4)]


def learned(folder, make_page, data):
    (folder / "pages").mkdir()
    for number in range(PAGES):
        (folder / "pages" / f"{number}.html").write_text(make_page(number), encoding="utf-8")
    (folder / "labels.jsonl").write_text(json.dumps({"page": "pages/0.html", "data": data}))
    ilpwrap.learn(folder / "labels.jsonl", sorted((folder / "pages").iterdir())).save(
        folder / "w.pl"
    )
    return folder / "w.pl"


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    return learned(tmp_path_factory.mktemp("books"), book, BOOK_LABEL)


@pytest.fixture(scope="module")
def listings(tmp_path_factory):
    return learned(tmp_path_factory.mktemp("listings"), listing, LISTING_LABEL)


def read_unchecked(path, content):
    """Return what a page gives that is not among those which are also read whole."""
    loaded = load_wrapper(path)
    loaded.pages_read = 2
    return loaded.read(Page("page", content))


def read_whole(path, content):
    return load_wrapper(path, whole_page=True).read(Page("page", content))


@pytest.mark.parametrize("as_given", [str, str.encode])
@pytest.mark.parametrize("site, make_page", [("books", book), ("listings", listing)])
def test_most_of_a_new_page_is_not_parsed(request, site, make_page, as_given):
    path, content = request.getfixturevalue(site), as_given(make_page(20))
    loaded = load_wrapper(path)
    outcome, root = loaded.read_shortened(Page("page", content), loaded.skips)
    assert len(root.html) < len(content) / 5
    assert outcome.records and outcome == read_whole(path, content)


@pytest.mark.parametrize("seed", range(30))
def test_what_is_put_into_a_skipped_stretch_is_read(books, listings, seed):
    random = Random(seed)
    number, slot = 3 * random.randrange(10, 99) + 1, random.choice(SLOTS)
    holder = random.choice(["{}", "<div>{}</div>", "<table><tr><td>{}</table>"])
    for path, make_page, added, value in [
        (listings, listing, card(7777), "Item 7777"),
        (books, book, tag("Poetry"), "Poetry"),
        (books, book, prize("Laurel"), "Laurel"),
    ]:
        # The rules may ask for the content's box, so one of those goes with it.
        box = f'<div id="content" class="content">{added}</div>'
        content = make_page(number, **{slot: holder.format(box)}).encode()
        outcome = read_unchecked(path, content)
        assert value in json.dumps(outcome.records)
        assert outcome == read_whole(path, content)


@pytest.mark.parametrize(
    "change",
    [
        lambda page: page.replace('<div id="page"', '<!-- <div id="page"> --><div id="page"'),
        lambda page: page.replace("</ul></div>", "</ul><!--</div>", 1) + "-->",
        lambda page: page.replace("</ul></div>", "</ul><script></div>", 1),
        lambda page: page.replace("</ul></div>", "</ul>", 1),
        lambda page: page.replace('<div id="tips"', '<div id="hints"'),
        lambda page: page.replace('<div id="menu"', '<template><div id="menu"'),
        lambda page: page.replace('<b class="price">$21.25</b>', ""),
        lambda page: page.replace('<div id="footer"', '<b class="price">$1</b><div id="footer"'),
        lambda page: page[: len(page) // 2],
    ],
)
def test_a_page_whose_landmarks_mislead_reads_as_it_does_whole(books, change):
    content = change(book(21))
    assert content != book(21)
    assert read_unchecked(books, content) == read_whole(books, content)


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252", "iso-8859-2", "utf-16"])
def test_a_skipped_head_still_names_the_encoding(books, encoding):
    [record] = read_unchecked(books, book(21, charset=encoding).encode(encoding)).records
    assert record["title"] == "Café 21"


@pytest.mark.parametrize(
    "source, counts",
    [
        ("<b>Price:</b>", True),
        ("<b>\n &nbsp;Prices &#58; </b>", True),
        ("<p>a > Price</p>", True),
        ("<p>Price is what you pay, and value is what you get.</p>", False),
        ('<a href="/help/delivery" title="Price list">Help</a>', False),
    ],
)
def test_a_cue_keeps_a_stretch_only_where_it_may_be_a_whole_text(source, counts):
    from stringzilla import Str

    content = source.encode()
    assert Word("cue", "Price").stands_in(content, Str(content), 0, len(content)) is counts


def test_skips_lapse_when_a_rule_is_edited_but_not_a_comment(books):
    text = books.read_text(encoding="utf-8")
    assert wrapper(text.replace("% ", "% Note: ")).skips
    added = "field(page, genres, S, N, V) :- inside(S, N), tag(N, a), text(N, V).\n"
    assert wrapper(text + added).skips is None


def test_skips_outlast_a_renaming_and_reach_a_worker(books, tmp_path):
    done = small_site.ilpwrap("columns", books, "--rename", "price=cost", "-o", tmp_path / "new.pl")
    assert done.returncode == 0, done.stderr
    assert pickle.loads(pickle.dumps(load_wrapper(tmp_path / "new.pl"))).skips
    assert pickle.loads(pickle.dumps(load_wrapper(books, whole_page=True))).whole_page


def test_a_skip_that_cannot_be_read_is_refused(books):
    with pytest.raises(ilpwrap.WrapperError, match="this skip cannot be read"):
        _ = wrapper(books.read_text(encoding="utf-8").replace("unless([", "unless([7, ")).skips


def test_one_difference_ends_the_skips_and_is_named(books, tmp_path):
    # The names are spelled with entities, so the skip's words are not in the source.
    hidden = '<div id="&#99;ontent" class="&#99;ontent"><p class="&#97;ward">Medal 99</p></div>'
    for number in range(6):
        page = book(3 * number + 1, tips=hidden.replace("99<", f"9{number}<"))
        (tmp_path / f"{number}.html").write_text(page, encoding="utf-8")
    done = small_site.ilpwrap("extract", books, tmp_path)
    assert done.returncode == 1
    assert done.stderr.count("it reads otherwise with the wrapper's skips") == 1
    assert done.stdout.count("Medal 9") == 6
    whole = small_site.ilpwrap("extract", books, tmp_path, "--whole-page")
    assert (whole.returncode, whole.stdout) == (0, done.stdout)


def test_a_folder_of_wrappers_uses_each_one_s_skips(books, tmp_path):
    (tmp_path / "books.pl").write_bytes(books.read_bytes())
    router, whole = load_router(tmp_path), load_router(tmp_path, whole_page=True)
    pages = [Page(str(number), book(number).encode()) for number in range(30, 36)]
    assert list(map(router.read, pages)) == list(map(whole.read, pages))
    assert router.read_with_skips(pages[0]) is not None
    assert whole.read_with_skips(pages[0]) is None
