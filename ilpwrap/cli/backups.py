"""Replacing a file that a person may have edited."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

from ilpwrap.cli.terminal import say
from ilpwrap.files import atomic_write, explaining, is_stream, read_bytes, write_text

# An extended attribute holds the digest of what was written, so the file itself says nothing of
# it. Where there is none, as after a checkout, the file counts as edited.
_DIGEST = "user.ilpwrap.sha256"


def write_with_backup(path: Path, text: str, *, is_edit: bool = False) -> None:
    """Keep a copy of an edited file, and name it. `is_edit` makes the new one count as edited."""
    content = text.encode()
    if path.is_file() and not is_stream(path):
        with explaining(path):
            earlier = path.read_bytes()
        if earlier not in (b"", content) and _noted_digest(path) != _digest(earlier):
            back_up(path)
    write_text(path, text)
    if sys.platform == "linux" and not is_edit and not is_stream(path):
        with suppress(OSError):
            os.setxattr(path, _DIGEST, _digest(content))


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _noted_digest(path: Path) -> bytes | None:
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(path, _DIGEST)
    return None


def back_up(path: Path) -> None:
    """Keep a copy of the file, unless there is one, and name it."""
    content = read_bytes(path)
    for number in count(1):
        backup = path.with_name(f"{path.name}.{number}.bak")
        if not os.path.lexists(backup):
            with atomic_write(backup) as draft:
                draft.write_bytes(content)
                with suppress(OSError):  # some file systems have no modes
                    shutil.copymode(path, draft)
        if backup.is_file() and not backup.samefile(path) and backup.read_bytes() == content:
            return say(f"The earlier {path} is kept as {backup}.")
