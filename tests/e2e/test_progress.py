"""What a terminal shows while a command takes long. The tests hold the command up themselves."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time
from pathlib import Path
from unittest import mock

import pytest

from harness import FATHOM, build, fathom
from public_names import unpack
from running import PATIENCE_SECONDS, collector_of, read_number, run_prefix, started

PROGRESS = rb"\x1b7\x1b\[\?7lfathom: ([a-z ]+) \((\d+) s\)\x1b\[K\x1b\[\?7h\x1b8"
LONG_ENOUGH = 3

pytestmark = pytest.mark.unsanitized  # ASan lets nothing be preloaded before it


class Terminal:
    """A command in the foreground of a terminal of its own."""

    def __init__(self, *arguments, stdout=None, **variables):
        self.master, slave = pty.openpty()
        self.seen = b""
        self.process = subprocess.Popen(
            [FATHOM, *arguments], stdin=slave, stdout=stdout or slave, stderr=slave,
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables},
            start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(slave)

    def read(self):
        assert select.select([self.master], [], [], PATIENCE_SECONDS)[0], self.seen
        with contextlib.suppress(OSError):
            self.seen += os.read(self.master, 65536)
            return True

    def wait_for(self, pattern):
        while not (match := re.search(pattern, self.seen)):
            assert self.read(), self.seen
        return match

    def finish(self):
        while self.read():
            pass
        os.close(self.master)
        return self.process.wait(PATIENCE_SECONDS)

    def split(self):
        """What came before the progress and after it. It must have been erased in between."""
        before, after = re.fullmatch(
            rb"(?P<a>.*?)(?:" + PROGRESS + rb")+\x1b\[K(?P<b>.*)", self.seen, re.S).group("a", "b")
        assert not re.search(PROGRESS, after)
        return before, after


@contextlib.contextmanager
def held_up():
    Path("stalled").touch()
    try:
        with mock.patch.dict(os.environ, LD_PRELOAD=str(build("slow_disk.c", "-shared", "-fPIC"))):
            yield
    finally:
        Path("stalled").unlink()


@pytest.fixture
def profile():
    assert fathom("run", "-q", "--counters=off", "-o", "a.fathom", "true").returncode == 0
    return "a.fathom"


@pytest.mark.parametrize("command, step, output", [
    ("report a.fathom", b"reading the profile", b"fathom: true"),
    ("diff a.fathom a.fathom", b"comparing the profiles", b"a.fathom"),
    ("view a.fathom", b"reading the profile", b"Wrote a.html"),
    ("export a.fathom --format=folded -o a.folded", b"reading the profile", b""),
    ("export format-1.fathom --format=otf2 -o a.otf2", b"reading the profile", b""),
    ("merge -o b.fathom a.fathom", b"", b"b.fathom"),
])
def test_progress_appears_and_is_gone_before_the_output(profile, command, step, output):
    unpack()  # it has a trace
    with held_up():
        terminal = Terminal(*command.split())
        shown = terminal.wait_for(PROGRESS)
    assert step in shown[1] and shown[2] == b"2"
    assert terminal.finish() == 0
    before, after = terminal.split()
    assert before == b"" and output in after


def test_a_recovery_shows_it(ledger_root):
    with started([*run_prefix("off"), "sh", "-c", "echo 1; exec cat"]) as launcher:
        read_number(launcher)
        os.kill(collector_of(launcher), signal.SIGKILL)
    with held_up():
        terminal = Terminal("recover", *ledger_root.iterdir())
        assert terminal.wait_for(PROGRESS)[1] == b"recovering"
    assert terminal.finish() == 0
    assert terminal.split()[1].startswith(b"Recovered ")


def test_an_error_erases_it(profile):
    with held_up():
        terminal = Terminal("diff", profile, "missing.fathom")
        terminal.wait_for(PROGRESS)
    assert terminal.finish() == 2
    assert terminal.split()[1].startswith(b"fathom: ")


def test_a_file_gets_none_of_it(profile):
    with held_up(), open("out.json", "w") as out:
        terminal = Terminal("report", profile, "--json", stdout=out)
        terminal.wait_for(PROGRESS)
    assert terminal.finish() == 0
    assert terminal.split() == (b"", b"")
    assert json.loads(Path("out.json").read_text())["command"] == ["true"]


def test_there_is_none_beside_a_pager_or_on_a_dumb_terminal(profile):
    with held_up():
        paged = Terminal("report", profile, "--summary", stdout=subprocess.PIPE)
        dumb = Terminal("report", profile, "--summary", TERM="dumb")
        time.sleep(LONG_ENOUGH)
    assert b"fathom: true" in paged.process.communicate()[0]
    assert paged.finish() == 0 and paged.seen == b""
    assert dumb.finish() == 0 and b"\x1b" not in dumb.seen


def test_a_run_shows_it_only_after_the_program_and_spares_its_last_line():
    terminal = Terminal("run", "--counters=off", "sh", "-c", "printf unfinished; head -c1 >in")
    terminal.wait_for(b"unfinished")
    time.sleep(LONG_ENOUGH)
    collector = collector_of(terminal.process)
    os.kill(collector, signal.SIGSTOP)
    try:
        os.write(terminal.master, b"\x04")
        assert terminal.wait_for(PROGRESS).groups() == (b"writing the profile", b"2")
    finally:
        os.kill(collector, signal.SIGCONT)
    assert terminal.finish() == 0
    before, after = terminal.split()
    assert before == b"unfinished" and b"More: fathom report" in after


@pytest.mark.parametrize("command", [
    "run true", "report a.fathom --all", "diff a.fathom a.fathom", "list", "doctor"])
def test_no_color_leaves_the_text_plain(profile, command):
    plain = Terminal(*command.split(), NO_COLOR="1")
    assert plain.finish() == 0
    assert plain.seen and not re.search(rb"\x1b\[[0-9;]*m", plain.seen)
