"""Records to files."""

from ilpwrap.writers.writer import FORMATS, Mode, Writer, open_writer

__all__ = ["FORMATS", "Mode", "Writer", "open_writer"]
