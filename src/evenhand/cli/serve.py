"""`evenhand serve`."""

from typing import Any

import click

from evenhand.app import serving
from evenhand.cli.flags import flags_of


@click.command("serve", params=flags_of(serving.ServeOptions))
def serve(**keywords: Any) -> int:
    """Audit a file in your browser. Nothing leaves this machine.

    \b
    Example:
      evenhand serve --folder audits
    """
    serving.serve(**keywords)
    return 0
