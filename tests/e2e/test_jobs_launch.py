"""Both launch forms leave one profile, in which each rank has its own counts."""

import shlex

import pytest

from harness import FATHOM, report, run
from launchers import (LAUNCHERS, files_here, in_each_form, job, job_environment,  # noqa: F401
                       measuring, needs, needs_hosts, over_two_hosts, ranks_in, ranks_program,
                       with_each_mpi)
from running import needs_translator, query, steps

ADDITIONS = 20000


def additions(scope, quantity="flops_sp"):
    """MPI makes a few of its own in single precision, and many in double while it waits."""
    return round(scope["counts"][quantity]["value"] / ADDITIONS)


def additions_by_rank(profile="run.fathom", quantity="flops_sp"):
    ranks = [p for p in report(profile)["processes"] if p["rank"] is not None]
    return {p["rank"]: additions(p, quantity) for p in ranks}


@needs_translator
@with_each_mpi
@in_each_form
def test_each_rank_has_its_own_counts_in_one_profile(mpi, form, ledger_root):
    launcher = [*LAUNCHERS[mpi], "-n", 2]
    result = run(*job(form, launcher, measuring(mode="exact"), ranks_program(mpi), ADDITIONS))
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr
    assert result.stderr.count("fathom report run.fathom") == 1
    assert files_here() == ["run.fathom"] and not list(ledger_root.iterdir())
    assert additions_by_rank() == {0: 1, 1: 2}
    assert query("SELECT ranks, complete, exit_status FROM runs") == [(2, 1, 0)]
    assert query("SELECT count(*) FROM processes") == [(2,)], "the launcher is not measured"
    assert query("SELECT sum(value) FROM line_counts WHERE function = 'add'"
                 " AND quantity = 'flops'") == [(3 * ADDITIONS,)]
    assert query("SELECT count(*) FROM settings WHERE name = 'collector_cpu_seconds'") == [(1,)]


@needs_translator
@needs("openmpi")
def test_a_hybrid_job_has_counts_for_each_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    launcher = [*LAUNCHERS["openmpi"], "-n", 2]
    program = ranks_program("openmpi", "-fopenmp")
    run(*job("around", launcher, measuring(mode="exact"), program, ADDITIONS), check=True)
    for process in report("run.fathom")["processes"]:
        working = [additions(thread) for thread in process["threads"]]
        assert [share for share in working if share] == [process["rank"] + 1] * 3


@needs("mpich")
@pytest.mark.parametrize("mode", [pytest.param("exact", marks=needs_translator), "off"])
@pytest.mark.parametrize("script", ["{}; true", "exec {}", "env -u NOTHING timeout 100 {}"])
def test_a_launcher_is_known_when_a_script_starts_it(mode, script):
    launch = shlex.join([*LAUNCHERS["mpich"], "-n", "3", str(steps()), "add", "5"])
    result = run(*measuring("-q", mode=mode), "sh", "-c", script.format(launch))
    assert (result.returncode, result.stderr) == (0, "")
    assert ranks_in() == [0, 1, 2] and files_here() == ["run.fathom"]
    assert query("SELECT complete FROM runs") == [(1,)]
    assert not query("SELECT * FROM processes WHERE program GLOB '*hydra*'")


@needs_translator
@needs("mpich")
def test_the_rank_is_the_program_and_not_the_script_that_starts_it():
    script = f"{steps()} add {3000 * ADDITIONS}; true"
    launcher = [*LAUNCHERS["mpich"], "-n", 2]
    run(*job("before", launcher, measuring(mode="exact"), "sh", "-c", script), check=True)
    assert additions_by_rank(quantity="flops") == {0: 3000, 1: 3000}


@needs("mpich")
@pytest.mark.parametrize("mode", [pytest.param("exact", marks=needs_translator), "off"])
def test_a_nested_run_joins_the_outer_one(mode):
    inner = [FATHOM, "run", "-o", "inner.fathom", steps(), "add", ADDITIONS]
    result = run(*measuring("-q", mode=mode), *LAUNCHERS["mpich"], "-n", 2, *inner)
    assert result.returncode == 0 and "inner.fathom is not written" in result.stderr
    assert files_here() == ["run.fathom"]
    assert query("SELECT rank, program, complete FROM processes ORDER BY 1") == [
        (rank, str(steps()), 1) for rank in (0, 1)]
    assert mode == "off" or additions_by_rank(quantity="flops") == {0: 1, 1: 1}


@needs_translator
@needs("mpich")
@needs_hosts
@in_each_form
def test_a_job_on_two_hosts_merges_once(form, ledger_root):
    fathom = measuring(mode="exact", output=None)
    result = run(*job(form, over_two_hosts(), fathom, ranks_program("mpich"), ADDITIONS))
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr
    # A second merge would have taken the next free name.
    assert files_here() == ["ranks.fathom"] and not list(ledger_root.iterdir())
    assert result.stderr.count("fathom report ranks.fathom") == 1
    assert additions_by_rank("ranks.fathom") == {0: 1, 1: 2, 2: 3, 3: 4}
    assert query("SELECT rank, host FROM processes ORDER BY 1", "ranks.fathom") == [
        (0, "node2"), (1, "node2"), (2, "node3"), (3, "node3")]
    assert query("SELECT sum(value) FROM line_counts WHERE function = 'add' AND quantity = 'flops'",
                 "ranks.fathom") == [(10 * ADDITIONS,)]
    assert report("ranks.fathom")["complete"]
