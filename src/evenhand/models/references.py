"""Resolve `file.py:name` and `module:name` to the object that they name."""

from __future__ import annotations

import contextlib
import difflib
import hashlib
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from evenhand.core.errors import (
    BadFileError,
    BadModelError,
    BadValueError,
    InputError,
    NotFoundError,
    UnavailableError,
)


def load_reference(reference: str) -> object:
    """Run the file, or import the module, and return the named object.

    This runs code, so pass only a reference that the user gave.
    """
    place, name = _split(reference)
    module = _run_file(Path(place)) if place.endswith(".py") else _import(place)
    found: object = module
    for part in name.split("."):
        if not hasattr(found, part):
            public = [known for known in dir(found) if not known.startswith("_")]
            close = difflib.get_close_matches(part, public, n=1)
            hint = f'did you mean "{close[0]}"?' if close else f"it has {', '.join(public[:12])}"
            raise NotFoundError(f'{place} defines no "{name}"; {hint}')
        found = getattr(found, part)
    return found


def reference_fingerprint(reference: str) -> str | None:
    """Hash the source file of a reference that has been loaded, with the name taken from it."""
    place, name = _split(reference)
    source = place if place.endswith(".py") else getattr(sys.modules.get(place), "__file__", None)
    if source is None:
        return None
    # Line ends change when a file moves between systems; the code does not.
    code = Path(source).read_bytes().replace(b"\r\n", b"\n")
    return "sha256:" + hashlib.sha256(code + b":" + name.encode()).hexdigest()


@contextlib.contextmanager
def users_code(what: str) -> Iterator[None]:
    """Report a failure in the user's code as bad input, and keep its printing out of `--json -`."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise BadModelError(f"{what} raised {type(error).__name__}: {error}") from error


def _split(reference: str) -> tuple[str, str]:
    place, _, name = reference.rpartition(":")
    if not place or not all(part.isidentifier() for part in name.split(".")):
        example = f"{reference}:predict" if reference.endswith(".py") else "model.py:predict"
        raise BadValueError(
            f'"{reference}" does not name a model; write file.py:name or module:name, '
            f"such as {example}"
        )
    return place, name


@contextlib.contextmanager
def _importable(folder: Path) -> Iterator[None]:
    entry = str(folder.resolve())
    sys.path.insert(0, entry)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(entry)


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise BadFileError(f"there is no file {path}; check the path before the colon")
    # Compiled from source each time: cached bytecode could hide an edit from `verify`.
    unique = hashlib.sha256(str(path.resolve()).encode()).hexdigest()[:12]
    module = ModuleType(f"evenhand_model_{unique}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    with _importable(path.parent), users_code(f"loading {path}"):
        code = compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True)
        exec(code, module.__dict__)
    return module


def _import(name: str) -> ModuleType:
    with _importable(Path.cwd()), users_code(f"importing {name}"):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if error.name is None or not f"{name}.".startswith(f"{error.name}."):
                raise
            raise UnavailableError(
                f'there is no module "{name}"; install it, or name a file as file.py:name'
            ) from error
