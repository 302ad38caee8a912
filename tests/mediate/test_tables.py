from dataclasses import replace
from decimal import Decimal

import openpyxl
import pytest

from ilpwrap.errors import IlpwrapError
from ilpwrap.mediate.numbers import numbers_of
from ilpwrap.mediate.tables import Table, read_table
from ilpwrap.writers import open_writer

ALBUMS = [
    {"title": "=Blue", "tags": ["a", "b"], "tracks": [{"name": "One", "minutes": Decimal("3.5")}]},
    {"title": "Red", "tags": [], "tracks": [{"name": n, "minutes": Decimal(20)} for n in "XY"]},
]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "db", "xml", "parquet"])
def test_whatever_is_written_is_read(tmp_path, suffix):
    with open_writer(
        path := tmp_path / f"a.{suffix}", None, Table("", ALBUMS).schema, extra=()
    ) as w:
        w.write(ALBUMS)
    table = read_table(path)
    table = table if suffix == "csv" else table.by_inner("tracks")
    columns = [table.texts(table.column(name)) for name in ("Title", "tracks.name", "minutes")]
    assert columns == [["=Blue", "Red", "Red"], ["One", "X", "Y"], ["3.5", "20", "20"]]


@pytest.mark.parametrize(
    "text",
    [
        'name,price\n"Fog, a guide",5\nSalt,\n',
        "Stock list\n\nname;price;\r\nFog, a guide;5;\r\n;;\r\nSalt\r\nname;price;\r\n",
        "sep=\t\nname\tprice\nFog, a guide\t5\nSalt\t\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sheet_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_text(text, encoding=encoding, newline="")
    wanted = [{"name": "Fog, a guide", "price": "5"}, {"name": "Salt", "price": None}]
    assert read_table(tmp_path / "a.csv").records == wanted


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Stock"], [], ["name", "price"], ["Fog", 5.5]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").records == [{"name": "Fog", "price": "5.5"}]


def test_listings_give_their_records(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"next": "2", "books": [{"t": "a"}, {"t": "b"}], "_page": "p"}'
    )
    assert read_table(tmp_path / "a.jsonl").records == [{"t": t, "_page": "p"} for t in "ab"]


def test_a_database_of_several_tables(tmp_path):
    for name in ("ours", "theirs"):
        schema = replace(Table("", [{name: "x"}]).schema, name=name)
        with open_writer(tmp_path / "a.db", None, schema, extra=()) as writer:
            writer.write([{name: "x"}])
    with pytest.raises(IlpwrapError, match="ours, theirs"):
        read_table(tmp_path / "a.db")
    assert read_table(tmp_path / "a.db!theirs").records == [{"theirs": "x"}]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"a,b\n1,2\n1,2\n1,2,3\n", "a.csv:4: this row has 3 cells"),
        ("a.csv", b"a\ncaf\xe9", "not UTF-8"),
        ("a.csv", b"", "empty"),
        ("a.jsonl", b"[1]", "no record"),
        ("a.db", b"nonsense" * 20, "cannot be read"),
    ],
)
def test_what_is_no_table_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(IlpwrapError, match=cause):
        read_table(tmp_path / name)


@pytest.mark.parametrize(("other", "wanted"), [("2.499,50 €", "1299"), ("$2.5", "1.299")])
def test_a_number_is_read_as_its_column_writes_them(other, wanted):
    assert numbers_of(["1.299", other, "n/a"]).keys() == {"1.299", other}
    assert numbers_of(["1.299", other])["1.299"] == Decimal(wanted)
