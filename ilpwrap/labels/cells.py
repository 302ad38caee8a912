"""The rows of a CSV, TSV or xlsx file, from its header down, as the text that was typed."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from ilpwrap import limits
from ilpwrap.errors import LabelError, MissingDependency
from ilpwrap.files import read_bytes, read_text

PAGE_COLUMNS = ("page", "_page")
SEPARATORS = ",;\t|"
_SAMPLED_ROWS = 50
_MOST_TITLES = 5
_EXCEL_DIGITS = 15  # it turns any later digits into zeros


@dataclass(frozen=True)
class Converted:
    """A cell that the spreadsheet made a number or a date of, so that what was typed is lost."""

    type: str
    text: str


SheetCell = str | Converted
SheetRow = tuple[int, list[SheetCell]]  # with its line


def csv_rows(path: Path) -> list[SheetRow]:
    text = read_text(path, LabelError)
    # The separator is the one that makes a header with a page column.
    for separator in SEPARATORS:
        rows = _from_header(_split(text, separator, path, strict=False))
        if len(next(rows, (0, []))[1]) > 1:
            return list(_from_header(_split(text, separator, path, strict=True)))
    raise _no_header(path)


def xlsx_rows(path: Path) -> list[SheetRow]:
    sheets = _sheets(path, _from_header)
    if len(sheets) > 1:
        raise LabelError(f"{path}: the sheets {', '.join(sheets)} all hold labels. Keep one.")
    if not sheets:
        raise _no_header(path)
    return sheets.popitem()[1]


def table_rows(path: Path, text: str | None) -> list[SheetRow]:
    """Of a sheet with any columns: of CSV, whose `text` is given, or else of xlsx."""

    def evenness(separator: str) -> tuple[float, int]:
        rows = list(islice(_filled(_split(head, separator, path, strict=False)), _SAMPLED_ROWS))
        widths = [len(cells) for _, cells in _below_titles(iter(rows))] or [0]
        # One column is the reading of last resort, and none if the first line has a separator.
        trust = 1 if widths[0] > 1 else 0.5 * set(SEPARATORS).isdisjoint(head.partition("\n")[0])
        return trust * widths.count(widths[0]) / len(widths), widths[0]

    if text is None:
        sheets = _sheets(path, _below_titles)
        if len(sheets) > 1:
            raise LabelError(f"{path}: the sheets {', '.join(sheets)} all hold rows. Keep one.")
        rows = next(iter(sheets.values()), [])
    else:
        csv.field_size_limit(max(csv.field_size_limit(), limits.PAGE_BYTES))
        head = text[: 2**20]
        rows = list(_below_titles(_split(text, max(SEPARATORS, key=evenness), path, strict=True)))
    if not rows:
        raise LabelError(f"{path}: it is empty. It needs a header, and a row for each record.")
    return rows


def _below_titles(rows: Iterator[SheetRow]) -> Iterator[SheetRow]:
    """A title, or a note, fills one cell above a header that fills several."""
    first = list(islice(rows := _filled(rows), _SAMPLED_ROWS))
    wide = [at for at, (_, cells) in enumerate(first) if sum(map(bool, cells)) > 1]
    start = (
        wide[0] if wide and wide[0] <= _MOST_TITLES and 2 * len(wide) > len(first) - wide[0] else 0
    )
    return chain(first[start:], rows)


def _filled(rows: Iterator[SheetRow]) -> Iterator[SheetRow]:
    return (row for row in rows if any(row[1]))


def _sheets(
    path: Path, from_header: Callable[[Iterator[SheetRow]], Iterator[SheetRow]]
) -> dict[str, list[SheetRow]]:
    try:
        import openpyxl
    except ImportError:
        raise MissingDependency.extra("xlsx", "Reading an xlsx file") from None
    from zipfile import ZipFile

    content = io.BytesIO(read_bytes(path, LabelError))
    try:
        if sum(member.file_size for member in ZipFile(content).infolist()) > limits.SHEET_BYTES:
            raise ValueError(f"it unpacks to more than {limits.SHEET_BYTES >> 20} MiB")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            return {
                sheet.title: rows
                for sheet in book.worksheets
                if sheet.sheet_state == "visible" and (rows := list(from_header(_rows(sheet))))
            }
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise LabelError(f"{path}: cannot be read as xlsx: {error}. Save it as CSV.") from None


def _no_header(path: Path) -> LabelError:
    return LabelError(
        f"{path}: no row is a header. It needs a column named 'page', and one for each field."
    )


def _from_header(rows: Iterator[SheetRow]) -> Iterator[SheetRow]:
    def is_above(row: SheetRow) -> bool:
        names = [cell.lower() for cell in row[1] if cell and isinstance(cell, str)]
        return len(names) < 2 or not any(name in PAGE_COLUMNS for name in names)

    return _filled(dropwhile(is_above, rows))


def _split(text: str, separator: str, path: Path, *, strict: bool) -> Iterator[SheetRow]:

    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise LabelError(
            f'{path}:{line}: {error}. Put such a cell in quotes, and write "" for a quote in it.'
        ) from None


def _rows(sheet: Any) -> Iterator[SheetRow]:
    sheet.reset_dimensions()  # some programs state a wrong size
    for line, row in enumerate(sheet.iter_rows(), 1):
        yield line, [_cell(cell) for cell in row]


def _cell(cell: Any) -> SheetCell:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Converted("formula error", value)
    if isinstance(value, str):
        from openpyxl.utils.escape import unescape

        return unescape(value).strip()
    if isinstance(value, bool):
        return str(value).lower()
    shown_as = cell.number_format.lower().replace("\\", "").removesuffix(";@")
    if isinstance(value, datetime) and value.time() == time():
        day = value.date().isoformat()
        return day if shown_as == "yyyy-mm-dd" else Converted("date", day)
    if not isinstance(value, int | float):
        return Converted("time", str(value))
    number = Decimal(f"{value:.{_EXCEL_DIGITS}g}")
    if number.adjusted() >= _EXCEL_DIGITS:
        return Converted("rounded number", str(number))
    if shown_as in ("general", "@"):
        return f"{number:f}"
    if re.fullmatch(r"0+(\.0+)?", shown_as):
        padded = f"{number:0{len(shown_as)}.{len(shown_as.partition('.')[2])}f}"
        if Decimal(padded) == number:
            return padded
    return Converted("percentage" if "%" in shown_as else "number", f"{number:f}")
