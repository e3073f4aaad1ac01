"""The translator against single-stepping under ptrace."""

import os
import shutil
import struct
import subprocess

import pytest

from exact_checks import (BURSTS, assert_counts, assert_translated, cpu_has, needs_cpu,
                          stepped_counts, values)
from harness import FATHOM, build, measure, report
from random_programs import build_random
from running import needs_translator
from soak import SOAK

pytestmark = needs_translator
needs_avx2 = needs_cpu("avx2", "fma", "bmi2")

# What random_main.S does for each tick of its timer.
PER_INTERRUPTION = {"instructions": 4, "loads": 2, "stores": 1, "load_bytes": 16, "store_bytes": 8,
                    "branches": 1}


def run_binary(*command, **options):
    result = subprocess.run(command, capture_output=True, timeout=120, **options)
    assert result.returncode == 0, result.stderr
    return result


def check_random_program(program, *arguments, bursts="default"):
    """Gives the number of times that the timer interrupted it."""
    expected = stepped_counts(program)
    flags, variables = BURSTS[bursts]
    result = run_binary(FATHOM, "run", "-q", "-o", "run.fathom", *flags, program, *arguments,
                        env=os.environ | variables)
    assert result.stdout == run_binary(program).stdout
    (interruptions,) = struct.unpack("Q", result.stderr)
    for name, amount in PER_INTERRUPTION.items():
        expected[name] += amount * interruptions
    measured = report("run.fathom")
    assert_translated(measured)
    assert_counts(measured, expected)
    return interruptions


@needs_avx2
@pytest.mark.parametrize("seed", range(600 if SOAK else 12))
def test_random_program(seed):
    check_random_program(build_random(seed, avx512=cpu_has("avx512bw", "avx512vl")))


@needs_avx2
@pytest.mark.parametrize("seed", range(1000, 1100 if SOAK else 1003))
def test_random_program_under_a_fast_timer(seed):
    assert check_random_program(build_random(seed, passes=12), "timer") > 0


@needs_avx2
@pytest.mark.parametrize("seed", range(4000, 4600 if SOAK else 4008))
def test_random_program_on_hot_paths(seed):
    check_random_program(build_random(seed, avx512=cpu_has("avx512bw", "avx512vl"), passes=8),
                         bursts="on_hot_paths")


@needs_avx2
@pytest.mark.parametrize("seed", range(5000, 5100 if SOAK else 5002))
def test_random_program_on_hot_paths_under_a_fast_timer(seed):
    assert check_random_program(build_random(seed, passes=12), "timer", bursts="on_hot_paths") > 0


@needs_avx2
@pytest.mark.parametrize("seed", range(2000, 2300 if SOAK else 2006))
def test_random_program_in_a_burst(seed):
    check_random_program(build_random(seed, avx512=cpu_has("avx512bw", "avx512vl")),
                         bursts="in_a_burst")


@needs_avx2
@pytest.mark.parametrize("seed", range(3000, 3100 if SOAK else 3002))
def test_random_program_in_a_burst_under_a_fast_timer(seed):
    assert check_random_program(build_random(seed, passes=12), "timer", bursts="in_a_burst") > 0


def check_program_with_libc(linking, in_child):
    # libc's string functions take longer ways across a boundary of alignment or the end of a page,
    # so the name is short, and is kept away from the top of the stack.
    shutil.copy(build("exact/sorting.c", linking, "-lm"), "s")
    environment = {"PADDING": "x" * 1000}
    command = ["./s", "fork"] if in_child else ["./s"]
    processes = []
    for _ in range(6):
        result, measured = measure(*command, env=environment)
        assert result.stdout == run_binary(*command).stdout.decode()
        assert_translated(measured)
        processes.append(measured["processes"][-1])
    # The stack's random place still changes a few native runs in a hundred by a few instructions.
    for _ in range(4):
        expected = stepped_counts(*["--child"] * in_child, *command, env=environment)
        if any(expected.items() <= values(process).items() for process in processes):
            return
    assert_counts(processes[0], expected)


def test_static_program_from_its_first_instruction():
    check_program_with_libc("-static", in_child=False)


@pytest.mark.parametrize("linking", ["-static-pie", "-no-pie", "-pie"] if SOAK else ["-pie"])
def test_forked_child(linking):
    """These programs begin by sorting their modules by address, and the translator's loader puts
    them in another order than the kernel does. A child is past that, and binds symbols lazily."""
    check_program_with_libc(linking, in_child=True)
