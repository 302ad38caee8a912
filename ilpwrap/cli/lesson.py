"""Learning a wrapper on the command line, and reporting it. `learn` and `label` share it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ilpwrap.cli.terminal import print_table, say, status
from ilpwrap.labels.label import Label
from ilpwrap.learner.doubts import Doubt, assess, doubt_lines, unsafe_lines
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.learner.result import Learning
from ilpwrap.learner.summary import summary
from ilpwrap.sources.page import Page


@dataclass
class Lesson:
    labels: Sequence[Label]
    learning: Learning
    doubts: list[Doubt]
    table: tuple[Sequence[str], list[Sequence[str]]]
    problems: list[str]

    def report(self) -> None:
        print_table(*self.table)
        in_doubt = *doubt_lines(self.doubts), *unsafe_lines(self.learning)
        for message in (*self.learning.notes, *in_doubt, *self.problems):
            say(message)


def teach(labels: Sequence[Label], pages: Iterable[Page], options: Options) -> Lesson:
    with status() as progress:
        learning = learn_wrapper(labels, pages, replace(options, progress=progress))
        confidence, doubts = assess(learning)
        table = summary(learning, confidence, doubts)
    return Lesson(labels, learning, doubts, table, list(learning.problems))
