"""Regions give what whole pages give, however a page is changed."""

import os
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from random import Random

import pytest

import ilpwrap
from ilpwrap.learning.document import Document
from ilpwrap.learning.regions import region_notes
from ilpwrap.learning.result import Learning
from ilpwrap.logic.reader import read_clauses
from ilpwrap.pages.page import Page
from ilpwrap.pages.parse import parse
from ilpwrap.runtime.compiler import compile_clause
from ilpwrap.runtime.program import fact
from ilpwrap.runtime.regions import seal
from ilpwrap.runtime.shortcuts import quick_clause
from ilpwrap.runtime.source import module_source
from ilpwrap.runtime.wrapper import Wrapper

SEEDS = range(int(os.environ.get("ILPWRAP_SEEDS", "40")))
PROSE = "<p>" + "Nothing to read here, as <em>ever</em>. " * 40 + "</p>"
FILLER = f"<div>{PROSE * 10}</div>"
# Each field's tests and reading, and the markup that holds its value.
FIELDS = {
    "title": ("tag(N, h1), text(N, V)", "<h1>Café {n}</h1>"),
    "price": ('class(N, "price"), text(N, V)', '<span class="big price">£{n}</span>'),
    "isbn": (
        'tag(N, td), label(N, "ISBN"), text(N, V)',
        "<table><tr><th>ISBN:</th><td>97{n}</td></tr><tr><th>Pages</th><td>9</td></tr></table>",
    ),
    "size": (
        'tag(N, td), column(N, "Size"), text(N, V)',
        "<table><tr><th>Size</th><th>Fit</th></tr><tr><td>S{n}</td><td>wide</td></tr></table>",
    ),
    "stock": (
        'tag(N, td), parent(N, P), id(P, "stock"), position(N, 2), text(N, V)',
        '<table><tr id="stock"><td>left</td><td>{n}</td></tr></table>',
    ),
    "genre": (
        'tag(N, a), heading(N, "Genre"), text(N, V)',
        "<div><h4>Genres</h4><a>kind {n}</a><h4>More</h4></div>",
    ),
    "maker": (
        'tag(N, i), previous(N, B), class(B, "maker"), under_class(N, "about"), text(N, V)',
        '<div class="about"><u class="maker">by</u><i>Ann {n}</i></div>',
    ),
    "weight": (
        'tag(N, li), starts_with(N, "Weight"), own_text(N, V)',
        "<ul><li>Light</li><li><b>Weight</b> {n} g</li></ul>",
    ),
    "tags": (
        'tag(N, a), caption(N, "Tag"), text(N, V)',
        "<div><p><u>Tags:</u> <a>new {n}</a></p><a>all</a></div>",
    ),
    "link": (
        'class(N, "more"), attribute(N, href, T), to_url(T, V)',
        '<a class="more" href="to/{n}">on</a>',
    ),
    "sku": ('key(N, "sku"), json_text(N, V)', '<script type="application/ld+json">{json}</script>'),
}


@pytest.fixture(autouse=True)
def regions_on_small_pages_too(monkeypatch):
    monkeypatch.setattr("ilpwrap.runtime.wrapper.SMALLEST_CUT", 0)


def rules(names):
    lines = [
        "wrapper(format(1), parser(html5)). page_holds(item, one). record(item, S, S).",
        f"schema(item, [{', '.join(f'field({name}, text, one)' for name in names)}]).",
    ]
    for name in names:
        start = 'json_inside(S, "ld+json", N)' if name == "sku" else "inside(S, N)"
        lines.append(f"field(item, {name}, S, N, V) :- {start}, {FIELDS[name][0]}.")
    return "\n".join(lines)


def block(name, n):
    return FIELDS[name][1].format(n=n, json=f'{{"sku": "é{n}"}}')


def source(n, blocks=None):
    blocks = blocks or [block(name, n) for name in FIELDS]
    head = (
        '<meta charset="utf-8"><title>Shop</title><link rel="canonical" href="http://a.example/">'
    )
    body = "".join(f"<section>{each}</section>{PROSE}" for each in blocks)
    return f"<!doctype html><html><head>{head}</head><body>{FILLER}{body}{FILLER}</body></html>"


