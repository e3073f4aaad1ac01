"""A signal at any inserted instruction leaves registers, flags and counts exact."""

import os

import pytest

from exact_checks import HOT_PATHS, assert_translated, cpu_has, needs_cpu
from harness import FATHOM, report, run
from random_programs import MUCH_CODE
from running import needs_translator
from signal_injection import build_target, check_injections, tracer_commands
from soak import SOAK

pytestmark = [needs_translator, needs_cpu("avx2")]

NO_BREAKPOINTS = 77
IN_BURST = ("--simulate=full", "--caches=1K:2,2K:2,4K:2")


def check_target(target, flags, every, tracked=False, real_calls=False, hot_paths=False):
    commands = tracer_commands(FATHOM, target, 1 if SOAK else 40, every, flags)
    environment = os.environ | (HOT_PATHS if hot_paths else {})
    native, injected = (run(*command, timeout=1800, env=environment) for command in commands)
    if injected.returncode == NO_BREAKPOINTS:
        pytest.skip(injected.stderr)
    assert (native.returncode, injected.returncode) == (0, 0), native.stderr + injected.stderr
    measured = report("run.fathom")
    check_injections(native.stdout, injected.stdout, measured, tracked, every, real_calls,
                     hot_paths)
    assert_translated(measured)


@pytest.mark.parametrize("layout, tracked, in_burst, real_calls", [
    ("low", False, False, False), ("high", True, False, True), ("high", False, True, False),
    *([("high", False, False, False), ("high", True, False, False), ("low", False, False, True)]
      if SOAK else []),
])
def test_signal_at_every_instruction(layout, tracked, in_burst, real_calls):
    target = build_target(layout, *(["-mavx512bw"] if cpu_has("avx512bw") else []),
                          *(["-DTRACKED"] if tracked else []), *(MUCH_CODE if real_calls else []))
    # Traced code is several times as long, and each child clears its own caches.
    every = 37 if in_burst and not SOAK else 1
    check_target(target, IN_BURST if in_burst else ("--simulate=off",), every, tracked, real_calls)


@pytest.mark.parametrize("layout, tracked, real_calls", [
    ("low", True, True), ("high", False, False),
    *([("low", False, False), ("high", True, True)] if SOAK else []),
])
def test_signal_on_a_hot_path(layout, tracked, real_calls):
    target = build_target(layout, "-DONLY_HOT_PATHS", *(["-DTRACKED"] if tracked else []),
                          *(MUCH_CODE if real_calls else []))
    check_target(target, ("--simulate=off",), 1, tracked, real_calls, hot_paths=True)


def test_signal_while_an_allocation_is_followed():
    check_target(build_target("high", "-DONLY_ALLOCATOR"), IN_BURST, 1 if SOAK else 17)
