"""Time by calling context, against planted work and waits."""

import os
import platform
import signal

import pytest
import sampling_modes
from calling_contexts import CUT, Trees
from harness import build, report
from pytest import approx
from running import await_round, collector_of, needs_translator, query, started
from sampling_modes import (ALL_MODES, NATIVE, NATIVE_DENIED, SOURCES, TRANSLATED, launcher,
                            needs_perf)

PLAIN = ("-pthread", "-fomit-frame-pointer")


def sample(mode, *command, simulate="off", **options):
    """The work is planted by the CPU clock, which would count fathom's bursts as part of it."""
    return sampling_modes.sample(mode, *command, flags=[f"--simulate={simulate}"], **options)


def times_program(*flags):
    return build("sampling/times.c", *PLAIN, *flags)


def about(seconds):
    """A busy machine makes rounds late and ticks scarce, but never by this much."""
    return approx(seconds, abs=0.06)


def printed_times(result):
    return {name: float(value) for name, value in map(str.split, result.stdout.splitlines())}


def assert_trees_add_up(trees):
    assert trees.threads
    for thread in trees.threads:
        rows = [time for time in trees.times if time.thread == thread.id]
        assert sum(time.cpu + time.off_cpu for time in rows) == approx(thread.wall, abs=1e-6)


@pytest.mark.parametrize("mode", ALL_MODES)
def test_cpu_time_splits_as_planted(mode):
    _, trees = sample(mode, times_program(), "split")
    assert trees.cpu("main", "split", "middle", "heavy", "burn") == about(0.45)
    assert trees.cpu("main", "split", "light", "burn") == about(0.15)
    assert all(time.path[0] == "_start" for time in trees.under("burn"))
    assert trees.lost == 0
    assert_trees_add_up(trees)
    functions = {function["name"]: function for function in report("run.fathom")["functions"]}
    assert functions["heavy"]["total_seconds"] >= 0.39


@needs_translator
def test_the_time_of_bursts_is_all_that_a_tree_lacks():
    _, trees = sample(TRANSLATED, times_program(), "split", simulate="sampled")
    in_bursts = report("run.fathom")["simulation_seconds"]
    (thread,) = trees.threads
    assert in_bursts > 0
    assert trees.cpu("main", "split") + in_bursts == about(0.6)
    in_tree = sum(time.cpu + time.off_cpu for time in trees.times)
    assert in_tree + in_bursts == approx(thread.wall, abs=1e-6)


@pytest.mark.parametrize("mode", ALL_MODES)
def test_waits_go_to_their_contexts(mode):
    result, trees = sample(mode, times_program(), "waits")
    for name, seconds in printed_times(result).items():
        assert trees.off_cpu("main", "waits", name) == approx(seconds, abs=0.1)
        assert trees.cpu(name) == about(0)
    assert trees.off_cpu("write_late") == approx(0.3, abs=0.1)
    assert trees.cpu("light") == about(0.15)
    assert_trees_add_up(trees)


@pytest.mark.parametrize("mode", SOURCES)
def test_waits_unwind_through_frame_pointers(mode):
    result, trees = sample(mode, build("sampling/times.c", "-pthread", "-O0"), "waits")
    for name, seconds in printed_times(result).items():
        assert trees.off_cpu("main", "waits", name) == approx(seconds, abs=0.1)


@pytest.mark.parametrize("mode", SOURCES)
def test_short_waits_are_not_taken_for_work(mode):
    result, trees = sample(mode, times_program(), "short_waits")
    # The program's own figure includes the time that it waited for a CPU after each sleep.
    assert 0.25 < trees.off_cpu("doze") < printed_times(result)["doze"] + 0.06
    assert trees.cpu("burn") > 0.25


@needs_translator
def test_preemption_within_a_system_call_is_not_blocking():
    sample(TRANSLATED, times_program(), "crowded_calls")
    ((off_cpu, preempted),) = query(
        "SELECT sum(off_cpu_ns), total(preempted_ns) FROM context_time "
        "WHERE context AND thread > (SELECT min(id) FROM thread)")
    assert preempted >= 0.5 * off_cpu > 0


@pytest.mark.parametrize("mode", ALL_MODES)
def test_each_thread_has_its_tree(mode):
    _, trees = sample(mode, times_program(), "threads")
    worker = next(thread for thread in trees.threads if thread.name == "heavy one")
    assert {time.thread for time in trees.under("heavy")} == {worker.id}
    assert trees.cpu("heavy_thread", "heavy") == about(0.45)
    assert trees.cpu("threads", "light") == about(0.15)
    assert trees.off_cpu("heavy") > 0.08, "it shared its CPU with the main thread"
    assert trees.off_cpu("idle_thread") > 0.5, "it was still blocked at the exit"
    assert_trees_add_up(trees)


