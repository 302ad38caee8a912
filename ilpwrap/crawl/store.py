"""The pages that a crawl has read. Resuming walks the site again, and finds them here."""

from __future__ import annotations

import sqlite3
import zlib
from pathlib import Path
from typing import Any

from ilpwrap.errors import IlpwrapError
from ilpwrap.files import explaining
from ilpwrap.pages.page import Page

_OURS = 0x696C7077  # SQLite's application_id, so that no other file is ever overwritten


class Store:
    """With no `path`, it lives in a temporary file and ends with the run."""

    def __init__(self, path: Path | None, *, resume: bool) -> None:
        self.path = path
        self.needed = True
        if path is not None:
            with explaining(path):
                path.touch(0o600)  # the pages may be from behind a login
        self._database = sqlite3.connect(path or "", isolation_level=None, timeout=0)
        self._run("PRAGMA locking_mode = EXCLUSIVE")
        if path and path.stat().st_size and self._run("PRAGMA application_id") != (_OURS,):
            raise IlpwrapError(f"{path} is in the way of this crawl's own file. Move it.")
        self._run("PRAGMA synchronous = OFF")
        self._run(f"PRAGMA application_id = {_OURS}")
        if not resume:
            self._run("DROP TABLE IF EXISTS page")
        self._run("CREATE TABLE IF NOT EXISTS page (url TEXT PRIMARY KEY, final, encoding, body)")

    def __contains__(self, url: str) -> bool:
        return self._run("SELECT 1 FROM page WHERE url = ?", url) is not None

    def get(self, url: str) -> Page:
        final, encoding, body = self._run("SELECT final, encoding, body FROM page WHERE url=?", url)
        return Page(url, zlib.decompress(body), final, encoding)

    def put(self, page: Page) -> None:
        assert isinstance(page.content, bytes)
        row = page.name, page.url, page.encoding, zlib.compress(page.content, 1)
        self._run("INSERT OR IGNORE INTO page VALUES (?, ?, ?, ?)", *row)

    def close(self) -> bool:
        """Whether the file stays: it does if it is still `needed`, and holds a page."""
        keep = self.needed and self._run("SELECT 1 FROM page LIMIT 1") is not None
        self._database.close()
        if self.path and not keep:
            self.path.unlink(missing_ok=True)
        return keep and self.path is not None

    def _run(self, sql: str, *values: object) -> Any:
        try:
            return self._database.execute(sql, values).fetchone()
        except sqlite3.Error as error:
            hint = " Is another crawl writing the same output?" * ("locked" in str(error))
            where = self.path or "a temporary file"
            raise IlpwrapError(
                f"Cannot keep the crawl's pages in {where}: {error}.{hint}"
            ) from error
