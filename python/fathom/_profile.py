"""A profile's tables: the lists of `fathom report --json`, and the profile's SQL views."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import json
import os
import sqlite3
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fathom import _installation

_Row = dict[str, Any]
_GROUPS = ("counts", "metrics", "resources")
_MARKS = ("estimate", "partial", "translated", "error_bound")


class ProfileError(Exception):
    """A profile cannot be read or made; the text says why."""


def run_report(path: str | os.PathLike[str], *options: str) -> str:
    command = [_installation.command(), "report", os.path.abspath(path), *options]
    try:
        result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace",
                                stdin=subprocess.DEVNULL)
    except FileNotFoundError as error:
        raise ProfileError(_installation.missing("the command `fathom`")) from error
    if result.returncode:
        message = result.stderr.strip() or f"fathom report ended with {result.returncode}"
        raise ProfileError(message.removeprefix("fathom: "))
    return result.stdout


def _is_reading(value: object) -> bool:
    return isinstance(value, dict) and "value" in value and ("source" in value or "reason" in value)


def _columns(record: _Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if _is_reading(value):
            yield prefix + key, value["value"]
            yield f"{prefix}{key}_source", value.get("source")
            yield from ((f"{prefix}{key}_{mark}", value[mark]) for mark in _MARKS if mark in value)
        elif isinstance(value, dict):
            group = "" if key in _GROUPS else key.removesuffix("counts").rstrip("_") + "_"
            yield from _columns(value, prefix + group)
        else:
            yield prefix + key, value


def _table(rows: Sequence[_Row], names: Sequence[str] = ()) -> Any:
    names = list(dict.fromkeys([*names, *(name for row in rows for name in row)]))
    if not importlib.util.find_spec("pandas"):
        return [{name: row.get(name) for name in names} for row in rows]
    pandas = importlib.import_module("pandas")
    columns: dict[str, Any] = {name: [row.get(name) for row in rows] for name in names}
    # With a gap among them, integers would become floats, and large counts lose their last digits.
    for name, cells in columns.items():
        if {type(cell) for cell in cells} == {int, type(None)}:
            columns[name] = pandas.array(cells, dtype="Int64")
    return pandas.DataFrame(columns)


class Profile(Mapping[str, Any]):
    """Tables by name, also as attributes: pandas frames, or else lists of dictionaries."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.report: dict[str, Any] = json.loads(run_report(self.path, "--json"))
        self._lists: dict[str, list[_Row]] = {
            name: value for name, value in self.report.items()
            if isinstance(value, list) and name != "command"}
        self._lists["run"] = [{name: value for name, value in self.report.items()
                               if name not in self._lists and name != "roofline"}]
        self._lists["threads"] = [thread for process in self.report["processes"]
                                  for thread in process["threads"]]
        # A run that was killed has only a checkpoint, which `report` finds under another name.
        views = self._select("SELECT name FROM sqlite_master WHERE type = 'view'", ())[1] \
            if self.path.exists() else []
        self._views: list[str] = [name for name, in views if name not in self._lists]

    def _select(self, sql: str, parameters: Sequence[object]) -> tuple[list[str], list[Any]]:
        try:
            connection = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)
            with contextlib.closing(connection):
                connection.text_factory = lambda text: text.decode(errors="replace")
                connection.execute("PRAGMA trusted_schema = OFF")
                cursor = connection.execute(sql, parameters)
                return [column[0] for column in cursor.description or ()], cursor.fetchall()
        except sqlite3.Error as error:
            raise ProfileError(f"{self.path}: {error}") from error

    def query(self, sql: str, *parameters: object) -> Any:
        """The table that a SELECT on the profile's views gives."""
        names, rows = self._select(sql, parameters)
        return _table([dict(zip(names, row)) for row in rows], names)

    def __getitem__(self, name: str) -> Any:
        if name in self._lists:
            return _table([dict(_columns(record)) for record in self._lists[name]])
        if name in self._views:
            return self.query('SELECT * FROM "{}"'.format(name.replace('"', '""')))
        raise KeyError(f"no table is named {name}; there are: {', '.join(self)}")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(error.args[0]) from None

    def __contains__(self, name: object) -> bool:
        return name in self._lists or name in self._views

    def __iter__(self) -> Iterator[str]:
        return iter([*self._lists, *self._views])

    def __len__(self) -> int:
        return len(self._lists) + len(self._views)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return f"fathom.load({str(self.path)!r})"


def load(path: str | os.PathLike[str]) -> Profile:
    """Reads a profile of this or any earlier version."""
    return Profile(path)
