"""Every process and all CPU time of a job is in its profile, or a note says how much is not."""

import re

import pytest

from harness import build, measure, run
from running import needs_translator
from sampling_modes import needs_perf

WORK_SECONDS = 0.3
CHILDREN = 50

MODES = [pytest.param("exact", marks=needs_translator), "off"]


def measured_as_bare(mode, what):
    command = [build("easily_missed.c", "-pthread"), what]
    result, measured = measure(*command, flags=[f"--counters={mode}"])
    assert (result.returncode, result.stdout) == (0, run(*command).stdout)
    return measured


def noted(measured, pattern):
    found = [re.match(pattern, note["message"]) for note in measured["notes"]]
    return sum(float(match[1]) for match in found if match)


def unaccounted_seconds(measured):
    return noted(measured, r"([\d.]+) s of CPU time .* is in no thread")


def unseen_processes(measured):
    return noted(measured, r"(\d+) of the job's processes left no record")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("what", ["timer", "aio"])
def test_the_threads_that_glibc_starts_are_sampled(mode, what):
    measured = measured_as_bare(mode, what)
    seconds = {function["name"]: function["self_seconds"] for function in measured["functions"]}
    assert seconds["hidden_work"] == pytest.approx(WORK_SECONDS, rel=0.3)
    assert len(measured["processes"][0]["threads"]) == 3
    assert not unaccounted_seconds(measured)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("what", ["forks", "spawns"])
def test_children_that_are_killed_at_birth_are_counted(mode, what):
    measured = measured_as_bare(mode, what)
    assert len(measured["processes"]) + unseen_processes(measured) == 1 + CHILDREN


@pytest.mark.parametrize("what", ["raw_thread", "raw_child"])
def test_cpu_time_that_the_agent_cannot_follow_is_named(what):
    measured = measured_as_bare("off", what)
    assert unaccounted_seconds(measured) == pytest.approx(WORK_SECONDS, abs=0.05)


@needs_perf
@pytest.mark.parametrize("mode", MODES)
def test_time_that_is_sampled_from_outside_is_kept(mode):
    hottest = measured_as_bare(mode, "sandbox")["functions"][0]
    assert hottest["name"] == "hidden_work" and hottest["self_seconds"] > WORK_SECONDS / 3


@pytest.mark.parametrize("mode", MODES)
def test_an_ordinary_script_misses_nothing(mode):
    script = "true | cat; (no-such-program; /bin/echo); env PATH=/no/where:$PATH awk 'BEGIN {}'"
    _, measured = measure("sh", "-c", script, flags=[f"--counters={mode}"])
    assert not unseen_processes(measured) and not unaccounted_seconds(measured)
