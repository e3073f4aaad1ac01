"""The entries and iterations of loops are those that follow from the source."""

import bisect
import contextlib
import sqlite3
from pathlib import Path

import pytest

from harness import fathom, report
from launchers import job_environment  # noqa: F401
from launchers import LAUNCHERS, needs, needs_hosts, over_two_hosts
from loop_counts import AS_WRITTEN, compiled, line_of, loop_at, measured, trips
from running import query
from soak import SOAK

LEVELS = ["-O0", "-O1", "-O2", "-O3", *(["-Os", "-Og"] if SOAK else [])]
ROUNDS, ROWS, COLUMNS = SIZES = 3, 37, 1003


def sweeps(rounds=ROUNDS, rows=ROWS, columns=COLUMNS):
    return {
        "sweep rounds": (1, rounds),
        "sweep rows": (rounds, rounds * rows),
        "sweep columns": (rounds * rows, rounds * rows * columns),
    }


def halvings(count, key):
    probes = []
    bisect.bisect_left(range(count), key, key=lambda probe: probes.append(probe) or probe)
    return len(probes)


# The first search ends in the iteration that finds its key, and the second finds none.
SEARCHES = {"search": (2, ROWS + 1 + COLUMNS)}
TRIANGLE = {"triangle rows": (1, ROWS), "triangle columns": (ROWS, ROWS * (ROWS + 1) // 2)}
VECTORS = {"vector": (ROWS, sum(COLUMNS + count for count in range(1, ROWS + 1)))}
SIXES = sum(key % 8 == 6 for key in range(COLUMNS))
IN_C = sweeps() | SEARCHES | TRIANGLE | VECTORS | {
    "leave rows": (1, ROWS // 2 + 1),
    "leave columns": (ROWS // 2 + 1, ROWS // 2 * COLUMNS + COLUMNS // 2 + 1),
    "skip": (1, COLUMNS),
    "around inlined": (1, ROWS),
    "inlined": (ROWS, ROWS * COLUMNS),
    "calls": (1, COLUMNS),
    "first switch": (1, COLUMNS),
    "in a case": (SIXES, SIXES * ROWS),
    "second switch": (1, ROWS),
    "chase": (1, COLUMNS),
    "do": (1, COLUMNS),
    "halve": (1, halvings(COLUMNS, ROWS)),
}
IN_CPP = sweeps() | SEARCHES | {"around lambda": (1, COLUMNS), "catches": (1, COLUMNS)}
IN_FORTRAN = sweeps() | SEARCHES | TRIANGLE | VECTORS
IN_FORTRAN |= {"skip": (1, COLUMNS), "while": (1, COLUMNS)}


def as_written(compiler, source, level, *flags):
    return compiled(compiler, source, level, *AS_WRITTEN[compiler], *flags)


def assert_nest(found, source, *comments):
    loops = [loop_at(found, source, comment) for comment in comments]
    assert [loop["parent"] for loop in loops] == [None, *(loop["id"] for loop in loops[:-1])]
    assert [loop["depth"] for loop in loops] == list(range(len(loops)))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c(compiler, level):
    found = measured(as_written(compiler, "nests.c", level), *SIZES)
    assert trips(found, "nests.c", IN_C) == IN_C
    assert_nest(found, "nests.c", *sweeps())
    assert_nest(found, "nests.c", "first switch", "in a case")
    assert_nest(found, "nests.c", "second switch")
    assert_nest(found, "nests.c", "around inlined", "inlined")
    functions = {comment: loop_at(found, "nests.c", comment)["function"]
                 for comment in ("around inlined", "inlined")}
    assert functions == {"around inlined": "around_inlined", "inlined": "spin"}
    for comment in "sweep rounds", "sweep columns":
        closing_brace = line_of("nests.c", f"end of {comment}") + 1
        assert loop_at(found, "nests.c", comment)["last_line"] == closing_brace
    flops = {comment: loop_at(found, "nests.c", comment)["counts"]["flops"]["value"]
             for comment in sweeps()}
    assert list(flops.values()) == [0, 0, 2 * ROUNDS * ROWS * COLUMNS]


@pytest.mark.parametrize("level", LEVELS if SOAK else ["-O0", "-O3"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp(compiler, level):
    found = measured(as_written(compiler, "nests.cpp", level), *SIZES)
    expected = dict(IN_CPP)
    if compiler == "clang++" and level in ("-O1", "-Og"):  # it peels the first iteration off
        expected["search"] = 2, ROWS + COLUMNS - 1
    assert trips(found, "nests.cpp", expected) == expected
    assert sorted(trips(found, "nests.cpp", ["range"])["range"]) == [(1, ROWS), (1, COLUMNS)]
    assert_nest(found, "nests.cpp", *sweeps())
    assert loop_at(found, "nests.cpp", "sweep columns")["function"].endswith("Matrix::sweep")
    assert "repeat" in loop_at(found, "nests.cpp", "around lambda")["function"]


@pytest.mark.parametrize("level", LEVELS)
def test_fortran(level):
    found = measured(as_written("gfortran", "nests.f90", level), *SIZES)
    assert trips(found, "nests.f90", IN_FORTRAN) == IN_FORTRAN
    assert_nest(found, "nests.f90", *sweeps())
    inner = loop_at(found, "nests.f90", "sweep columns")
    assert inner["last_line"] == inner["line"] + 3


@pytest.mark.parametrize("level", LEVELS if SOAK else ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_sums_its_threads(compiler, level, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    found = measured(as_written(compiler, "openmp.c", level, "-fopenmp"), *SIZES)
    expected = {
        "rounds": (1, ROUNDS),
        "static rows": (3 * ROUNDS, ROUNDS * ROWS),
        "static columns": (ROUNDS * ROWS, ROUNDS * ROWS * COLUMNS),
        "dynamic": (-(-COLUMNS // 10), COLUMNS),  # once for each chunk
    }
    assert trips(found, "openmp.c", expected) == expected


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-fno-pie", "-no-pie"]])
def test_without_debug_information_loops_go_by_address(flags):
    found = measured(compiled("gcc", "nests.c", *flags, "-g0", *AS_WRITTEN["gcc"]), *SIZES)
    switches = "first switch", "in a case", "second switch"
    for function, comments in ("sweep", sweeps()), ("switches", switches):
        loops = [loop for loop in found["loops"] if loop["function"] == function]
        assert {loop["line"] for loop in loops} == {None}
        assert sorted((loop["entries"], loop["iterations"]) for loop in loops) == sorted(
            IN_C[comment] for comment in comments)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_vector_body_and_its_remainder_are_one_loop(compiler):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("it needs AVX2")
    found = measured(compiled(compiler, "nests.c", "-O3", "-mavx2"), *SIZES)
    loop = loop_at(found, "nests.c", "vector")
    assert loop["entries"] == ROWS
    assert loop["iterations"] == sum(version["iterations"] for version in loop["versions"])
    counts = [COLUMNS + count for count in range(1, ROWS + 1)]
    if compiler == "gcc":  # it unrolls the remainder whole
        assert loop["iterations"] == sum(count // 4 for count in counts)
    else:
        assert len(loop["versions"]) > 1
        assert sum(version["entries"] for version in loop["versions"]) > ROWS
        assert loop["counts"]["flops_scalar"]["value"] > 0
    assert loop["counts"]["flops_256"]["value"] > 1.9 * sum(counts)


@pytest.mark.parametrize("compiler, source, expected",
                         [("gcc", "nests.c", IN_C), ("g++", "nests.cpp", IN_CPP)])
def test_a_function_too_long_to_decode_whole_has_the_same_loops(compiler, source, expected):
    found = measured(as_written(compiler, source, "-O2", "-DLONG_FUNCTIONS"), *SIZES)
    assert trips(found, source, expected) == expected


def both(first, second):
    return {comment: tuple(a + b for a, b in zip(first[comment], second[comment]))
            for comment in first}


def test_processes_are_summed():
    program = as_written("gcc", "nests.c", "-O2")
    found = measured("sh", "-c", f"{program} 3 37 1003 && {program} 1 5 2000")
    assert trips(found, "nests.c", sweeps()) == both(sweeps(), sweeps(1, 5, 2000))


@needs("mpich")
def test_ranks_are_summed():
    program = as_written("gcc", "nests.c", "-O2")
    found = measured(*LAUNCHERS["mpich"], "-n", 3, program, *SIZES)
    assert trips(found, "nests.c", sweeps()) == both(sweeps(), both(sweeps(), sweeps()))


@needs("mpich")
@needs_hosts
def test_hosts_are_summed():
    program = as_written("gcc", "nests.c", "-O2")
    found = measured(*over_two_hosts(2), "sh", "-c", f"exec {program} 3 37 $((1003 + PMI_RANK))")
    assert len(found["hosts"]) > 1
    assert trips(found, "nests.c", sweeps()) == both(sweeps(), sweeps(columns=1004))


def measure_apart(*commands):
    """Runs each as if it were one host's part of a job, and merges them."""
    for number, command in enumerate(commands):
        result = fathom("run", "-q", "--counters=exact", "-o", f"{number}.fathom", "--", *command)
        assert result.returncode == 0, result.stderr
        with contextlib.closing(sqlite3.connect(f"{number}.fathom")) as part:
            part.executescript(f"UPDATE run SET job = 'one'; UPDATE host SET name = 'n{number}'")
    parts = [f"{number}.fathom" for number in range(len(commands))]
    result = fathom("merge", "-o", "run.fathom", *parts)
    assert result.returncode == 0, result.stderr
    return report("run.fathom")


def test_merging_sums_loops_however_little_they_ran_in_a_part():
    program = as_written("gcc", "nests.c", "-O2")
    found = measure_apart([program, *SIZES], [program, 1, 1, 2])
    expected = both(sweeps(), sweeps(1, 1, 2))
    assert trips(found, "nests.c", expected) == expected
    inner = loop_at(found, "nests.c", "sweep columns")
    assert inner["counts"]["flops"]["value"] == 2 * inner["iterations"]
    assert not inner["partial"] and len(inner["versions"]) == 1
    assert query("SELECT entries, iterations FROM loops WHERE line = ? AND function = 'sweep'",
                 values=[inner["line"]]) == [expected["sweep columns"]]


def test_a_loop_that_one_part_did_not_record_is_partial():
    def sort(lines):
        with open(f"{lines}.txt", "w") as text:
            text.writelines(f"{number * 7919 % lines}\n" for number in range(lines))
        return ["sort", "-n", "--parallel=1", "-o", "/dev/null", f"{lines}.txt"]

    found = measure_apart(sort(30000), sort(20))
    busiest = max(found["loops"], key=lambda loop: loop["iterations"])
    assert busiest["partial"] and busiest["counts"]["instructions"]["partial"]
    assert not any(loop["partial"] for loop in report("0.fathom")["loops"])
