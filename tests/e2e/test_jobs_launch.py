"""Both launch forms leave one profile, in which each rank has its own counts."""

import os
import shlex
from pathlib import Path

import pytest

from harness import FATHOM, report, run
from launchers import (LAUNCHERS, SCRIPTS, as_slurm_task, files_here, in_each_form,  # noqa: F401
                       job, job_environment, measuring, needs, needs_hosts, over_two_hosts,
                       ranks_in, ranks_program, with_each_mpi)
from marking import WITH_LIBRARY
from running import flops, needs_translator, query, read_number, started, steps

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


@pytest.mark.unsanitized  # the inner fathom would run natively, as any sanitized program does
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
    program = ranks_program("mpich", "-DMARKED", *WITH_LIBRARY)
    result = run(*job(form, over_two_hosts(), fathom, program, ADDITIONS))
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr
    # A second merge would have taken the next free name.
    assert files_here() == ["ranks.fathom"] and not list(ledger_root.iterdir())
    assert result.stderr.count("fathom report ranks.fathom") == 1
    assert additions_by_rank("ranks.fathom") == {0: 1, 1: 2, 2: 3, 3: 4}
    assert query("SELECT rank, host FROM processes ORDER BY 1", "ranks.fathom") == [
        (0, "node2"), (1, "node2"), (2, "node3"), (3, "node3")]
    assert query("SELECT sum(value) FROM line_counts WHERE function = 'add' AND quantity = 'flops'",
                 "ranks.fathom") == [(10 * ADDITIONS,)]
    profile = report("ranks.fathom")
    assert profile["complete"]
    (region,) = profile["regions"]
    assert {p["rank"]: flops(p) for p in region["processes"]} == {
        rank: (rank + 1) * ADDITIONS for rank in range(4)}
    barriers = [site for site in profile["sites"] if site["operation"] == "MPI_Barrier"]
    assert [site["calls"] for site in barriers] == [4, 4]


@needs("mpich")
@needs_hosts
@pytest.mark.unsanitized  # a script's totals include the page faults of fathom's own processes
@pytest.mark.parametrize("shell", [[], ["sh", "-c", '"$@"; true', "sh"]], ids=["direct", "script"])
@pytest.mark.parametrize("launcher", [[*LAUNCHERS["mpich"], "-n", 4], over_two_hosts()],
                         ids=["one host", "two hosts"])
def test_each_ranks_events_and_usage_count_once(launcher, shell):
    run(*measuring("-q", "-e", "page-faults"), *shell, *launcher, steps(), "touch", 30, check=True)
    profile = report("run.fathom")
    ranks = [process for process in profile["processes"] if process["rank"] is not None]
    for table, name in ("resources", "minor_faults"), ("counts", "page-faults"):
        total = profile[table][name]
        if total["value"] is None:
            pytest.skip(total["reason"])
        of_ranks = sum(process[table][name]["value"] for process in ranks)
        assert of_ranks <= total["value"] < (1.9 if shell else 1.05) * of_ranks + 100, name


@needs("mpich")
@needs_hosts
def test_a_rank_that_cannot_reach_the_output_runs_unmeasured():
    Path("run.fathom.parts").touch()
    result = run(*measuring("-q"), *over_two_hosts(2), "echo", "a")
    assert (result.returncode, result.stdout) == (0, "a\na\n")
    assert "rank 1 is not measured" in result.stderr and "must share" in result.stderr


SKEWED = ["unshare", "--time", "--monotonic", "100000", "--fork"]


@pytest.mark.skipif(run(SCRIPTS / "on-host", "beta", *SKEWED, "true").returncode != 0,
                    reason="it needs time namespaces")
def test_the_clocks_of_two_hosts_are_aligned():
    command = [*measuring("-q"), steps(), "pid", "wait"]
    with started(command, env=as_slurm_task(0, 2)) as first:
        read_number(first)
        run(SCRIPTS / "on-host", "beta", *SKEWED, *command, env=as_slurm_task(1, 2), input="")
        first.communicate(timeout=60)
    rows = query("SELECT p.start_ns + clock_offset_ns, p.end_ns + clock_offset_ns"
                 " FROM process p JOIN host h ON h.id = host ORDER BY rank")
    assert rows[0][0] < rows[1][0] < rows[1][1] < rows[0][1]


def test_another_program_named_fathom_is_left_alone():
    Path("fathom").write_text('#!/bin/sh\necho "$@"\n')
    os.chmod("fathom", 0o755)
    result = run(*measuring("-q"), "./fathom", "run", "false")
    assert (result.returncode, result.stdout, result.stderr) == (0, "run false\n", "")