@cache
def wrappers(*names):
    """One with regions, and the same without."""
    clauses = read_clauses(rules(names or FIELDS), "w.pl")
    documents = [Document(Page("page", source(n).encode()), "html5") for n in range(3)]
    notes = region_notes(Learning(Wrapper(clauses), None, documents, [], [], []))
    text = str(Wrapper([*clauses, *notes]))
    return Wrapper(read_clauses(text, "w.pl")), Wrapper(clauses, whole_page=True)


HIDINGS = [
    "<!-- {} -->",
    "<script>show('{}')</script>",
    "<SCRIPT>show('{}')</SCRIPT >",
    "<script><!-- write('<script></script>'); {} --></script>",
    "<!-- <script> --> {}",
    "<script>'<!--'</script> {}",
    "<style>{}</style>",
    "<textarea>{}</textarea>",
    "<template><template></template>{}</template>",
    "<iframe>{}</iframe>",
    "<noscript>{}</noscript>",
    "<plaintext>{}",
    "<p title='<br>{}'>tip</p>",
    "<select>{}",
    "<svg>{}",
    "<p><b>open</p>{}",
    "<p><a href=x>open</p>{}",
    "<table><tr><td><i>open</td></tr></table>{}",
]
SCRAPS = [
    *"</div> </td> </tr> </table> </span> </p> </li> </ul>".split(),
    *"</section> </b> <br>".split(),
    *"<div> <p> <li> <td> <tr> <span> <h4> <!-- --> <script> ISBN:".split(),
    *"Weight Genre Size Tags: <b> <a> <font> &#73;SBN".split(),
    '<base href="http://b.example/x/">',
    '<div class="about">',
    '<u class="maker"></u>',
]


def inserted(random, markup, scrap):
    at = random.choice([0, *(found.end() for found in re.finditer(">", markup))])
    return markup[:at] + scrap + markup[at:]


def without_a_tag(random, markup):
    tag = random.choice(list(re.finditer("<[^<>]*>", markup)))
    return markup[: tag.start()] + markup[tag.end() :]


def mutated(random):
    blocks = [block(name, 7) for name in FIELDS]
    for _ in range(random.randint(1, 2)):
        at, other = random.randrange(len(blocks)), block(random.choice(list(FIELDS)), 8)
        match random.randrange(7):
            case 0:
                blocks.insert(at, other)
            case 1:
                blocks.insert(at, random.choice(HIDINGS).format(other))
            case 2:
                blocks[at] = random.choice(HIDINGS).format(blocks[at])
            case 3:
                blocks[at] = without_a_tag(random, blocks[at])
            case 4:
                blocks[at] = inserted(random, blocks[at], random.choice(SCRAPS))
            case 5:
                blocks[at] = inserted(random, blocks[at], other)
            case 6:
                blocks[at] = re.sub(r"</?\w+|class=", lambda found: found[0].upper(), blocks[at])
    text = source(7, blocks)
    if random.random() < 0.1:
        text = text[: random.randrange(len(FILLER), len(text))]
    return encoded(random, text)


def encoded(random, text):
    legacy = text.replace("utf-8", "windows-1252")
    late = legacy.replace("<head>", f"<head><!-- {'x' * 2000} -->")
    undeclared = text.replace('<meta charset="utf-8">', "")
    return random.choice(
        [
            lambda: Page("page", text),
            lambda: Page("page", text.encode(), "http://c.example/"),
            lambda: Page("page", legacy.encode("cp1252")),
            lambda: Page("page", late.encode("cp1252")),
            lambda: Page("page", legacy.encode("utf-8-sig")),
            lambda: Page("page", text.encode("cp1252"), encoding="latin1"),
            lambda: Page("page", undeclared.encode()),
            lambda: Page("page", undeclared.encode("cp1252")),
            lambda: Page("page", text.encode("utf-16")),
        ]
    )()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_changed_page_gives_the_same_with_and_without_regions(seed):
    quick, whole = wrappers()
    random = Random(seed)
    pages = [mutated(random) for _ in range(60)]
    for page in pages:
        assert quick.read(page) == whole.read(page), parse(page).html.replace(PROSE, "")
    assert any(map(quick.read_regions, pages))


