"""Reads notation and certificates from files, never more than a stated size."""

import sys
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from evenhand.core.errors import BadFileError
from evenhand.core.files import unicode_text
from evenhand.proofs.notation.tokens import MAX_CHARACTERS

_MOST_BYTES_PER_CHARACTER = 4
_CHUNK = 2**16


def read_bytes(path: str, most_characters: int) -> bytes:
    """A file, or standard input for "-". A longer one is cut where it is surely past the limit."""
    size = (most_characters + 2) * _MOST_BYTES_PER_CHARACTER
    try:
        if path == "-":
            return _read_up_to(sys.stdin.buffer, size)
        with Path(path).expanduser().open("rb") as file:
            return _read_up_to(file, size)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or error
        raise BadFileError(f"cannot read {path}: {why}; check the path") from None


def _read_up_to(file: BinaryIO, size: int) -> bytes:
    # Asking for the whole limit at once would reserve that much for every small file.
    return b"".join(islice(iter(lambda: file.read(_CHUNK), b""), size // _CHUNK + 1))


def read_notation(path: str) -> str:
    content = read_bytes(path, MAX_CHARACTERS)
    try:
        return unicode_text(content)
    except UnicodeDecodeError as error:
        before = content[: error.start].decode(errors="replace")
        line, column = before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1
        raise BadFileError(
            f"{path}, line {line}, column {column}: this is not UTF-8; save the file as UTF-8"
        ) from None
