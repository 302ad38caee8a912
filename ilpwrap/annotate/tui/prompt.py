"""Where a dialogue asks: at the foot of the screen, so that the page stays in sight."""

from __future__ import annotations

import asyncio
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Input, Static

from ilpwrap.annotate.model.dialogue import Ask, Checklist, Choice, TextPrompt
from ilpwrap.annotate.tui.layout import printable, width_of
from ilpwrap.annotate.tui.line_list import LineList, cell

MOST_LINES = {Choice: 7, TextPrompt: 4, Checklist: 14}


SHORTEST = 12  # characters of an option


class Prompt(Vertical):
    ask: Ask | None = None

    def compose(self) -> ComposeResult:
        self.title, self.options = Static(markup=False), LineList()
        self.input = Input(compact=True, select_on_focus=False)
        yield from (self.title, self.input, self.options)

    def open(self, ask: Ask) -> None:
        self.ask, self.display = ask, True
        self.title.update(Text(printable(ask.title), "bold"))
        self.renaming = False
        if isinstance(ask, Checklist):
            self.names = [name for name, _ in ask.rows]
            self.kept = [True] * len(ask.rows)
        count = len(ask.options if isinstance(ask, Choice) else ask[-1])
        self.options.display = count > 0
        self.options.styles.height = min(count, MOST_LINES[type(ask)], self.app.size.height // 2)
        self.options.index = -2
        self.options.fill(count, self.line, -1 if isinstance(ask, TextPrompt) else 0)
        self.edit(ask.default if isinstance(ask, TextPrompt) else None)

    def edit(self, text: str | None) -> None:
        """Typing replaces the text, and the arrow keys start to change it."""
        self.input.display = text is not None
        self.original = text or ""
        self.input.value = printable(self.original)
        self.input.select_all()
        self.screen.set_focus(self.input if text is not None else None)

    def close(self) -> None:
        self.ask, self.display = None, False
        self.screen.set_focus(None)

    def line(self, at: int) -> Text:
        ask, room = self.ask, self.options.room
        if isinstance(ask, Choice):
            number = Text(f"{at + 1} " if at < 9 else "  ", "grey62")
            text = ask.options[at].text[:room]
            characters = (room - 2) * len(text) // max(width_of(text), 1)  # some take two cells
            return number + cell(ask.texts(max(characters, SHORTEST))[at], room - 2)
        if isinstance(ask, Checklist):
            style, box = ("", "[x] ") if self.kept[at] else ("grey50", "[ ] ")
            return cell(box + self.names[at], 28, style) + cell(ask.rows[at][1], room - 28, style)
        return cell(ask.suggestions[at] if ask else "", room, "grey70")

    @property
    def hint(self) -> str:
        if isinstance(self.ask, Checklist) and not self.renaming:
            return "space keep/drop|r rename|a all/none|enter done|esc cancel"
        arrows = "↑↓ choose|" * (self.options.count > 1)
        return f"{arrows}enter ok|esc cancel"

    def move(self, step: int) -> None:
        if self.options.count and not self.renaming:
            self.options.move(step)
            if isinstance(self.ask, TextPrompt):
                self.edit(self.ask.suggestions[self.options.index])

    def check(self, key: str) -> None:
        at = self.options.index
        if key == "space":
            self.kept[at] = not self.kept[at]
            self.options.move(1)
        elif key == "a":
            self.kept = [not any(self.kept)] * len(self.kept)
        elif key == "r":
            self.renaming = True
            self.edit(self.names[at])
        self.options.refresh()

    def stop_renaming(self) -> None:
        self.renaming = False
        self.edit(None)
        self.options.refresh()

    async def answer(self) -> Any:
        """None if there is none yet."""
        if isinstance(self.ask, Choice):
            return self.options.index
        # Keys that came just before Enter may still be on their way to the input.
        caught_up = asyncio.Event()
        self.input.call_later(caught_up.set)
        await caught_up.wait()
        typed = self.input.value
        typed = (self.original if typed == printable(self.original) else typed).strip()
        if isinstance(self.ask, TextPrompt):
            return typed or None
        if self.renaming:
            at = self.options.index
            self.names[at], self.kept[at] = typed or self.names[at], True
            return self.stop_renaming()
        return [name if kept else None for name, kept in zip(self.names, self.kept, strict=True)]
