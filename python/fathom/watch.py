"""The counters and metrics of another process, read from outside as `fathom top` reads them.

    with Watch(pid) as watch:
        time.sleep(2)
        for task in watch.read():
            print(task.tid, task.metrics["mflops"].value, task.counts["user_seconds"].value)
"""

from __future__ import annotations

import contextlib
import json
import subprocess
import tempfile
from dataclasses import dataclass, fields
from typing import Any

from fathom import _installation

__all__ = ["Reading", "Task", "Watch", "WatchError"]


class WatchError(Exception):
    """The process is not there, is not this user's, or has ended."""


@dataclass(frozen=True)
class Reading:
    """A figure with its source or, if `value` is None, the reason why there is none."""

    value: float | None
    source: str | None = None
    estimate: bool = False
    partial: bool = False
    reason: str | None = None
    remedy: str | None = None


@dataclass(frozen=True)
class Task:
    """What a thread, or a whole process, did between two readings."""

    pid: int
    tid: int
    threads: int
    node: str
    source: str
    comm: str
    command: str
    user: str
    slurm_job: str | None
    region: str | None
    function: str | None
    script_function: str | None
    script_file: str | None
    script_line: int | None
    slow: str | None
    metrics: dict[str, Reading]
    counts: dict[str, Reading]


def _task(record: dict[str, Any]) -> Task:
    for key in "metrics", "counts":
        record[key] = {name: Reading(**reading) for name, reading in record[key].items()}
    return Task(**{field.name: record[field.name] for field in fields(Task)})


class Watch:
    """Starts to count at once. `seconds` is about how far apart the readings will be."""

    def __init__(self, *pids: int, by_process: bool = False, seconds: float = 1) -> None:
        options = [f"--pid={','.join(map(str, pids))}", f"--delay={seconds}"]
        self._messages = tempfile.TemporaryFile("w+", errors="replace")
        # In a session of its own, so that Ctrl-C at Python's prompt leaves it running.
        self._top = subprocess.Popen(
            [_installation.command(), "top", "--json", "--step", *options,
             *["--processes"] * by_process],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._messages,
            start_new_session=True,
        )
        self.read()

    def read(self) -> list[Task]:
        """The tasks, with what they have done since the last call or the start."""
        assert self._top.stdin and self._top.stdout
        if self._messages.closed:
            raise WatchError("the watch is closed")
        with contextlib.suppress(BrokenPipeError):
            self._top.stdin.write(b"\n")
            self._top.stdin.flush()
        if line := self._top.stdout.readline():
            return [_task(record) for record in json.loads(line)["tasks"]]
        self._top.wait()
        self._messages.seek(0)
        messages = self._messages.read().splitlines() or ["fathom top has died"]
        self.close()
        raise WatchError(messages[-1].removeprefix("fathom: "))

    def close(self) -> None:
        if not self._messages.closed:
            self._top.terminate()
            with contextlib.suppress(BrokenPipeError):
                self._top.__exit__(None, None, None)
            self._messages.close()

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
