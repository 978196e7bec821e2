"""Where the app keeps each audit: a folder with its files, its choices, and every run of it."""

import json
import re
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from werkzeug.utils import secure_filename

from evenhand.core.files import write_file

Choices = dict[str, list[str]]
"""What the forms hold, as they send it."""
_NAME = re.compile("[0-9a-f]{16}")


@dataclass(frozen=True)
class Audit:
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

    def update(self, part: str, changes: dict[str, Any]) -> None:
        write_file(self.folder / f"{part}.json", json.dumps(self.read(part) | changes))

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
        """The name that a request gives is only ever a label: it is cleaned to one plain word."""
        name = secure_filename(given_name)[-100:].lstrip(".-") or "table"
        name = f"second-{name}" if role != "data" and name == self.about.get("data") else name
        if earlier := self.file(role):
            earlier.unlink(missing_ok=True)
        with (self.folder / "files" / name).open("wb") as target:
            shutil.copyfileobj(content, target, 1 << 20)
        self.update("about", {role: name})

    def runs(self) -> list[int]:
        return sorted(int(path.stem[4:]) for path in self.folder.glob("run-*.json"))


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.folder = folder.resolve()

    def new(self, given_name: str, content: IO[bytes]) -> Audit:
        audit = Audit(self.folder / secrets.token_hex(8))
        audit.folder.mkdir(mode=0o700)
        (audit.folder / "files").mkdir()
        audit.update("about", {"begun": datetime.now().isoformat(" ", "minutes")})
        audit.keep("data", given_name, content)
        return audit

    def find(self, name: str) -> Audit | None:
        is_there = _NAME.fullmatch(name) and (self.folder / name / "about.json").is_file()
        return Audit(self.folder / name) if is_there else None

    def __iter__(self) -> Iterator[Audit]:
        every = (audit for path in self.folder.iterdir() if (audit := self.find(path.name)))
        return iter(sorted(every, key=lambda audit: audit.about.get("begun", ""), reverse=True))
