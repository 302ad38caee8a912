"""Running a wrapper on many pages: in this process, in several, or on a cluster."""
