"""A user's model file, and the modules beside it that it imports."""

import runpy
import sys
from contextlib import suppress
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

from brainmoe.errors import BrainMoEError, suggest
from brainmoe.files import file_digest, fingerprint


def revision(file: Path) -> str:
    """Changes with any of that code, none of which is run."""
    helpers = {name: file_digest(path) for name, path in _helpers(file).items()}
    return fingerprint(file_digest(file), helpers) if helpers else file_digest(file)


def load(file: Path, name: str, expected: str) -> Any:
    if revision(file) != expected:  # its fits would be filed under the earlier code
        raise BrainMoEError(f"{file} or a module beside it changed after the run was opened. Run or open it again.")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    for module, path in _helpers(file).items():
        if getattr(sys.modules.get(module), "__file__", None) == str(path):
            del sys.modules[module]  # a notebook or a worker may hold an earlier version
    defined = runpy.run_path(str(file))
    if name not in defined:
        raise BrainMoEError(
            f"{file} defines no {name}. {suggest(name, (own for own in defined if not own.startswith('_')))}"
        )
    return defined[name]


class _Finder(ModuleFinder):
    def find_module(self, name: str, path: Any, parent: Any = None) -> Any:
        try:
            return super().find_module(name, path, parent)
        except AttributeError:  # its way to meet a folder without __init__.py
            raise ImportError(name) from None


def _helpers(file: Path) -> dict[str, Path]:
    finder = _Finder([str(file.parent)])
    with suppress(SyntaxError):  # running the file reports it
        finder.run_script(str(file))
    paths = {name: getattr(module, "__file__", None) for name, module in finder.modules.items() if name != "__main__"}
    return {name: Path(path) for name, path in paths.items() if path}
