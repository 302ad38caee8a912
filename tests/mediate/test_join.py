import csv
import json
import random
from pathlib import Path

import pytest

from ilpwrap.mediate.join import vectors
from ilpwrap.mediate.join.matching import Matcher

CAMERAS = [
    ("Canon EOS 5D Mark IV body", "Canon"),
    ("Nikon Coolpix P950 superzoom", "Nikon"),
    ("Sony WH-1000XM4 headphones", "Sony"),
    ("Fujifilm Instax Mini printer", "Fujifilm"),
    ("Manfrotto Befree travel tripod", "Manfrotto"),
]
OFFERS = [
    ("MANFROTTO", "Befree Travel Tripod (Manfrotto)"),
    ("SONY", "Sony WH1000XM4 Headphones, black"),
    ("LEICA", "Leica Trinovid binoculars"),
    ("CANON", "Canon EOS 5D Mark IV"),
    ("NIKON", "Coolpix P950 super zoom"),
]


def match(left, right=None):
    return Matcher(left, right).matching()


def save(name, header, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return name


def pairs(result):
    return [(int(row["left"]), int(row["right"])) for row in result.rows]


@pytest.fixture
def tables(run):
    return save("a.csv", "title maker", CAMERAS), save("b.csv", "brand title", OFFERS)


def test_rows_are_joined_and_the_choices_are_told(run, tables):
    result = run("join", *tables)
    assert [row["brand"] for row in result.rows] == ["CANON", "NIKON", "SONY", "MANFROTTO"]
    assert list(result.rows[0]) == ["title", "maker", "brand", "title_2", "_score"]
    assert all(each in result.stderr for each in ("maker=brand", "one-to-one", "least sure"))
    assert run("join", *tables, "--keep-unmatched").rows[3]["_score"] is None


def test_options_overrule_each_choice(run, tables):
    assert pairs(run("join", *tables, "--pairs", "--threshold", 1)) == []
    result = run("join", *tables, "--on", "maker=brand:3,title", "--partners", "many-to-many")
    assert "maker=brand:0.75,title:0.25" in result.stderr and "many-to-many" in result.stderr
    assert "Choose from: brand, title" in run("join", *tables, "--on", "maker").stderr
    assert "is an input" in run("join", *tables, "-o", "b.csv").stderr


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("Sony WH-1000XM4 wireless headphones", ""), ("Sony WH-1000XM5 wireless headphones", "")),
        (("Apple iPhone 12 Pro 128GB graphite", ""), ("Apple iPhone 13 Pro 128GB graphite", "")),
        (("Dune", "1984"), ("Dune", "2021")),
    ],
)
def test_another_model_or_year_is_no_match(run, one, other):
    same = [("Blue Harbour", "1999"), ("The Quiet Tenant", "2004"), ("Marsh Letters", "1971")]
    tables = save("a.csv", "name year", [one, *same]), save("b.csv", "name year", [other, *same])
    assert pairs(run("join", *tables, "--pairs")) == [(2, 2), (3, 3), (4, 4)]
    together = save("c.csv", "name year", [one, other, *same, same[0]])
    assert [row["_group"] for row in run("join", together).rows] == [1, 2, 3, 4, 5, 3]


def names(count, seed=0):
    chance = random.Random(seed)
    words = ["".join(chance.choices("abcdefghiklmnoprstu", k=6)) for _ in range(3 * count)]
    return [" ".join(words[at : at + 3]) for at in range(0, 3 * count, 3)]


