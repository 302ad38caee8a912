"""Python imports this as it starts, in each process that a test runs."""

import loopback_only  # noqa: F401
