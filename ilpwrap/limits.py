"""The stated limits. docs/limits.md explains them."""

PAGE_BYTES = 64 * 2**20
PAGE_NODES = 2_000_000
PAGE_DEPTH = 500
PROLOG_SECONDS = 30.0
TERM_DEPTH = 100
