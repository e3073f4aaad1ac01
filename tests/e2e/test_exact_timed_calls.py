"""No signal that fathom sends or catches for itself changes how or when a call ends."""

import os
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from exact_checks import assert_same_as_native, assert_translated, scenarios
from harness import BUILD, build, report, run
from running import needs_translator, run_prefix

pytestmark = needs_translator


def forbid_queued_signals():
    resource.setrlimit(resource.RLIMIT_SIGPENDING, (0, 0))


def assert_ends_as_bare(bare_command, command, **options):
    """A stall of the machine can make any call late, but hardly three times in a row."""
    for _ in range(3):
        with ThreadPoolExecutor() as pool:
            bare = pool.submit(run, *bare_command)
            measured = run(*command, **options)
        assert measured.returncode == 0, measured.stderr
        if "late" not in bare.result().stdout + measured.stdout:
            break
    assert "poll: 0 (Success), on time" in measured.stdout
    assert measured.stdout == bare.result().stdout
    (process,) = report("run.fathom")["processes"]
    return process


def timed_calls(*arguments):
    return [build("exact/timed_calls.c", "-pthread"), *arguments]


@pytest.mark.parametrize("disturbance", ["ignored", "blocked"])
def test_signals_that_the_program_does_not_want(disturbance):
    command = timed_calls(disturbance)
    assert not assert_ends_as_bare(command, run_prefix("exact") + command)["native_reason"]


@pytest.mark.parametrize("limit", [None, forbid_queued_signals])
def test_going_native(limit):
    command = timed_calls("gs")
    process = assert_ends_as_bare(command, run_prefix("exact") + command, preexec_fn=limit)
    assert "GS" in process["native_reason"]


@pytest.mark.parametrize("disturbance, succeeds", [("region", True), ("gs region", False)])
def test_taking_over(disturbance, succeeds):
    if not os.path.exists("/proc/self/sched"):
        pytest.skip("this kernel does not tell when a thread last ran")
    environment = {**os.environ, "FATHOM_OUTPUT": "run.fathom", "FATHOM_COUNTERS": "exact"}
    process = assert_ends_as_bare(timed_calls("nothing"),
                                  timed_calls(disturbance, BUILD / "lib/libfathom.so"),
                                  env=environment)
    assert process["translated"] == succeeds


@pytest.mark.parametrize("name", [name for _, name, _ in scenarios("unwanted_signals.c")])
def test_an_unwanted_signal_gets_where_it_would(name):
    program = build("exact/unwanted_signals.c", "-pthread")
    native, measured = assert_same_as_native(program, name, timeout=60)
    assert native.returncode == 0, native.stdout
    assert_translated(measured)
