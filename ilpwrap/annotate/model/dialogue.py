"""A dialogue is a generator: it yields what it asks, is sent the answer, and returns a message.

The screen and the plain prompts run the same dialogues. One that is closed early changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

from ilpwrap.annotate.model.selection import Selection
from ilpwrap.schema import Value, as_text
from ilpwrap.wording import shortened, told_apart

T = TypeVar("T")
WHOLE = 100_000  # characters of an option, which is cut when it is shown


class Option(NamedTuple):
    text: str
    place: Selection | None = None  # to show in the page


class Choice(NamedTuple):
    """The answer is an option's index."""

    title: str
    options: Sequence[Option]
    unanswered: int | None = None  # what it means if the plain prompts go on without an answer

    def texts(self, width: int) -> list[str]:
        """The options, each cut so that it shows where it differs from the others."""
        return told_apart([option.text for option in self.options], width)


class TextPrompt(NamedTuple):
    """The answer is a text that is not empty."""

    title: str
    default: str = ""
    suggestions: Sequence[str] = ()


class Checklist(NamedTuple):
    """The answer has a name for each row that is kept, and None for each that is dropped."""

    title: str
    rows: Sequence[tuple[str, str]]  # a name, and a sample


Ask = Choice | TextPrompt | Checklist
Asking = Generator[Ask, Any, T]
Dialogue = Asking[str]


def choose(title: str, options: Sequence[tuple[str | Option, T]]) -> Asking[T]:
    shown = [each if isinstance(each, Option) else Option(each) for each, _ in options]
    index: int = yield Choice(title, shown)
    return options[index][1]


def as_dialogue(command: Callable[..., str | Dialogue], *arguments: object) -> Dialogue:
    """Some commands have nothing to ask."""
    result = command(*arguments)
    return result if isinstance(result, str) else (yield from result)


def quoted(values: Sequence[Value], width: int = 50) -> str:
    shown = "; ".join(map(as_text, values[:width]))
    count = f"{len(values)} values, " * (len(values) > 1)
    return f"{count}“{shortened(shown, width)}”" if values else "absent"
