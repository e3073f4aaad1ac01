"""Findings of load imbalance in real runs, whose late ranks and threads are planted."""

import json
import os
import shutil

import pytest
from harness import PROGRAMS, ROOT, build, fathom, measure, report, run
from launchers import LAUNCHERS, job, job_environment, measuring, needs, with_each_mpi  # noqa: F401
from made_profile import assert_fits_one_screen, named
from soak import only_in_soak

SORT = ROOT / "examples" / "sort"
LATE = PROGRAMS / "balance" / "late.c"
OSHRUN = ["oshrun", "--oversubscribe", "--mca", "osc", "^rdma"]
KEYS, ROUNDS = 60000, 10


def line_with(path, words):
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if words in line]
    return number


def compiled(compiler, source, *flags):
    result = run(compiler, "-O2", "-g", source, "-o", source.stem, *flags)
    assert result.returncode == 0, result.stderr
    return f"./{source.stem}"


def launch(launcher, ranks, *program, output="run.fathom"):
    command = job("around", [*launcher, "-n", ranks], measuring(output=output), *program)
    result = run(*command, timeout=600)
    assert result.returncode == 0, result.stderr
    return result, report(output)


def imbalances(result):
    return [finding for finding in result["findings"] if finding["kind"] == "load_imbalance"]


@pytest.mark.parametrize(
    "compiler, launcher, source, waits_in",
    [
        ("mpicc.openmpi", LAUNCHERS["openmpi"], "sort_mpi.c", "MPI_Allreduce("),
        pytest.param("oshcc", OSHRUN, "sort_shmem.c", "shmem_malloc(sizeof",
                     marks=only_in_soak("a second job of 32 ranks takes long")),
    ],
    ids=["mpi", "openshmem"],
)
def test_the_sort_names_its_first_and_last_rank(compiler, launcher, source, waits_in):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    finished, result = launch(launcher, 32, compiled(compiler, SORT / source))
    first = result["findings"][0]
    assert (first["kind"], first["ranks"]) == ("load_imbalance", [0, 31])
    assert first["file"] == str(SORT / source)
    assert first["line"] == line_with(SORT / source, waits_in)
    assert first["cause_function"] in ("sort_bucket", "compare_keys")
    assert first["cause_file"] == str(SORT / "keys.h")

    assert "on 32 ranks: sorted" in finished.stdout
    summary = finished.stderr[finished.stderr.index("fathom: "):]
    assert_fits_one_screen(summary)
    assert "ranks 0 and 31 are late" in summary and "Parallel efficiency" in summary

    # Every key is fetched once, and the two ends get a quarter each beside their share.
    fetches = [site for site in result["sites"] if site["function"] == "fetch_bucket"]
    assert max(site["bytes"] for site in fetches) == 4 * KEYS * ROUNDS * 32
    for row in result["matrix"]["bytes"]:
        assert row[0] == pytest.approx(4 * KEYS * ROUNDS * (1 / 4 + 1 / 64), rel=0.05)
    tree = result["operation_tree"]
    callers = [tree[row["parent"]]["name"] for row in tree if row["class"] == "get"]
    assert callers.count("fetch_bucket") == 2
    assert sum(row["share"] for row in tree if row["depth"] == 0) == pytest.approx(1)


@with_each_mpi
def test_a_balanced_sort_has_no_such_finding(mpi):
    program = compiled(f"mpicc.{mpi}", SORT / "sort_mpi.c")
    cpus = os.sched_getaffinity(0)

    def found(ranks, *prefix):
        _, result = launch(LAUNCHERS[mpi], ranks, *prefix, program, "--balanced")
        assert named(result["operations"], "MPI_Allreduce")["calls"] == ROUNDS * ranks
        return imbalances(result), {
            worker["rank"]: worker["computation_seconds"] - worker["preempted_seconds"]
            for worker in result["workers"]}

    assert found(2, "taskset", "-c", min(cpus))[0] == []
    # One virtual CPU can be slower than another, and its rank's own clock then shows that.
    findings, seconds = found(min(len(cpus), 4))
    assert all(seconds[rank] > 1.1 * min(seconds.values())
               for finding in findings for rank in finding["ranks"])


def assert_cause(finding, how):
    if how == "sleeps":
        assert finding["cause_line"] == line_with(LATE, "// sleeps")
    else:
        assert finding["cause_function"] == "work"


@needs("openmpi")
@pytest.mark.parametrize("how", ["sleeps", "computes"])
def test_a_late_rank_and_its_code_are_named(how):
    program = compiled("mpicc.openmpi", LATE, "-DWITH_MPI")
    (finding,) = imbalances(launch(LAUNCHERS["openmpi"], 3, program, how, 1)[1])
    assert (finding["ranks"], finding["line"]) == ([1], line_with(LATE, "// ranks wait"))
    assert_cause(finding, how)


def run_threads(count, *arguments, macros=()):
    environment = {**os.environ, "OMP_NUM_THREADS": str(count), "OMP_WAIT_POLICY": "passive"}
    program = build("balance/late.c", "-fopenmp", *macros)
    return measure(program, *arguments, flags=["--counters=off"], env=environment)[1]


@pytest.mark.parametrize("how", ["sleeps", "computes"])
def test_a_late_thread_and_its_code_are_named(how):
    (finding,) = imbalances(run_threads(3, how, 2))
    assert (finding["threads"], finding["line"]) == ([2], line_with(LATE, "// threads wait"))
    assert_cause(finding, how)


def test_balanced_threads_have_no_such_finding():
    result = run_threads(2, "sleeps", -1)
    assert (len(result["workers"]), imbalances(result)) == (2, [])


def test_scaling_names_the_barrier_at_which_more_threads_only_wait():
    for count in 1, 3:
        # Threads that had work would also lose time to each other on a busy machine.
        run_threads(count, "sleeps", 0, macros=["-DSTEPS=1"])
        os.rename("run.fathom", f"{count}.fathom")
    result = json.loads(fathom("scaling", "--weak", "--json", "3.fathom", "1.fathom").stdout)
    assert [each["workers"] for each in result["runs"]] == [1, 3]
    worst = result["sites"][0]
    assert (worst["operation"], worst["stops_at"]) == ("omp implicit barrier", 3)
