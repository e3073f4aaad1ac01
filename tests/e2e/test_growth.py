"""Programs that make and drop code or threads without end: memory is bounded, and counts exact."""

import collections
import os
import random
import re
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from code_counts import by
from exact_checks import assert_counts, assert_translated, stepped_counts, values
from harness import build, commented_line, fathom, measure, report, run
from marking import WITH_LIBRARY, by_label, count
from running import (await_round, collector_of, needs_translator, query, read_number, run_prefix,
                     started, wait_until, words)
from sampling_modes import SOURCES, TRANSLATED, sample
from soak import SOAK, only_in_soak

pytestmark = needs_translator

Progress = collections.namedtuple("Progress", "turns additions generated_instructions")
Sizes = collections.namedtuple("Sizes", "program ledger collector profile")
# Sample rings fill further when the collector is late, and in a longer run the dynamic loader earns
# its lines.
SLACK = Sizes(program=1500e3, ledger=1000e3, collector=3000e3, profile=400e3)
# Enough for a few flushes of the code cache.
TURNS = {"writable_constant": 5000, "writable": 4000, "protected_constant": 5000, "protected": 4000,
         "own_text": 4000, "mapped": 2000, "library": 400, "moving_libraries": 400}


def churn(way, turns):
    plugins = [build("growth/plugin.c", "-shared", "-fPIC", flag)
               for flag in ("-DFIRST", "-DOTHER")]
    return words(build("growth/churn.c", "-pthread"), way, turns, *plugins)


def has_contents(name):
    return Path(name).exists() and Path(name).stat().st_size > 0


def progress():
    return Progress(*struct.unpack("3q", Path("progress").read_bytes()))


def finished(way, turns, **options):
    result, measured = measure(*churn(way, turns), stdin=subprocess.DEVNULL, **options)
    assert result.returncode == 0, result.stderr
    assert_translated(measured)
    return measured


def assert_all_counted(measured):
    assert_counts(measured, {"flops_x87": progress().additions})
    by_module = by("module", "", "instructions")
    assert sum(by_module.values()) == values(measured)["instructions"]
    return by_module


def peak_bytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def with_unknown_libc():
    """An environment whose C library has another build id, and so no debug file. The collector
    reads a hot library's lines once a run is old enough, which is a matter of time."""
    libc = Path(run("cc", "-print-file-name=libc.so.6").stdout.strip())
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", libc).stdout)[1]
    Path("libc").mkdir(exist_ok=True)
    Path("libc/libc.so.6").write_bytes(
        libc.read_bytes().replace(bytes.fromhex(build_id), bytes.fromhex(build_id)[::-1]))
    return os.environ | {"LD_LIBRARY_PATH": str(Path("libc").resolve())}


def sizes(mode, way, turns, ledger_root):
    # The simulation's models take their memory at its first burst, which is a matter of time.
    *prefix, dashes = run_prefix(mode)
    with started([*prefix, "--simulate=off", dashes, *churn(way, turns)],
                 env=with_unknown_libc()) as launcher:
        program = peak_bytes(read_number(launcher))
        await_round(ledger_root)
        ledger = sum(path.stat().st_blocks * 512 for path in ledger_root.glob("*/*.ledger"))
        collector = peak_bytes(collector_of(launcher))
        launcher.stdin.close()
        assert launcher.wait(60) == 0
    return Sizes(program, ledger, collector, Path("run.fathom").stat().st_size)


def assert_bounded(mode, way, turns, ledger_root):
    few, many = (sizes(mode, way, n, ledger_root) for n in (turns, 10 * turns))
    assert all(b <= a + slack for a, b, slack in zip(few, many, SLACK)), (few, many)


@pytest.mark.parametrize("way", list(TURNS) if SOAK else
                         ["writable", "own_text", "mapped", "moving_libraries"])
@pytest.mark.unsanitized
def test_dropped_code_is_counted_and_takes_no_memory(way, ledger_root):
    assert_bounded("exact", way, TURNS[way], ledger_root)
    measured = report("run.fathom")
    assert_translated(measured)
    by_module = assert_all_counted(measured)
    if way == "own_text":
        generated = by("function", "/churn", "instructions")["patched"]
    else:
        generated = by_module.get("[generated]", 0)
    assert generated == progress().generated_instructions


@pytest.mark.unsanitized
def test_libraries_take_no_memory_without_the_translator(ledger_root):
    assert_bounded("off", "moving_libraries", 2000, ledger_root)


