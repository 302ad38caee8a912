"""A page gives the same records however it was saved, both to learn from and to extract."""

import gzip
import json
import quopri
from pathlib import Path

import pytest
from click.testing import CliRunner

from ilpwrap.cli import main
from tests.small_site import BOOK

BOOKS = [("Café “Noir”", "7,95 €"), ("Größe", "12,00 €"), ("Señor Œil", "3,10 €")]
XHTML = '<html xmlns="http://www.w3.org/1999/xhtml">'


def fragment(title, price):
    return f'<h1>{title}</h1><p>Price: <b class="price">{price}</b></p>'


def page(body, head="", start="<!doctype html><html>"):
    menu = '<div id="menu"><a href="/">Books</a></div>'
    return f"{start}<head>{head}<title>Shop</title></head><body>{menu}{body}</body></html>"


def mhtml(body):
    return (
        b"From: <Saved by Blink>\r\nMIME-Version: 1.0\r\n"
        b'Content-Type: multipart/related;\r\n\ttype="text/html";\r\n\tboundary="--B"\r\n\r\n'
        b"----B\r\nContent-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n"
        b"Content-Location: https://example.com/\r\n\r\n"
        + quopri.encodestring(page(body).encode())
        + b"\r\n----B--\r\n"
    )


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n'


def xhtml(body, encoding, head=""):
    return page(body, head, declared(encoding) + XHTML).encode(encoding)


FORMS = {
    "undeclared UTF-8": (".html", lambda body: page(body).encode()),
    "undeclared windows-1252": (".html", lambda body: page(body).encode("cp1252")),
    "declared GB18030": (".html", lambda b: page(b, "<meta charset=gb18030>").encode("gb18030")),
    "UTF-16": (".html", lambda body: page(body, "<meta charset=utf-8>").encode("utf-16")),
    "a name with spaces": (" (1) copy.HTM", lambda body: page(body).encode()),
    "fragment": (".html", str.encode),
    "gzip": (".html.gz", lambda body: gzip.compress(page(body).encode())),
    "MHTML": (".mhtml", mhtml),
    "XHTML": (".xhtml", lambda body: xhtml(body, "UTF-8")),
    "XHTML in UTF-16": (".xhtml", lambda body: xhtml(body, "UTF-16")),
    "XHTML in GB18030": (".xhtml", lambda body: xhtml(body, "GB18030")),
    "XHTML with an empty script": (".xhtml", lambda b: xhtml(b, "UTF-8", '<script src="a.js"/>')),
}


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my pages").mkdir()
    return Path("my pages")


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def extracted(*options):
    lines = run("extract", "w.pl", "my pages", *options).stdout.splitlines()
    return [(record["title"], record["price"]) for record in map(json.loads, lines)]


def learn(first, *options):
    values = ("title=" + BOOKS[0][0], "price=" + BOOKS[0][1])
    return run("learn", first, *values, "--pages", "my pages", "-o", "w.pl", *options)


def save(folder, form):
    suffix, encode = FORMS[form]
    paths = [folder / f"{number}{suffix}" for number in range(len(BOOKS))]
    for path, book in zip(paths, BOOKS, strict=True):
        path.write_bytes(encode(fragment(*book)))
    return paths


@pytest.mark.parametrize("form", FORMS)
def test_a_page_is_read_as_it_was_saved(saved, form):
    learn(save(saved, form)[0])
    assert extracted() == extracted("--whole-page") == BOOKS
    Path("w.pl").write_text(BOOK)
    assert extracted() == BOOKS


def test_what_lies_among_the_pages_is_left_out(saved):
    first, *_ = save(saved, "undeclared UTF-8")
    (saved / "0_files").mkdir()
    (saved / "0_files" / "advert.html").write_text(page(fragment("Advert", "0")))
    (saved / "terms.pdf").write_bytes(b"%PDF-1.7")
    (saved / "cover.html").write_bytes(b"\x89PNG\r\n")
    for result in (learn(first), run("extract", "w.pl", saved)):
        assert "terms.pdf" in result.stderr and "cover.html: this is an image" in result.stderr
    assert extracted() == BOOKS


def test_an_encoding_can_be_given(saved):
    for number, book in enumerate(BOOKS):
        (saved / f"{number}.html").write_bytes(page(fragment(*book)).encode("mac-roman"))
    learn(saved / "0.html", "--encoding", "macintosh")
    assert extracted("--encoding", "macintosh") == BOOKS


FEEDS = {
    "RSS": (
        '<rss version="2.0" xmlns:g="urn:g"><channel><title>Shop</title>{}</channel></rss>',
        "<item><title><![CDATA[{}]]></title><link>/a</link><g:price>{}</g:price></item>",
    ),
    "Atom": (
        '<feed xmlns="http://www.w3.org/2005/Atom"><title>Shop</title>{}</feed>',
        '<entry><title>{}</title><link href="/a"/><summary>{}</summary></entry>',
    ),
}


@pytest.mark.parametrize("encoding", ["UTF-8", "utf-8-sig", "windows-1252", "UTF-16"])
@pytest.mark.parametrize("kind", FEEDS)
def test_a_feed_is_learned_from(saved, kind, encoding):
    feed, item = FEEDS[kind]
    text = feed.format("".join(item.format(*book) for book in BOOKS))
    (saved / "feed.xml").write_text(declared(encoding.removesuffix("-sig")) + text, encoding)
    data = [{"title": title, "price": price} for title, price in BOOKS[:2]]
    Path("labels.jsonl").write_text(json.dumps({"page": "my pages/feed.xml", "data": data}))
    run("learn", "labels.jsonl", "-o", "w.pl")
    assert extracted() == BOOKS