@pytest.mark.parametrize(
    ("name", "markup"),
    [
        ("weight", "<p><b>open</p>{}"),
        ("weight", "<p><B>open<!-- </b> --></p>{}"),
        ("weight", "<div><b><table><tr><td></b></td></tr></table></div>{}"),
        ("weight", "<p></b><b>open<b>shut</b></p>{}"),
        ("isbn", "{}<table><tr><th>&#73;SBN</th><td>1</td></tr></table>"),
        ("price", '{}<span class="pr&#x69;ce">1</span>'),
        ("price", "<p title='<br>{}'>tip</p>"),
        ("title", '<p title="<br>{}">tip</p>'),
        ("title", '<p title="<br>{}'),
        ("title", "<template><title></template>{}"),
        ("price", '<i><span class="price">£</i>7</span>'),
        ("price", '<a href=x><span class="price">£</a>7</span>'),
    ],
)
def test_markup_between_regions_that_changes_a_value_is_noticed(name, markup):
    quick, whole = wrappers()
    blocks = [block(each, 7) for each in FIELDS if each != name]
    page = Page("page", source(7, [*blocks, markup.format(block(name, 7))]))
    assert whole.read(page).records != whole.extract(source(7))
    assert quick.read(page) == whole.read(page)


@pytest.mark.parametrize(
    "markup",
    [
        "<table><tr><td><b>open</td></tr></table>",
        "<font><font>x</font></font>",
        "<script>show('<b><svg>')</script>",
        '<a href="?q=">&#109;ail</a><svg></svg>',
    ],
)
def test_harmless_markup_between_regions_keeps_them(markup):
    page = Page("page", source(7, [markup, *(block(name, 7) for name in FIELDS)]))
    assert wrappers()[0].read_regions(page) == wrappers()[1].read(page).records


@pytest.mark.parametrize(
    "change",
    [
        lambda notes: [],
        lambda notes: notes[1:],
        lambda notes: [notes[0][:3], *notes[1:]],
        lambda notes: [(*notes[0][:2], 7, *notes[0][3:]), *notes[1:]],
        lambda notes: [(*notes[0][:2], "", *notes[0][3:]), *notes[1:]],
    ],
)
def test_malformed_regions_are_ignored_even_under_a_right_checksum(change):
    quick, whole = wrappers()
    notes = change(quick.program.facts("region")[:-1])
    facts = [fact("region", *note) for note in (*notes, [seal(quick.program, notes)])]
    assert Wrapper([*whole.program.clauses, *facts]).regions is None


SOUP = [
    *"<b> </b> <a> </a> <i> </i> <font> </font> <p> </p> <div> </div> <br> x".split(),
    *"<table><tr><td> </td></tr></table> </td><td> <table> <!--</b>--> <svg> </svg>".split(),
    *"<select> </select> <script>'<a>'</script>".split(),
    "<a href=x>",
    "<a href=x>on</a>",
    "<p><b>open</p>",
    "<p><a href=x>open</p>",
    PROSE * 3,
]


@pytest.mark.parametrize("name", FIELDS)
def test_tag_soup_before_a_region_changes_no_value(name):
    """A rule at a time, so that the guard of one cannot stand in for that of another."""
    quick, whole = wrappers(name)
    random, used = Random(name), 0
    for _ in range(5 * len(SEEDS)):
        soup = "".join(random.choices(SOUP, k=random.randint(1, 6)))
        page = Page("page", source(7, [soup + block(name, 7)]))
        used += bool(quick.read_regions(page))
        assert quick.read(page) == whole.read(page), soup.replace(PROSE, "...")
    assert used


