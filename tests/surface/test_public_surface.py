"""The names that programs are written against. Run this file to pin new ones."""

import importlib
import inspect
import json
import subprocess
import sys
from pathlib import Path

import click
import msgspec
import pytest

import evenhand
from evenhand import extend, scorers, testing
from evenhand.analyses.registry import ANALYSES
from evenhand.cli.main import commands
from evenhand.core import results
from evenhand.core.moved import MOVED

PINNED = Path(__file__).with_name("surface.json")
COMMANDS = commands.list_commands(click.Context(commands))


def command(name):
    return commands.get_command(click.Context(commands), name)


def surface():
    names = {
        "evenhand": evenhand.__all__,
        "Result": [n for n in dir(results.Result) if n[0] != "_"],
    }
    public = {name: getattr(evenhand, name) for name in evenhand.__all__}
    public |= {"assert_fair": testing.assert_fair, "fairness_scorer": scorers.fairness_scorer}
    for name, function in public.items():
        if inspect.isfunction(function):
            names[f"{name}()"] = list(inspect.signature(function).parameters)
    for name, analysis in ANALYSES.built_in.items():
        # What an analysis refuses is not in its signature, and is still accepted.
        unlisted = [entry.name for entry in analysis.options.declared() if not entry.is_listed]
        names[f"{name}()"] = [*set(names[f"{name}()"]) - {"options"}, *unlisted]
    names["evenhand.extend"] = extend.__all__
    for name in COMMANDS:
        flags = [flag for each in command(name).params for flag in each.opts]
        names[f"evenhand {name}"] = [flag for flag in flags if flag.startswith("-")]
    for record in (results.Estimate, results.Gap, results.Finding, results.Table, results.Rows):
        names[record.__name__] = [field.name for field in msgspec.structs.fields(record)]
    return {key: " ".join(sorted(values)) for key, values in names.items()}


def test_no_name_is_lost_and_new_names_are_pinned():
    now, pinned = surface(), json.loads(PINNED.read_text())
    lost = {
        key: set(names.split()) - set(now.get(key, "").split()) for key, names in pinned.items()
    }
    assert not {key: names for key, names in lost.items() if names}, "released names must stay"
    assert now == pinned, f"pin the new names by running {__file__}"


@pytest.mark.parametrize("name", ANALYSES)
def test_keywords_are_the_flags(name):
    names = surface()
    flags = {flag[2:].replace("-", "_") for flag in names[f"evenhand {name}"].split()}
    assert flags == set(names[f"{name}()"].split()) - {"data"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_a_function_and_shows_an_example(cli, name):
    assert callable(getattr(evenhand, name))
    ran = cli(name, "--help")
    assert ran.code == 0
    assert f"evenhand {name} " in ran.out.partition("Example")[2]


def test_shell_completion(cli, monkeypatch, capsys):
    monkeypatch.setenv("_EVENHAND_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "evenhand audit --criterion equal")
    monkeypatch.setenv("COMP_CWORD", "3")
    with pytest.raises(SystemExit):
        cli()
    assert capsys.readouterr().out.split() == ["plain,equal_opportunity", "plain,equalized_odds"]


@pytest.mark.parametrize("old", [*MOVED, "decisions.options", "verification.verifier"])
def test_an_import_path_of_a_release_gives_the_module_itself(old):
    module = importlib.import_module(f"evenhand.{old}")
    assert module.__name__ != f"evenhand.{old}"
    assert module is sys.modules[module.__name__]


def test_the_kernel_needs_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import evenhand.kernel;"
        "loaded = {name.split('.')[0] for name in set(sys.modules) - before};"
        "print(*loaded - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["evenhand"]


if __name__ == "__main__":
    PINNED.write_text(json.dumps(surface(), indent=1) + "\n")
