"""What stands beside the page: the fields, the rule, and what the other pages give."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import PurePath

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from ilpwrap.annotate.model.field_names import dotted
from ilpwrap.annotate.model.session import Session
from ilpwrap.annotate.tui.layout import printable
from ilpwrap.annotate.tui.line_list import LineList, cell
from ilpwrap.annotate.tui.page_view import colour_of
from ilpwrap.schema import as_text

SIGNS = {"labelled": "✓", "missed": "!", "predicted": "?", "unknown": " "}
NARROWEST = 14  # column of values


def joined(values: Sequence[object]) -> str:
    return "; ".join(map(as_text, values[:20])) or "–"


def without_common_start(names: list[str]) -> list[str]:
    """Saved pages often differ only at the end of a long name."""
    shared = len(os.path.commonprefix(names)) - 2  # noqa: RUF071 (names, not paths)
    return ["…" + name[shared:] for name in names] if shared > 4 and len(names) > 1 else names


class FieldsPanel(LineList):
    BORDER_TITLE = "Fields  ✓ labelled  ? predicted"

    def show(self, session: Session) -> None:
        cells = session.cells()
        names = [dotted(each.path) + "[]" * each.of.many for each in cells]
        width = min(max(map(cell_len, names), default=0), 18)
        pages = [values for _, _, values in session.table()]

        def line(at: int) -> Text:
            path, _, values, state = cells[at]
            filled = f"{sum(bool(each[path]) for each in pages)}/{len(pages)}" * (len(pages) > 1)
            room = self.room - width - len(filled) - 6
            return Text(" ").join(
                [
                    Text(str(at + 1) if at < 9 else " ", "grey50"),
                    cell(names[at], width, colour_of(session, path)),
                    Text(SIGNS[state], "bold red" if state == "missed" else ""),
                    cell("" if state == "unknown" else joined(values), room),
                    Text(filled, "grey50"),
                ]
            )

        paths = [each.path for each in cells]
        self.fill(len(cells), line, paths.index(session.current) if session.current else -1)


class PagesPanel(LineList):
    """The current field comes first, since a narrow screen has room for no other."""

    numbers: list[int]

    def show(self, session: Session, keeps_index: bool = False) -> None:
        rows, paths = list(session.table()), list(session.fields)
        self.numbers = [number for number, _, _ in rows]
        names = [PurePath(session.sources[number].name).name for number in self.numbers]
        names = without_common_start(names)
        doubted = {(doubt.page, doubt.field) for doubt in session.doubts}
        is_list = session.store.schema.many

        def columns() -> tuple[int, int, list[tuple[str, ...]]]:
            first = min(max(map(cell_len, names), default=4), max(self.room // 4, 10), 28)
            room = self.room - first - 4 * is_list
            count = max(1, min(len(paths), room // NARROWEST))
            start = paths.index(session.current) if session.current in paths[count:] else 0
            return first, room // count - 1, (paths[start:] + paths[:start])[:count]

        def header() -> Text:
            first, width, shown = columns()
            cells = [cell(dotted(path), width, colour_of(session, path)) for path in shown]
            return Text(" ").join([cell("", first), *[Text("  #", "grey50")] * is_list, *cells])

        def line(at: int) -> Text:
            (first, width, shown), (number, count, values) = columns(), rows[at]
            page = session.sources[number].name
            cells = [
                cell("? " * ((page, p) in doubted) + joined(values[p]), width, "bold yellow")
                if (page, p) in doubted
                else cell(joined(values[p]), width)
                for p in shown
            ]
            counts = [Text(f"{count:3}" if count < 100 else "99+", "grey50")] * is_list
            return Text(" ").join([cell(names[at], first, "grey62"), *counts, *cells])

        self.header = header
        if session.current and rows:
            filled = sum(bool(values[session.current]) for _, _, values in rows)
            title = f"Pages: {dotted(session.current)} in {filled} of {len(rows)}"
            self.border_title = Text(printable(title))
        else:
            self.border_title = "Pages"
        own = self.numbers.index(session.number) if session.number in self.numbers else -1
        self.fill(len(rows), line, max(self.index, 0) if keeps_index else own)


class RulePanel(VerticalScroll, can_focus=False):
    BORDER_TITLE = "Rule"

    def compose(self) -> ComposeResult:
        yield Static(markup=False)

    def show(self, session: Session, is_brief: bool) -> None:
        rules = session.rules(session.current) if session.current else []
        lines, room = [], self.size.width or self.app.size.width - 2  # it has none while hidden
        for name, english, prolog in rules:
            lines.append(Text.assemble((printable(name), "bold"), printable(f": {english}")))
            if is_brief:
                prolog = " ".join(each.strip() for each in prolog.split("\n")[1:]) or prolog
            head, *body = map(printable, prolog.split("\n"))
            width, literals = max(room - 1, 30), " ".join(map(str.strip, body))
            # A line may break between literals, but not between arguments.
            literals = re.sub(r"(?<!\)), ", ",\xa0", literals)
            body = textwrap.wrap(literals, width, initial_indent="    ", subsequent_indent="    ")
            lines += [Text(each.replace("\xa0", " "), "grey62") for each in (head, *body)]
        if not session.is_learning and not is_brief:
            lines += [Text(printable(each), "red") for each in session.preview.problems]
        self.query_one(Static).update(Text("\n").join(lines))
