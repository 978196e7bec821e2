"""The `tally` and `merge` commands."""

from typing import Any

import click

from evenhand.cli.flags import flags_of
from evenhand.data.messages import counted
from evenhand.data.tally_files import SavedTally
from evenhand.workflows import tallies


def _tally(file: str, output: str | None, **keywords: Any) -> int:
    output = None if output == "-" else output
    return _finish(tallies.tally(file, output=output, **keywords), output)


tally = click.Command(
    "tally",
    params=[click.Argument(["file"], type=click.Path()), *flags_of(tallies.TallyOptions)],
    callback=_tally,
    help="""Save the counts of a table, without its rows. `audit` reads them in the table's place.

    Without --output, the tally goes to standard output.

    \b
    Example:
      evenhand tally monday.csv --group sex --decision approved --output monday.json
    """,
)


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path())
@click.option("--output", metavar="PATH", type=click.Path(), help="The file to write the tally to.")
def merge(files: tuple[str, ...], output: str | None) -> int:
    """Combine saved tallies. An audit of the result equals one of all their rows.

    Without --output, the tally goes to standard output.

    \b
    Example:
      evenhand merge monday.json tuesday.json --output week.json
      evenhand audit week.json
    """
    output = None if output == "-" else output
    return _finish(tallies.merge(files, output=output), output)


def _finish(saved: SavedTally, output: str | None) -> int:
    if output is None:
        click.echo(saved.to_json().encode(), nl=False)
    else:
        click.echo(f"Wrote {output}: {counted(saved.rows)} in {counted(len(saved.cells), 'cell')}.")
    notes = list(saved.warnings)
    if saved.setup.cluster:
        notes.append(
            "Each cluster has cells of its own, under a hash that whoever can guess its "
            "identifier can match."
        )
    if alone := sum(cell.people == 1 for cell in saved.cells):
        notes.append(
            f"Cells that hold one person: {alone:,}. They show that person's values, "
            "so look before you share the tally."
        )
    for note in notes:
        click.echo("".join(filter(str.isprintable, note)), err=True)
    return 0
