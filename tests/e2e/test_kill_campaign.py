"""The program, the launcher and the collector are killed at seeded random moments."""

import contextlib
import functools
import os
import random
import signal
import tempfile
import time
from pathlib import Path

import pytest

from harness import build, fathom, report, run
from running import flops, needs_translator, run_prefix, started, state_of, wait_until, words
from soak import SOAK

pytestmark = needs_translator

ROUNDS, STATUS, FLOPS_PER_ROUND = 30, 7, 1000
EARLIER = b"an earlier profile"
VICTIMS = [("program",), ("launcher",), ("collector",), ("collector", "launcher"),
           ("collector", "launcher", "program")]


def command(mode, output="run.fathom"):
    return run_prefix(mode, output) + words(build("progress.c", "-pthread"), ROUNDS)


@functools.cache
def usual_seconds(mode):
    with tempfile.TemporaryDirectory() as folder:
        whole = command(mode, f"{folder}/timed.fathom")
        start = time.monotonic()
        assert run(*whole).returncode == STATUS
        return time.monotonic() - start


def children_by_role(launcher):
    """The collector leads a session. Of the others, the program is not named `witness`."""
    roles = {}
    with contextlib.suppress(OSError):
        listed = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text()
        for pid in map(int, listed.split()):
            name = Path(f"/proc/{pid}/comm").read_text().strip()
            roles["collector" if os.getsid(pid) == pid else
                  "program" if name == "progress" else name] = pid
    return roles


def run_and_kill(mode, victims, moment):
    """Gives those that were there to be killed, the launcher's status and the rounds made."""
    with started(command(mode)) as launcher:
        time.sleep(moment)
        # A stopped launcher reaps nobody, so its children's ids stay theirs.
        launcher.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(launcher.pid) in "TZ")
        pids = children_by_role(launcher) | {"launcher": launcher.pid}
        killed = {role for role in victims if role in pids and state_of(pids[role]) != "Z"}
        for role in sorted(killed, key="launcher".__eq__):
            os.kill(pids[role], signal.SIGKILL)
        launcher.send_signal(signal.SIGCONT)
        # Every process of the run holds standard error until it ends, but for the collector.
        output, errors = launcher.communicate(timeout=60)
    wait_until(lambda: all(state_of(pid) == "Z" for pid in pids.values()))
    assert set(output) <= set(b"."), errors
    return killed, launcher.returncode, len(output)


def recover_all(ledger_root):
    def is_clean():
        fathom("recover")
        # A folder that never got its journal is swept once it is old.
        for folder in ledger_root.iterdir():
            with contextlib.suppress(FileNotFoundError):
                os.utime(folder, (0, 0))
        return not any(ledger_root.iterdir())

    wait_until(is_clean)


@pytest.mark.parametrize("seed", range(200 if SOAK else 15))
def test_a_kill_loses_nothing_and_leaves_nothing(seed, ledger_root):
    chance = random.Random(seed)
    mode = "off" if seed % 4 == 3 else "exact"
    Path("run.fathom").write_bytes(EARLIER)
    killed, status, rounds = run_and_kill(mode, VICTIMS[seed % len(VICTIMS)],
                                          chance.random() * usual_seconds(mode))
    if killed <= {"collector"}:
        assert (status, rounds) == (STATUS, ROUNDS)

    recover_all(ledger_root)
    assert set(os.listdir()) <= {"run.fathom", "run.2.fathom"}
    profiles = [report(name) for name in os.listdir() if Path(name).read_bytes() != EARLIER]
    assert profiles or not rounds
    for profile in profiles:
        assert not profile["complete"] or rounds == ROUNDS
        if mode == "exact" and rounds:
            assert 0 <= flops(profile) - rounds * FLOPS_PER_ROUND <= FLOPS_PER_ROUND