def test_many_offers_for_one_entry():
    entries = names(30)
    offers = [f"{entry} {extra}" for entry in entries for extra in ("new", "used, boxed", "")]
    found = match({"offer": offers}, {"entry": entries})
    assert str(found.partners) == "many-to-one"
    assert [(left, right) for left, right, _ in found.pairs] == [(n, n // 3) for n in range(90)]


def test_unrelated_tables_have_no_pairs():
    assert match({"a": names(200)}, {"b": names(200, seed=1)}).pairs == []


def test_asking_by_the_rarest_terms_finds_the_same(monkeypatch):
    monkeypatch.setattr(vectors, "_PLAIN_COST", 3000)
    left = [f"the common {name}" for name in names(300)]
    found = match({"a": left}, {"b": [name[:-1] for name in left]})
    assert [(a, b) for a, b, _ in found.pairs] == [(n, n) for n in range(300)]


def test_duplicates_by_their_ids(run):
    rows = [(f"k{n}", text) for n, (text, _) in enumerate(CAMERAS)]
    rows += [("x", "canon eos 5d mark iv, body"), ("y", CAMERAS[0][0]), ("e1", ""), ("e2", "")]
    result = run("join", save("a.csv", "id name", rows), "--id", "id", "--pairs")
    assert [(r["left"], r["right"]) for r in result.rows] == [("k0", "x"), ("k0", "y"), ("x", "y")]


def test_nested_records_keep_their_shape(run):
    albums = [{"album": "Blue", "tracks": [{"name": "Harbour Song"}, {"name": "Night Ferry"}]}]
    Path("a.jsonl").write_text(json.dumps(albums[0]))
    save("b.csv", "song", [("night ferry",), ("東京の夜",)])
    [row] = run("join", "a.jsonl", "b.csv", "--on", "tracks.name=song").rows
    assert (row["album"], row["tracks"], row["song"]) == (
        "Blue",
        {"name": "Night Ferry"},
        "night ferry",
    )


@pytest.mark.parametrize(
    "rows", [[], [("???",)], [("same",)], [("same",), ("same",)], [("7",), ("8",)]]
)
def test_the_smallest_tables(run, rows):
    table = save("a.csv", "name", rows)
    assert run("join", table).exit_code == 0
    wanted = [
        (a + 1, b + 1) for a, x in enumerate(rows) for b, y in enumerate(rows) if x == y != ("???",)
    ]
    assert pairs(run("join", table, table, "--pairs")) == wanted


def shelf():
    """Four books by each author, from a publisher of the author's own, with ISBNs in a row."""
    word = iter(random.Random(0).sample(range(26**4, 26**5), 200)).__next__

    def name():
        return " ".join(
            "".join(chr(97 + n // 26**at % 26) for at in range(5)) for n in (word(), word())
        )

    makers = [(name(), name()) for _ in range(6)]
    return [(name(), *makers[at // 4], str(9780000100000 + at)) for at in range(24)]


def as_columns(rows):
    return dict(zip(("title", "author", "publisher", "isbn"), zip(*rows, strict=True), strict=True))


def test_books_of_one_author_and_publisher_are_not_one_book():
    books = shelf()
    again = (f"{books[0][0]} (paperback)", *books[0][1:3], "9781999999999")
    grouped = match(as_columns([*books, again])).groups
    assert [group for group in grouped if group[1:]] == [[0, 24]]
    paired = match(as_columns(books[::2]), as_columns([(*again[:3], ""), *books[3::2]])).pairs
    assert [pair[:2] for pair in paired] == [(0, 0)]


def test_a_book_under_another_title_is_known_by_its_isbn():
    books = shelf()
    renamed = ("Quite another name", *books[0][1:])
    paired = match(as_columns(books[::2]), as_columns([renamed, *books[2::2]])).pairs
    assert (0, 0) in [pair[:2] for pair in paired]


@pytest.mark.parametrize("rows", [CAMERAS[:1], CAMERAS])
def test_a_table_with_only_a_header_has_no_partners(run, rows):
    full, empty = save("a.csv", "title maker", rows), save("b.csv", "name", [])
    joined = run("join", full, empty, "--keep-unmatched").rows
    assert [(row["name"], row["_score"]) for row in joined] == [(None, None)] * len(rows)
    assert run("join", empty, full, "--keep-unmatched").rows == []


def test_equal_rows_are_not_multiplied_without_bound(run):
    table = save("a.csv", "title", [("The Salt Road",)] * 1000)
    for tables in ([table, table], [table]):
        result = run("join", *tables, "--pairs")
        assert result.exit_code == 2 and "So many rows are equal" in result.stderr
    numbers = range(1, 1001)
    for partners, wanted in [
        ("one-to-one", [(n, n) for n in numbers]),
        ("many-to-one", [(n, 1) for n in numbers]),
        ("one-to-many", [(1, n) for n in numbers]),
    ]:
        assert pairs(run("join", table, table, "--pairs", "--partners", partners)) == wanted
