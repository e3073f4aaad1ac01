"""fathom's timers give way to the program's RLIMIT_SIGPENDING, and the profile says so."""

import os
import resource

import pytest

from harness import build, report, run
from running import run_prefix
from sampling_modes import NATIVE, SOURCES, needs_perf, sample

GAVE_WAY = "timers gave way"


def limited_to(count):
    return lambda: resource.setrlimit(resource.RLIMIT_SIGPENDING, (count, count))


def counted_apart(*command):
    """The limit is on all of a user's processes, but each user namespace has a count of its own."""
    prefix = ["unshare", "--user", "--map-current-user"]
    if run(*prefix, "true").returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    return [*prefix, *command]


@pytest.mark.parametrize("mode", SOURCES)
@pytest.mark.parametrize("limit, is_inherited, what", [
    (16, False, "timers"), (16, False, "raised_signals"), (16, True, "signals"),
    (500, False, "timers"), (500, True, "signals"), (500, False, "thread_signals"),
])
def test_the_program_gets_as_many_as_in_a_bare_run(mode, limit, is_inherited, what):
    command = [build("signal_limit.c", "-pthread"), "inherited" if is_inherited else limit, what]
    shell = ["prlimit", f"--sigpending={limit}"] if is_inherited else []
    assert run(*counted_apart(*shell, *command)).stdout == f"{limit}\n"
    result = run(*counted_apart(*shell, *run_prefix(mode.flags[0].split("=")[1]), *command))
    assert (result.returncode, result.stdout) == (0, f"{limit}\n")
    assert GAVE_WAY in str(report("run.fathom")["notes"])


@pytest.mark.parametrize("mode", SOURCES)
def test_missing_samples_are_explained(mode):
    sample(mode, build("easily_missed.c", "-pthread"), preexec_fn=limited_to(0))
    (note,) = [note for note in report("run.fathom")["notes"] if GAVE_WAY in note["message"]]
    assert "ulimit -i" in note["remedy"]


@needs_perf
def test_a_native_process_is_then_sampled_from_outside():
    sample(NATIVE, build("easily_missed.c", "-pthread"), preexec_fn=limited_to(0))
    hottest = report("run.fathom")["functions"][0]
    assert hottest["name"] == "hidden_work" and hottest["self_seconds"] > 0.1


@pytest.mark.parametrize("mode", SOURCES)
def test_an_ample_limit_costs_no_samples(mode):
    if resource.getrlimit(resource.RLIMIT_SIGPENDING)[0] < 1024 and os.geteuid() != 0:
        pytest.skip("the limit is lower already")
    sample(mode, *counted_apart("prlimit", "--sigpending=1024",
                                build("easily_missed.c", "-pthread")))
    measured = report("run.fathom")
    assert GAVE_WAY not in str(measured["notes"])
    assert measured["functions"][0]["name"] == "hidden_work"
