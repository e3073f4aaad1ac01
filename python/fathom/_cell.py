"""The magic %%fathom, which measures one cell of IPython or a notebook and prints its summary."""

from __future__ import annotations

import ast
import contextlib
import ctypes
import functools
import importlib
import itertools
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fathom
from fathom._profile import ProfileError, run_report

# A collector that only serves cells leaves no profile of the whole session.
_COLLECTOR_DEFAULTS = {"FATHOM_OUTPUT": os.devnull, "FATHOM_QUIET": "1"}
_numbers = itertools.count(1)


class _Question(ctypes.Structure):
    """As in src/runtime/monitor/ask.h."""

    _fields_ = [("words", ctypes.POINTER(ctypes.c_char_p)), ("needs_profile", ctypes.c_bool)]


def _ask(*words: bytes) -> bool:
    """Begins a cell or, given its profile's path and title, ends it; see src/collect/requests.c."""
    ask = fathom._library().fathom_private_monitor_ask
    ask.restype = ctypes.c_long
    question = _Question((ctypes.c_char_p * (len(words) + 2))(b"cell", *words), bool(words))
    return bool(ask(ctypes.byref(question), None, ctypes.c_size_t(0)) >= 0)


@contextlib.contextmanager
def _collector_defaults() -> Iterator[None]:
    added = {name: value for name, value in _COLLECTOR_DEFAULTS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as the kernel, since a later cell may call what this one defines."""
    return tempfile.TemporaryDirectory(prefix="fathom-cells-")


def _read_options(line: str) -> tuple[Path | None, list[str]]:
    """Gives the file to keep the profile in, and the options of `fathom report`."""
    words = shlex.split(line)
    if "-o" not in words:
        return None, words
    at = words.index("-o")
    if at + 1 == len(words):
        raise ValueError("-o needs the name of a file")
    output = Path(words[at + 1]).expanduser().absolute()
    if output.is_dir() or not os.access(output.parent, os.W_OK):
        raise ValueError(f"cannot write {output}")
    return output, words[:at] + words[at + 2:]


def _compile(shell: Any, cell: str, source: Path) -> tuple[Any, Any]:
    """Gives the code of the statements, and of the last expression or else None."""
    # IPython keeps a cell's text in memory, and the collector needs a file. The first line stands
    # for the magic's own, so that lines have the numbers that the notebook shows.
    text = shell.transform_cell(f"# %%fathom\n{cell}")
    source.write_text(text, encoding="utf-8")
    # The collector distrusts a script that is newer than its process, but this one never changes.
    os.utime(source, (0, 0))
    tree = shell.transform_ast(ast.parse(text, str(source)))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    return (shell.compile(tree, str(source), "exec"),
            last and shell.compile(ast.Expression(last.value), str(source), "eval"))


def _show(title: str, profile: Path, output: Path | None, options: list[str]) -> None:
    if not _ask(os.fsencode(profile), title.encode()):
        raise ProfileError("the cell has no profile; the kernel's standard error says why")
    if output:
        shutil.move(profile, output)
    print(run_report(output or profile, *options), end="", flush=True)
    profile.unlink(missing_ok=True)


def _measure(shell: Any, line: str, cell: str) -> object:
    usage_error = importlib.import_module("IPython.core.error").UsageError
    try:
        output, options = _read_options(line)
    except ValueError as error:
        raise usage_error(str(error)) from None
    title = f"cell-{next(_numbers)}"
    source = Path(_folder().name, f"{title}.py")
    statements, expression = _compile(shell, cell, source)
    with _collector_defaults():
        is_measured = not fathom._DISABLED and _ask()
    if not is_measured and not fathom._DISABLED:
        print("fathom: this cell is not measured; the kernel's standard error says why")
    try:
        exec(statements, shell.user_global_ns, shell.user_ns)
        return eval(expression, shell.user_global_ns, shell.user_ns) if expression else None
    finally:
        # A failure of ours must not take the place of the cell's result, or of its exception.
        try:
            if is_measured:
                _show(title, source.with_suffix(".fathom"), output, options)
        except (ProfileError, OSError) as error:
            print(f"fathom: {error}")


def register(shell: Any) -> None:
    def magic(line: str, cell: str) -> object:
        """Measures the cell, and prints its summary.

        %%fathom [-o FILE] [OPTION of fathom report]...
        """
        return _measure(shell, line, cell)

    shell.register_magic_function(magic, "cell", "fathom")
