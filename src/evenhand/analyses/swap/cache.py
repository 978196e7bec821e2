"""Replies kept on disk as they arrive, so that a broken run resumes where it stopped."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from evenhand.analyses.swap.outcomes import Failure
from evenhand.core.errors import CannotWriteError

_NO_REPLY = "\0"
_APPLICATION_ID = 0x45564E48  # "EVNH": tells our file from someone's own database


class ReplyCache:
    """Replies by the hash of their request. Without a file, nothing is kept."""

    def __init__(
        self, path: Path | None = None, database: sqlite3.Connection | None = None
    ) -> None:
        self.path, self._database = path, database

    def get(self, key: str) -> str | Failure | None:
        if self._database is None:
            return None
        row = self._database.execute(
            "SELECT reply FROM replies WHERE request = ?", (key,)
        ).fetchone()
        reply = None if row is None else bytes(row[0]).decode(errors="replace")
        return Failure(reply[1:]) if reply and reply.startswith(_NO_REPLY) else reply

    def put(self, key: str, reply: str | Failure) -> None:
        if self._database is None:
            return
        reply = reply.lstrip(_NO_REPLY) if isinstance(reply, str) else _NO_REPLY + reply.reason
        try:
            self._database.execute(
                "REPLACE INTO replies VALUES (?, ?)", (key, reply.encode(errors="replace"))
            )
        except sqlite3.Error as error:
            raise CannotWriteError(
                f"--cache {self.path} cannot be written ({error}); name another file"
            ) from None


@contextmanager
def open_cache(path: Path | None) -> Iterator[ReplyCache]:
    """The cache in this SQLite file, which is created if it is new."""
    if path is None:
        yield ReplyCache()
        return
    try:
        with closing(
            sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        ) as database:
            ours = database.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID
            if not ours and database.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise sqlite3.DatabaseError("it is another program's database")
            if not ours:  # A run that only reads must leave a committed cache as it was.
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute("PRAGMA synchronous = OFF")
            database.execute(
                "CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply BLOB)"
            )
            yield ReplyCache(path, database)
    except sqlite3.Error as error:
        raise CannotWriteError(
            f"--cache {path} cannot be used ({error}); name a new file in an existing folder"
        ) from None
