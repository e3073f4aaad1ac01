"""Finds fathom's command and library: those beside this package, or else those of the PATH."""

from __future__ import annotations

import os
from pathlib import Path

_LIBRARY = "libfathom.so.1"


def _prefix() -> Path | None:
    beside = Path(__file__).resolve().parent.joinpath("../../../bin")
    for folder in [str(beside), *os.get_exec_path()]:
        # A link to the command may be all that is on the PATH.
        prefix = Path(os.path.realpath(Path(folder, "fathom"))).parent.parent
        if os.path.exists(prefix / "bin/fathom") and os.path.exists(prefix / "lib" / _LIBRARY):
            return prefix
    return None


def command() -> str:
    prefix = _prefix()
    return str(prefix / "bin/fathom") if prefix else "fathom"


def library() -> str:
    prefix = _prefix()
    return str(prefix / "lib" / _LIBRARY) if prefix else _LIBRARY


def missing(what: str) -> str:
    return f"{what} was not found: install fathom, and put its bin folder on the PATH"
