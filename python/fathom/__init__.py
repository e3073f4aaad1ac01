"""fathom for Python: regions, a profile's tables (`load`), and the magic %%fathom.

    with fathom.region("solve"):
        ...

The library is loaded at the first call. With FATHOM_DISABLE=1 in the environment it never is, and
the calls do nothing.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from fathom import _installation

if TYPE_CHECKING:
    from fathom._profile import Profile, ProfileError, load

__all__ = ["Profile", "ProfileError", "begin", "end", "load", "read", "region", "trace_pause",
           "trace_resume"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NO_COUNT = -1
_DISABLED = os.environ.get("FATHOM_DISABLE", "") not in ("", "0")


@functools.cache
def _library() -> ctypes.PyDLL:
    """As a PyDLL it keeps the GIL, so no other thread gets in at a region's edge."""
    try:
        library = ctypes.PyDLL(_installation.library())
    except OSError as error:
        raise OSError(_installation.missing("libfathom")) from error
    library.fathom_handle_of.restype = ctypes.c_void_p
    for function in library.fathom_enter_at, library.fathom_leave_at, library.fathom_read:
        function.restype = None
    return library


@functools.cache
def _encoded(text: str) -> bytes:
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


@functools.cache
def _marks(label: object) -> tuple[Callable[[bytes, int], object], Callable[[bytes, int], object]]:
    """What begins and what ends the region, given a file and a line."""
    if _DISABLED:
        return (lambda file, line: None,) * 2
    library = _library()
    # Misuse never stops the program: the library notes None as it does a null label.
    text = None if label is None else _encoded(str(label))
    handle = ctypes.c_void_p(library.fathom_handle_of(text))
    return (
        functools.partial(library.fathom_enter_at, handle),
        functools.partial(library.fathom_leave_at, handle),
    )


def begin(label: str) -> None:
    caller = sys._getframe(1)
    _marks(label)[0](_encoded(caller.f_code.co_filename), caller.f_lineno)


def end(label: str) -> None:
    caller = sys._getframe(1)
    _marks(label)[1](_encoded(caller.f_code.co_filename), caller.f_lineno)


class region:
    """A context manager, or a decorator. One object can be entered again, and in many threads."""

    __slots__ = ("_label", "_file", "_line", "_leave")

    def __new__(cls, label: object) -> Any:
        """As a bare decorator, it takes the function's name and place."""
        if not inspect.isfunction(label):
            return super().__new__(cls)
        named = cls(label.__qualname__)
        named._file = _encoded(label.__code__.co_filename)
        named._line = label.__code__.co_firstlineno
        return named(label)

    def __init__(self, label: str) -> None:
        caller = sys._getframe(1)
        self._label = label
        self._file = _encoded(caller.f_code.co_filename)
        self._line = caller.f_lineno

    def __enter__(self) -> None:
        enter, self._leave = _marks(self._label)
        enter(self._file, self._line)

    def __exit__(self, *exception: object) -> None:
        self._leave(self._file, self._line)

    def __call__(self, function: _Function) -> _Function:
        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        async def await_call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        wrapper = await_call if inspect.iscoroutinefunction(function) else call
        return cast(_Function, functools.wraps(function)(wrapper))


@functools.cache
def _counters(names: tuple[str, ...]) -> ctypes.Array[ctypes.c_int]:
    numbers = (_library().fathom_counter(_encoded(name)) for name in names)
    return (ctypes.c_int * len(names))(*numbers)


def read(*names: str) -> tuple[int | None, ...]:
    """This thread's running totals, such as "flops" and "cpu_ns"; None for what is not counted."""
    if _DISABLED:
        return (None,) * len(names)
    values = (ctypes.c_int64 * len(names))()
    _library().fathom_read(_counters(names), ctypes.c_size_t(len(names)), values)
    return tuple(None if value == _NO_COUNT else value for value in values)


def trace_pause() -> None:
    """Stops the recording of `fathom run --trace`, for all threads. The profile goes on."""
    if not _DISABLED:
        _library().fathom_trace_pause()


def trace_resume() -> None:
    if not _DISABLED:
        _library().fathom_trace_resume()


def load_ipython_extension(shell: object) -> None:
    """For `%load_ext fathom`."""
    importlib.import_module("fathom._cell").register(shell)


if not TYPE_CHECKING:
    def __getattr__(name: str) -> object:
        """A measured program that only marks regions does not pay for importing SQLite."""
        if name not in ("Profile", "ProfileError", "load"):
            raise AttributeError(f"module 'fathom' has no attribute '{name}'")
        return getattr(importlib.import_module("fathom._profile"), name)


if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    load_ipython_extension(_shell)
