"""Misses by variable and allocation, against programs that read each a known number of times."""

import csv
import functools
import glob
import os
import sqlite3
import tempfile
from pathlib import Path

import pytest

from exact_checks import BURSTS, assert_same_as_native, assert_translated, values
from harness import build, commented_line, fathom, measure, report
from running import needs_translator

pytestmark = needs_translator

CACHES = "--caches=32K:8,256K:8,2M:16"
FULL = ("--simulate=full", CACHES)
KB, MB, LINE, REPEATS = 1 << 10, 1 << 20, 64, 5
PLANTED, CONTAINERS, ARRAYS = (f"data_objects/{name}"
                               for name in ("planted.c", "containers.cpp", "arrays.f90"))
JEMALLOC = glob.glob("/usr/lib/*/libjemalloc.so.2")
ALLOCATIONS = {"malloc": 4, "calloc": 5, "realloc": 6, "aligned_alloc": 7, "posix_memalign": 8,
               "mmap": 9, "wrapped": 10}


def planted(*flags):
    return build(PLANTED, "-pthread", *flags)


@functools.cache
def in_full(*command, preload=""):
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "run.fathom")
        result = fathom("run", "-q", "-o", profile, *FULL, "--", "env", f"LD_PRELOAD={preload}",
                        *command)
        assert result.returncode == 0, result.stderr
        return report(profile)


def at_line(measured, source, comment, key="line"):
    (found,) = [row for row in measured["data_objects"]
                if row[key] == commented_line(source, comment) and row["file"].endswith(source)]
    return found


def named(measured, name):
    (found,) = [row for row in measured["data_objects"] if row["name"] == name]
    return found


def assert_swept(row, size, times=REPEATS):
    assert row["bytes"] == size, row["name"]
    for quantity in ("l1d_misses", "l2_misses", "llc_misses"):
        assert values(row)[quantity] == pytest.approx(times * size / LINE, rel=0.01), row["name"]


@pytest.mark.parametrize("flags, preload", [
    pytest.param((), "", id="dynamic"),
    pytest.param(("-static",), "", id="static"),
    pytest.param((), "".join(JEMALLOC[:1]), id="jemalloc",
                 marks=pytest.mark.skipif(not JEMALLOC, reason="jemalloc is not installed")),
])
def test_each_kind_of_data_gets_its_own_misses(flags, preload):
    measured = in_full(planted(*flags), REPEATS, "kinds", preload=preload)
    for comment, megabytes in ALLOCATIONS.items():
        assert_swept(at_line(measured, PLANTED, comment), megabytes * MB)
    table = at_line(measured, PLANTED, "static")
    assert (table["name"], table["kind"]) == ("table", "static")
    assert_swept(table, 3 * MB)
    stack = named(measured, "[stack]")
    assert stack["bytes"] is None
    assert values(stack)["llc_misses"] == pytest.approx(REPEATS * 3 * MB / LINE, rel=0.02)


def test_one_instruction_has_its_misses_divided_level_by_level():
    small = values(at_line(in_full(planted(), REPEATS, "kinds", preload=""), PLANTED, "in L2"))
    assert small["l1d_misses"] == pytest.approx(REPEATS * 128 * KB / LINE, rel=0.02)
    assert small["llc_misses"] == pytest.approx(128 * KB / LINE, rel=0.05)


def test_the_objects_add_up_to_the_run():
    measured = in_full(planted(), REPEATS, "kinds", preload="")
    for quantity in ("l1d_misses", "llc_misses", "tlb_misses", "dram_write_bytes"):
        total = sum(values(row)[quantity] for row in measured["data_objects"])
        assert total == pytest.approx(values(measured)[quantity], rel=0.001, abs=100)
    assert values(named(measured, "[unknown]"))["l1d_misses"] > 0


def test_the_callers_of_one_allocating_line_are_told_apart():
    measured = in_full(planted(), REPEATS, "kinds", preload="")
    for comment, size in (("first caller", 3 * MB), ("second caller", 4 * MB)):
        row = at_line(measured, PLANTED, comment, "caller_line")
        assert row["name"] == f"data from planted.c:{commented_line(PLANTED, comment)}"
        assert row["line"] == commented_line(PLANTED, "helper")
        assert_swept(row, size)


def test_an_allocation_has_the_name_of_its_variable():
    measured = in_full(planted(), REPEATS, "kinds", preload="")
    assert at_line(measured, PLANTED, "posix_memalign")["name"] == "posix"
    assert at_line(measured, PLANTED, "returned", "caller_line")["name"] == "made"
    line = commented_line(PLANTED, "calloc")
    assert at_line(measured, PLANTED, "calloc")["name"] == f"allocation at planted.c:{line}"


def test_no_name_comes_from_the_source_with_no_source():
    _, measured = measure(planted(), 1, "reuse", flags=(*FULL, "--no-source"))
    assert at_line(measured, PLANTED, "before free")["name"].startswith("allocation at ")


def test_a_library_that_is_unloaded_keeps_its_own_objects():
    plugins = [f"{name}_PLUGIN={build('data_objects/plugin.c', '-shared', '-fPIC', f'-D{name}')}"
               for name in ("ODD", "EVEN")]
    measured = in_full(*plugins, planted(), REPEATS, "plugins")
    for name in ("odd", "even"):
        assert_swept(named(measured, name), 3 * MB, 2 * REPEATS)
        assert_swept(named(measured, f"of_{name}"), 4 * MB, 2 * REPEATS)


@pytest.mark.parametrize("bursts", BURSTS)
def test_allocating_in_threads_and_children_under_signals_is_harmless(bursts):
    _, measured = assert_same_as_native(planted(), 1, "crowd", bursts=bursts)
    assert_translated(measured)


