"""Records to files."""

from ilpwrap.writers.writer import FORMATS, Writer, open_writer

__all__ = ["FORMATS", "Writer", "open_writer"]
