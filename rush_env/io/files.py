"""Reading and writing users' files: any common encoding in, nothing half-written out."""

import codecs
import contextlib
import json
import os
import re
import secrets
import shlex
import shutil
import sys
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO, TypeAlias, TypeVar

from rush_env.rules.errors import RushError

PathLike: TypeAlias = str | os.PathLike[str]

_Fields = TypeVar("_Fields")
_DESCRIPTOR = re.compile(r"/(?:dev|proc/[0-9]+)/fd/([0-9]{1,9})")
_PLAIN_FORMS = dict(zip("♣♦♥♠─━│┃–—−→·░▒▓█", "CDHS--||--->.####", strict=True))


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path with the same ending to write; it becomes `path` if the block succeeds.

    If `path` is a stream, such as /dev/stdout or a pipe, the finished draft is sent down it.
    """
    _refuse_folder(path)
    if is_stream(path):
        with _sending(path) as draft:
            yield draft
        return
    with _drafting(path) as draft:
        if os.path.exists(path):
            draft.touch(0o600)  # what is private stays so while it is written
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())


@contextlib.contextmanager
def building_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty hidden folder to fill; it becomes `path` if the block succeeds.

    `path` must be new or empty. A process that is killed leaves only the hidden folder.
    """
    if os.path.exists(path) and (not os.path.isdir(path) or os.listdir(path)):
        raise RushError(f"{path} already exists")
    with _drafting(path) as draft:
        draft.mkdir()
        yield draft


def _refuse_folder(path: PathLike) -> None:
    if os.path.isdir(path):
        raise RushError(f"{path} is a folder, not a file")


@contextlib.contextmanager
def _drafting(path: PathLike) -> Iterator[Path]:
    """Yield a free name. What is made under it takes the place and the permissions of `path`."""
    target, draft = Path(os.path.realpath(path)), _draft_of(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _blaming(path, draft):
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            if target.is_dir():
                target.rmdir()
            draft.replace(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)


def _draft_of(path: PathLike) -> Path:
    target = Path(os.path.realpath(path))
    return target.with_name(f".draft-{secrets.token_hex(4)}{target.suffix}")


@contextlib.contextmanager
def _sending(path: PathLike) -> Iterator[Path]:
    descriptor = descriptor_of(path)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, f"draft{Path(path).suffix}")
        with _blaming(path, draft):
            os.stat(path)
            yield draft
            if descriptor == 1:
                sys.stdout.flush()
            # Opening /dev/stdout by name would empty a file that the shell is appending to.
            where = path if descriptor is None else os.dup(descriptor)
            with draft.open("rb") as source, open(where, "wb") as stream:
                shutil.copyfileobj(source, stream)


@contextlib.contextmanager
def _blaming(path: PathLike, draft: Path) -> Iterator[None]:
    """Have an error name the file that was asked for, and not its draft."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or draft.name in str(error.filename)):
            error.filename = os.fspath(path)
        raise


def descriptor_of(path: PathLike) -> int | None:
    """The open file that `path` stands for, such as 1 for /dev/stdout; None for most paths."""
    link = Path(path).absolute()
    for _ in range(8):  # links may form a loop
        link = Path(os.path.realpath(link.parent), link.name)
        if found := _DESCRIPTOR.fullmatch(link.as_posix()):
            return int(found[1])
        if not os.path.islink(link):
            break
        link = link.parent / link.readlink()
    return None


def is_stream(path: PathLike) -> bool:
    """Whether `path` is a pipe, a device or an open file: one that cannot be written afresh."""
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return special or descriptor_of(path) is not None


def check_writable(path: PathLike) -> None:
    """Raise now what writing `path` would raise later. Nothing is changed."""
    _refuse_folder(path)
    if is_stream(path):
        os.stat(path)
        return
    draft = _draft_of(path)
    trial = next(filter(os.path.exists, draft.parents), draft.parent) / draft.name
    with _blaming(path, trial):
        trial.touch()
        trial.unlink()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[object] = ()) -> None:
    """Before any work, refuse an output that is an input, is named twice or cannot be written.

    Outputs that are None are passed over, and so are inputs that are not a file's path, such as
    a deal number.
    """
    paths = [one for one in inputs if isinstance(one, str | os.PathLike) and os.path.isfile(one)]
    taken = dict.fromkeys(map(_identity, paths), "one of the inputs")
    wanted = [path for path in outputs if path is not None]
    for path in wanted:
        if _identity(path) in taken:
            raise RushError(f"{path} is {taken[_identity(path)]}, and would be written over")
        if not is_stream(path):
            taken[_identity(path)] = "named twice"
    for path in wanted:
        check_writable(path)


def _identity(path: PathLike) -> tuple[int, int] | str:
    """The same for every name of one file: through links, or in another case."""
    with contextlib.suppress(OSError):
        if (status := os.stat(path)).st_ino:
            return status.st_dev, status.st_ino
    name = os.path.normcase(os.path.realpath(path))
    return unicodedata.normalize("NFC", name).casefold() if sys.platform == "darwin" else name


def printable(text: str, stream: TextIO | None = None) -> str:
    """`text` with a plain form for whatever `stream`, by default stdout, cannot encode."""
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, PLAIN_ERRORS).decode(encoding)


def _plain_forms(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    letters = error.object[error.start : error.end]
    return "".join(_PLAIN_FORMS.get(one) or ascii(one)[1:-1] for one in letters), error.end


PLAIN_ERRORS = "rush-plain"  # the `errors` of a stream that does what `printable` does
codecs.register_error(PLAIN_ERRORS, _plain_forms)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def read_text(path: PathLike, max_bytes: int) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, with `\\n` for every line end.

    Of any other encoding, such as Windows-1252, only the letters outside ASCII are lost.
    """
    data = bytearray()
    with open(path, "rb") as file:
        while piece := file.read(2**16):  # one read of `max_bytes` would allocate them all
            data += piece
            if len(data) > max_bytes:
                raise RushError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MB")
    text = data.decode(json.detect_encoding(data), "replace")
    if "\0" in text:
        raise RushError(f"{path}: not a text file")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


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


def checked_fields(path: PathLike, data: Any, kind: type[_Fields]) -> _Fields:
    """`data` from the file at `path`, as a `msgspec.Struct` or any other `kind` that it checks."""
    import msgspec  # here, since most programs read no such file

    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise RushError(f"{path}: damaged. {error}") from None


def quoted(word: object) -> str:
    """`word` as it is typed in this system's shell: cmd.exe would keep single quotes."""
    text = str(word)
    if sys.platform == "win32":
        return text if re.fullmatch(r"[\w.:/\\+-]+", text) else f'"{text}"'
    return shlex.quote(text)
