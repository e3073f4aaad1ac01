"""`diff` and `scaling` give time on and off the CPU to the user's function."""

import json

import pytest
from harness import PROGRAMS, fathom, run
from launchers import LAUNCHERS, job_environment, measuring, needs  # noqa: F401
from made_job import MadeJob
from made_profile import named
from mpi_tools import mpi_program
from pytest import approx
from running import needs_translator

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
MODULES = dict(
    write=LIBC, pthread_join=LIBC, waitpid=LIBC, system=LIBC, epoll_wait=LIBC, memcpy=LIBC,
    MPI_Init="/opt/mpi/lib/libmpi.so.40", MPI_Bcast="/opt/mpi/lib/libmpi.so.40",
    MPI_File_write_all="/opt/mpi/lib/libmpi.so.40", progress_engine="/opt/mpi/lib/libpmix.so.2",
    GOMP_parallel="/usr/lib/libgomp.so.1", H5Dwrite="/opt/conda/lib/libhdf5.so.310",
    time_sleep="/opt/conda/bin/python3.13", own_library="/home/me/build/libsolver.so",
)


class Job(MadeJob):
    """A place whose line is None has no source."""

    def place(self, name, line, spinning=0):
        module = self.intern("module", path=MODULES[name]) if name in MODULES else self.module
        file = line and self.file
        function = self.intern("function", module=module, name=name, file=file)
        return self.intern("location", function=function, file=file, line=line, spinning=spinning)


def compared(command, *arguments):
    result = fathom(command, "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    "callees, owner, seconds",
    [
        ([("write", 26)], "step", 1.75),
        ([("H5Dwrite", None), ("write", None)], "step", 1.75),
        ([("std::ostream::flush()", 9), ("write", None)], "step", 1.75),
        ([("time_sleep", 400), ("write", None)], "step", 1.75),
        ([("own_library", None), ("write", None)], "own_library", 1.75),
        ([("MPI_File_write_all", 70), ("write", None)], "step", 1.75),
        ([("system", None), ("waitpid", None)], "step", 1.75),
        ([("GOMP_parallel", None), ("body", 12), ("write", None)], "body", 1.75),
        ([("GOMP_parallel", None)], "step", 0.75),
        ([("pthread_join", None)], "step", 0.75),
        ([("waitpid", None)], "step", 0.75),
        ([("MPI_Bcast", 70), ("epoll_wait", None)], None, 0),
        ([("MPI_Init", None), ("memcpy", None)], None, 0),
    ],
)
def test_a_stacks_time_is_its_users_functions_unless_it_waits_for_others(callees, owner, seconds):
    for path in "ab":
        job = Job(1, path=path)
        job.compute(0, [("main", 1), ("step", 10), *callees], cpu=0.5, asleep=1, preempted=0.25)
    rows = {row["name"]: row["after"] for row in compared("diff", "a", "b")["functions"]}
    own = {name: row["self_wall_seconds"]["value"] for name, row in rows.items()}
    assert own == {name: seconds if name == owner else 0 for name in rows}
    assert rows["step"]["total_wall_seconds"] == {"value": 1.75, "source": "sampled"}
    assert rows[callees[-1][0]]["self_seconds"]["value"] == 0.5


def test_what_stops_scaling_leads_and_not_those_who_wait_for_it():
    for ranks in 1, 4:
        job = Job(ranks, threads=2, seconds=1 + 2 / ranks, path=str(ranks))
        job.compute(0, [("main", 2), ("read_mesh", 10), ("write", None)], asleep=1)
        for rank in range(ranks):
            job.compute(2 * rank, [("main", 1), ("MPI_Init", None)], cpu=ranks, asleep=ranks)
            job.compute(2 * rank, [("main", 3), ("MPI_Bcast", None)], asleep=1.1 * bool(rank))
            job.call(2 * rank, [("main", 3)], "MPI_Bcast", "collective", 1.1 * bool(rank))
            job.compute(2 * rank, [("main", 4), ("solve", 20), ("memcpy", None)], cpu=2 / ranks)
            job.compute(2 * rank + 1, [("progress_engine", 5), ("epoll_wait", None)], asleep=9)
    functions = compared("scaling", "1", "4")["functions"]
    assert [row["name"] for row in functions if row["stops_at"]] == ["read_mesh"]
    assert (functions[0]["seconds"], functions[0]["lost_seconds"]) == ([1, 1], 0.75)
    for key in "self_wall_seconds", "total_wall_seconds":
        assert [each["value"] for each in named(functions, "solve")[key]] == [2, 0.5]
    assert [each["value"] for each in named(functions, "main")["total_wall_seconds"]] == [5, 9.6]


@pytest.mark.parametrize(
    "later, first",
    [(dict(asleep=2), "save"), (dict(asleep=0.11), "solve"),
     (dict(asleep=0.1, preempted=2), "solve")],
)
def test_beside_exact_counts_only_a_clear_change_in_time_leads(later, first):
    for path, instructions, times in ("a", 10**9, dict(asleep=0.1)), ("b", 10**9 + 10**6, later):
        job = Job(0, path=path, counters="exact")
        job.reading("instructions", instructions + 50, process=1, thread=1)
        job.count(job.place("solve", 20), instructions=instructions)
        job.count(job.place("save", 10), instructions=50)
        job.compute(0, [("save", 10), ("write", None)], **times)
    assert compared("diff", "a", "b")["functions"][0]["name"] == first
    rule = fathom("diff", "a", "b", "--fail-if", "function:save:self_wall_seconds>+1")
    assert rule.returncode == (later["asleep"] != 0.11)


def record(path, ranks, *arguments, mode="off"):
    program = mpi_program("mpich", PROGRAMS / "compare/waits.c")
    launcher = *LAUNCHERS["mpich"], "-n", ranks
    result = run(*measuring(mode=mode, output=path), *launcher, program, *arguments)
    assert result.returncode == 0, result.stderr
    return path


@needs("mpich")
@pytest.mark.parametrize("mode", [pytest.param("exact", marks=needs_translator), "off"])
def test_a_real_wait_that_has_grown_is_shown_under_its_function(mode):
    runs = record("a", 1, 0, 0, mode=mode), record("b", 1, 0, 1000, mode=mode)
    row = named(compared("diff", *runs)["functions"], "write_output")
    assert row["after"]["total_wall_seconds"]["value"] >= row["after"]["self_wall_seconds"]["value"]
    assert row["after"]["self_wall_seconds"]["value"] > 0.5
    assert "write_output" in fathom("diff", *runs).stdout.split("Functions")[1]


@needs("mpich")
def test_a_real_read_by_every_rank_stops_scaling():
    runs = [record(str(ranks), ranks, 1000, 0) for ranks in (1, 2)]
    functions = compared("scaling", *runs)["functions"]
    assert min(named(functions, "read_mesh")["seconds"]) > 0.5
    assert all(max(filter(None, row["seconds"]), default=0) == approx(0)
               for row in functions if "MPI_" in row["name"] or "nanosleep" in row["name"])
