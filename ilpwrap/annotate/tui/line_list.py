"""A list of lines with a cursor. Only the visible ones are made, so it can be long."""

from __future__ import annotations

from collections.abc import Callable

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ilpwrap.annotate.tui.layout import printable

CURRENT = Style(bgcolor="#264f78")


def cell(text: str, width: int, style: str | Style = "") -> Text:
    made = Text(printable(text[: 2 * width + 2]), style)
    made.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return made


class LineList(ScrollView, can_focus=False):
    class Clicked(Message):
        def __init__(self, lines: LineList, index: int) -> None:
            super().__init__()
            self.lines, self.index = lines, index

    count, index = 0, -1
    header: Callable[[], Text] | None = None

    def fill(self, count: int, line: Callable[[int], Text], index: int) -> None:
        self.count, self.line = count, line
        self.virtual_size = Size(1, count + bool(self.header))
        if index != self.index:
            self.point_at(index)
        self.refresh()

    def point_at(self, index: int) -> None:
        self.index = min(index, self.count - 1)
        height = max(self.size.height - bool(self.header), 1)
        top = min(max(self.scroll_offset.y, self.index + 1 - height), self.index)
        self.scroll_to(y=max(top, 0), animate=False, immediate=True, force=True)
        self.refresh()

    def move(self, step: int) -> None:
        self.point_at(max(0, self.index + step))

    def on_resize(self) -> None:
        self.point_at(self.index)

    @property
    def room(self) -> int:
        return self.scrollable_content_region.width

    def render_line(self, y: int) -> Strip:
        at, style = y + self.scroll_offset.y - bool(self.header), self.rich_style
        if self.header and not y:
            text = self.header()
        else:
            text = self.line(at) if at < self.count else Text()
            style += CURRENT if at == self.index else None
        strip = Strip(Text.assemble(text, end="").render(self.app.console)).apply_style(style)
        return strip.crop_extend(0, self.size.width, style)

    def on_click(self, event: events.Click) -> None:
        point = event.get_content_offset(self)
        if point is not None and point.y >= bool(self.header):
            at = point.y + self.scroll_offset.y - bool(self.header)
            if at < self.count:
                self.post_message(self.Clicked(self, at))
