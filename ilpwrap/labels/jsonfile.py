"""JSON as people type and save it, with the line of each mistake."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from ilpwrap.errors import LabelError
from ilpwrap.files import read_text

_BETWEEN = re.compile(r"[\s,\ufeff]*")


def json_values(path: Path, text: str | None = None) -> Iterator[tuple[str, object]]:
    """Each value of JSON Lines, of one array, or of a run of values, with its "file:line"."""
    text = (read_text(path, LabelError) if text is None else text).rstrip()
    decoder = json.JSONDecoder(
        object_pairs_hook=_object, parse_float=Decimal, parse_int=Decimal, strict=False
    )
    start = _skip(text, 0)
    if text.startswith("[", start) and text.endswith("]"):
        text, start = text[:-1], _skip(text, start + 1)
    line = text.count("\n", 0, start) + 1
    while start < len(text):
        where = f"{path}:{line}"
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise LabelError(_explained(error, path, start, line)) from None
        except LabelError as error:
            raise LabelError(f"{where}: {error}") from None
        except (RecursionError, ArithmeticError):
            raise LabelError(f"{where}: this nests too deeply, or has too long a number.") from None
        yield where, value
        end = _skip(text, end)
        line += text.count("\n", start, end)
        start = end


def _skip(text: str, start: int) -> int:
    between = _BETWEEN.match(text, start)
    return between.end() if between else start


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise LabelError(f"{key!r} is given twice. Keep one, or put the values in one list.")
        found[key] = value
    return found


def _explained(error: json.JSONDecodeError, path: Path, start: int, line: int) -> str:
    before, rest = error.doc[start : error.pos], error.doc[error.pos : error.pos + 200]
    if "escape" in error.msg:
        cause = "a lone backslash. Write / in a path, and \\\\ elsewhere"
    elif rest.startswith(tuple("“”„‘’")) or re.search(r'"[^"“]*”\s*[:,}\]][^"]*"?$', before[-200:]):
        cause = 'curly quotes. Put straight ones (") around names and values'
    elif "trailing comma" in error.msg or (before.rstrip()[-1:] == "," and rest[:1] in ("]", "}")):
        cause = "a trailing comma. Remove the comma before the closing bracket"
    elif rest.startswith("'"):
        cause = 'single quotes. Put double ones (") around names and values'
    elif rest.startswith(("None", "True", "False")):
        cause = "a Python word. Write null, true or false"
    elif rest.startswith("```"):
        cause = "a Markdown fence. Remove the lines of backticks"
    elif rest.startswith(("#", "//", "/*")):
        cause = "a comment. Remove it"
    elif not rest or "Unterminated" in error.msg or re.search(r'\n(\{"?)?\Z', before):
        # The parser has run on into the next label, or off the end.
        return f"{path}:{line}: not valid JSON: a bracket or a quote is not closed."
    else:
        shown = rest.partition("\n")[0][:20]
        cause = f'{error.msg.lower()} at {shown!r}. Check commas and quotes (\\" inside a value)'
    return f"{path}:{error.lineno}: not valid JSON at column {error.colno}: {cause}."
