"""Idle threads take little memory and none of the collector's work, and lose no counts by it."""

import os
import signal
import time
from pathlib import Path

from calling_contexts import Trees
from harness import FATHOM, build
from marking import WITH_LIBRARY, in_both_modes
from running import (await_round, collector_of, needs_translator, query, read_number, run_prefix,
                     started, wait_until)

FUNCTIONS, FUNCTIONS_PER_THREAD = 24_000, 60
MOST_BYTES, SAMPLE_BYTES = 100_000, 32 << 10


def program(*flags):
    return build("idle_threads.c", "-pthread", *flags)


def start(mode, count, rounds, *flags):
    return started([*run_prefix(mode), program(*flags), str(count), str(rounds)])


def finish(launcher):
    launcher.communicate()
    assert launcher.returncode == 0


def field(path, name):
    (line,) = [line for line in Path(path).read_text().splitlines() if line.startswith(name)]
    return int(line.split()[1])


def ledger_size(ledgers):
    return 512 * sum(path.stat().st_blocks for path in ledgers.glob("*/*.ledger"))


def memory(pid, ledgers):
    return 1024 * field(f"/proc/{pid}/status", "RssAnon:") + ledger_size(ledgers)


def memory_of_none(mode, ledgers):
    with start(mode, 0, 1) as launcher:
        used = memory(read_number(launcher), ledgers)
        finish(launcher)
    return used


def expected_flops(count, rounds):
    return sorted([FUNCTIONS] + [(n + 1) * FUNCTIONS_PER_THREAD * rounds for n in range(count)])


def flops_by_thread():
    """A report of so many functions would take seconds."""
    return [value for value, in query("SELECT value FROM readings WHERE quantity = 'flops' "
                                      "AND thread_id IS NOT NULL ORDER BY value")]


@in_both_modes
def test_memory_after_each_round_of_work(mode, ledger_root):
    before = memory_of_none(mode, ledger_root)
    with start(mode, 100, 2) as launcher:
        for _ in range(2):
            assert memory(read_number(launcher), ledger_root) - before < 100 * MOST_BYTES
            launcher.stdin.write(b"\n")
        finish(launcher)
    assert mode == "off" or flops_by_thread() == expected_flops(100, 2)


@in_both_modes
def test_the_room_for_samples_is_given_back(mode, ledger_root):
    # Simulation would add records of its own.
    command = [FATHOM, "run", "-q", "-o", "run.fathom", f"--counters={mode}", "--simulate=off",
               program(), "16", "1"]
    with started(command) as launcher:
        read_number(launcher)
        before = ledger_size(ledger_root)
        finish(launcher)
    with started(command, env=os.environ | {"SPIN": "1"}) as launcher:
        read_number(launcher)
        wait_until(lambda: ledger_size(ledger_root) - before < 16 * SAMPLE_BYTES)
        finish(launcher)
    assert not query("SELECT * FROM notes WHERE kind IN ('warning', 'partial')")


@needs_translator
def test_counts_of_idle_threads_outlive_a_kill():
    with start("exact", 20, 3) as launcher:
        read_number(launcher)
        launcher.stdin.write(b"\n")
        os.kill(read_number(launcher), signal.SIGKILL)
        launcher.wait()
    assert flops_by_thread() == expected_flops(20, 2)


@needs_translator
def test_a_region_that_is_open_while_its_thread_is_idle():
    with start("exact", 20, 3, "-DWITH_REGIONS", *WITH_LIBRARY) as launcher:
        finish(launcher)
    assert flops_by_thread() == expected_flops(20, 3)
    found = query("SELECT value FROM region_counts WHERE label = 'life' AND quantity = 'flops' "
                  "AND thread_id IS NOT NULL ORDER BY value")
    assert [value for value, in found] == expected_flops(20, 3)[:-1]


@in_both_modes
def test_the_collector_does_not_read_them(mode):
    count = 200
    with start(mode, count, 1) as launcher:
        read_number(launcher)
        calls = f"/proc/{collector_of(launcher)}/io"

        def reads_in_a_while():
            before = field(calls, "syscr:")
            time.sleep(0.5)
            return field(calls, "syscr:") - before

        wait_until(lambda: 0 < reads_in_a_while() < count)
        finish(launcher)


@in_both_modes
def test_a_short_spell_of_work_between_two_waits_is_noticed(mode, ledger_root):
    with start(mode, 20, 2) as launcher:
        for _ in range(2):
            read_number(launcher)
            await_round(ledger_root)
            time.sleep(0.4)
            await_round(ledger_root)
            launcher.stdin.write(b"\n")
        finish(launcher)
    trees = Trees("run.fathom")
    assert min(trees.off_cpu("wait_in_even_round"), trees.off_cpu("wait_in_odd_round")) > 20 * 0.5