def test_memory_that_is_freed_and_used_again_changes_its_owner():
    measured = in_full(planted(), REPEATS, "reuse")
    for comment, sweeps in (("before free", 1), ("after free", 2)):
        assert values(at_line(measured, PLANTED, comment))["l1d_misses"] == pytest.approx(
            sweeps * REPEATS * 100 * KB / LINE, rel=0.02)


def test_many_small_call_stacks_leave_room_for_later_data():
    measured = in_full(planted(), REPEATS, "startup", "forks")
    assert_swept(at_line(measured, PLANTED, "inherited"), 4 * MB, 3 * REPEATS)


def test_threads_and_processes_are_added_up():
    measured = in_full(planted(), REPEATS, "threads", "forks")
    each = at_line(measured, PLANTED, "each thread")
    assert_swept(each, 3 * 3 * MB)
    assert each["block_bytes"] == 3 * MB
    assert_swept(at_line(measured, PLANTED, "shared"), 4 * MB, 3 * REPEATS)
    assert_swept(at_line(measured, PLANTED, "inherited"), 4 * MB, 3 * REPEATS)
    assert values(named(measured, "[stack]"))["llc_misses"] == pytest.approx(
        3 * REPEATS * 3 * MB / LINE, rel=0.02)


def test_a_sample_of_many_small_allocations_stands_for_all():
    measured = in_full(planted(), REPEATS, "many")
    for comment, count, size in (("nodes", 100000, 56), ("rows", 20000, KB)):
        row = at_line(measured, PLANTED, comment)
        assert row["bytes"] == pytest.approx(count * size, rel=0.1)
        assert values(row)["l1d_misses"] == pytest.approx(REPEATS * count, rel=0.1)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_containers_are_put_down_to_the_users_line(level):
    measured = in_full(build(CONTAINERS, level))
    for comment, size, times in (("vector", 4 * MB, 6), ("member", 3 * MB, 6), ("new", 6 * MB, 5),
                                 ("unique", 5 * MB // 2, 6), ("after exception", 7 * MB, 5),
                                 ("in namespace", 3 * MB, 5)):
        assert_swept(at_line(measured, CONTAINERS, comment), size, times)
    assert [at_line(measured, CONTAINERS, comment)["name"]
            for comment in ("vector", "member", "new", "unique", "in namespace")] == [
                "values", "points", "plain", "owned", "solver::grid"]


def test_fortran_arrays_have_their_names_and_lines():
    measured = in_full(build(ARRAYS))
    assert at_line(measured, ARRAYS, "in module")["name"] == "fields::pressure"
    rows = (named(measured, "fields::pressure"), named(measured, "/legacy/"),
            at_line(measured, ARRAYS, "density"), at_line(measured, ARRAYS, "work"))
    assert [row["name"] for row in rows[2:]] == ["density", "work"]
    for row, megabytes in zip(rows, (3, 4, 5, 6)):
        assert_swept(row, megabytes * MB)
        assert values(row)["dram_write_bytes"] == pytest.approx(REPEATS * megabytes * MB, rel=0.01)


def test_an_access_names_the_object_of_most_of_its_misses():
    measured = in_full(planted(), REPEATS, "many")
    objects = {access["object"] for loop in measured["loops"] for access in loop["accesses"]}
    assert {"node", "rows[]", "rows"} <= objects


def test_bursts_find_the_same_objects():
    repeats = 2500
    _, measured = measure(planted(), repeats, "many", flags=(CACHES,),
                          env=os.environ | {"FATHOM_BURST_SPEED": "4"})
    # The rows take so little time that only the long bursts, which give L2, surely meet them.
    nodes, rows = (values(at_line(measured, PLANTED, comment))["l2_misses"]
                   for comment in ("nodes", "rows"))
    assert (nodes, rows) == pytest.approx((repeats * 100000, repeats * 20000), rel=0.15)


def test_following_allocations_changes_no_exact_count():
    def counts(simulation):
        result, measured = measure(planted(), 2, "churn", "reuse", flags=(simulation,))
        assert result.stdout == "done\n"
        return {row["name"]: values(row)["instructions"] for row in measured["functions"]
                if row["name"] in ("malloc", "free", "cfree", "churn", "reuse", "sweep")}

    expected = counts("--simulate=off")
    assert expected["malloc"] > 200000
    assert counts("--simulate=sampled") == counts("--simulate=full") == expected


def test_text_csv_and_sql_have_the_objects_and_no_addresses():
    measure(planted("-no-pie"), REPEATS, "kinds", flags=FULL)
    name = f"allocation at planted.c:{commented_line(PLANTED, 'wrapped')}"
    assert name in fathom("report", "run.fathom", "--data").stdout.splitlines()[2]
    first = next(csv.DictReader(
        fathom("report", "run.fathom", "--csv", "data_objects").stdout.splitlines()))
    assert (first["name"], first["bytes"]) == (name, str(10 * MB))
    database = sqlite3.connect("run.fathom")
    assert database.execute(
        "SELECT name, bytes, value FROM data_objects JOIN data_object_counts USING (object_id) "
        "WHERE quantity = 'llc_misses' ORDER BY value DESC").fetchone() == (
            name, 10 * MB, int(first["llc_misses"]))
    stored = database.execute("SELECT * FROM data_object").fetchall()
    assert all(not isinstance(value, int) or value <= 10 * MB for row in stored for value in row)


def test_without_a_simulation_the_report_says_why():
    _, measured = measure(planted(), 1, "reuse", flags=("--simulate=off",))
    assert measured["data_objects"] == []
    assert "the simulation was off" in fathom("report", "run.fathom", "--data").stdout
