"""Small files in and out. An output appears whole or not at all, and never replaces an input."""

import codecs
import glob
import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.core.errors import CannotWriteError

StrPath = str | os.PathLike[str]
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# The files that a folder given as input may be read from.
_DATA_ENDINGS = (
    ".parquet",
    ".pq",
    ".csv",
    ".tsv",
    ".gz",
    ".json",
    ".jsonl",
    ".ndjson",
    ".txt",
    ".md",
)


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise CannotWriteError(f"{path} is a folder; give the name of a file to write")
    if not target.parent.is_dir():
        raise CannotWriteError(
            f"cannot write {path}: there is no folder {target.parent}; create it"
        )
    if not target.is_file():
        return
    for source in inputs:
        if any(target.samefile(file) for file in _files_of(source)):
            raise CannotWriteError(
                f"{path} is an input of this run; choose another name for the output"
            )


def _files_of(source: StrPath) -> list[Path]:
    path = Path(source).expanduser()
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it accepts any text
        return [file for file in path.rglob("*") if file.suffix.casefold() in _DATA_ENDINGS]
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    return [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch file, which takes the place of `path` only if the block ends well."""
    check_output(path)
    given = Path(path).expanduser()
    # A pipe or a device is written through: renaming over it would destroy it.
    is_stream = given.exists() and not given.is_file()
    target = given if is_stream else given.resolve()
    scratch = target if is_stream else target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        mode = target.stat().st_mode if target.is_file() else None
        if mode is not None:
            # What is written is never open to more people than what it replaces.
            scratch.touch(mode | stat.S_IRUSR | stat.S_IWUSR)
        yield scratch
        if not is_stream:
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if mode is not None:
                scratch.chmod(mode)
            scratch.replace(target)
    except OSError as error:
        raise CannotWriteError(
            f"cannot write {path}: {error.strerror or error}; free some space or choose another "
            "place. The file was left as it was"
        ) from error
    finally:
        if not is_stream:
            scratch.unlink(missing_ok=True)


def write_file(path: StrPath, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, atomically."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def marked_encoding(content: bytes) -> str | None:
    """The encoding that a byte-order mark declares, as Windows and PowerShell's `>` write one."""
    return next((name for mark, name in _MARKS if content.startswith(mark)), None)


def unicode_text(content: bytes, encoding: str | None = None) -> str:
    """A small file's text. Without a mark or a given encoding, it must be UTF-8."""
    return content.decode(marked_encoding(content) or encoding or "utf-8")
