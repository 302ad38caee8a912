"""The stated limits. docs/limits.md explains them."""

PAGE_BYTES = 64 * 2**20
PAGE_TAGS = 2_000_000
PROLOG_SECONDS = 30.0
TERM_DEPTH = 100
SATURATION_GOALS = 20_000
