"""A region counts the OpenMP teams and OpenBLAS workers that it sets going, once."""

import csv
import functools
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, fathom, measure, report, run
from marking import WITH_LIBRARY, by_label, count, line_of, threads_of, warnings
from pytest import approx
from running import needs_translator, query

on_both_runtimes = pytest.mark.parametrize("compiler", ["gcc", "clang-14"])


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "lib" / "python"))


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    @functools.cache
    def compile_with(compiler):
        if not shutil.which(compiler):
            pytest.skip(f"{compiler} is not installed")
        binary = tmp_path_factory.mktemp("teams") / "teams"
        result = run(compiler, "-O2", "-g", "-fopenmp", "-pthread", PROGRAMS / "regions/teams.c",
                     "-o", binary, *WITH_LIBRARY)
        assert result.returncode == 0, result.stderr
        return binary

    return compile_with


def measured(launcher, *command):
    if launcher:
        result, profile = measure(*command)
    else:
        result = run(*command, env=os.environ | {"FATHOM_OUTPUT": "run.fathom"})
        profile = report("run.fathom")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout, profile


def shares(region):
    return sorted(count(thread) for thread in threads_of(region))


@needs_translator
@on_both_runtimes
@pytest.mark.parametrize("launcher", [True, False])
def test_each_addition_counts_once_and_on_its_own_thread(teams, compiler, launcher):
    output, profile = measured(launcher, teams(compiler), "counted")
    regions = by_label(profile)
    first_shares = dict(outer=550, step=500, twice=101, inside=100, across=1111, a=20, another=140)
    for label, share in first_shares.items():
        assert shares(regions[label]) == [share, 2 * share, 3 * share], label
        assert count(regions[label]) == 6 * share
    assert (count(regions["tasks"]), count(regions["loops"])) == (3030, 1012)
    assert shares(regions["nested"]) == [100, 100, 200, 200, 300, 300]
    assert output.split() == ["600", "600", "1200"] and not warnings(profile)
    assert bool(profile["sites"]) == launcher

    step = regions["step"]
    leader, *workers = sorted(threads_of(step), key=count)
    assert [each["calls"] for each in (step, leader, *workers)] == [5, 5, 0, 0]
    for key in "wall_seconds", "exclusive_seconds", "min_seconds", "mean_seconds":
        assert step[key] == leader[key] > 0
    assert step["worker_seconds"] == approx(sum(each["worker_seconds"] for each in workers))
    assert all(each["worker_seconds"] > 0 and each["min_seconds"] is None for each in workers)
    assert step["metrics"]["mflops"]["value"] == approx(3000e-6 / step["wall_seconds"])
    assert [step["line"], step["end_line"]] == [
        line_of(f"step {edge}", "teams.c") for edge in ("begins", "ends")]


@needs_translator
def test_the_split_by_thread_is_in_every_format(teams):
    _, profile = measured(True, teams("gcc"), "ended_by_a_worker")
    (note,) = warnings(profile)
    assert "an end with no begin on its thread" in note
    table = fathom("report", "run.fathom", "--csv", "region_threads").stdout
    head, *rows = csv.reader(table.splitlines())
    calls, flops, seconds = map(head.index, ("calls", "flops", "worker_seconds"))
    split = [(row[calls], row[flops], float(row[seconds]) > 0) for row in rows]
    assert sorted(split) == [("0", "200", True), ("0", "300", True), ("1", "100", False)]
    times = query("SELECT calls, worker_seconds > 0, min_seconds IS NULL FROM region_times")
    assert sorted(times) == [(0, 1, 1), (0, 1, 1), (1, 0, 0)]
    shown = fathom("report", "run.fathom", "--regions").stdout.split("Regions by thread")[1]
    assert "workers" in shown and shown.count(": kept") == 3


@needs_translator
def test_a_region_that_is_left_open_keeps_its_workers_counts(teams):
    (region,) = measured(True, teams("gcc"), "exits_inside")[1]["regions"]
    assert (shares(region), region["calls"], region["open"]) == ([100, 200, 300], 1, True)


@needs_translator
@on_both_runtimes
def test_the_teams_of_a_league_count(teams, compiler):
    (region,) = measured(True, teams(compiler), "in_a_league")[1]["regions"]
    assert (count(region), region["open"]) == (200, False)


@needs_translator
def test_simulated_misses_include_the_workers(teams):
    result, profile = measure(teams("gcc"), "misses", flags=["--simulate=full"])
    assert 40_000 <= count(profile["regions"][0], "l1d_misses") <= int(result.stdout) < 60_000


@on_both_runtimes
def test_cpu_time_and_the_kernels_events_include_the_workers(teams, compiler):
    flags = "--counters=off", "--region-cpu-time", "-e", "page-faults"
    result, profile = measure(teams(compiler), "native", flags=flags)
    faults, cpu_ns = map(int, result.stdout.split())
    (region,) = profile["regions"]
    assert 0.09 < region["cpu_seconds"] <= region["wall_seconds"] + region["worker_seconds"]
    assert cpu_ns > 0.09e9
    if faults == 0:
        pytest.skip("perf_event_open cannot count page faults here")
    assert 2000 <= count(region, "page-faults") <= faults < 3000


def test_a_program_that_links_the_library_and_never_calls_it_is_not_measured(teams):
    Path("unused.c").write_text("""#include <fathom.h>
int main(int count, char **words) {
    if (count > 1) fathom_begin(words[1]);
    #pragma omp parallel num_threads(2)
    #pragma omp task
    #pragma omp critical
    count--;
    return count != -1;
}
""")
    for compiler in filter(shutil.which, ("gcc", "clang-14")):
        assert run(compiler, "-fopenmp", "unused.c", *WITH_LIBRARY).returncode == 0
        result = run("./a.out")
        assert (result.returncode, result.stderr, list(Path().glob("*.fathom"))) == (0, "", [])


@needs_translator
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="OpenBLAS has no workers on one CPU")
@pytest.mark.parametrize("launcher", [True, False])
def test_the_workers_of_openblas_count(launcher):
    command = sys.executable, PROGRAMS / "regions/blas.py"
    bare = json.loads(run(*command, env=os.environ | {"FATHOM_DISABLE": "1"}).stdout)
    output, profile = measured(launcher, *command)
    regions = by_label(profile)
    for label, result in json.loads(output).items():
        assert result["value"] == approx(bare[label]["value"], rel=1e-12)
        assert result["read"] == approx(count(regions[label]), abs=10), label
    # The kernels add a few FLOPs for each element of the result.
    least = dict(gemm=2 * 400**3, complex_gemm=8 * 400**3, gemv=2 * 400**2, dot=400_000)
    for label, flops in least.items():
        assert flops <= count(regions[label]) < 1.05 * flops, label
    assert len(shares(regions["gemm"])) == len(shares(regions["solve"])) == 2
    assert regions["gemm"]["calls"] == 1 and not warnings(profile)
    (worker,) = {each["tid"] for each in threads_of(regions["gemm"]) if not each["calls"]}
    in_regions = sum(count(each) for region in regions.values() for each in threads_of(region)
                     if each["tid"] == worker)
    (thread,) = [each for each in threads_of(profile) if each["tid"] == worker]
    assert in_regions == count(thread)
