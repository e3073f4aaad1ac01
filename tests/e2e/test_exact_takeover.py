"""With no launcher, the translator takes over a running process at libfathom's first call."""

import os

import pytest

from exact_checks import assert_translated, scenarios, values
from harness import BUILD, ROOT, build, report, run
from running import needs_translator
from soak import SOAK

pytestmark = needs_translator


def run_alone(scenario, *flags, counters="exact"):
    program = build("exact/takeover.c", f"-I{ROOT}/src", "-pthread", f"-L{BUILD}/lib", "-lfathom",
                    f"-Wl,-rpath,{BUILD}/lib", *flags)
    return profile_of(program, scenario, counters=counters)


def profile_of(*command, counters="exact"):
    result = run(*command, env={**os.environ, "FATHOM_OUTPUT": "run.fathom",
                                "FATHOM_QUIET": "1", "FATHOM_COUNTERS": counters})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    return report("run.fathom")


@pytest.mark.parametrize("scenario, work",
                         [(name, work) for _, name, work in scenarios("takeover.c") if work])
def test_counts_from_the_first_call(scenario, work):
    for _ in range(100 if SOAK else 1):
        measured = run_alone(scenario)
        assert_translated(measured)
        assert measured["complete"]
        assert values(measured)["flops_x87"] == work


def test_reading_counts_under_a_fast_timer():
    assert_translated(run_alone("reading_under_a_fast_timer"))


@pytest.mark.parametrize("scenario, flags, cause", [
    ("thread_in_a_long_write", (), "did not stop"),
    ("blocked_threads", ("-DRESTARTABLE",), "restartable sequences"),
    ("blocked_threads", ("-fsanitize=undefined,leak",), "sanitizer"),
])
def test_staying_native(scenario, flags, cause):
    (process,) = run_alone(scenario, *flags)["processes"]
    assert cause in process["native_reason"]


def test_a_sanitizer_that_is_linked_in_is_seen_by_a_library_opened_later():
    program = build("exact/late_region.c", "-fsanitize=address", "-static-libasan")
    (process,) = profile_of(program, BUILD / "lib/libfathom.so")["processes"]
    assert "sanitizer" in (process["native_reason"] or "")


def test_a_thread_that_is_not_translated_has_its_times_and_its_last_name():
    program = build("exact/late_region.c")
    (process,) = profile_of(program, BUILD / "lib/libfathom.so", counters="off")["processes"]
    assert [thread["name"] for thread in process["threads"]][1:] == ["renamed"]
    assert all(thread["cpu_seconds"] and thread["wall_seconds"] for thread in process["threads"])


def test_without_counters_only_the_calling_threads_are_known():
    measured = run_alone("running_thread", counters="off")
    (process,) = measured["processes"]
    assert measured["complete"] and not process["translated"]
    assert len(process["threads"]) == 1
