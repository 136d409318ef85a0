"""Reading text, naming files, and writing them so that a crash never leaves half of one."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit
from filelock import FileLock, Timeout

from brainmoe.errors import BrainMoEError

SCRATCH_PATTERN = ".unfinished-*"


def read_text(path: Path) -> str:
    """A byte-order mark decides. Otherwise it is UTF-8 if it can be, and else what Excel on Windows saves."""
    try:
        decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"])
    except OSError as error:
        raise BrainMoEError(f"{path}: {error.strerror}. Check the path.") from error
    if decoded.unicode_markup is None or decoded.contains_replacement_characters or "\0" in decoded.unicode_markup:
        raise BrainMoEError(f"{path}: this is not readable text. Save it as UTF-8 or, if it is a table, as .xlsx.")
    return decoded.unicode_markup


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".unfinished-{secrets.token_hex(4)}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def take_lock(path: Path, refusal: str) -> AbstractContextManager[object]:
    """The system releases it when its holder dies, so a crash blocks nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(path).acquire(blocking=False)
    except Timeout:
        raise BrainMoEError(f"{refusal} Wait for it, or choose another output.") from None


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content))


def read_saved_json(path: Path) -> Any:
    """A file that we wrote, or None if it is missing or damaged and must be made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def slug(text: str) -> str:
    """A file name for a user's text. Different texts get different names, even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", text.lower()).strip("-")[:48]
    return plain if plain == text else f"{plain}-{fingerprint(text)[:6]}".lstrip("-")


def column_name(cell: str) -> str:
    """The same for `Head Size`, `head-size` and `head_size`."""
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


@cache
def code_fingerprint(package: str) -> str:
    """Keys a cache by the part of brainmoe that fills it, so that an upgrade never shows old results."""
    return fingerprint([file_digest(path) for path in sorted((Path(__file__).parent / package).rglob("*.py"))])
