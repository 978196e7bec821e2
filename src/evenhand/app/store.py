"""Where the app keeps each audit: a folder with its files, its choices, and every run of it."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from evenhand.core.files import write_file

Choices = dict[str, list[str]]
"""What the forms hold, as they send it."""
_NAME = re.compile("[0-9a-f]{16}")
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f<>:"|?*]')
_LONGEST_NAME = 200  # in bytes


@dataclass(frozen=True)
class AuditFolder:
    """The folder that holds one audit's files, choices and runs."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    def read(self, part: str) -> dict[str, Any]:
        try:
            found: dict[str, Any] = json.loads((self.folder / f"{part}.json").read_text("utf-8"))
        except (FileNotFoundError, ValueError):
            return {}
        return found

    def write(self, part: str, content: dict[str, Any]) -> None:
        write_file(self.folder / f"{part}.json", json.dumps(content))

    def update(self, part: str, changes: dict[str, Any]) -> None:
        self.write(part, self.read(part) | changes)

    @property
    def about(self) -> dict[str, Any]:
        return self.read("about")

    @property
    def choices(self) -> Choices:
        return self.read("choices")

    def file(self, role: str) -> Path | None:
        """The upload that is the `data`, or the second table of a `join`."""
        name = self.about.get(role)
        return self.folder / "files" / name if name else None

    def keep(self, role: str, given_name: str, content: IO[bytes]) -> None:
        """The file keeps its user's name, so that a plan runs beside their own copy of it.

        That name loses any folder, and any start that could be taken for an option or a home.
        """
        name = _NOT_IN_A_NAME.sub("_", PureWindowsPath(given_name).name)
        name = name.encode()[-_LONGEST_NAME:].decode(errors="ignore").lstrip(".-~ ") or "table"
        if role != "data" and name.casefold() == self.about["data"].casefold():
            name = f"second-{name}"
        with (self.folder / "files" / name).open("wb") as target:
            shutil.copyfileobj(content, target, 1 << 20)
        self.update("about", {role: name})

    def remove(self, role: str) -> None:
        if path := self.file(role):
            path.unlink(missing_ok=True)
            self.update("about", {role: None})

    def without_folder(self, message: str) -> str:
        """The user knows their files by the names that they gave them."""
        return message.replace(f"{self.folder / 'files'}{os.sep}", "")

    def runs(self) -> list[int]:
        return sorted(int(path.stem[4:]) for path in self.folder.glob("run-*.json"))


class Store:
    """The folder that holds every audit."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.folder = folder.resolve()

    def new(self, given_name: str, content: IO[bytes]) -> AuditFolder:
        audit = AuditFolder(self.folder / secrets.token_hex(8))
        audit.folder.mkdir(mode=0o700)
        (audit.folder / "files").mkdir()
        audit.update("about", {"begun": datetime.now().isoformat(" ", "minutes")})
        audit.keep("data", given_name, content)
        return audit

    def find(self, name: str) -> AuditFolder | None:
        is_there = _NAME.fullmatch(name) and (self.folder / name / "about.json").is_file()
        return AuditFolder(self.folder / name) if is_there else None

    def __iter__(self) -> Iterator[AuditFolder]:
        every = (audit for path in self.folder.iterdir() if (audit := self.find(path.name)))
        return iter(sorted(every, key=lambda audit: audit.about.get("begun", ""), reverse=True))
