"""fathom's memory does not use up the program's limits. Each run is compared with a bare one."""

import ctypes
import errno
import os
import resource
from pathlib import Path

import pytest

from harness import build, report, run
from launchers import LAUNCHERS, job, measuring
from marking import WITH_LIBRARY
from mpi_tools import mpi_program
from running import flops, needs_translator, query, read_number, run_prefix, started, words
from soak import SOAK

CURRENT, FUTURE, ON_FAULT = 1, 2, 4
CAP_IPC_LOCK, CAP_SYS_RESOURCE, PR_CAPBSET_DROP = 14, 24, 24
MB = 1024  # figures are in KB
# What cannot be given back: fathom's code, and a part of each native thread's signal stack.
KEPT, KEPT_BY_THREAD, KEPT_MAPPINGS = 1.5 * MB, 40, 100
RECORDS = 2  # of each native thread, in the agent and in the ledger
# The stack and the heap differ by a few pages with the environment and the libraries.
NOISE = 64

MODES = [pytest.param("exact", marks=needs_translator), "off"]
WAYS = [pytest.param((way, mode), id=f"{way}-{mode}",
                     marks=needs_translator if mode == "exact" else ())
        for way in ("plain", "linked", "unlaunched") for mode in ("exact", "off")]
in_every_way = pytest.mark.parametrize("way", WAYS)
in_both_modes = pytest.mark.parametrize("mode", MODES)
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root is exempt from the limit")

pytestmark = pytest.mark.unsanitized


def ordinary_user(**limits):
    """To the kernel's limits, root without these capabilities is an ordinary user."""
    def prepare():
        for capability in CAP_IPC_LOCK, CAP_SYS_RESOURCE:
            ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
        for name, kilobytes in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (kilobytes << 10,) * 2)
    return {"preexec_fn": prepare}


