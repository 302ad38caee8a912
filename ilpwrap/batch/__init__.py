"""Running a wrapper on many pages: in this process, in several, or on a cluster."""

from ilpwrap.batch.many import extract_many

__all__ = ["extract_many"]
