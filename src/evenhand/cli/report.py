"""`evenhand report`: saved results as a document, or two of them compared."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import click

from evenhand.cli.flags import flags_of
from evenhand.core import result_files
from evenhand.core.errors import BadOptionsError, BadValueError
from evenhand.core.files import check_output, write_file
from evenhand.core.results import Result
from evenhand.render import files, terminal
from evenhand.render.documents import DocumentOptions

_PATH = click.Path(readable=False)


@click.command(params=flags_of(DocumentOptions))
@click.argument("results", nargs=-1, metavar="RESULT...", type=_PATH)
@click.option(
    "-o",
    "--output",
    multiple=True,
    type=_PATH,
    help="A file to write: .html, .md, .csv, .xlsx, .json or .pdf. Repeatable.",
)
@click.option("--html", type=_PATH, help="Write the HTML report, whatever the file's ending.")
@click.option("--json", "json_path", type=_PATH, help="Write JSON; - is standard output.")
@click.option(
    "--format",
    type=click.Choice(files.FORMATS),
    help="The format of --output; without --output, print it.",
)
@click.option("--part", metavar="NAME", help="For CSV: estimates, gaps, findings or one table.")
@click.option("--title", help="The document's title.")
@click.option(
    "--compare", is_flag=True, help="Show what changed from the first file to the second."
)
@click.option("--show-people", is_flag=True, help="Let individual people's rows appear.")
@click.option("--gate", is_flag=True, help="Exit as --gate would have; with --compare, the later.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of saved results, and stop.")
def report(results: tuple[str, ...], compare: bool, schema: bool, **flags: Any) -> int:
    """Render saved results again, or compare two.

    A RESULT is a file written by --json, or - for standard input. With nothing to write, the
    results are shown in the terminal.

    \b
    Example:
      evenhand report audit.json -o audit.html -o audit.xlsx
      evenhand report march.json june.json --compare -o changes.md
    """
    if schema:
        print(json.dumps(result_files.schema(), indent=1))
        return 0
    if not results:
        raise BadOptionsError("report needs a saved result; give a file written by --json")
    outputs = _outputs(flags, results)
    document = DocumentOptions.parse({e.name: flags[e.name] for e in DocumentOptions.declared()})
    if document.kind != "audit" and not outputs:
        raise BadOptionsError(
            f"the {document.kind} needs a file; add --output NAME.html or NAME.pdf"
        )
    if compare:
        changes, judged, plan = _compared(results)
    else:
        changes, (judged, plan) = [], files.gather(results)
    plan = {**(plan or {}), "title": flags["title"]} if flags["title"] else plan
    contents = {
        path: files.rendered(
            # The formats for reading go on to give the later release in full.
            [*changes, *judged] if format in ("html", "xlsx", "pdf") else changes or judged,
            format,
            show_people=flags["show_people"],
            plan=plan,
            document=document,
            part=(flags["part"] or ("gap_changes" if compare else None))
            if format == "csv"
            else None,
        )
        for path, format in outputs.items()
    }
    for path, content in contents.items():
        if path == "-":
            sys.stdout.buffer.write(content.encode() if isinstance(content, str) else content)
        else:
            write_file(path, content)
    if not outputs:
        for place, result in enumerate(changes or judged):
            print("\n" if place else "", end="")
            terminal.show(result)
    return _gate_code(judged) if flags["gate"] else 0


def _outputs(flags: dict[str, Any], inputs: Sequence[str]) -> dict[str, str]:
    """Each path to write, with its format."""
    wanted = [(path, flags["format"]) for path in flags["output"]]
    if flags["format"] and not wanted:
        wanted = [("-", flags["format"])]
    wanted += [
        (flags[key], f) for key, f in (("html", "html"), ("json_path", "json")) if flags[key]
    ]
    outputs: dict[str, str] = {}
    for path, given in wanted:
        format = files.format_of(path, given)
        if outputs.setdefault(path, format) != format:
            raise BadOptionsError(f"{path} is named for two formats; give each its own file")
        if path != "-":
            check_output(path, inputs)
        elif format in ("xlsx", "pdf"):
            kind = "a workbook" if format == "xlsx" else "a PDF"
            raise BadOptionsError(f"{kind} cannot be printed; add --output report.{format}")
    if flags["part"] and "csv" not in outputs.values():
        raise BadOptionsError("--part picks the table of a CSV file; add --output table.csv")
    return outputs


def _compared(paths: Sequence[str]) -> tuple[list[Result], list[Result], Any]:
    from evenhand.workflows.changes import changes

    if len(paths) != 2:
        raise BadValueError(
            f"--compare takes two files, the earlier and the later; got {len(paths)}"
        )
    before, after = map(result_files.read_saved, paths)
    kinds = [", ".join(result.analysis for result in run.results) for run in (before, after)]
    if kinds[0] != kinds[1]:
        raise BadValueError(
            f"{paths[0]} holds {kinds[0]}, and {paths[1]} holds {kinds[1]}; "
            "compare runs of the same analyses"
        )
    pairs = zip(before.results, after.results, strict=True)
    return [changes(*pair, names=paths) for pair in pairs], after.results, None


def _gate_code(results: Sequence[Result]) -> int:
    findings = tuple(finding for result in results for finding in result.findings)
    return Result(analysis="report", findings=findings).gate_code
