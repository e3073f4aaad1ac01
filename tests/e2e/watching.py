"""Starts programs that do known work, and `fathom top` on them alone."""

import contextlib
import functools
import io
import json
import os
import select
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, FATHOM, build, fathom, run
from running import PATIENCE_SECONDS, started, words

VEPERF = BUILD / "bin" / "veperf"
WORK_FLAGS = ("-pthread", "-fno-tree-vectorize")
# Users of the tests' own, who have no other processes.
USER = 3_000_000 + os.getpid()
OTHER_USER = USER + 5_000_000

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def work():
    return build("top/work.c", *WORK_FLAGS)


def skip_without_sampling():
    check = json.loads(_doctor())["checks"]["software_events"]
    if not check["available"]:
        pytest.skip(f"perf_event_open is refused: {check['reason']}")


@functools.cache
def _doctor():
    return fathom("doctor", "--json").stdout


@functools.cache
def _public_tree():
    folder = tempfile.TemporaryDirectory(prefix="fathom-tests-")
    os.chmod(folder.name, 0o755)
    for part in "bin/fathom", "bin/veperf", "libexec/fathom-top":
        Path(folder.name, part).parent.mkdir(exist_ok=True)
        shutil.copy(BUILD / part, Path(folder.name, part))
    shutil.copytree(BUILD / "share/fathom/data", Path(folder.name, "share/fathom/data"))
    return folder


def public(command):
    """A copy that other users can reach."""
    return Path(_public_tree().name, "bin", command)


def as_user(user=USER):
    return dict(user=user, group=user, extra_groups=[], cwd="/")


def read_line(process):
    assert select.select([process.stdout], [], [], PATIENCE_SECONDS)[0], "gave up waiting"
    return process.stdout.readline()


class Worker:
    def __init__(self, process):
        self.process = process
        self.pid = int(read_line(process))

    def do(self, steps):
        """Gives the FLOPs and CPU seconds that the program says they took."""
        self.process.stdin.write(os.fsencode(steps) + b"\n")
        return [float(word) for word in read_line(self.process).split()]


@contextlib.contextmanager
def worker(*command, **options):
    with started([str(word) for word in command or [work()]], **options) as process:
        yield Worker(process)


class Top:
    """Each interval holds just what the test has had done since the last."""

    def __init__(self, process):
        self.process = process

    def step(self):
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        line = read_line(self.process)
        assert line, self.process.stderr.read()
        return json.loads(line)

    def task(self, tid):
        (task,) = (task for task in self.step()["tasks"] if task["tid"] == tid)
        return task

    def finish(self):
        """Gives what it has said on stderr."""
        _, errors = self.process.communicate(timeout=PATIENCE_SECONDS)
        assert self.process.returncode == 0, errors
        return errors.decode()


@contextlib.contextmanager
def stepped(*arguments, program=(FATHOM,), **options):
    with started(words(*program, "top --json --step -d 0.3", *arguments), **options) as process:
        # A line is long, and the pipe that `started` gives reads it a byte at a time.
        process.stdout = io.BufferedReader(process.stdout)
        top = Top(process)
        top.step()
        yield top


def intervals(*arguments, **options):
    result = run(FATHOM, *words("top --json", *arguments), **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def value(task, column):
    return task["metrics"][column]["value"]


def counted(task, name):
    return task["counts"][name]["value"]


def assert_sane(task):
    assert all((reading["value"] or 0) >= 0 for reading in task["metrics"].values())
    assert all(r["value"] is not None or r["reason"] for r in task["metrics"].values())
    assert value(task, "efftime") <= 1.5 * task["threads"]
    assert (value(task, "mflops") or 0) < 1e6
