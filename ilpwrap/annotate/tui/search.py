"""Search as you type. What this view lacks is looked for in the others."""

from __future__ import annotations

from ilpwrap.annotate.model.dialogue import Dialogue, TextPrompt
from ilpwrap.annotate.tui.page_view import PageView

SHORTEST_ELSEWHERE = 3  # characters


class Search:
    def __init__(self, page: PageView) -> None:
        self.page = page
        self.is_open = False
        self.query, self.index = "", 0
        self.matches: list[tuple[int, int]] = []
        self.searched: object = None

    def dialogue(self) -> Dialogue:
        page = self.page
        self.origin = page.view, page.cursor, page.session.selection
        self.is_open, self.query, self.matches = True, "", []
        try:
            self.find((yield TextPrompt("Search")))
        except GeneratorExit:
            page.view, page.cursor, page.session.selection = self.origin
            raise
        finally:
            self.is_open = False
        return self.status

    def find(self, query: str) -> None:
        if query.strip() == self.query:
            return
        page, (view, cursor, _) = self.page, self.origin
        self.query, self.index = query.strip(), 0
        others = ("text", "json", "tree") if len(self.query) >= SHORTEST_ELSEWHERE else ()
        for each in dict.fromkeys((view, *others)):
            page.view = each
            self.searched = page.session.page, each
            if matches := page.page_layout.search(self.query, cursor * (each == view)):
                self.matches = matches
                return self.step(0)
        self.matches = []
        page.view, page.cursor, page.session.selection = self.origin

    def step(self, by: int) -> None:
        page = self.page
        layout = page.page_layout
        if self.searched != (layout.page, layout.view):
            self.searched = layout.page, layout.view
            self.matches, self.index = layout.search(self.query, 0), -1
        if self.matches:
            self.index = (self.index + by) % len(self.matches)
            first, last = self.matches[self.index]
            page.select(first)
            page.session.selection = layout.between(first, last)

    @property
    def status(self) -> str:
        if not self.matches:
            return "No match." if self.query else ""
        return f"Match {self.index + 1} of {len(self.matches)}."
