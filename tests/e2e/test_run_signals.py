"""Signals and job control reach the program as they do in a bare run."""

import contextlib
import os
import pty
import re
import select
import shlex
import signal
from pathlib import Path

import pytest

from harness import build, report, run
from running import (
    PATIENCE_SECONDS,
    children_of,
    flops,
    in_each_mode,
    read_number,
    run_prefix,
    started,
    state_of,
    steps,
    wait_until,
    words,
)

FENCE = signal.SIGRTMAX - 1
PASSED_ON = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1]
PASSED_ON += [signal.SIGALRM, signal.SIGWINCH, signal.SIGCHLD, signal.SIGCONT, signal.SIGRTMIN]


@contextlib.contextmanager
def counting_signals(mode, *arguments):
    with started(run_prefix(mode) + words(build("signal_counter.c"), *arguments)) as launcher:
        yield launcher, read_number(launcher)
        launcher.send_signal(signal.SIGRTMAX)
        assert launcher.wait() == 0


def assert_arrives_once(launcher, number):
    """The fence goes through the launcher, and so comes after any second copy."""
    assert read_number(launcher) == number
    launcher.send_signal(FENCE)
    assert read_number(launcher) == FENCE


@in_each_mode
def test_each_signal_arrives_once(mode):
    with counting_signals(mode) as (launcher, _):
        for number in PASSED_ON:
            for send in (os.kill, os.killpg, os.kill):
                send(launcher.pid, number)
                assert_arrives_once(launcher, number)


@in_each_mode
def test_a_program_that_makes_its_own_group_still_gets_the_groups_signals(mode):
    with counting_signals(mode, "own-group") as (launcher, _):
        os.killpg(launcher.pid, signal.SIGINT)
        assert_arrives_once(launcher, signal.SIGINT)


def test_a_signal_to_all_that_are_named_fathom_arrives():
    with counting_signals("off") as (launcher, _):
        for pid in [*children_of(launcher.pid), launcher.pid]:
            names = Path(f"/proc/{pid}/comm").read_text() + Path(f"/proc/{pid}/cmdline").read_text()
            if "fathom-collect" in names or "run\0" in names:
                os.kill(pid, signal.SIGTERM)
        assert_arrives_once(launcher, signal.SIGTERM)


@in_each_mode
def test_a_signal_to_the_parent_goes_to_the_real_parent(mode):
    outer = 'trap "echo got it" USR1; "$@"'
    inner = "kill -USR1 $PPID"
    assert run("sh", "-c", outer, "sh", *run_prefix(mode), "sh", "-c", inner).stdout == "got it\n"


@in_each_mode
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_fatal_signal_leaves_a_profile_and_no_orphan(mode, send, number, ledger_root):
    with started(run_prefix(mode) + words(steps(), "add 5000 pid wait")) as launcher:
        program = read_number(launcher)
        family = children_of(launcher.pid)
        assert program in family
        send(launcher.pid, number)
        assert launcher.wait() == -number
        assert number == signal.SIGKILL or Path("run.fathom").exists()
        wait_until(lambda: all(state_of(pid) == "Z" for pid in family))
    profile = report("run.fathom")
    assert (profile["exit_status"], profile["complete"]) == (128 + number, False)
    assert mode != "exact" or flops(profile) == 5000
    assert not os.listdir(ledger_root)


@in_each_mode
def test_the_launcher_stops_and_goes_on_with_the_program(mode):
    with counting_signals(mode) as (launcher, program):
        for stop, continued in [
            (lambda: os.kill(launcher.pid, signal.SIGTSTP), launcher.pid),
            (lambda: os.killpg(launcher.pid, signal.SIGTSTP), -launcher.pid),
            (lambda: os.kill(program, signal.SIGSTOP), program),
            (lambda: os.killpg(launcher.pid, signal.SIGSTOP), launcher.pid),
        ]:
            stop()
            assert os.WIFSTOPPED(os.waitpid(launcher.pid, os.WUNTRACED)[1])
            wait_until(lambda: state_of(program) == "T")
            os.kill(continued, signal.SIGCONT)
            assert_arrives_once(launcher, signal.SIGCONT)


class Terminal:
    """An interactive shell on a pseudo-terminal."""

    def __init__(self):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.execve("/bin/bash", ["bash", "--norc", "--noediting"], {**os.environ, "PS1": "$ "})
        self.unread = ""

    def close(self):
        os.close(self.fd)
        os.waitpid(self.pid, 0)

    def type(self, text):
        os.write(self.fd, text.encode())

    def expect(self, pattern):
        while not (match := re.search(pattern, self.unread)):
            assert select.select([self.fd], [], [], PATIENCE_SECONDS)[0], self.unread
            self.unread += os.read(self.fd, 4096).decode()
        self.unread = self.unread[match.end():]
        return match


@in_each_mode
def test_keys_and_job_control_on_a_terminal(mode):
    with contextlib.closing(Terminal()) as terminal:
        terminal.type("stty -echo; echo READY$((1 + 1))\n")
        terminal.expect("READY2")
        terminal.type(shlex.join(run_prefix(mode) + words(build("signal_counter.c"))) + "\n")
        program = int(terminal.expect(r"(\d+)\r\n")[1])
        launcher = os.getpgid(program)
        assert os.tcgetpgrp(terminal.fd) == launcher

        def expect_once(number):
            assert int(terminal.expect(r"(?m)^(\d+)\r\n")[1]) == number
            os.kill(launcher, FENCE)
            assert int(terminal.expect(r"(\d+)\r\n")[1]) == FENCE

        terminal.type("\x03")
        expect_once(signal.SIGINT)
        terminal.type("\x1a")
        terminal.expect("Stopped")
        assert state_of(program) == "T"
        terminal.type("fg\n")
        expect_once(signal.SIGCONT)
        os.kill(launcher, signal.SIGRTMAX)

        reader = shlex.join(run_prefix(mode) + ["sh", "-c", "read x; test -t 0 && echo got $x"])
        terminal.type(f"{reader} & wait $!; echo STATUS $?\n")
        assert int(terminal.expect(r"STATUS (\d+)\r")[1]) == 128 + signal.SIGTTIN
        terminal.type("fg; echo STATUS $?\nwords\n")
        terminal.expect("got words")
        terminal.expect("STATUS 0")
