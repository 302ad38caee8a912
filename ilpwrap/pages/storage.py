"""Files on this machine or, through fsspec, on others."""

from __future__ import annotations

import re
from pathlib import Path
from typing import IO, Any

from ilpwrap.errors import MissingDependency

# A scheme has two letters or more: "C://pages" is a Windows path.
_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+(://|::.*://)")


def is_remote(name: str) -> bool:
    return _REMOTE.match(name) is not None


def open_file(name: str) -> IO[bytes]:
    if not is_remote(name):
        return open(name, "rb")  # noqa: PTH123 (making a Path takes as long as reading a page)
    system, path = file_system(name)
    file: IO[bytes] = system.open(path, "rb")
    return file


def version(name: str) -> object:
    """A value that changes when a local file does."""
    if is_remote(name):
        return None
    status = Path(name).stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def list_remote(name: str) -> tuple[str, list[str]] | None:
    """The folder that a URL or glob starts in, and the files below it. None for one file."""
    system, path = file_system(name)
    if system.isfile(path):
        return None
    if system.isdir(path):
        root, files = path.rstrip("/") + "/", system.find(path)
    else:
        root = re.split(r"[*?\[]", path)[0].rpartition("/")[0] + "/"
        files = [
            file
            for match, info in system.glob(path, detail=True).items()
            for file in (system.find(match) if info["type"] == "directory" else [match])
        ]
    return system.unstrip_protocol(root).rstrip("/") + "/", sorted(
        {file.removeprefix(root) for file in files}
    )


def file_system(name: str) -> tuple[Any, str]:
    try:
        from fsspec.core import url_to_fs
    except ImportError as error:
        raise MissingDependency.extra("cluster", f"Reading {name}") from error
    system, path = url_to_fs(name)
    return system, path
