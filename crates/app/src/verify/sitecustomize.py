"""Makes Python import the project from Hound's temporary checkout.

An editable install, or an installed copy of the project, would give every trial the same code.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

ORIGIN = os.environ["HOUND_TRIAL_ORIGIN"]
TREE = os.environ["HOUND_TRIAL_TREE"]
ROOTS = os.environ["HOUND_TRIAL_ROOTS"].split(os.pathsep)


def is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def moved(path: str) -> str | None:
    """Where a path of the user's own files is in the temporary checkout."""
    real = os.path.realpath(path)
    is_own = (real + os.sep).startswith(ORIGIN + os.sep) and not is_installed(real)
    is_own = is_own and not (real + os.sep).startswith(os.path.realpath(sys.base_prefix) + os.sep)
    return TREE + real[len(ORIGIN) :] if is_own else None


class Redirect:
    """Looks at top-level modules only, since the others follow their package."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
        if spec is None or spec.origin is None or not spec.has_location:
            return spec
        if is_installed(spec.origin) and not spec.origin.startswith(TREE + os.sep):
            own = PathFinder.find_spec(name, ROOTS)
            return own if own is not None and own.has_location else spec
        file = moved(spec.origin)
        if file is not None and not os.path.exists(file):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec if file is None else spec_from_file_location(name, file)


def run_the_next_sitecustomize() -> None:
    rest = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", rest)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(module_from_spec(spec))


sys.path[:] = [(entry and moved(entry)) or entry for entry in sys.path]
sys.meta_path.insert(0, Redirect())
run_the_next_sitecustomize()
