"""However a job ends, it does not hang, and its profile says which ranks are incomplete."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import fathom, report, run
from launchers import (LAUNCHERS, SCRIPTS, as_slurm_task, files_here, in_each_form,  # noqa: F401
                       job, job_environment, measuring, needs, needs_hosts, notes_in,
                       over_two_hosts, ranks_in, ranks_program, with_each_mpi)
from running import (children_of, collector_of, flops, needs_translator, query, read_number,
                     started, steps, wait_until)


def finished_profile(ledger_root):
    """A launcher that kills every `fathom run` may return before the collector is done."""
    wait_until(lambda: os.path.exists("run.fathom") and not list(ledger_root.iterdir()))
    return report("run.fathom")


@with_each_mpi
@pytest.mark.parametrize("form, ending", [("around", "abort"), ("before", "abort"),
                                          ("around", "kill"), ("before", "kill")])
def test_a_rank_that_dies_loses_none_of_the_others(mpi, form, ending, ledger_root):
    launcher = [*LAUNCHERS[mpi], "-n", 3]
    result = run(*job(form, launcher, measuring("-q"), ranks_program(mpi), 1000, ending, 1))
    assert result.returncode != 0 and "fathom:" not in result.stderr
    assert ending == "kill" or result.returncode == 7
    profile = finished_profile(ledger_root)
    assert ranks_in() == [0, 1, 2] and not profile["complete"] and profile["exit_status"]
    assert "ranks 0-2 are incomplete" in notes_in(profile)
    assert all(process["cpu_seconds"] > 0 for process in profile["processes"])


@needs("mpich")
def test_a_rank_that_never_finalizes_is_incomplete(ledger_root):
    launcher = [*LAUNCHERS["mpich"], "-n", 2]
    run(*job("around", launcher, measuring("-q"), ranks_program("mpich"), 1000, "exit"))
    profile = finished_profile(ledger_root)
    assert "ranks 0-1 are incomplete" in notes_in(profile)


@needs("mpich")
def test_hydra_learns_the_exit_status_of_a_failing_rank(ledger_root):
    """Its own status depends on whether it has reaped the ranks that it then kills."""
    launcher = [*LAUNCHERS["mpich"], "-print-all-exitcodes", "-n", 2]
    program = [ranks_program("mpich"), 1000, "fail", 1]
    assert f",{3 << 8}" in run(*job("before", launcher, measuring("-q"), *program)).stdout
    assert finished_profile(ledger_root)["exit_status"] == 3


@needs_translator
@needs("mpich")
@needs_hosts
@in_each_form
def test_an_abort_on_two_hosts_keeps_every_count(form, ledger_root):
    program = [ranks_program("mpich"), 20000, "abort", 3]
    run(*job(form, over_two_hosts(), measuring("-q", mode="exact"), *program))
    profile = finished_profile(ledger_root)
    counts = {p["rank"]: p["counts"]["flops_sp"]["value"] // 20000 for p in profile["processes"]}
    assert counts == {0: 1, 1: 2, 2: 3, 3: 4} and files_here() == ["run.fathom"]


def descendants_of(pid):
    return [each for child in children_of(pid) for each in (child, *descendants_of(child))]


def kill_everything(leader, ledger_root):
    """As a batch system does. Stopped first, so that none outlives another."""
    everyone = [leader.pid, *descendants_of(leader.pid)]
    for number in signal.SIGSTOP, signal.SIGKILL:
        for pid in everyone:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
    leader.wait()
    shutil.rmtree(ledger_root)


def has_counted(path, ranks, additions):
    sql = f"SELECT count(*) FROM readings WHERE quantity = 'flops' AND value >= {additions}"
    return query(sql, path) == [(ranks,)]


@needs_translator
@needs("mpich")
@pytest.mark.parametrize("hosts", [1, pytest.param(2, marks=needs_hosts)])
@in_each_form
def test_a_time_limit_leaves_the_last_checkpoint(form, hosts, ledger_root, monkeypatch):
    monkeypatch.setenv("FATHOM_CHECKPOINT_SECONDS", "0.3")
    launcher = over_two_hosts() if hosts == 2 else [*LAUNCHERS["mpich"], "-n", 4]
    program = [steps(), "add", 5000, "exec", "/bin/sleep", 100]
    with started(job(form, launcher, measuring(mode="exact"), *program)) as leader:
        wait_until(lambda: hosts == sum(has_counted(path, 4 // hosts, 5000)
                                        for path in Path().rglob("[!.]*checkpoint*.fathom")))
        kill_everything(leader, ledger_root)
    if hosts == 2:
        assert fathom("merge", "run.fathom.parts").returncode == 0
    (path,) = Path().glob("run*.fathom")
    profile = report(path)
    assert not profile["complete"] and "ranks 0-3 are incomplete" in notes_in(profile)
    assert any("checkpoint" in note for note in notes_in(profile))
    assert [flops(process) // 5000 for process in profile["processes"]] == [1] * 4


def task(rank, size, *program, host=None):
    """One of srun's tasks, started by hand."""
    command = [*([SCRIPTS / "on-host", host] if host else []), *measuring("-q"), steps(), *program]
    return started([str(word) for word in command], env=as_slurm_task(rank, size))


@needs_hosts
def test_a_node_that_dies_leaves_the_others_profile_and_can_be_recovered(ledger_root):
    with task(0, 2, "pid", "wait", "exit", 1, host="alpha") as survivor:
        with task(1, 2, "pid", "wait", host="beta") as victim:
            read_number(survivor), read_number(victim)
            wait_until(lambda: len(list(ledger_root.glob("*/*.ledger"))) == 2)
            for pid in collector_of(victim), -victim.pid:
                os.kill(pid, signal.SIGKILL)
        # As if its last sign of life were long ago.
        os.utime(next(Path().glob("run.fathom.parts/*/rank1*.running")), (0, 0))
        survivor.communicate(timeout=60)
    assert "rank 1 is missing" in notes_in(report("run.fathom"))
    wait_until(lambda: fathom("recover", "-o", "beta.fathom").returncode == 0)
    assert fathom("merge", "run.fathom.parts", "beta.fathom").returncode == 0
    assert ranks_in() == [0, 1]


def test_the_death_of_the_collector_harms_no_rank_and_loses_none():
    with task(0, 2, "pid", "wait") as first:
        read_number(first)
        with task(1, 2, "pid", "wait", "exit", 3) as second:
            read_number(second)
            os.kill(collector_of(first), signal.SIGKILL)
            complaints = [rank.communicate(timeout=60)[1] for rank in (first, second)]
    assert (first.returncode, second.returncode) == (0, 3)
    assert all(b"fathom recover" in complaint for complaint in complaints)
    assert fathom("recover").returncode == 0
    assert query("SELECT rank, exit_status FROM processes ORDER BY 1") == [(0, 0), (1, 3)]


def test_a_rank_that_starts_after_the_others_have_ended_is_added():
    for rank in 0, 1:
        command = [*measuring("-q", output=None), steps(), "add", "1"]
        subprocess.run(command, env=as_slurm_task(rank, 2), check=True, timeout=60)
        assert ranks_in("steps.fathom") == [0, 1][:rank + 1]
    assert files_here() == ["steps.fathom"] and report("steps.fathom")["complete"]
