"""Files as bytes: their kind, compression, encoding and digest."""

from __future__ import annotations

import codecs
import errno
import hashlib
import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from evenhand.core.errors import BadFileError, BadValueError, CannotWriteError
from evenhand.core.files import marked_encoding
from evenhand.data.progress import progress

HEAD_BYTES = 1 << 20
TAIL_BYTES = 1 << 16
BLOCK_BYTES = 1 << 20
WHOLE_DIGEST_BYTES = 20_000_000


class Scratch:
    """Temporary files that last as long as the table that needs them."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._folder: Path | None = None
        self._made = 0

    def path(self) -> Path:
        if self._folder is None:
            folder = tempfile.TemporaryDirectory(prefix="evenhand-", ignore_cleanup_errors=True)
            self._folder = Path(self._stack.enter_context(folder))
        self._made += 1
        return self._folder / str(self._made)

    def copy(self, stream: IO[bytes]) -> Path:
        path = self.path()
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        return path


@contextmanager
def explained_files(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise CannotWriteError(
                "the temporary folder is full; free space, or set TMPDIR"
            ) from error
        raise BadFileError(f"cannot read {place}: {error.strerror or error}") from error


def magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(10)


def compression_of(path: Path) -> str | None:
    start = magic(path)
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    if start.startswith(b"\xfd7zXZ\0"):
        return "lzma"
    return "bz2" if re.match(rb"BZh[1-9]1AY&SY", start) else None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if it is compressed."""
    import importlib
    import lzma

    compression = compression_of(path)
    opener: Any = importlib.import_module(compression).open if compression else open
    try:
        with opener(path, "rb") as stream:
            yield stream
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise BadFileError(
            f"{path.name} is damaged or cut short ({error}); copy it again"
        ) from error


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
        yield text


def head_of(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(HEAD_BYTES)


def tail_of(path: Path) -> tuple[bytes, int]:
    """The last bytes, and the size of the whole. A compressed file has to be read through."""
    tail = b""
    with open_bytes(path) as stream:
        if not compression_of(path):
            stream.seek(max(0, path.stat().st_size - TAIL_BYTES))
        while block := stream.read(BLOCK_BYTES):
            tail = (tail + block[-TAIL_BYTES:])[-TAIL_BYTES:]
        return tail, stream.tell()


def blocks_of(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        while block := stream.read(BLOCK_BYTES):
            yield block


def encoding_of(name: str, path: Path, chosen: str | None, *, whole: bool) -> str:
    """The encoding that the file's mark or bytes show. Without `whole`, only its head is read.

    Detectors made for prose fail on tables. charset_normalizer 3.5 takes a short table in UTF-8
    with Portuguese labels for UTF-16, and refuses Windows-1252 with a column of euro amounts.
    """
    head = head_of(path)
    if marked := marked_encoding(head):
        return marked
    if chosen:
        try:
            "".encode(chosen)
            return codecs.lookup(chosen).name
        except LookupError:
            raise BadValueError(
                f'"{chosen}" is not an encoding; try utf-8, utf-16 or cp1252'
            ) from None
    even, odd = head[:2000:2].count(0), head[1:2000:2].count(0)
    if max(even, odd) > len(head[:2000]) / 4 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    if b"\0" in head[:2000]:
        raise BadFileError(
            f"{name} has NUL bytes, so is not text; save it as CSV, Parquet, JSON Lines or xlsx"
        )
    decoder = codecs.getincrementaldecoder("utf-8")()
    has_utf8 = False
    for block in blocks_of(path) if whole else [head]:
        try:
            has_utf8 |= not decoder.decode(block, final=len(block) < BLOCK_BYTES).isascii()
        except UnicodeDecodeError as error:
            has_utf8 |= not error.object[: error.start].isascii()
            return _legacy_encoding(name, block, has_utf8)
    return "utf-8"


def _legacy_encoding(name: str, block: bytes, has_utf8: bool) -> str:
    """Windows-1252, provided that the bytes look like Western text."""
    if has_utf8 or not block.decode("utf-8", "ignore").isascii():
        problem = "mixes UTF-8 with another encoding, or is in an Asian one"
    elif re.search(rb"[\xa1-\xff]{4}|[\x81\x8d\x8f\x90\x9d]", block):
        problem = "is neither UTF-8 nor Windows-1252"
    else:
        return "cp1252"
    raise BadFileError(
        f"{name} {problem}; save it as UTF-8, or name its encoding, as in --encoding cp1251"
    )


def digest(paths: Sequence[Path], exact: bool) -> str:
    """The SHA-256 of one file, as `sha256sum` gives it; of several, that of their digests."""
    size = sum(path.stat().st_size for path in paths)
    if size > WHOLE_DIGEST_BYTES and not exact:
        return _partial_digest(paths)
    digests = []
    with progress("Fingerprinting", size) as advance:
        for path in paths:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
                advance(file.tell())
    if len(digests) == 1:
        return f"sha256:{digests[0]}"
    return f"sha256:{hashlib.sha256(' '.join(digests).encode()).hexdigest()}"


def _partial_digest(paths: Sequence[Path]) -> str:
    """Each file's size and evenly spaced pieces, down to its end, where Parquet keeps its index."""
    sha = hashlib.sha256()
    piece, steps = 1 << 16, max(1, 64 // len(paths))
    for path in paths:
        size = path.stat().st_size
        sha.update(f"{size} ".encode())
        with path.open("rb") as file:
            for step in range(steps + 1):
                file.seek(max(size - piece, 0) * step // steps)
                sha.update(file.read(piece))
    return f"partial:{sha.hexdigest()}"
