"""Writing a file whole or not at all."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ilpwrap.errors import IlpwrapError

# Names here stand for open descriptors, even when the shell has pointed one at a plain file.
_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def is_stream(path: Path) -> bool:
    """Whether this is a pipe or a device, which is written to and never replaced."""
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    if stat.S_ISREG(mode):
        return path.absolute().parent in _DESCRIPTOR_FOLDERS
    return not stat.S_ISDIR(mode)


def cannot_write(path: Path | str, error: OSError) -> IlpwrapError:
    if error.errno == errno.ENOENT:
        reason = f"there is no folder {Path(path).parent}. Create it first"
    elif error.errno == errno.EISDIR:
        reason = "it is a folder. Give the name of a file"
    elif error.errno == errno.ENOSPC:
        reason = "the disk is full. Free some space, or write somewhere else"
    else:
        reason = error.strerror or str(error)
    return IlpwrapError(f"Cannot write {path}: {reason}.")


@contextmanager
def explaining(path: Path | str) -> Iterator[None]:
    """Turn a failure to write into a message. A closed pipe is no failure, and passes."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(path, error) from error


@contextmanager
def draft_for(target: Path) -> Iterator[Path]:
    """An empty hidden file, which is removed at the end unless `publish` has moved it."""
    name = f".{target.name[:40]}.{os.urandom(6).hex()}.tmp"
    with explaining(target):
        if is_stream(target):
            import tempfile

            draft, mode = Path(tempfile.gettempdir(), name), 0o600
        else:
            mode, draft = _mode_for(target), _real(target).parent / name
    try:
        with explaining(target):
            draft.touch(mode, exist_ok=False)
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def publish(draft: Path, target: Path) -> None:
    """Put a finished draft in its target's place, in one step."""
    with explaining(target):
        if is_stream(target):
            import shutil

            with draft.open("rb") as source, target.open("ab") as stream:
                shutil.copyfileobj(source, stream)
            return
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            _copy_permissions(target.stat(), draft)
        draft.replace(_real(target))


@contextmanager
def atomic_write(path: Path | str) -> Iterator[Path]:
    """Give a temporary path to write to, which replaces `path` if the block ends well."""
    target = Path(path)
    with draft_for(target) as draft:
        with explaining(target):
            yield draft
        publish(draft, target)


def write_text(path: Path | str, text: str) -> None:
    with atomic_write(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def _real(path: Path) -> Path:
    # Path.resolve raises RuntimeError on a loop of links before Python 3.13.
    return Path(os.path.realpath(path))


def _mode_for(target: Path) -> int:
    """The draft of a private file is private too. Refuses what could not be written in place."""
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return 0o666
    if stat.S_ISDIR(mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    return stat.S_IMODE(mode) | 0o600


def _copy_permissions(old: os.stat_result, draft: Path) -> None:
    # Only root may give a file away, and some file systems have neither owners nor modes.
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, old.st_uid, old.st_gid)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(old.st_mode))