def test_a_label_that_ends_its_region_gets_a_wider_one():
    quick, whole = wrappers("tags")
    page = Page("page", source(7, ["<div> <p>Tags:</p><a>new</a><p>Seen: 3</p></div>"]))
    assert quick.read_regions(page) == whole.read(page).records == [{"tags": "new"}]


def test_the_regions_alone_give_every_field():
    quick, whole = wrappers()
    page = Page("page", source(5).encode())
    (record,) = quick.read_regions(page)
    assert [record] == whole.read(page).records
    assert None not in record.values()
    assert (record["title"], record["link"]) == ("Café 5", "http://a.example/to/5")


@pytest.mark.parametrize(
    ("old", "new"), [('"price"', '"big"'), ("h1)", "h4)"), ('"<table"', '"<tr"')]
)
def test_an_edited_rule_or_region_turns_regions_off(old, new):
    text = str(wrappers()[0])
    assert old in text
    assert Wrapper(read_clauses(text.replace(old, new, 1), "w.pl")).regions is None


def test_whole_page_turns_regions_off_and_survives_pickling(tmp_path):
    wrappers()[0].save(tmp_path / "w.pl")
    for whole_page in (False, True):
        copy = pickle.loads(pickle.dumps(ilpwrap.load(tmp_path / "w.pl", whole_page=whole_page)))
        assert (copy.regions is None) == whole_page
        assert copy.extract(source(1))[0]["isbn"] == "971"


def test_threads_share_a_wrapper():
    quick, whole = wrappers()
    pages = [source(n) for n in range(200)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(quick.extract, pages)) == list(map(whole.extract, pages))


def test_a_learned_wrapper_has_regions():
    label = {"title": "Café 0", "isbn": "970"}
    wrapper = ilpwrap.learn([(source(0), label)], pages=[source(n) for n in range(1, 6)])
    assert wrapper.read_regions(Page("page", source(9))) == [{"title": "Café 9", "isbn": "979"}]


def test_a_rule_that_lacks_a_landmark_gets_one_from_three_pages():
    def page(n):
        return source(n, [f'<div id="deal"><q>{n}7</q></div>', block("title", n)])

    wrapper = ilpwrap.learn([(page(1), {"title": "Café 1", "n": "17"})], pages=[page(2), page(3)])
    assert wrapper.read_regions(Page("page", page(9))) == [{"title": "Café 9", "n": "97"}]


def test_the_generated_module_runs_on_its_own():
    whole, page = wrappers()[1], Page("page", source(3))
    module, root = module_source(whole.program), parse(page)
    namespace = dict(module.uses)
    exec(module.source, namespace)
    assert namespace["records"](root, whole.memo(page, root)) == whole.extract(page)


def test_a_feed_takes_any_http_charset_and_refuses_a_mistyped_one():
    feed = "<rss version='2.0'><title>é</title></rss>".encode("cp1252")
    assert parse(Page("feed", feed, encoding="x-cp1252")).text == "é"
    with pytest.raises(ilpwrap.IlpwrapError, match="not a known encoding"):
        parse(Page("feed", feed, encoding="utf-9"))


@pytest.mark.parametrize(
    "test",
    [
        'label(N, "Country")',
        'word_before(N, "Countries:")',
        'caption(N, "Country")',
        'heading(N, "Fact")',
        'followed_by(N, "Country")',
        'starts_with(N, "Country")',
        'has_word(N, "Countries")',
        'parent(N, P), previous(P, B), first_words(B, "Countries:")',
    ],
)
@pytest.mark.parametrize("generator", ["inside", "text_inside"])
def test_starting_from_a_text_loses_no_node(generator, test):
    part = "<h2>Facts</h2><div><b>Countries:</b><p> <i>A</i> B</p></div><h3>More:</h3><p>C</p>"
    page = Page("page", part * 30)
    (clause,) = read_clauses(f"record(r, S, N) :- {generator}(S, N), {test}.", "w.pl")
    root = parse(page)
    expected = compile_clause(clause)(root, {})
    assert expected
    assert quick_clause(clause)(root, {"page": page, "root": root}) == expected
