"""A task's background as prolog/golem.pl asks for it: by numbers, in bulk, and only on demand."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from typing import Any

from ilpwrap.ilp.task import Example, Mode, Task
from ilpwrap.logic.terms import Atom, Struct, Term

# A value, or a tuple of values, and the set of examples in which the variables have it.
AnswerColumn = dict[Any, int]


class Numbering:
    """Prolog only compares values and constants, so it is sent numbers in their place."""

    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {}
        self.values: list[Any] = []

    def __call__(self, value: Hashable) -> int:
        number = self.numbers.setdefault(value, len(self.values))
        if number == len(self.values):
            self.values.append(value)
        return number


class AnswerTable:
    """A row for each example, and a column for each variable that a determinate step reaches."""

    def __init__(self, task: Task, modes: Sequence[Mode], examples: Sequence[Example]) -> None:
        self.task = task
        self.modes = modes
        self.examples = examples
        self.numbering = Numbering()
        starts = list(accumulate(map(len, task.positives), initial=0))
        self.bags = [(1 << end) - (1 << start) for start, end in pairwise(starts)]
        self.negatives = (1 << len(examples)) - (1 << starts[-1])
        self.measured = 0  # literals
        self._columns: dict[Struct, AnswerColumn] = {}
        self._rows: dict[tuple[Struct, ...], AnswerColumn] = {}
        self._groups: dict[tuple[int, tuple[Struct, ...]], AnswerColumn] = {}

    def answers(self, questions: Sequence[Any]) -> tuple[Term, ...]:
        for number, group in groupby(questions, lambda question: question.args[0]):
            values = self.numbering.values.__getitem__
            self.task.foresee(self.modes[number], (tuple(map(values, q.args[1])) for q in group))
        return tuple(self._answers(*question.args) for question in questions)

    def covers(self, literals: Sequence[Struct]) -> tuple[Term, ...]:
        self.measured += len(literals)
        return tuple(map(self._cover, literals))

    def _answers(self, number: int, inputs: tuple[int, ...]) -> Term:
        mode = self.modes[number]
        found = []
        bound = tuple(self.numbering.values[value] for value in inputs)
        for answer in dict.fromkeys(self.task.solve(mode)(bound)):
            constants, outputs = _split(mode, answer)
            cost = mode.cost + self.task.constant_cost(mode, constants)
            if cost < math.inf:
                values = tuple(map(self.numbering, outputs))
                found.append(Struct("answer", (self.numbering(constants), values, cost)))
        return tuple(found)

    def _cover(self, literal: Any) -> Term:
        if literal.name == "same":
            left, right = map(self._column, literal.args)
            return sum(rows & right.get(value, 0) for value, rows in left.items())
        outputs = self._outputs(*literal.args[:3])
        cover = 0
        if literal.name == "test":
            for values, rows in self._joined(literal.args[3]).items():
                cover |= rows & outputs.get(values, 0)
            return cover
        for rows in outputs.values():
            if cover & rows:
                return Atom("indeterminate")
            cover |= rows
        return cover

    def _outputs(self, number: int, inputs: tuple[Struct, ...], constants: int) -> AnswerColumn:
        """The examples in which the mode gives each tuple of outputs, with these constants."""
        mode = self.modes[number]
        if (number, inputs) not in self._groups:
            self._groups[number, inputs] = self._solved(mode, inputs)
        by_answer = self._groups[number, inputs]
        wanted = self.numbering.values[constants]
        if not _places(mode)[1]:
            return {(): by_answer.get(wanted, 0)}
        found = {}
        for answer, rows in by_answer.items():
            given, outputs = _split(mode, answer)
            if given == wanted:
                found[outputs] = rows
        return found

    def _solved(self, mode: Mode, inputs: tuple[Struct, ...]) -> AnswerColumn:
        relation = self.task.solve(mode)
        column = self._joined(inputs)
        self.task.foresee(mode, column)
        by_answer: AnswerColumn = defaultdict(int)
        for answers, rows in zip(map(relation, column), column.values(), strict=True):
            for answer in answers:
                by_answer[answer] |= rows
        return by_answer

    def _joined(self, variables: tuple[Struct, ...]) -> AnswerColumn:
        """The examples in which the variables have each tuple of values."""
        if not variables:
            return {(): (1 << len(self.examples)) - 1}
        if len(variables) == 1 and variables not in self._rows:
            column = self._column(variables[0])
            self._rows[variables] = {(value,): rows for value, rows in column.items()}
        elif variables not in self._rows:
            joined: AnswerColumn = defaultdict(int)
            by_row = [_by_row(self._column(variable)) for variable in variables]
            for row in sorted(set(by_row[0]).intersection(*by_row)):
                joined[tuple(values[row] for values in by_row)] |= 1 << row
            self._rows[variables] = joined
        return self._rows[variables]

    def _column(self, variable: Any) -> AnswerColumn:
        if variable not in self._columns:
            column: AnswerColumn = defaultdict(int)
            place = variable.args[-1]
            if variable.name == "arg":
                for row, example in enumerate(self.examples):
                    column[example[place]] |= 1 << row
            else:
                for outputs, rows in self._outputs(*variable.args[0].args).items():
                    column[outputs[place]] |= rows
            self._columns[variable] = column
        return self._columns[variable]


def _by_row(column: AnswerColumn) -> dict[int, Any]:
    values = {}
    for value, rows in column.items():
        while rows:
            row = rows.bit_length() - 1
            values[row] = value
            rows ^= 1 << row
    return values


def _split(mode: Mode, answer: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    constants, outputs = _places(mode)
    if not (constants and outputs):
        return (answer, ()) if constants else ((), answer)
    return tuple(answer[at] for at in constants), tuple(answer[at] for at in outputs)


@lru_cache(maxsize=1024)
def _places(mode: Mode) -> tuple[list[int], list[int]]:
    """Where an answer holds its constants, and where its outputs."""
    roles = list(enumerate(arg.role for arg in mode.args if arg.role != "+"))
    return [at for at, role in roles if role == "#"], [at for at, role in roles if role == "-"]
