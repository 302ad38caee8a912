"""The cookies.txt of Netscape, which curl, wget and browsers' tools still write."""

from __future__ import annotations

import re
import time
from pathlib import Path
from typing import NamedTuple

from ilpwrap.errors import IlpwrapError
from ilpwrap.files import read_text

_HTTP_ONLY = "#HttpOnly_"
# An editor may have made spaces of the tabs.
_LINE = re.compile(
    r"(?i)\.?(\S+)\s+(TRUE|FALSE)\s+(/\S*)\s+(TRUE|FALSE)\s+"
    r"(-?\d{1,20}(?:\.\d+)?\s+)?(\S+)[\t ]*(.*)"
)


class SavedCookie(NamedTuple):
    host: str
    for_subdomains: bool
    path: str
    is_secure: bool
    name: str
    value: str
    is_http_only: bool


def read_cookies(path: Path) -> tuple[SavedCookie, ...]:
    """Those that have not expired. No message shows a line, since each holds a secret."""
    text, cookies, expired = read_text(path), [], 0
    if text.lstrip().startswith(("[", "{")):
        raise IlpwrapError(f"{path}: this is JSON. Export the cookies in Netscape's format.")
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        bare = line.removeprefix(_HTTP_ONLY)
        if not bare or bare.startswith("#"):
            continue
        if not (found := _LINE.fullmatch(bare)) or not found[7].isprintable():
            raise IlpwrapError(
                f"{path}:{number}: this is no line of a cookies.txt, which has seven fields with "
                "tabs between. For a browser's header, use --header 'Cookie: …'."
            )
        host, wide, folder, secure, expiry, name, value = found.groups()
        if 0 < float(expiry or 0) < time.time():
            expired += 1
            continue
        for_subdomains, is_secure = (flag.upper() == "TRUE" for flag in (wide, secure))
        host = re.sub(r"(?<!:):\d+$", "", host.lower())  # wget adds the port
        cookies.append(
            SavedCookie(host, for_subdomains, folder, is_secure, name, value, bare != line)
        )
    if not cookies:
        problem = "all its cookies have expired" if expired else "it holds no cookies"
        raise IlpwrapError(f"{path}: {problem}. Log in, and export them again.")
    return tuple(cookies)
