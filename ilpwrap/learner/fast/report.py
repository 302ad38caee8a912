"""What `learn --fast` says of its delimiter clauses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from time import perf_counter

from ilpwrap.learner.fast.clauses import Delimited
from ilpwrap.learner.result import Learning
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import LoadedWrapper

ROUNDS = 3


def report(delimited: Delimited, learning: Learning) -> Iterator[str]:
    if delimited.obstacle:
        yield f"--fast added nothing: {delimited.obstacle}"
        return
    pages = [document.page for document in learning.records]
    for name, agreed in delimited.agreed.items():
        yield f"{name}: delimiters read the same as its rule on {agreed} of {len(pages)} pages."
    lacking = [
        ".".join(path) for path, _ in learning.wrapper.leaves if path[0] not in delimited.agreed
    ]
    if lacking:
        yield f"No delimiters were found for {', '.join(lacking)}, so every page is still parsed."
    if delimited.agreed:
        times = seconds(learning.wrapper, pages) / seconds(delimited.wrapper, pages)
        yield f"On these pages, the wrapper is {times:.1f} times as fast as without --fast."


def seconds(wrapper: LoadedWrapper, pages: Sequence[Page]) -> float:
    def once() -> float:
        start = perf_counter()
        for page in pages:
            wrapper.read(page)
        return perf_counter() - start

    return min(once() for _ in range(ROUNDS))
