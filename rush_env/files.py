"""Reading and writing users' files: any common encoding in, nothing half-written out."""

import codecs
import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from rush_env.errors import RushError

PathLike: TypeAlias = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path with the same ending to write; it becomes `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.is_dir():
        raise RushError(f"{path} is a folder, not a file")
    if target.exists() and not target.is_file():  # a device or a pipe
        yield target
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".draft-{secrets.token_hex(4)}{target.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: PathLike) -> None:
    """Raise now what writing `path` would raise later. Nothing is changed."""

    class Enough(Exception):
        pass

    with contextlib.suppress(Enough), replacing(path) as draft:
        if not draft.exists():
            draft.touch()
        raise Enough


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def read_text(path: PathLike, max_bytes: int) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, with `\\n` for every line end."""
    with open(path, "rb") as file:
        too_big = os.fstat(file.fileno()).st_size > max_bytes
        data = b"" if too_big else file.read(max_bytes + 1)
    if too_big or len(data) > max_bytes:
        raise RushError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MB")
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    if "\0" in text:
        raise RushError(f"{path}: not a text file")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = data[:200:2].count(0), data[1:200:2].count(0)
    return "utf-8" if even == odd else "utf-16-be" if even > odd else "utf-16-le"


def read_versioned(
    path: PathLike, kind: str, newest: int, max_bytes: int = 64 * 2**20
) -> dict[str, Any]:
    """A JSON object whose `format` is `kind` and whose `version` is at most `newest`."""
    text = read_text(path, max_bytes)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RushError(f"{path}: damaged, or not JSON ({error})") from None
    return checked_format(path, data, kind, newest)


def checked_format(path: PathLike, data: Any, kind: str, newest: int) -> dict[str, Any]:
    """`data` from the file at `path`, if it names this format and a version that can be read."""
    if not isinstance(data, dict) or data.get("format") != kind:
        raise RushError(f"{path}: not a {kind} file")
    version = data.get("version")
    if type(version) is not int or version < 1:
        raise RushError(f"{path}: damaged, its version is {version!r:.40}")
    if version > newest:
        raise RushError(
            f"{path}: format version {version} is newer than this release reads ({newest}); "
            "upgrade solitaire-rush"
        )
    return data
