"""OpenMP's constructs are counted and timed per thread, on libgomp and through OMPT."""

import functools
import os
import shutil
from pathlib import Path

import pytest
from call_sites import MODES, marked_lines, notes, totals
from harness import PROGRAMS, build, measure, run
from running import query

LLVM = Path("/usr/lib/llvm-14/lib")
DELAY, LONG_DELAY = 0.1, 0.3


@pytest.fixture(autouse=True)
def idle_threads_sleep(monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    @functools.cache
    def compile_with(compiler, name):
        if not shutil.which(compiler):
            pytest.skip(f"{compiler} is not installed")
        binary = tmp_path_factory.mktemp("openmp") / name
        result = run(compiler, "-O2", "-g", "-fopenmp", "-D_GNU_SOURCE",
                     PROGRAMS / f"openmp/{name}.c", "-o", binary)
        assert result.returncode == 0, result.stderr
        return binary

    return compile_with


def measure_in(mode, *command, **options):
    return measure(*command, flags=[f"--counters={mode}"], **options)


def at_line(operation, line, column):
    """One sum for each thread that was there."""
    sql = f"""SELECT tid, sum({column}) FROM site_times JOIN thread t ON t.id = thread_id
              WHERE operation = ? AND line = ? GROUP BY thread_id"""
    return dict(query(sql, values=[operation, line]))


both_runtimes = pytest.mark.parametrize("compiler", ["gcc", "clang-14"])


@both_runtimes
@pytest.mark.parametrize("mode", MODES)
def test_constructs_are_counted(compiled, compiler, mode):
    program = compiled(compiler, "constructs")
    result, _ = measure_in(mode, program)
    assert (result.returncode, result.stdout, result.stderr) == (0, run(program).stdout, "")
    rounds, threads = 5, 3
    members = 4 * threads + 2 + 4
    calls = totals("calls")
    # gcc makes no call for a static loop.
    loops = 3 if compiler == "gcc" else 4
    per_round = {
        "omp parallel": members,
        "omp implicit barrier": members + 2 * threads,
        "omp barrier": threads,
        "omp for": loops * threads,
        "omp sections": threads,
        "omp ordered": 7,
        "omp critical": 4 * threads,
        "omp_set_lock": 4 * threads,
        "omp_set_nest_lock": 8 * threads,
        "omp taskwait": 63,
    }
    assert {name: calls[name] / rounds for name in per_round} == per_round

    lines = marked_lines("openmp/constructs.c")
    for operation, mark, count in [
        ("omp parallel", "sharing", threads),
        ("omp parallel", "combined", threads),
        ("omp parallel", "tasking", threads),
        ("omp parallel", "inner", 4),
        ("omp task", "recursive", 63),
        ("omp task", "untied", 4),
        ("omp task", "reducing", 4),
        ("omp_set_nest_lock", "inner lock", 4 * threads),
    ]:
        assert sum(at_line(operation, lines[mark], "calls").values()) == rounds * count, mark
    # LLVM adds tasks that split the loop.
    assert 100 <= sum(at_line("omp task", lines["taskloop"], "calls").values()) / rounds < 110
    assert [Path(file).name for (file,) in query("SELECT DISTINCT file FROM sites")] == [
        "constructs.c"
    ]


def check_late_thread(output):
    line = marked_lines("openmp/delays.c")["late"]
    seen = {int(tid): float(wait) for tid, wait in map(str.split, output.splitlines())}
    measured = at_line("omp implicit barrier", line, "seconds")
    assert measured.keys() == seen.keys()
    for tid, wait in seen.items():
        assert wait - LONG_DELAY / 2 < measured[tid] <= wait + 0.001


@both_runtimes
@pytest.mark.parametrize("mode", MODES)
def test_planted_delays_are_found(compiled, compiler, mode):
    result, profile = measure_in(mode, compiled(compiler, "delays"))
    check_late_thread(result.stdout)
    lines = marked_lines("openmp/delays.c")
    found = {item["line"] for item in profile["findings"] if item["kind"] == "load_imbalance"}
    assert lines["late"] in found
    assert sum(at_line("omp_set_lock", lines["held"], "seconds").values()) > 0.9 * LONG_DELAY
    assert sum(at_line("omp_set_lock", lines["free"], "seconds").values()) < 0.5 * LONG_DELAY

    tasks = at_line("omp task", lines["sleeper"], "seconds")
    waits = at_line("omp implicit barrier", lines["busy"], "seconds")
    assert sum(tasks.values()) > 0.99 * 2 * DELAY
    for tid, inside in at_line("omp parallel", lines["busy"], "seconds").items():
        assert waits[tid] + tasks.get(tid, 0) <= inside + 1e-6


@both_runtimes
def test_waits_for_dependences_may_nest(compiled, compiler):
    result, _ = measure_in("off", compiled(compiler, "dependences"))
    assert (result.returncode, result.stdout) == (0, "2 1\n")
    calls = totals("calls")
    assert (calls["omp taskwait"], calls["omp task"]) == (3, 3)
    assert totals("seconds")["omp taskwait"] > DELAY / 2
    if compiler != "gcc":
        lines = marked_lines("openmp/dependences.c")
        for mark in "inner", "outer", "slow":
            assert sum(at_line("omp taskwait", lines[mark], "calls").values()) == 1, mark


@both_runtimes
def test_the_last_region_survives_a_kill(compiled, compiler):
    result, _ = measure_in("off", compiled(compiler, "delays"), "kill")
    assert result.returncode != 0
    check_late_thread(result.stdout)


@pytest.mark.parametrize("mode", MODES)
def test_a_forked_child_is_measured_apart(compiled, mode):
    """LLVM's runtime does not itself survive a fork inside a region."""
    result, _ = measure_in(mode, compiled("gcc", "delays"), "fork")
    assert result.returncode == 0
    sql = "SELECT sum(calls) FROM site_times WHERE class = 'parallel' GROUP BY process_id"
    assert sorted(query(sql)) == [(1,), (2,)]


def test_fortran():
    result, _ = measure_in("off", build("openmp/threads.f90", "-fopenmp"))
    lines = marked_lines("openmp/threads.f90")
    assert result.returncode == 0
    assert list(at_line("omp parallel", lines["region"], "calls").values()) == [1, 1]
    assert list(at_line("omp_set_lock", lines["lock"], "calls").values()) == [1, 1]


def test_a_program_from_an_old_gcc():
    result, _ = measure_in("off", build("openmp/old_calls.c", "-lgomp"))
    assert result.returncode == 0
    assert totals("calls") == {"omp parallel": 6, "omp implicit barrier": 6}


@pytest.mark.skipif(not LLVM.exists(), reason="LLVM's OpenMP runtime is not installed")
def test_llvms_runtime_under_gccs_name(compiled):
    os.symlink(LLVM / "libomp.so.5", "libgomp.so.1")
    environment = {**os.environ, "LD_LIBRARY_PATH": os.getcwd()}
    result, _ = measure_in("off", compiled("gcc", "delays"), env=environment)
    assert result.returncode == 0
    assert totals("calls")["omp parallel"] == 2 + 2 + 3


def test_several_copies_of_libgomp():
    """As in Python, where each wheel brings one under a name of its own."""
    runtime = Path(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip()).read_bytes()
    plugin = build("openmp/plugin.c", "-fopenmp", "-shared", "-fPIC", "-Wl,-rpath,$ORIGIN")
    for copy in "abcd":
        name = f"libgomp-{copy}.so"
        for target, contents in (name, runtime), (f"{copy}.so", plugin.read_bytes()):
            Path(target).write_bytes(contents.replace(b"libgomp.so.1", name.encode()))
    script = """import ctypes
copies = [ctypes.CDLL(f"./{name}.so") for name in "abcd"]
print([copy.sum_of_thread_numbers() for copy in copies])"""
    environment = {**os.environ, "GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=4096"}
    result, _ = measure_in("off", "/usr/bin/python3", "-c", script, env=environment)
    assert (result.stdout, result.stderr) == ("[3, 3, 3, 3]\n", "")
    assert totals("calls")["omp parallel"] == 3 * 3
    assert "only three" in notes()


@pytest.mark.parametrize("way, regions, leagues", [("teams", 3 * 2 + 2, 3), ("target", 2, 0)])
def test_the_runtimes_own_regions_are_left_out(compiled, monkeypatch, way, regions, leagues):
    monkeypatch.setenv("KMP_TEAMS_THREAD_LIMIT", "4")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    result, _ = measure_in("off", compiled("clang-14", "runtimes_own"), way)
    assert (result.returncode, result.stderr) == (0, "")
    calls = totals("calls")
    assert (calls["omp parallel"], calls.get("omp teams", 0)) == (regions, leagues)


@pytest.mark.parametrize("compiler, way, regions, warns", [
    ("gcc", "hard", 4, False), ("clang-14", "soft", 4, False), ("clang-14", "last", 2, False),
    ("clang-14", "hard", 2, True),
])
def test_a_pause_loses_nothing_silently(compiled, compiler, way, regions, warns):
    result, _ = measure_in("off", compiled(compiler, "runtimes_own"), way)
    assert result.returncode == 0
    assert (totals("calls")["omp parallel"], "omp_pause_hard" in notes()) == (regions, warns)


def test_call_trees_have_no_frames_of_fathom_above_the_programs(compiled):
    _, profile = measure_in("off", compiled("gcc", "delays"))
    tree = profile["call_tree"]
    bodies = [node for node in tree if "OpenMP region" in node["name"]]
    above = set()
    for node in bodies:
        while node["depth"]:
            callee, node = node, tree[node["parent"]]
            assert (callee["name"], node["name"]) != ("GOMP_parallel", "GOMP_parallel")
            if "adapter-" in node["module"]:
                above.add(node["name"])
    assert bodies and all(name.startswith("GOMP_") for name in above)


def test_the_programs_own_tool_goes_first(compiled):
    result, _ = measure_in("off", compiled("clang-14", "own_tool"))
    assert result.stdout == "tool\nregion\n"
    assert "another OMPT tool" in notes()


def test_tools_may_be_forbidden(compiled):
    environment = {**os.environ, "OMP_TOOL": "disabled"}
    result, _ = measure_in("off", compiled("clang-14", "own_tool"), env=environment)
    assert result.stdout == "region\n"
    assert "OMP_TOOL forbids" in notes()


@both_runtimes
def test_a_region_in_which_the_program_is_killed_is_not_idle_time(compiled, compiler):
    _, profile = measure_in("off", compiled(compiler, "delays"), "stop")
    seconds = at_line("omp parallel", marked_lines("openmp/delays.c")["endless"], "seconds")
    assert len(seconds) == 2 and min(seconds.values()) >= DELAY
    assert min(worker["computation_seconds"] for worker in profile["workers"]) >= DELAY


def test_threads_that_replace_each_other_are_one_worker(compiled):
    _, profile = measure_in("off", compiled("gcc", "delays"), "resize")
    assert len(profile["processes"][0]["threads"]) == 12
    # On a loaded machine, one may still be ending when the next starts.
    assert 3 <= len(profile["workers"]) <= 5
    assert sum(worker["computation_seconds"] for worker in profile["workers"]) >= 10 * DELAY