def figures(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return {name: int(value) for name, value in map(str.split, result.stdout.splitlines())}


def plain():
    return build("memory_limits.c", "-pthread")


def compare(way, steps, **options):
    """What the steps print in a bare run, and what they print when measured in that way."""
    kind, mode = way
    program = plain() if kind == "plain" else build("memory_limits.c", "-pthread", "-DWITH_REGIONS",
                                                    *WITH_LIBRARY)
    prefix = [] if kind == "unlaunched" else run_prefix(mode)
    variables = {"FATHOM_COUNTERS": mode, "FATHOM_OUTPUT": "run.fathom", "FATHOM_QUIET": "1"}
    return (figures(run(plain(), *steps.split(), **options)),
            figures(run(*prefix, program, *steps.split(), env=os.environ | variables, **options)))


def assert_whole(way, calls):
    profile = report("run.fathom")
    assert profile["complete"]
    if way[1] == "exact":
        assert flops(profile) >= 1000 * calls and not profile["counts"]["flops"].get("partial")
    if way[0] != "plain":
        assert [region["calls"] for region in profile["regions"]] == [calls]


def assert_gave_way(way):
    profile = report("run.fathom")
    if way[1] == "exact":
        assert "memory" in profile["processes"][0]["native_reason"]
        assert profile["counts"]["instructions"]["partial"] and not profile["complete"]
    elif way[0] != "unlaunched":
        assert [note for note in profile["notes"] if "sampled only from outside" in note["message"]]


def assert_locks_the_same(bare, measured):
    assert measured.pop("locked") == pytest.approx(bare.pop("locked"), abs=NOISE)
    # The kernel counts a shared page in proportion, so this changes as other processes use libc.
    assert measured.pop("resident") == pytest.approx(bare.pop("resident"), abs=4 * NOISE, rel=0.1)
    assert measured == bare


@in_every_way
@pytest.mark.parametrize("user", [pytest.param({}, id="root", marks=as_root),
                                  pytest.param(ordinary_user(MEMLOCK=8 * MB), id="ordinary")])
def test_only_the_programs_memory_is_locked(way, user):
    every = [flags | on_fault for flags in (CURRENT, FUTURE, CURRENT | FUTURE)
             for on_fault in (0, ON_FAULT)]
    for flags in every if SOAK or way[0] == "plain" else [CURRENT | FUTURE]:
        bare, measured = compare(way, f"mark threads 4 lock {flags} threads 16 take 1024 locked",
                                 **user)
        assert (bare["lock"], bare["threads"], bare["take"]) == (0, 20, 1)
        if flags & ON_FAULT:
            assert measured["resident"] < measured["locked"] / 2
            measured["resident"] = bare["resident"]
        assert_locks_the_same(bare, measured)
        assert_whole(way, 42)


@in_every_way
def test_memory_that_is_locked_before_the_first_region(way):
    steps = f"lock {FUTURE} mark threads 16 take 4096 locked"
    bare, measured = compare(way, steps, **ordinary_user(MEMLOCK=8 * MB))
    assert bare["take"] == 1
    assert_locks_the_same(bare, measured)
    assert_whole(way, 34)


@in_both_modes
@pytest.mark.parametrize("limit, steps, error", [
    (8 * MB, "lock 0", errno.EINVAL),
    (8 * MB, f"lock {ON_FAULT}", errno.EINVAL),
    (8 * MB, f"lock {CURRENT | 8}", errno.EINVAL),
    (0, f"lock {CURRENT}", errno.EPERM),
    (1 * MB, f"lock {CURRENT | FUTURE} take 4096", errno.ENOMEM),
    (8 * MB, f"take 8192 lock {CURRENT}", errno.ENOMEM),
    (8 * MB, f"lock {CURRENT | FUTURE} take 8192", 0),
    (8 * MB, f"lock {FUTURE} lock {CURRENT} take 8192", 0),
])
def test_locking_fails_and_ends_as_in_a_bare_run(mode, limit, steps, error):
    bare, measured = compare(("plain", mode), f"{steps} locked", **ordinary_user(MEMLOCK=limit))
    assert bare["lock"] == error
    assert_locks_the_same(bare, measured)


@in_every_way
def test_limits_with_room_to_spare_cost_no_counts(way):
    limits = f"limit as {1024 * MB} limit data {900 * MB}"
    bare, measured = compare(way, f"mark {limits} threads 100 take {800 * MB}")
    assert measured == bare == {"threads": 100, "take": 1}
    assert_whole(way, 202)


@in_both_modes
def test_a_request_that_fails_in_a_bare_run_too_costs_no_counts(mode):
    bare, measured = compare(("plain", mode), f"limit as {256 * MB} take {512 * MB}")
    assert measured == bare == {"take": 0}
    assert_whole(("plain", mode), 1)


def assert_got_as_much(bare, measured):
    kept = KEPT + bare["threads"] * KEPT_BY_THREAD
    assert -NOISE <= bare.pop("fill") - measured.pop("fill") <= kept
    assert measured == bare


REQUESTS = [("as", "malloc"), ("as", "mmap"), ("as", "mremap"), ("data", "sbrk"),
            ("data", "mprotect")]


@in_every_way
def test_the_program_gets_all_of_its_limit(way):
    for limit, how in REQUESTS if SOAK or way[0] == "plain" else REQUESTS[:1]:
        assert_got_as_much(*compare(way, f"mark threads 30 limit {limit} {200 * MB} fill {how}"))
        assert_gave_way(way)


@in_every_way
def test_an_inherited_limit(way):
    user = ordinary_user(**{"DATA" if way[0] == "linked" else "AS": 200 * MB})
    assert_got_as_much(*compare(way, "mark threads 10 fill malloc", **user))
    assert_gave_way(way)


@in_both_modes
def test_threads_up_to_the_limit(mode):
    bare, measured = compare(("plain", mode), f"limit as {100 * MB} threads 1000")
    assert bare["threads"] < 1000
    assert 0 <= bare["threads"] - measured["threads"] <= (KEPT + bare["threads"] * RECORDS) / 128


@in_both_modes
def test_a_limit_that_another_process_sets(mode):
    steps = words(plain(), f"threads 30 await take {190 * MB}")
    with started([*run_prefix(mode), *steps]) as launcher:
        assert launcher.stdout.readline() == b"threads 30\n"
        resource.prlimit(read_number(launcher), resource.RLIMIT_AS, (200 << 20,) * 2)
        assert launcher.communicate(b"\n")[0] == b"take 1\n"
        assert launcher.returncode == 0
    assert_gave_way(("plain", mode))


@needs_translator
def test_the_stack_grows_up_to_the_limit():
    bare, measured = compare(("plain", "exact"), f"limit as {13 * MB} recurse {7 * MB}")
    assert measured == bare
    assert_gave_way(("plain", "exact"))


@in_every_way
@pytest.mark.skipif(int(Path("/proc/sys/vm/max_map_count").read_text()) > 1 << 17,
                    reason="vm.max_map_count is too high to be reached quickly")
def test_the_program_gets_all_of_its_mappings(way):
    bare, measured = compare(way, "mark threads 200 split")
    # A thread that has marked a region keeps its CPU clock, and the totals of its counts.
    assert 0 <= bare["split"] - measured["split"] <= KEPT_MAPPINGS + 400 * (way[0] != "plain")
    assert_gave_way(way)


@as_root
@in_both_modes
def test_an_mpi_rank_locks_only_its_own_memory(mode, open_input):
    launcher = [*LAUNCHERS["mpich"], "-n", "1"]
    program = words(mpi_program("mpich", "../memory_limits.c", "-DWITH_MPI", "-pthread"),
                    f"mark lock {CURRENT | FUTURE | ON_FAULT} threads 4 mark locked")
    bare = figures(run(*launcher, *program))
    measured = figures(run(*job("around", launcher, measuring("-q", mode=mode), *program)))
    assert measured["locked"] == pytest.approx(bare["locked"], abs=4 * NOISE)
    assert query("SELECT sum(calls) FROM site_times WHERE operation = 'MPI_Barrier'") == [(3,)]


def test_time_in_a_call_that_the_agent_makes_for_libc_keeps_its_name():
    assert run(*run_prefix("off"), plain(), "remap", 2000).returncode == 0
    busiest = query("SELECT function FROM times WHERE function IS NOT NULL GROUP BY 1"
                    " ORDER BY sum(cpu_seconds) DESC LIMIT 2")
    assert sorted(busiest) == [("mmap",), ("munmap",)]
