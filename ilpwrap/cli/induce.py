"""`ilpwrap induce`: learn a plain ILP task."""

from __future__ import annotations

from contextlib import closing

import click

from ilpwrap.cli.study import study_options
from ilpwrap.cli.terminal import emit, say
from ilpwrap.ilp.aleph import read_problem
from ilpwrap.ilp.learners import make_learner
from ilpwrap.ilp.prover import Score, score
from ilpwrap.ilp.task import Settings
from ilpwrap.logic.writer import write_clause, write_term


@click.command("induce")
@click.argument("file", metavar="TASK.pl")
@study_options
def command(file: str, learner: str, settings: Settings) -> None:
    """Learn a Prolog theory from Aleph's modes, background and examples.

    The theory goes to stdout, and its score to stderr.
    """
    if learner == "lr":
        raise click.UsageError("The lr learner reads pages only. Choose foil or golem.")
    problem = read_problem(file)
    with closing(problem.background) as background:
        theory = problem.theory(make_learner(learner, settings), settings.without)
        for clause in theory:
            emit(write_clause(clause) + "\n")
        training = score(theory, background, problem.training)
        _report("training", training)
        if problem.held_out.positives or problem.held_out.negatives:
            _report("held out", score(theory, background, problem.held_out))
    if training.missed:
        first = problem.goal(training.missed[0])
        say(f"The theory does not prove {write_term(first)}.")
        if learner == "golem":
            say("GOLEM reaches a new variable only by a goal with one answer.")
    if training.missed or len(training.wrong) > settings.noise * len(theory):
        raise SystemExit(1)


def _report(name: str, result: Score) -> None:
    say(
        f"{name}: accuracy {result.accuracy:.3f}; proves "
        f"{result.positives - len(result.missed)} of {result.positives} positives and "
        f"{len(result.wrong)} of {result.negatives} negatives"
    )
