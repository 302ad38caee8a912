"""`ilpwrap columns`."""

from __future__ import annotations

from pathlib import Path

import click

from ilpwrap.api.backups import write_with_backup
from ilpwrap.api.file_kinds import FileKind
from ilpwrap.cli.gate import FILE, file_option
from ilpwrap.cli.terminal import print_table, say
from ilpwrap.wording import comma_separated
from ilpwrap.wrapper.columns import with_columns
from ilpwrap.wrapper.loaded import load_wrapper


def names(ctx: click.Context, param: object, given: tuple[str, ...]) -> list[str]:
    return comma_separated(given)


def pairs(ctx: click.Context, param: object, given: tuple[str, ...]) -> dict[str, str]:
    found = [each.partition("=") for each in names(ctx, param, given)]
    if not all(sign for _, sign, _ in found):
        raise click.BadParameter("write it as OLD=NEW.")
    return {old.strip(): new.strip() for old, _, new in found}


@click.command("columns")
@click.argument("wrapper", type=FILE)
@click.option("--keep", multiple=True, callback=names, metavar="A,B", help="Keep only these.")
@click.option("--drop", multiple=True, callback=names, metavar="A,B", help="Drop these.")
@click.option("--rename", multiple=True, callback=pairs, metavar="OLD=NEW", help="Rename one.")
@file_option(
    "-o",
    "--output",
    kind=FileKind.WRAPPER,
    type=FILE,
    metavar="WRAPPER",
    help="Write this one, and leave the first as it is.",
)
def command(
    wrapper: Path, keep: list[str], drop: list[str], rename: dict[str, str], output: Path | None
) -> None:
    """List a wrapper's columns, or keep, drop and rename them.

    \b
    ilpwrap columns shop.pl --keep title,price,text_2 --rename text_2=maker
    """
    edited = load_wrapper(wrapper)
    is_written = bool(keep or drop or rename or output)
    if is_written:
        edited = with_columns(edited, keep, drop, rename)
        write_with_backup(output or wrapper, str(edited), say, is_edit=True)
    rows = [
        (".".join(path), field.type, "many" if field.many else "one")
        for path, field in edited.schema.leaves()
    ]
    print_table(("column", "type", "count"), rows, stderr=is_written)
    if is_written:
        say(f"Wrote {output or wrapper}.")
