"""The `evenhand` command: finds the subcommand, and turns errors into messages and exit codes."""

import gc
import importlib
import io
import os
import re
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from typing import NoReturn

import click

from evenhand.analyses.registry import ANALYSES
from evenhand.cli.flags import analysis_command
from evenhand.core.errors import InputError, NotFoundError, suggest
from evenhand.core.version import __version__

BAD_INPUT, CRASH, INTERRUPTED, CLOSED_PIPE = 2, 70, 130, 141
SECONDS_TO_UNWIND = 5

# Each is the click command of that name in the module given.
OTHER_COMMANDS = {
    "serve": ("serve", "Audit a file in your browser."),
    "advise": ("advise", "Choose a criterion, and write a starter plan."),
    "run": ("run", "Run every analysis of a plan."),
    "report": ("report", "Render saved results again, or compare two."),
    "apply": ("apply", "Give each row the decision of a saved rule."),
    "prove": ("prove", "Derive a sequent, with a certificate."),
    "verify": ("verify", "Re-check certificates."),
    "tally": ("tally", "Save the counts of a table, without its rows."),
    "merge": ("tally", "Combine saved tallies."),
}


class _Commands(click.Group):
    """Loads only the command that is asked for, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*ANALYSES, *OTHER_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in OTHER_COMMANDS:
            module = importlib.import_module(f"evenhand.cli.{OTHER_COMMANDS[cmd_name][0]}")
            command: click.Command = getattr(module, cmd_name)
            return command
        if cmd_name in ANALYSES:
            return analysis_command(ANALYSES[cmd_name])
        if ctx.resilient_parsing:
            return None
        raise NotFoundError(
            f'there is no command "{cmd_name}"; {suggest(cmd_name, self.list_commands(ctx))}'
        )

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, SystemExit) as error:
            # Click and rich would answer a closed pipe with 1, the code of a violation.
            if any(isinstance(each, BrokenPipeError) for each in (error, error.__context__)):
                return CLOSED_PIPE
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Analyses"):
            formatter.write_dl([(name, _question_of(name)) for name in ANALYSES])
        with formatter.section("Plans, reports and proofs"):
            formatter.write_dl([(name, text) for name, (_, text) in OTHER_COMMANDS.items()])


def _question_of(name: str) -> str:
    try:
        return ANALYSES[name].question
    except InputError as error:  # One broken package must not take the help of all with it.
        return f"Not available: {error}."


@click.group(
    "evenhand",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog='Shell completion: eval "$(_EVENHAND_COMPLETE=bash_source evenhand)" (or zsh_source).',
)
@click.version_option(__version__, prog_name="evenhand")
def commands() -> None:
    """Audit automated decisions for fairness, and say only what the data supports.

    \b
    Example:
      evenhand audit loans.csv --group sex --decision approved --html report.html
    """


def invoke(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code."""
    try:
        return int(commands.main(arguments, prog_name="evenhand", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.UsageError as error:
        place = error.ctx.command_path if error.ctx else "evenhand"
        return _fail(f"{error.format_message()} See `{place} --help`.", BAD_INPUT)
    except InputError as error:
        from evenhand.data.progress import report_failure

        report_failure(error.reason)
        return _fail(str(error), BAD_INPUT)
    except (click.Abort, KeyboardInterrupt):
        return _fail("interrupted", INTERRUPTED)
    except Exception:
        # Python's own exit code for a crash is 1, which a gate would read as a violation.
        traceback.print_exc()
        return _fail("this is a fault in Evenhand, not a finding; please report it", CRASH)


def _fail(message: str, code: int) -> int:
    # Messages quote users' values, which must not steer the terminal.
    safe = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], message)
    print(f"evenhand: {safe}", file=sys.stderr)
    return code


def _end_on_sigterm() -> None:
    """Unwind as on Ctrl-C, which removes scratch files. Failing that, end all the same.

    Python runs a handler only between its own steps, and a model's library may never return. The
    signal's number reaches the socket at once.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        while signal.SIGTERM not in reader.recv(64):
            pass
        time.sleep(SECONDS_TO_UNWIND)
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _end_on_sigterm()
    # Imports make many objects and no garbage; searching them is a tenth of a small run's time.
    gc.set_threshold(200_000)
    code = invoke()
    gc.freeze()
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = CLOSED_PIPE
    sys.exit(code)
