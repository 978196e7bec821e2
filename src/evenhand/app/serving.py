"""Starts the app, for this machine's browser alone."""

import secrets
import socket
import webbrowser
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from evenhand.core.errors import BadValueError, import_extra
from evenhand.options import OUTPUT_PATH, SWITCH, Options, option, whole_number


@dataclass(frozen=True, kw_only=True)
class ServeOptions(Options):
    port: int = option(0, whole_number(0, 65535), "The port on 127.0.0.1; 0 takes a free one.")
    folder: str | None = option(
        None,
        OUTPUT_PATH,
        "Where audits and their data are kept; by default in your user's settings.",
    )
    max_upload: int = option(500, whole_number(1), "The most megabytes in one upload.")
    no_browser: bool = option(False, SWITCH, "Only print the address.")


def serve(**keywords: Any) -> None:
    """Run the app until it is interrupted.

    Parameters
    ----------
    **keywords
        The flags of `evenhand serve`, such as port.

    Returns
    -------
    None
        It returns once the app has stopped.

    Examples
    --------
    >>> evenhand.serve(port=8400)  # doctest: +SKIP
    """
    options = ServeOptions.parse(keywords)
    waitress = import_extra("waitress", "app", "evenhand serve")
    import_extra("flask", "app", "evenhand serve")
    from evenhand.app.pages import create_app
    from evenhand.app.runs import AuditRun
    from evenhand.app.worker import Worker

    folder = Path(options.folder or Path(click.get_app_dir("evenhand"), "audits")).expanduser()
    token, most = secrets.token_urlsafe(24), options.max_upload * 2**20
    try:
        listener = socket.create_server(("127.0.0.1", options.port))
        port = listener.getsockname()[1]
        app = create_app(folder, token, port, most)
    except OSError as error:
        raise BadValueError(f"cannot start: {error}; choose another --port or --folder") from error
    # The server takes in a whole body before the app sees it, so it needs a limit of its own.
    server = waitress.create_server(
        app, sockets=[listener], threads=8, max_request_body_size=2 * most
    )
    address = f"http://127.0.0.1:{port}/?token={token}"
    Worker.prepare()
    print(f"Open {address}\nAudits are kept in {folder}. Press Ctrl-C to stop.", flush=True)
    if not options.no_browser:
        webbrowser.open(address)
    try:
        server.run()
    finally:
        AuditRun.stop_all()
