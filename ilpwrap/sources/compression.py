"""HTTP's content codings.

Each function gives about `most` bytes at most, and whether the stream came to its end. The
decoders of httpx, urllib3 and warcio take a gzip or brotli stream that is cut short for whole.
"""

import zlib

GZIP = b"\x1f\x8b"


def _gzip(packed: bytes, most: int) -> tuple[bytes, bool]:
    body = bytearray()
    while True:
        member = zlib.decompressobj(wbits=31)
        body += member.decompress(packed, most - len(body))
        packed = member.unused_data
        # As in a browser, what follows the last member is ignored.
        if len(body) >= most or not packed.startswith(GZIP):
            return bytes(body), member.eof


def _deflate(packed: bytes, most: int) -> tuple[bytes, bool]:
    # Some servers leave out zlib's header, which is a multiple of 31 that names method 8.
    has_header = packed[0] & 15 == 8 and int.from_bytes(packed[:2]) % 31 == 0
    stream = zlib.decompressobj(wbits=15 if has_header else -15)
    return stream.decompress(packed, most), stream.eof


def _brotli(packed: bytes, most: int) -> tuple[bytes, bool]:
    import brotli  # type: ignore[import-untyped]

    stream = brotli.Decompressor()
    return stream.process(packed, output_buffer_limit=most), stream.is_finished()


def _zstd(packed: bytes, most: int) -> tuple[bytes, bool]:
    from urllib3 import HTTPResponse

    if "zstd" not in HTTPResponse.CONTENT_DECODERS:
        raise ValueError("it is packed with zstd. Run: pip install 'urllib3[zstd]'")
    from urllib3.exceptions import DecodeError
    from urllib3.response import ZstdDecoder

    stream = ZstdDecoder()
    body = stream.decompress(packed, most)
    try:
        stream.flush()
    except DecodeError:
        return body, False
    return body, True


DECOMPRESSORS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
