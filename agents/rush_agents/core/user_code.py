"""Users' agents' modules: which files they consist of, and importing them without a mix-up.

Python knows a module by its name alone, and imports it once. So two folders that each hold a
`rule.py` would share one, and an edited file would play on as it was. Both are refused.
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

import rush_agents
import rush_env
from rush_env.rules.errors import RushError

_FOLDERS = (*rush_agents.__path__, *rush_env.__path__, sysconfig.get_path("stdlib"))
_NOT_THE_USERS = ("<frozen", *(folder + os.sep for folder in _FOLDERS))
_APART = "rename one, or name both as text without workers=1, so that each gets its own process"


class ModuleFile(NamedTuple):
    path: Path
    code: str  # without comments and layout


class _Claim(NamedTuple):
    """A module of an agent that this process has loaded."""

    folder: Path  # the agent's
    file: ModuleFile
    spec: object  # `importlib.reload` makes a new one; None if the module is not imported yet


_claims: dict[str, _Claim] = {}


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


def files_of(name: str, folder: Path | None = None) -> dict[str, ModuleFile]:
    """A module in `folder`, or one that is imported, with all of the user's that it imports."""
    if folder is None:
        if (file := _file_of(name)) is None or is_shared(name):
            return {}
        depth = name.count(".") + (file.stem == "__init__")
        folder = file.parents[min(depth, len(file.parents) - 1)]
    found: dict[str, ModuleFile] = {}
    waiting = [name]
    while waiting:
        module = waiting.pop()
        is_library = _is_installed(folder) and module.split(".")[0] != name.split(".")[0]
        if is_library or is_shared(module) or module in found:
            continue
        if "." in module:
            waiting.append(module.rpartition(".")[0])
        file = _file_in(folder, module)
        if file is None and is_own(module, sys.modules.get(module)):
            file = _file_of(module)
        if file and (tree := _parsed(file)):
            found[module] = ModuleFile(file, ast.dump(tree))
            package = module if file.stem == "__init__" else module.rpartition(".")[0]
            waiting += _imports(tree, package)
    return found


def _parsed(file: Path) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return None  # importing it will say what is wrong


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    """All that may be a module among what a file imports, inside its functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def import_agent(text: str, name: str, folder: Path) -> ModuleType:
    """The module `name`, which the user wrote as `text`. It is looked for in `folder` first."""
    is_in_folder = _file_in(folder, name) is not None
    if text.endswith(".py") and not is_in_folder:
        raise RushError(f"no module {name!r} in {folder}")
    files = files_of(name, folder) if is_in_folder else {}
    _refuse_clashes(folder, name, files)
    _refuse_edits(files)
    # For good: the imports inside its functions need it too.
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise RushError(f"no module {name!r} in {folder} or among those installed") from None
        raise RushError(f"importing {text} failed: {describe(error)}") from error
    finally:
        _claims.update({one: _Claim(folder, file, _spec_of(one)) for one, file in files.items()})


def _spec_of(name: str) -> object:
    return getattr(sys.modules.get(name), "__spec__", None)


def _refuse_clashes(folder: Path, name: str, files: dict[str, ModuleFile]) -> None:
    for module, claim in _claims.items():
        is_still_to_import = module not in sys.modules and str(claim.folder) in sys.path
        if is_still_to_import and (other := _file_in(folder, module)) not in (
            None,
            claim.file.path,
        ):
            raise RushError(
                f"{other} clashes with {claim.file.path}: both are the module {module!r}; {_APART}"
            )
    paths = {module: file.path for module, file in files.items()} | {name: _file_in(folder, name)}
    for module, path in paths.items():
        matters = module == name or is_own(module, sys.modules.get(module))
        if path and matters and module in sys.modules and _file_of(module) != path:
            raise RushError(
                f"{path} clashes with {_file_of(module) or 'a built-in module'}, which is already "
                f"imported as {module!r}; {'rename it' if is_shared(module) else _APART}"
            )


def _refuse_edits(files: dict[str, ModuleFile]) -> None:
    for module, file in files.items():
        claim = _claims.get(module)
        if claim and claim.spec and claim.spec is _spec_of(module) and claim.file != file:
            raise RushError(
                f"{file.path} has changed since this process imported it: restart Python, or write "
                f"import importlib, {module}; importlib.reload({module})"
            )
