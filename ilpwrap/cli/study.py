"""The settings for study, as options that several commands share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from ilpwrap.cli.terminal import say
from ilpwrap.ilp.task import Settings

_DEFAULTS = Settings()
_OPTIONS = (
    click.option(
        "--learner",
        type=click.Choice(["foil", "golem", "lr"], case_sensitive=False),
        default="foil",
        show_default=True,
        help="Top-down FOIL, bottom-up GOLEM (needs SWI-Prolog), or LR delimiters (pages only).",
    ),
    click.option("--no-rank", is_flag=True, help="Run the bare algorithm, with no rival clauses."),
    click.option(
        "--seed", default=_DEFAULTS.seed, show_default=True, help="Seed for sampling examples."
    ),
    click.option(
        "--noise",
        type=click.IntRange(min=0),
        default=_DEFAULTS.noise,
        show_default=True,
        help="Wrong examples that a clause may cover.",
    ),
    click.option(
        "--depth",
        type=click.IntRange(min=0),
        default=_DEFAULTS.depth,
        show_default=True,
        help="GOLEM's i: the longest chain of determinate literals.",
    ),
    click.option(
        "--inputs",
        type=click.IntRange(min=1),
        default=_DEFAULTS.inputs,
        show_default=True,
        help="GOLEM's j: the most bound variables in a determinate literal.",
    ),
    click.option(
        "--without",
        multiple=True,
        metavar="PREDICATE",
        help="Leave this predicate out of every clause. May be repeated.",
    ),
    click.option("--trace", is_flag=True, help="Print the learner's steps to stderr."),
)


def study_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which is then given `learner` and `settings`."""

    @functools.wraps(command)
    def with_settings(*args: Any, **options: Any) -> Any:
        settings = Settings(
            rank=not options.pop("no_rank"),
            seed=options.pop("seed"),
            noise=options.pop("noise"),
            depth=options.pop("depth"),
            inputs=options.pop("inputs"),
            without=frozenset(options.pop("without")),
            trace=say if options.pop("trace") else None,
        )
        return command(*args, settings=settings, **options)

    for option in reversed(_OPTIONS):
        option(with_settings)
    return with_settings
