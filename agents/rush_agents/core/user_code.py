"""Users' agents' modules: which files they consist of, and importing them without a mix-up.

Python knows a module by its name alone, so two folders that each hold a `rule.py` would share one.
"""

import ast
import contextlib
import importlib
import importlib.util
import os
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import rush_env
from rush_env.rules.errors import RushError

_FOLDERS = (os.path.dirname(__file__), *rush_env.__path__, sysconfig.get_path("stdlib"))
_NOT_THE_USERS = ("<frozen", *(folder + os.sep for folder in _FOLDERS))


class ClashError(RushError):
    """Two files that are one module to Python."""


class Source(NamedTuple):
    file: Path
    code: str  # without comments and layout
    is_late: bool  # imported inside a function, and so perhaps only in the middle of a game


class _Imported(NamedTuple):
    folder: Path
    sources: dict[str, Source]
    modules: set[str]


_imported: list[_Imported] = []


def is_own(name: str, module: Any) -> bool:
    """Whether a module is a file of the user's, and not part of Python, a library or ourselves."""
    if type(module) is not ModuleType or vars(module).get("__name__") != name:
        return False
    file = str(vars(module).get("__file__"))
    return file.endswith(".py") and not _is_installed(file) and not is_shared(name)


def is_shared(name: str) -> bool:
    package = name.partition(".")[0]
    return package in sys.stdlib_module_names or package in ("rush_env", "rush_agents")


def _is_installed(path: str | Path) -> bool:
    return "site-packages" in str(path) or "dist-packages" in str(path)


def describe(error: BaseException) -> str:
    """An error as one line, with the place in the user's code if it has one."""
    text = " ".join(str(error).encode(errors="replace").decode().split())[:1000]
    if isinstance(error, SyntaxError) and error.filename:
        file = Path(*Path(error.filename).parts[-2:]).as_posix()
        return f"{type(error).__name__}: {error.msg} ({file}, line {error.lineno})"
    if not isinstance(error, RushError):
        text = f"{type(error).__name__}: {text[:300]}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not (frame.filename.startswith(_NOT_THE_USERS) or _is_installed(frame.filename)):
            return f"{text} ({Path(frame.filename).name}, line {frame.lineno})"
    return text


def is_found_again(name: str) -> bool | None:
    """Whether a new process would find an imported module's file by its name, and not another.

    None if it would find no file at all.
    """
    file = next(filter(None, (_file_in(Path(folder), name) for folder in sys.path)), None)
    return file == _file_of(name) if file else None


def _file_in(folder: Path, name: str) -> Path | None:
    base = folder.joinpath(*name.split("."))
    files = (base / "__init__.py", base.parent / f"{base.name}.py")
    return next((file.resolve() for file in files if os.path.isfile(file)), None)


def _file_of(name: str) -> Path | None:
    file = getattr(sys.modules.get(name), "__file__", None)
    return Path(file).resolve() if isinstance(file, str) else None


def sources_of(name: str, folder: Path | None = None) -> dict[str, Source]:
    """A module in `folder`, or one that is imported, with all of the user's that it imports."""
    if folder is None:
        if (file := _file_of(name)) is None or is_shared(name):
            return {}
        depth = name.count(".") + (file.stem == "__init__")
        folder = file.parents[min(depth, len(file.parents) - 1)]
    found: dict[str, Source] = {}
    wanted = [(name, False)]
    for one, is_late in wanted:
        is_library = _is_installed(folder) and one.split(".")[0] != name.split(".")[0]
        if is_library or is_shared(one) or (one in found and found[one].is_late >= is_late):
            continue
        if "." in one:
            wanted.append((one.rpartition(".")[0], is_late))
        elsewhere = _file_of(one) if is_own(one, sys.modules.get(one)) else None
        file = _file_in(folder, one) or elsewhere
        if file and (tree := _parsed(file)):
            found[one] = Source(file, ast.dump(tree), is_late)
            package = one if file.stem == "__init__" else one.rpartition(".")[0]
            wanted += _imports(tree, package, is_late)
    return found


def _parsed(file: Path) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return None  # importing it will say what is wrong


def _imports(node: ast.AST, package: str, is_late: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_late) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        with contextlib.suppress(ImportError):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{base}.{alias.name}", is_late) for alias in node.names)
    is_late = is_late or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, package, is_late)


def import_agent(text: str, name: str, folder: Path) -> ModuleType:
    """The module `name`, which the user wrote as `text`; or an error that names the cause."""
    if text.endswith(".py") and not os.path.isfile(text):
        raise RushError(f"no module {name!r} in {folder}")
    try:
        return _import_from(folder, name)
    except ClashError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise RushError(f"no module {name!r} in {folder} or among those installed") from None
        raise RushError(f"importing {text} failed: {describe(error)}") from error


def _import_from(folder: Path, name: str) -> ModuleType:
    """Import a module, looking in `folder` first. The code is that of the files as they are now."""
    sources = sources_of(name, folder) if _file_in(folder, name) else {}
    _imported[:] = [earlier for earlier in _imported if str(earlier.folder) in sys.path]
    _check_late_imports(folder)
    if any(_is_displaced(earlier, folder) for earlier in _imported):
        _retire_all()
    _check_names_are_free(folder, name, sources)
    # For good: its late imports and the workers need it too.
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()
    before = set(sys.modules)
    try:
        return importlib.import_module(name)
    finally:
        late = {one for one, source in sources.items() if source.is_late}
        if new := (set(sys.modules) | late) - before:
            _imported.append(_Imported(folder, sources, new))


def _check_late_imports(folder: Path) -> None:
    for earlier in _imported:
        for name, source in earlier.sources.items():
            if source.is_late and (other := _file_in(folder, name)) not in (None, source.file):
                raise ClashError(
                    f"{source.file} and {other} clash: both are the module {name!r}, and the "
                    "first is imported inside a function; import it at the top, or rename one"
                )


def _own_modules(earlier: _Imported) -> list[str]:
    return [name for name in earlier.modules if is_own(name, sys.modules.get(name))]


def _is_displaced(earlier: _Imported, folder: Path) -> bool:
    """Whether one of its modules has a namesake in `folder`, or was edited since."""
    for name in _own_modules(earlier):
        if _file_in(folder, name) not in (None, _file_of(name)):
            return True
        source = earlier.sources.get(name)
        if source and (tree := _parsed(source.file)) and ast.dump(tree) != source.code:
            return True
    return False


def _retire_all() -> None:
    """Free the modules' names. Their agents play on, and reach workers with their code."""
    for earlier in _imported:
        for name in _own_modules(earlier):
            module = sys.modules.pop(name)
            module.__name__ = f"{name} in {earlier.folder}"  # or it would be pickled by name
        earlier.modules.clear()


def _check_names_are_free(folder: Path, name: str, sources: dict[str, Source]) -> None:
    files = {one: source.file for one, source in sources.items()} | {name: _file_in(folder, name)}
    for one, file in files.items():
        matters = one == name or is_own(one, sys.modules.get(one))
        if file and matters and one in sys.modules and _file_of(one) != file:
            raise ClashError(
                f"{file} clashes with {_file_of(one) or 'a built-in module'}, "
                f"which is already imported as {one!r}: rename one of them"
            )
