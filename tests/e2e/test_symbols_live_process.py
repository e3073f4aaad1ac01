"""A process keeps its names when its main thread has ended, or it has moved its code."""

import os
from pathlib import Path

import pytest
from code_counts import SOURCES, by, count, tagged_lines
from harness import build
from running import needs_translator, query, run_prefix, wait_until
from sampling_modes import NATIVE, SOURCES as MODES, needs_perf, sample
from watching import (
    as_user, needs_root, public, skip_without_sampling, stepped, worker,
)

BURN = SOURCES / "burn.c"
FOR_LONG = 60_000


def burn_library(*flags):
    return build("symbols/burn.c", "-shared", "-fPIC", *flags)


def main_exits(*flags):
    return build("symbols/main_exits.c", BURN, "-pthread", *flags)


def assert_the_survivor_was_followed(trees):
    assert trees.cpu("survivor", "burn") > 0.5 * trees.total_cpu()
    assert trees.off_cpu("survivor", "nap") > 0
    ((peak, written),) = query("SELECT peak_memory_bytes, written_bytes FROM process_placements")
    assert peak >= 48 << 20 and written == pytest.approx(48 << 20, rel=0.001)
    main, survivor = query("SELECT wall_seconds FROM threads ORDER BY thread_id")
    assert main < survivor


@pytest.mark.parametrize("mode", MODES)
def test_a_thread_that_outlives_main_has_its_stacks_and_later_libraries(mode):
    _, trees = sample(mode, main_exits(), 400, burn_library())
    assert_the_survivor_was_followed(trees)


@needs_perf
def test_a_thread_that_outlives_main_in_a_static_program():
    _, trees = sample(NATIVE, main_exits("-static", "-DSTATIC"), 400)
    assert_the_survivor_was_followed(trees)


@needs_perf
def test_an_ended_main_thread_stays_ended_during_a_slow_exit():
    """The kernel frees this much memory for long enough that the collector looks meanwhile."""
    sample(NATIVE, main_exits("-static", "-DSTATIC", "-DFILLED_MB=600"), 0)
    main, survivor = query("SELECT end_ns FROM thread ORDER BY id")
    assert main < survivor


def busy_task(top, job, function):
    """The first row in which top finds that function the hottest."""
    def ticks():
        return int(Path(f"/proc/{job.pid}/stat").read_text().rpartition(")")[2].split()[11])

    for _ in range(10):
        enough = ticks() + 0.15 * os.sysconf("SC_CLK_TCK")
        wait_until(lambda: ticks() > enough, pause=0.02)
        tasks = top.step()["tasks"]
        for task in tasks:
            if task["function"] == function:
                return task
    pytest.fail(f"top found {[task['function'] for task in tasks]}")


@needs_root
def test_top_reads_a_users_process_whose_main_thread_has_ended():
    skip_without_sampling()
    command = [main_exits(), FOR_LONG, burn_library()]
    user = as_user() | dict(env=dict(os.environ, SLURM_JOB_ID="4711"))
    with worker(*command, **user) as job:
        with stepped("-p", job.pid, program=[public("fathom")], **as_user()) as top:
            task = busy_task(top, job, "burn")
    assert task["command"] == " ".join(map(str, command))
    assert task["slurm_job"] == "4711"


@needs_translator
@pytest.mark.usefixtures("ledger_root")
def test_top_finds_the_ledger_of_a_process_whose_main_thread_has_ended():
    with worker(*run_prefix("exact"), main_exits(), FOR_LONG) as job:
        with stepped("-p", job.pid) as top:
            assert busy_task(top, job, "burn")["source"] == "ledger"


def moved_code(place):
    """With -z noseparate-code, the file's header is in the segment that is moved."""
    linked = {
        "program": [BURN],
        "static": [BURN, "-static"],
        "library": [burn_library()],
        "library with header": [burn_library("-Wl,-z,noseparate-code")],
    }
    return build("symbols/moved_code.c", *linked[place], "-Wl,-z,now")


@needs_translator
@pytest.mark.parametrize("way, place", [
    ("mremap", "program"), ("file", "static"), ("refill", "library"),
    ("file", "library with header"),
])
def test_moved_code_keeps_its_counts_by_line(way, place):
    count(moved_code(place), way, 0)
    assert by("function || ':' || line", "") == {f"burn:{tagged_lines('burn.c')['burn']}": 100000}


@needs_translator
def test_other_code_in_the_place_of_a_library_does_not_get_its_names():
    count(moved_code("library"), "other", 0)
    assert by("function", "") == {"[generated code]": 1}


@pytest.mark.parametrize("way, place", [
    ("mremap", "program"), pytest.param("mremap", "static", marks=needs_perf),
])
def test_moved_code_keeps_its_times(way, place):
    _, trees = sample(NATIVE, moved_code(place), way, 300)
    assert trees.cpu("main", "burn") > 0.5 * trees.total_cpu()


@pytest.mark.parametrize("way, place", [("mremap", "program"), ("file", "library with header")])
def test_top_names_moved_code(way, place):
    skip_without_sampling()
    with worker(moved_code(place), way, FOR_LONG) as job, stepped("-p", job.pid) as top:
        assert busy_task(top, job, "burn")["pid"] == job.pid