@pytest.mark.parametrize("mode", ALL_MODES)
def test_children_are_sampled(mode):
    _, trees = sample(mode, times_program(), "children")
    assert trees.cpu("main", "children", "forked") == about(0.15)
    # By posix_spawn with no environment, by system, and by exec.
    assert trees.cpu("main", "started") == approx(0.45, abs=0.1)
    assert len({time.process for time in trees.under("started")}) == 3
    assert_trees_add_up(trees)


@pytest.mark.parametrize("mode", SOURCES)
def test_signal_frames(mode):
    _, trees = sample(mode, times_program(), "signalled")
    in_handler = trees.under("handler", "burn")
    assert sum(time.cpu for time in in_handler if "signalled" in time.path) == about(0.2)


@pytest.mark.parametrize("mode", SOURCES)
def test_stubs_and_the_vdso(mode):
    _, trees = sample(mode, times_program(), "clock_reads")
    assert trees.cpu("main", "clock_reads") == about(trees.total_cpu())
    assert not any(CUT in time.path for time in trees.under("clock_reads"))


@pytest.mark.parametrize("mode", SOURCES)
def test_large_frames_come_out_whole(mode):
    _, trees = sample(mode, times_program(), "large_frames")
    assert trees.cpu("large_inner") == about(0.6)
    assert trees.cpu("main", "large_frames", "large_inner") > 0.3
    assert all("main" in time.path or CUT in time.path for time in trees.under("large_inner"))


@pytest.mark.parametrize("mode", SOURCES)
def test_a_stack_that_is_too_deep_is_marked(mode):
    _, trees = sample(mode, times_program(), "too_deep")
    assert trees.cpu("burn") + trees.unsampled_cpu() == about(0.2)
    assert {time.path[:2] for time in trees.under("burn")} == {(CUT, "descend")}


@pytest.mark.parametrize("mode", SOURCES)
def test_recursion_keeps_the_tree_small(mode):
    _, trees = sample(mode, times_program(), "recursion")
    assert trees.cpu("main", "recursion", "fibonacci") == approx(0.6, abs=0.1)
    assert max(time.path.count("fibonacci") for time in trees.times) <= 6


@pytest.mark.parametrize("mode", SOURCES)
def test_libraries_that_come_and_go(mode):
    libraries = {
        f"{name.upper()}_LIBRARY": str(
            build("sampling/library.c", "-shared", "-fPIC", f"-DWORK={name}")
        )
        for name in ("first", "second")
    }
    _, trees = sample(mode, times_program(), "libraries", env=os.environ | libraries)
    assert trees.cpu("libraries", "enter", "first") == about(0.15)
    assert trees.cpu("libraries", "enter", "second") == about(0.15)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernel is x86-64 assembly")
@pytest.mark.parametrize("mode", SOURCES)
def test_assembly_without_unwinding_rules(mode):
    _, trees = sample(mode, build("sampling/kernel.c"), "driver")
    assert trees.cpu("kernel") > 0.2
    assert trees.cpu("main", "driver", "kernel") == about(trees.cpu("kernel"))
    assert all(time.path[-2] in ("driver", CUT) for time in trees.under("kernel"))


@pytest.mark.parametrize("mode", ALL_MODES)
def test_lost_samples_are_reported(mode, ledger_root):
    with started([*launcher(mode, "--simulate=off"), times_program(), "unattended"]) as job:
        assert job.stdout.readline() == b"ready\n"
        collector = collector_of(job)
        os.kill(collector, signal.SIGSTOP)
        try:
            job.stdin.write(b"1")
            assert job.stdout.readline() == b"done\n"
        finally:
            os.kill(collector, signal.SIGCONT)
        await_round(ledger_root)  # which empties the ring
        job.stdin.write(b"2")
        assert job.wait(60) == 0
    trees = Trees("run.fathom")
    assert trees.lost > 0
    assert trees.unsampled_cpu() > 0.5
    assert trees.cpu("light") == about(0.15), "it takes no time from the samples that were lost"
    assert_trees_add_up(trees)


@needs_perf
def test_static_programs_are_sampled_from_outside():
    _, trees = sample(NATIVE, times_program("-static"), "threads")
    assert trees.cpu("heavy_thread", "heavy") == approx(0.45, abs=0.1)
    assert trees.off_cpu("idle_thread") > 0.4
    assert_trees_add_up(trees)


def test_what_cannot_be_sampled_says_why():
    result, trees = sample(NATIVE_DENIED, times_program("-static"), "waits")
    assert any("statically linked" in note and "seccomp" in note for note in trees.notes)
    assert trees.unsampled_cpu() == about(0.15)
    assert trees.off_cpu("nap") == approx(printed_times(result)["nap"], abs=0.1)
    assert_trees_add_up(trees)


@needs_perf
def test_a_thread_that_gets_no_signal_is_sampled_from_outside():
    _, trees = sample(NATIVE, times_program(), "deaf")
    assert trees.cpu("main", "deaf") > 0.2
    assert trees.cpu("main", "deaf") + trees.unsampled_cpu() == about(0.6)
    _, trees = sample(NATIVE_DENIED, times_program(), "deaf")
    assert any("signal does not reach" in note for note in trees.notes)
