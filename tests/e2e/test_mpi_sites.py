"""Where MPI calls are placed, how long they took, and what remains of a job that ends badly."""

import os

import pytest

from harness import build, fathom, report
from launchers import job_environment, measuring, needs, notes_in, with_each_mpi  # noqa: F401
from marking import WITH_LIBRARY
from mpi_tools import launch, line_of, measure_job, mpi_program
from running import kill_collector, needs_translator, query, read_number, started, steps


def measure_callers(*wrappers, depth=0, mode="off"):
    flags = [f"--wrapper={pattern}" for pattern in wrappers]
    measure_job("mpich", 1, mpi_program("mpich", "callers.c"), depth, flags=flags, mode=mode)


def barriers_by_line():
    return dict(query("SELECT line, calls FROM sites WHERE operation = 'MPI_Barrier'"))


def callers_line(comment):
    return line_of("callers.c", f"// {comment}")


@needs("mpich")
@pytest.mark.parametrize("mode", ["off", pytest.param("exact", marks=needs_translator)])
def test_calls_are_counted_under_their_callers(mode):
    measure_callers(mode=mode)
    assert barriers_by_line() == {callers_line("in the inlined wrapper"): 30}
    assert sorted(query(
        "SELECT l2.function, l1.function, calls FROM site_times"
        " JOIN context c0 ON c0.id = context_id JOIN context c1 ON c1.id = c0.parent"
        " JOIN context c2 ON c2.id = c1.parent JOIN locations l1 ON l1.location_id = c1.location"
        " JOIN locations l2 ON l2.location_id = c2.location WHERE operation = 'MPI_Barrier'"
    )) == [("main", "left", 20), ("main", "right", 10)]


@needs("mpich")
def test_a_wrappers_caller_becomes_the_site():
    measure_callers("inlined_barrier")
    assert barriers_by_line() == {callers_line("in the outer wrapper"): 30}
    measure_callers("*_barrier", "misspelt")
    assert barriers_by_line() == {callers_line("on the left"): 20, callers_line("on the right"): 10}
    assert [note for note in notes_in(report("run.fathom")) if "--wrapper" in note] == [
        "--wrapper 'misspelt' matches no function that calls a parallel runtime"]


@needs("mpich")
def test_a_recursion_loses_no_call_and_takes_bounded_room():
    measure_callers(depth=16)
    assert query("SELECT line, calls FROM sites WHERE operation = 'MPI_Iprobe'") == [
        (callers_line("at a leaf"), 2 ** 16)]
    assert query("SELECT count(*) FROM site_times")[0][0] < 400


def polls(operation):
    (row,) = query("SELECT calls, untimed_calls, seconds FROM sites"
                   f" WHERE operation = '{operation}'")
    return row


@needs("mpich")
def test_quick_polls_are_all_counted_and_their_time_is_marked_as_an_estimate():
    elapsed = float(measure_job("mpich", 1, mpi_program("mpich", "polls.c")).stdout)
    calls, untimed, seconds = polls("MPI_Test")
    assert calls == 100_000 and 0 < untimed <= calls - 1024
    assert 0 < seconds <= 1.01 * elapsed
    assert polls("MPI_Iprobe")[:2] == (100, 0)
    assert query("SELECT bytes FROM sites WHERE operation = 'MPI_Irecv'") == [(10 * 4,)]
    rows = [line.split() for line in fathom("report", "--operations", "--all", "run.fathom")
            .stdout.splitlines() if line.endswith((" MPI_Test", " MPI_Iprobe"))]
    is_marked = {row[-1]: row[0].startswith("~") for row in rows}
    assert is_marked == {"MPI_Test": True, "MPI_Iprobe": False}


@needs("mpich")
def test_a_trace_times_every_poll():
    measure_job("mpich", 1, mpi_program("mpich", "polls.c"), flags=["--trace"])
    assert polls("MPI_Test")[:2] == (100_000, 0)


@needs("openmpi")
def test_times_agree_with_the_programs_own_clock():
    output = measure_job("openmpi", 2, mpi_program("openmpi", "endings.c"), "late").stdout
    own = [float(line.split()[1]) for line in output.splitlines() if line.startswith("0 ")]
    ((total, least, greatest),) = query(
        "SELECT sum(seconds), min(min_seconds), max(max_seconds) FROM site_times"
        " WHERE rank = 0 AND operation = 'MPI_Barrier'")
    assert total == pytest.approx(least + greatest, abs=1e-6)
    assert least <= min(own) * 1.01 + 1e-5 and 0.8 * max(own) < greatest <= max(own) * 1.01
    assert query("SELECT count(*) FROM process WHERE start_ns < init_end_ns"
                 " AND init_end_ns + 3e8 < finalize_start_ns AND finalize_start_ns < end_ns"
                 ) == [(2,)]


@with_each_mpi
@pytest.mark.parametrize("ending, note", [
    ("abort", "it aborted the job, with code 7"),
    ("kill", "it ended without finalizing its parallel runtime"),
    ("return", "it ended without finalizing its parallel runtime"),
])
def test_a_rank_that_ends_early_loses_nothing(mpi, ending, note):
    launch(mpi, 2, mpi_program(mpi, "endings.c"), ending)
    assert query("SELECT rank, complete FROM processes ORDER BY 1") == [(0, 0), (1, 0)]
    notes = query("SELECT rank, message FROM note JOIN process ON process.id = process")
    assert (1, note) in notes and (0, "it ended inside MPI_Barrier") in notes
    (waiting, late) = query("SELECT sum(calls), sum(seconds) FROM site_times"
                            " WHERE operation = 'MPI_Barrier' GROUP BY rank ORDER BY rank")
    assert (waiting[0], late[0]) == (2, 1) and waiting[1] > 0.1


@needs("mpich")
def test_regions_before_init_and_after_finalize_are_kept():
    measure_job("mpich", 2, mpi_program("mpich", "regions.c", *WITH_LIBRARY))
    regions = report("run.fathom")["regions"]
    assert {region["label"]: region["calls"] for region in regions} == {
        "all": 2, "before": 2, "after": 2}
    assert query("SELECT calls FROM sites WHERE operation = 'MPI_Barrier'") == [(2,)]


@needs("mpich")
def test_sites_outlive_the_collector(ledger_root):
    script = f"{mpi_program('mpich', 'callers.c')}; exec {steps()} pid wait"
    with started([*measuring("-q", "--wrapper=*_barrier"), "sh", "-c", script]) as launcher:
        read_number(launcher)
        kill_collector(launcher, ledger_root)
        launcher.stdin.close()
        assert launcher.wait() == 0
    assert barriers_by_line() == {callers_line("on the left"): 20, callers_line("on the right"): 10}


def test_an_unknown_mpi_runs_unwrapped_with_advice():
    library = build("mpi/other_abi.c", "-DLIBRARY", "-shared", "-fPIC", "-Wl,-soname,libmpi.so.7")
    os.symlink(library, "libmpi.so.7")
    result = fathom("run", "--counters=off", "-o", "run.fathom", build("mpi/other_abi.c", library),
                    env=dict(os.environ, LD_LIBRARY_PATH=os.getcwd()))
    assert (result.returncode, result.stdout) == (0, "42\n")
    summary = " ".join(result.stderr.split())
    assert "no adapter fits" in summary and "-DFATHOM_MPICC=" in summary
    assert query("SELECT * FROM sites") == []
