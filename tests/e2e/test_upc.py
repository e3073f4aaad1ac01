"""The GASP tool, under a C driver that stands in for a UPC compiler and its runtime."""

import pytest
from call_sites import MODES, notes
from harness import BUILD, PROGRAMS, ROOT, build, measure
from running import query
from tracing import calls_in_profile

GLUE = ROOT / "src/adapters/gasp/fathom_gasp.upc"
LINK = f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lfathom-gasp"

# (operation, line): class, calls and bytes of three threads
COMMON = {
    ("upc_all_alloc", 2): ("heap", 3, 0),
    ("upc_lock", 3): ("lock", 3, 0),
    ("upc_unlock", None): ("lock", 3, 0),
    ("upc_get", 10): ("get", 15, 120),
    ("upc_put", 11): ("put", 3, 12),
    ("upc_memget", 12): ("get", 3, 300),
    ("upc_memput", 13): ("put", 3, 600),
    ("upc_memcpy", 14): ("get", 3, 900),
    ("upc_memcpy", 15): ("put", 3, 1200),
    ("upc_memset", 16): ("put", 3, 1500),
    ("upc_exit", 51): ("startup", 3, 0),
}
EXPECTED = {
    "GNU": {
        **COMMON,
        ("upc_forall", 17): ("loop", 3, 0),
        ("upc_put", 18): ("put", 3, 3),
        ("upc_barrier", 40): ("barrier", 3, 0),
    },
    "BERKELEY": {
        **COMMON,
        ("upc_all_broadcast", 17): ("collective", 3, 30),
        ("upc_all_exchange", 18): ("collective", 3, 180),
        ("upc_notify", 40): ("sync", 3, 0),
        ("upc_wait", 40): ("barrier", 3, 0),
    },
}


def drive(table, *arguments, mode="off", flags=()):
    driver = build("upc/driver.c", f"-D{table}", f"-I{PROGRAMS}/upc", "-xc", GLUE, *LINK)
    result, profile = measure(driver, *arguments, flags=[f"--counters={mode}", *flags])
    assert (result.returncode, result.stderr) == (0, "")
    return profile


def sites():
    rows = query("SELECT operation, line, class, calls, bytes FROM sites")
    return {row[:2]: row[2:] for row in rows}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("table", EXPECTED)
def test_operations_transfers_and_events(table, mode):
    profile = drive(table, mode=mode)
    assert sites() == EXPECTED[table]
    sql = "SELECT from_rank, to_rank, bytes FROM transfers WHERE line = ? ORDER BY 1, 2"
    assert query(sql, values=[12]) == [(0, 0, 100), (0, 1, 100), (0, 2, 100)]
    assert query(sql, values=[13]) == [(0, 1, 200), (1, 2, 200), (2, 0, 200)]
    assert query(sql, values=[14]) == [(0, 2, 300), (1, 0, 300), (2, 1, 300)]

    waits = dict(query("SELECT rank, seconds FROM site_times WHERE class = 'barrier'"))
    assert min(waits[0], waits[2]) > max(0.1, waits[1])
    regions = {region["label"]: region for region in profile["regions"]}
    assert {label: region["calls"] for label, region in regions.items()} == {"phase": 6, "mark": 3}
    assert regions["phase"]["wall_seconds"] > 0.059
    assert profile["complete"]


@pytest.mark.parametrize("table", EXPECTED)
def test_a_trace_holds_every_operation_and_finds_the_late_thread(table):
    profile = drive(table, flags=["--trace"])
    assert sites() == EXPECTED[table]
    assert profile["trace"]["calls"] == calls_in_profile()
    waits = [f for f in profile["findings"] if f["kind"].startswith("wait_at")]
    assert [(wait["line"], wait["ranks"]) for wait in waits] == [(40, [1])]


def test_a_global_exit_marks_its_thread():
    drive("GNU", "abort")
    assert query("SELECT rank FROM process WHERE NOT complete") == [(2,)]


def test_threads_that_share_a_process_are_not_taken_for_ranks():
    drive("BERKELEY", "pthreads")
    assert sites() == EXPECTED["BERKELEY"]
    assert "several UPC threads share a process" in notes()


def test_a_c_program_has_events_too():
    _, profile = measure(build("upc/events.c", *LINK), flags=["--counters=off"])
    calls = {region["label"]: region["calls"] for region in profile["regions"]}
    assert calls.pop("step") == 2
    assert set(calls.values()) == {1} and len(calls) == 898
    assert "no tags left" in notes() and "not from pupc_create_event" in notes()
