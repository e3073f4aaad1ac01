"""Starts runs that a test steers while they last, and looks at what they leave."""

import contextlib
import os
import platform
import select
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

from harness import FATHOM, build

PATIENCE_SECONDS = 60

needs_translator = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="the translator is for x86-64"
)
in_each_mode = pytest.mark.parametrize(
    "mode", [pytest.param("exact", marks=needs_translator), "hardware", "off"]
)


def steps():
    return build("steps.c", "-pthread")


def words(*parts):
    """Splits the texts among `parts` at spaces; paths and numbers stay whole."""
    return [w for part in parts for w in (part.split() if isinstance(part, str) else [str(part)])]


def run_prefix(mode, output="run.fathom"):
    return [str(FATHOM), "run", "-q", "-o", str(output), f"--counters={mode}", "--"]


def wait_until(condition, pause=0.005):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return result


def read_number(process):
    assert select.select([process.stdout], [], [], PATIENCE_SECONDS)[0], "gave up waiting"
    return int(process.stdout.readline())


@contextlib.contextmanager
def started(command, **options):
    """The command as the leader of a new process group, which does not outlive the test."""
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, process_group=0, **pipes, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def state_of(pid):
    """The letter that ps shows; Z also for a process that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def children_of(pid):
    found = []
    for other in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if int(Path(f"/proc/{other}/stat").read_bytes().rpartition(b")")[2].split()[1]) == pid:
                found.append(int(other))
    return found


def collector_of(launcher):
    """It leaves the launcher's session a moment after it starts."""
    def leads_a_session(pid):
        with contextlib.suppress(ProcessLookupError):
            return os.getsid(pid) == pid

    (collector,) = wait_until(lambda: list(filter(leads_a_session, children_of(launcher.pid))))
    return collector


def last_look(ledger_root):
    """When the collector began a round, on the clock of time.monotonic. It notes ten a second."""
    (folder,) = ledger_root.iterdir()
    link = folder / "last-look"
    return int(os.readlink(link)) / 1e9 if link.is_symlink() else 0


def await_round(ledger_root):
    """Until the collector has made a whole round that began after this call."""
    for _ in range(2):
        now = time.monotonic()
        wait_until(lambda: last_look(ledger_root) > now)


def kill_collector(launcher, ledger_root):
    """Waits until the child's ledger has been deleted, so that only the journal knows of it."""
    wait_until(lambda: len(list(ledger_root.glob("*/*.ledger"))) == 1)
    collector = collector_of(launcher)
    os.kill(collector, signal.SIGKILL)
    wait_until(lambda: state_of(collector) == "Z")


def query(sql, profile="run.fathom", values=()):
    with contextlib.closing(sqlite3.connect(f"file:{profile}?mode=ro", uri=True)) as database:
        return database.execute(sql, values).fetchall()


def flops(scope):
    return scope["counts"]["flops"]["value"]
