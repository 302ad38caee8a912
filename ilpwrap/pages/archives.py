"""Pages in zip and WARC files."""

from __future__ import annotations

import functools
import gzip
import io
import os
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from ilpwrap import limits
from ilpwrap.errors import PageError
from ilpwrap.pages import storage
from ilpwrap.pages.content import (
    GZIP,
    HEAD_BYTES,
    Skipped,
    decode_body,
    is_page_type,
    make_page,
    read_capped,
    reading,
    too_large,
)
from ilpwrap.pages.names import kind_of, visible
from ilpwrap.pages.options import ReadOptions
from ilpwrap.pages.page import Page
from ilpwrap.pages.source import Loaded, Source, Unreadable, screen


def find_members(archive: str, options: ReadOptions) -> Iterator[Source]:
    if kind_of(archive) == "zip":
        return _zip_members(archive, options)
    return _warc_records(archive, options)


def _check_expansion(archive: str, packed: int, unpacked: int) -> None:
    if unpacked > max(limits.ARCHIVE_FREE_BYTES, packed * limits.ARCHIVE_RATIO):
        raise PageError(
            f"{archive}: this archive expands to more than {limits.ARCHIVE_RATIO} times its "
            "size, which is the limit. If you trust it, unpack it first."
        )


class ZipMember(Source):
    __slots__ = ("archive", "member", "options")

    def __init__(self, archive: str, member: str, options: ReadOptions) -> None:
        self.name = f"{archive}!{member}"
        self.archive, self.member, self.options = archive, member, options

    def read(self) -> Page:
        with reading(self.name), self._open() as file:
            content = read_capped(self.name, file)
        options = self.options
        return make_page(self.name, content, base_url=options.base_url, encoding=options.encoding)

    def head(self) -> bytes:
        with self._open() as file:
            return file.read(HEAD_BYTES)

    def _open(self) -> IO[bytes]:
        archive = _open_zip(self.archive)
        try:
            info = archive.getinfo(self.member)
        except KeyError:
            raise PageError(f"{self.name}: the archive has no such member.") from None
        if info.flag_bits & 1:
            raise PageError(f"{self.name}: it has a password. Unpack the archive first.")
        if info.file_size > limits.PAGE_BYTES:
            raise too_large(self.name, limits.PAGE_BYTES)
        return archive.open(info)


def _open_zip(name: str) -> zipfile.ZipFile:
    # Reading the directory again for each member would take quadratic time. A forked worker
    # must open its own copy, or it would share its parent's position in the file.
    return _cached_zip(name, storage.version(name), os.getpid())


@functools.lru_cache(maxsize=2)
def _cached_zip(name: str, version: object, process: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(storage.open_file(name) if storage.is_remote(name) else name)


def _zip_members(archive: str, options: ReadOptions) -> Iterator[Source]:
    infos = [info for info in _open_zip(archive).infolist() if not info.is_dir()]
    with storage.open_file(archive) as file:
        packed = file.seek(0, os.SEEK_END)
    # A member past the limit of a page is refused unread, so it adds nothing.
    unpacked = sum(info.file_size for info in infos if info.file_size <= limits.PAGE_BYTES)
    _check_expansion(archive, packed, unpacked)
    for name in visible(sorted({info.filename for info in infos})):
        member = ZipMember(archive, name, options)
        if kind_of(name) in ("zip", "warc"):
            yield Unreadable(member.name, Skipped.because(member.name, "an archive in an archive"))
        elif source := screen(member.name, member.head, member):
            yield source


class WarcRecord(Source):
    __slots__ = ("archive", "offset", "options")

    def __init__(self, url: str, archive: str, offset: int, options: ReadOptions) -> None:
        self.name, self.archive, self.offset, self.options = url, archive, offset, options

    def read(self) -> Page:
        from warcio.archiveiterator import WARCIterator

        with reading(self.name), storage.open_file(self.archive) as file:
            file.seek(self.offset)
            return _warc_page(self.name, next(WARCIterator(file)), self.options)


def _warc_records(archive: str, options: ReadOptions) -> Iterator[Source]:
    from warcio.archiveiterator import WARCIterator

    with storage.open_file(archive) as file:
        size = file.seek(0, os.SEEK_END)
        seekable = _can_seek_records(file)
        file.seek(0)
        records = WARCIterator(file if seekable else gzip.GzipFile(fileobj=file))
        unpacked = 0
        for record in records:
            unpacked += record.length or 0
            _check_expansion(archive, size, unpacked)
            url = _page_url(record)
            if url and seekable:
                yield WarcRecord(url, archive, records.get_record_offset(), options)
            elif url:
                yield _loaded(url, record, options)
            else:
                records.read_to_end()
                _check_whole(archive, record)


def _can_seek_records(file: IO[bytes]) -> bool:
    """False for a WARC that was gzipped as a whole, and not record by record as is usual."""
    from warcio.archiveiterator import WARCIterator

    file.seek(0)
    if file.read(2) != GZIP:
        return True
    file.seek(0)
    records = WARCIterator(file)
    if (first := next(records, None)) is None or (first.length or 0) > limits.PAGE_BYTES:
        return False
    records.read_to_end()
    return not records.next_line


def _page_url(record: Any) -> str | None:
    """The URL of a record that holds a page, and not an image, a redirect or an error."""
    if record.rec_type == "response" and record.http_headers:
        if record.http_headers.get_statuscode() not in ("200", "203"):
            return None
    elif record.rec_type != "resource":
        return None
    content_type = _content_type(record)
    if content_type and not is_page_type(content_type):
        return None
    url: str | None = record.rec_headers.get_header("WARC-Target-URI")
    return url


def _content_type(record: Any) -> str:
    return str((record.http_headers or record.rec_headers).get_header("Content-Type", ""))


def _loaded(url: str, record: Any, options: ReadOptions) -> Source:
    try:
        with reading(url):
            return Loaded(_warc_page(url, record, options))
    except PageError as error:
        return Unreadable(url, error)


def _warc_page(url: str, record: Any, options: ReadOptions) -> Page:
    from warcio.bufferedreaders import ChunkedDataReader

    if cause := record.rec_headers.get_header("WARC-Truncated"):
        raise PageError(f"{url}: the crawler kept only a part of this page ({cause}).")
    body = read_capped(url, record.raw_stream)
    _check_whole(url, record)
    if headers := record.http_headers:
        if "chunked" in headers.get_header("Transfer-Encoding", "").lower():
            body = ChunkedDataReader(io.BytesIO(body)).read()
        # Some crawlers store the decoded body under the headers that it came with.
        if not body.lstrip().startswith(b"<"):
            body = decode_body(url, body, headers.get_header("Content-Encoding", ""))
    content_type = _content_type(record)
    return make_page(url, body, url=url, encoding=options.encoding, content_type=content_type)


def _check_whole(name: str, record: Any) -> None:
    """warcio reads a record that is cut short as if it were whole."""
    if getattr(record.raw_stream, "limit", 0) > 0:
        raise PageError(f"{name}: the archive is cut short or damaged here.")