def test_libraries_keep_their_names_and_lines():
    measured = finished("moving_libraries", 2000)
    assert by("function", "/plugin", "flops_x87") == {"first_work": 3000, "other_work": 5000}
    lines = [commented_line("growth/plugin.c", comment) for comment in ("first", "other")]
    assert by("line", "/plugin", "flops_x87") == dict(zip(lines, (3000, 5000)))
    loops = {loop["function"]: (loop["entries"], loop["iterations"]) for loop in measured["loops"]}
    assert (loops["first_work"], loops["other_work"]) == ((1000, 3000), (1000, 5000))


@pytest.mark.parametrize("mode", SOURCES)
def test_samples_name_the_library_that_was_there(mode):
    _, trees = sample(mode, *churn("busy_library", 5000), stdin=subprocess.DEVNULL,
                      flags=["--sample-rate=1000"])
    samples = collections.Counter()
    for row in trees.times:
        samples[row.path[-1:]] += row.samples
    assert samples["first_work", ] > 20
    assert samples["other_work", ] + samples["[unknown]", ] <= samples["first_work", ] / 10


@pytest.mark.parametrize("way", ["protected", "moving_libraries", *["mapped"] * SOAK])
def test_other_threads_run_sleep_and_take_signals(way):
    by_module = assert_all_counted(finished(f"crowded-{way}", 2 * TURNS[way]))
    assert by_module["[generated]"] == progress().generated_instructions


def test_packed_counters_of_an_idle_thread():
    assert_all_counted(finished("idle_thread", 3))


def test_a_forked_child_counts_only_its_own():
    measured = finished("forked-writable_constant", 12000)
    assert [values(process)["flops_x87"] for process in measured["processes"]] == [6000, 6000]


def test_children_that_start_while_their_parent_flushes():
    # On one CPU the parent runs on, and its children wait.
    one_cpu = {min(os.sched_getaffinity(0))}
    measured = finished("forking", 8000, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert measured["complete"] and len(measured["processes"]) == 81
    assert assert_all_counted(measured)["[generated]"] == progress().generated_instructions


@only_in_soak("stepping up to a flush takes long")
def test_equal_to_single_stepping():
    command = words(build("growth/churn.c", "-pthread", "-static"), "forked-protected", 2400)
    expected = stepped_counts("--child", *command, stdin=subprocess.DEVNULL)
    _, measured = measure(*command, stdin=subprocess.DEVNULL)
    assert_counts(measured["processes"][-1], expected)


def test_regions():
    result, measured = measure(build("growth/marked.c", "-pthread", *WITH_LIBRARY))
    expected = [sum(column) for column in
                zip(*(map(int, line.split()) for line in result.stdout.splitlines()))]
    regions = by_label(measured)
    assert [count(regions[label], "flops_x87") for label in ("turn", "all")] == expected


@pytest.mark.parametrize("seed", range(300 if SOAK else 4))
def test_counts_survive_a_kill(seed):
    most_in_a_turn = 61
    with started(run_prefix("exact") + churn("writable", 10**9)) as launcher:
        wait_until(lambda: has_contents("progress") and progress().turns > 5000)
        time.sleep(random.Random(seed).uniform(0, 0.01))
        os.killpg(launcher.pid, signal.SIGKILL)
    wait_until(lambda: has_contents("run.fathom"))
    counted = values(report("run.fathom"))["flops_x87"]
    assert 0 <= counted - progress().additions <= most_in_a_turn
    assert by("module", "[[]generated]", "flops_x87") == {"[generated]": counted}


@pytest.mark.parametrize("mode", ["exact", "off"])
@pytest.mark.unsanitized
def test_short_threads_share_a_row(mode, ledger_root):
    assert_bounded(mode, "threads", 1200, ledger_root)
    assert query("SELECT sum(coalesce(stands_for, 1)) FROM thread") == [(12001,)]
    assert "12,001 threads" in fathom("report", "run.fathom").stdout
    if mode == "exact":
        assert_all_counted(report("run.fathom"))


@pytest.mark.parametrize("mode", SOURCES)
def test_short_threads_keep_their_samples_and_a_long_one_its_row(mode):
    _, trees = sample(mode, *churn("uneven_threads", 2000), stdin=subprocess.DEVNULL,
                      flags=["--sample-rate=1000"])
    (long,) = [thread for thread in trees.threads if thread.name == "long"]
    shared = {thread.id for thread in trees.threads if thread.name.endswith("short threads")}
    assert {row.thread for row in trees.under("run_long")} == {long.id}
    # On a busy machine, some of these wait for so long that they are no longer short.
    assert trees.cpu("run_briefly") > 0.05
    assert shared & {row.thread for row in trees.under("run_briefly")}
    if mode == TRANSLATED:
        threads = report("run.fathom")["processes"][0]["threads"]
        assert [count(row, "flops_x87") for row in threads if row["name"] == "long"] == [1000]
