"""Rewrites the part of reference.md that lists the commands, from the commands themselves."""

from pathlib import Path

import click

from evenhand.cli.flags import flags_of
from evenhand.cli.main import commands
from evenhand.data.options import InputOptions, RowOptions
from evenhand.judge.decisions.options import DecisionOptions
from evenhand.models.options import ModelOptions
from evenhand.options import OutputOptions, PrimaryOptions

PAGE = Path(__file__).with_name("reference.md")
MARK = "<!-- The rest is written by make_reference.py. -->\n"
# A set comes after those that it inherits from, and lists only what it adds.
SHARED = {
    "input": InputOptions,
    "rows": RowOptions,
    "model": ModelOptions,
    "decisions": DecisionOptions,
    "comparisons": PrimaryOptions,
    "output": OutputOptions,
}


def every_command():
    context = click.Context(commands)
    return {name: commands.get_command(context, name) for name in commands.list_commands(context)}


def rows_of(parameters):
    def shown(option):
        return " ".join(filter(None, (option.opts[-1], not option.is_flag and option.metavar)))

    options = [each for each in parameters if isinstance(each, click.Option) and not each.hidden]
    return [(shown(option), option.help or "") for option in options]


def table(rows):
    lines = [
        f"| `{flag}` | {text} |"
        for flag, text in (
            (flag.replace("|", "\\|"), text.replace("|", "\\|")) for flag, text in rows
        )
    ]
    return "\n".join(["| option | meaning |", "|---|---|", *lines]) + "\n"


def flag_in(row):
    return row[0].split()[0]


def shared_sets():
    sets, seen = {}, set()
    for name, options in SHARED.items():
        sets[name] = [row for row in rows_of(flags_of(options)) if flag_in(row) not in seen]
        seen.update(map(flag_in, sets[name]))
    return sets


def mention(name, shared, rows):
    """How much of a shared set a command takes, in the fewest flags."""
    own = set(map(flag_in, rows))
    taken = [f"`{flag_in(row)}`" for row in shared if row in rows]
    lacking = [f"`{flag_in(row)}`" for row in shared if flag_in(row) not in own]
    if len(taken) <= max(len(lacking), 1):
        return taken
    return [f"[{name}](#{name})" + (f" (without {', '.join(lacking)})" if lacking else "")]


def page():
    sets = shared_sets()
    shared = {row for rows in sets.values() for row in rows}
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    parts += [
        "## Shared options\n",
        "Each command names the sets that it takes. A row of its own replaces the shared one.\n",
    ]
    for name, rows in sets.items():
        parts += [f"### {name.capitalize()}\n", table(rows)]
    for name, command in every_command().items():
        rows = rows_of(command.params)
        parts += [f"## {name}\n", table([row for row in rows if row not in shared])]
        if common := [text for each in sets.items() for text in mention(*each, rows)]:
            parts.append(f"Shared: {', '.join(common)}.\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
