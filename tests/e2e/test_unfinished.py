"""A run that is killed, or that shares its output with another, is neither lost nor hidden."""

import contextlib
import os
import shlex
import signal
import time
from pathlib import Path

import pytest

from harness import fathom, report, run
from launchers import SCRIPTS, as_slurm_task, files_here, measuring, needs_hosts, ranks_in
from running import (collector_of, flops, needs_translator, read_number, run_prefix, started,
                     state_of, steps, wait_until, words)

pytestmark = [needs_translator, pytest.mark.usefixtures("ledger_root")]

DAY = 24 * 3600


def waiting(additions, output="run.fathom"):
    return run_prefix("exact", output) + words(steps(), "add", additions, "pid wait")


def kill_with_collector(launcher, program):
    collector = collector_of(launcher)
    os.killpg(collector, signal.SIGKILL)
    os.killpg(launcher.pid, signal.SIGKILL)
    wait_until(lambda: all(state_of(pid) == "Z" for pid in (collector, launcher.pid, program)))


def leave_checkpoint(additions, output="run.fathom"):
    environment = os.environ | {"FATHOM_CHECKPOINT_SECONDS": "0.05"}
    with started(waiting(additions, output), env=environment) as launcher:
        program = read_number(launcher)
        checkpoint = Path(output.replace(".fathom", f".checkpoint-{program}.fathom"))
        wait_until(lambda: checkpoint.exists() and flops(report(checkpoint)) == additions)
        kill_with_collector(launcher, program)
    return checkpoint


def test_every_command_takes_the_outputs_name_for_the_last_checkpoint():
    name = "run [1].fathom"
    leave_checkpoint(10, name)
    checkpoint = leave_checkpoint(20, name)
    assert flops(report(name)) == 20
    for command in (["report"], ["view", "-o", "page.html"], ["diff", checkpoint],
                    ["export", "--format=folded", "-o", "stacks"]):
        result = fathom(*command, name)
        assert f"has not finished; reading {checkpoint}" in result.stderr
        assert result.returncode == fathom(*command, checkpoint).returncode
    assert "has not finished" in fathom("scaling", name, checkpoint).stderr


def test_an_earlier_profile_does_not_pass_for_that_of_a_killed_run():
    run(*waiting(10), input="", check=True)
    checkpoint = leave_checkpoint(20)
    assert f"{checkpoint} has what it saved" in fathom("report", "run.fathom").stderr
    assert flops(report("run.fathom")) == 10
    run(*waiting(30), input="", check=True)
    assert fathom("report", "run.fathom").stderr == ""


def test_a_run_is_saved_when_the_shell_of_its_script_dies(monkeypatch):
    monkeypatch.setenv("FATHOM_CHECKPOINT_SECONDS", "1000")
    with started(["sh", "-c", f"({shlex.join(waiting(500))}; true); true"]) as shell:
        checkpoint = Path(f"run.checkpoint-{read_number(shell)}.fathom")
        shell.terminate()
        wait_until(checkpoint.exists)
        assert flops(report(checkpoint)) == 500
        shell.stdin.close()
        wait_until(lambda: files_here() == ["run.fathom"])
    assert report("run.fathom")["complete"]


def age(ledger_root, seconds):
    for path in ledger_root.rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # a checkpoint may be under way
            os.utime(path, (time.time() - seconds,) * 2)


def run_another():
    run(*run_prefix("off", "/dev/null"), "true", check=True)


def test_a_later_run_clears_old_ledgers_away_and_keeps_what_they_held(ledger_root):
    checkpoint = leave_checkpoint(10)
    with started(waiting(20, "early.fathom")) as launcher:
        kill_with_collector(launcher, read_number(launcher))
    run_another()
    assert len(os.listdir(ledger_root)) == 2
    age(ledger_root, 2 * DAY)
    run_another()
    assert not os.listdir(ledger_root)
    assert (flops(report(checkpoint)), flops(report("early.fathom"))) == (10, 20)


def test_ledgers_with_nowhere_to_go_are_kept_for_a_week(ledger_root):
    os.mkdir("gone")
    with started(waiting(20, "gone/run.fathom")) as launcher:
        kill_with_collector(launcher, read_number(launcher))
    os.rmdir("gone")
    for days, left in (2, 1), (8, 0):
        age(ledger_root, days * DAY)
        run_another()
        assert len(os.listdir(ledger_root)) == left


def test_the_ledgers_of_a_run_that_goes_on_are_left_alone(ledger_root):
    with started(waiting(20)) as launcher:
        read_number(launcher)
        for victim in None, collector_of(launcher), launcher.pid:
            if victim:
                os.kill(victim, signal.SIGKILL)
                wait_until(lambda: state_of(victim) == "Z")
            age(ledger_root, 8 * DAY)
            run_another()
            assert list(ledger_root.glob("*/*.ledger"))


@pytest.mark.parametrize("is_replacing", [False, True])
def test_runs_that_write_one_output_at_the_same_time_are_all_kept(is_replacing):
    if is_replacing:
        Path("run.fathom").write_text("earlier")
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(started(waiting(n))) for n in range(1, 5)]
        for each in runs:
            read_number(each)
        for each in runs:
            each.stdin.close()
        told = [each.stderr.read().decode() for each in runs]
        assert [each.wait() for each in runs] == [0] * 4
    names = [message.split()[-1] if message else "run.fathom" for message in told]
    assert [flops(report(name)) for name in names] == [1, 2, 3, 4] and len(files_here()) == 4


@needs_hosts
def test_so_are_two_parallel_jobs():
    with contextlib.ExitStack() as stack:
        tasks = [stack.enter_context(started(
            words(SCRIPTS / "on-host", host, *measuring("-q"), steps(), "pid wait"),
            env=as_slurm_task(rank, 2, step))) for step in "01" for rank, host in enumerate("ab")]
        for task in tasks:
            read_number(task)
        told = b"".join(task.communicate(timeout=60)[1] for task in tasks).decode()
    assert files_here() == ["run.2.fathom", "run.fathom"] and told.count("run.2.fathom") == 1
    assert [ranks_in(name) for name in files_here()] == [[0, 1]] * 2
