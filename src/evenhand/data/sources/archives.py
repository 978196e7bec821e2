"""Zip archives: the table inside is unpacked, and then read as any file is."""

from __future__ import annotations

import fnmatch
import re
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from evenhand.core.errors import (
    BadFileError,
    BadOptionsError,
    BadValueError,
    NotFoundError,
    TooLargeError,
    suggest,
)
from evenhand.core.messages import coded
from evenhand.core.wording import whole_count
from evenhand.data.messages import quoted, quoted_list
from evenhand.data.options import InputOptions
from evenhand.data.sources.streams import Scratch, magic

_OFFICE = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_PAPERS = re.compile(
    r"(read_?me|licen[cs]e)(\.txt)?|index|.*\.(names|md|pdf|docx?|html?|sas7bcat)", re.IGNORECASE
)


def is_archive(path: Path) -> bool:
    """A workbook is a zip file too, but is not one of these."""
    try:
        if magic(path).startswith(b"PK"):
            with zipfile.ZipFile(path) as archive:
                return not _OFFICE & set(archive.namelist())
    except zipfile.BadZipFile:
        pass
    return False


def check_size(name: str, size: int, options: InputOptions) -> None:
    if size > options.max_workbook_size * 1e6:
        raise TooLargeError(
            f"{name} unpacks to {whole_count(size / 1e6)} MB, over the limit of "
            f"{options.max_workbook_size:,} MB; save it as CSV, or raise --max-workbook-size"
        )


def unpack(
    name: str, path: Path, options: InputOptions, scratch: Scratch, notes: list[str]
) -> list[Path]:
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not re.search(r"(^|/)(\.[^/.]|__MACOSX)", member.filename)
        ]
        chosen = _choose(name, members, options.member)
        catalogs = [member for member in members if member.filename.endswith(".sas7bcat")]
        check_size(name, sum(member.file_size for member in chosen + catalogs), options)
        folders: dict[PurePosixPath, Path] = {}
        paths = []
        for member in chosen + catalogs:
            # Only the last part of a name is used, so nothing lands outside the scratch folder.
            inside = PurePosixPath(member.filename.replace("\\", "/"))
            folder = folders.setdefault(inside.parent, scratch.path())
            folder.mkdir(exist_ok=True)
            paths.append(folder / inside.name.replace(":", "_"))
            try:
                with archive.open(member) as source, paths[-1].open("wb") as target:
                    shutil.copyfileobj(source, target)
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
                cause = "it has a password" if member.flag_bits & 1 else error
                raise BadFileError(
                    f"cannot unpack {member.filename} from {name} ({cause}); unpack it yourself"
                ) from error
    if others := [member.filename for member in members if member not in chosen]:
        notes.append(
            coded(
                "archive_member",
                f"In {name}, read {quoted_list(m.filename for m in chosen)}, not "
                f"{quoted_list(others)}.",
            )
        )
    return paths[: len(chosen)]


def _choose(name: str, members: list[zipfile.ZipInfo], wanted: str | None) -> list[zipfile.ZipInfo]:
    names = [member.filename for member in members]
    if wanted is not None:
        chosen = [m for m in members if m.filename == wanted]
        chosen = chosen or [m for m in members if PurePosixPath(m.filename).name == wanted]
        if len(chosen) > 1:
            raise BadValueError(
                f"{name} holds {quoted_list(m.filename for m in chosen)}; give --member in full"
            )
        chosen = chosen or [m for m in members if fnmatch.fnmatchcase(m.filename, wanted)]
        if not chosen:
            raise NotFoundError(f"{name} holds no {quoted(wanted)}; {suggest(wanted, names)}")
        return sorted(chosen, key=lambda member: member.filename)
    tables = [m for m in members if not _PAPERS.fullmatch(PurePosixPath(m.filename).name)]
    if not tables:
        raise BadFileError(
            f"{name} holds no table, only {quoted_list(names) or 'folders'}; check it"
        )
    if len(tables) > 1:
        raise BadOptionsError(
            f"{name} holds {quoted_list(m.filename for m in tables)}; choose one with --member "
            "NAME, or several with a pattern such as --member '*.csv'"
        )
    return tables
