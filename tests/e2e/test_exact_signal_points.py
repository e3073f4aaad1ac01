"""A signal at any inserted instruction leaves registers, flags and counts exact."""

import pytest

from exact_checks import SOAK, assert_translated, cpu_has, needs_cpu
from harness import FATHOM, report, run
from running import needs_translator
from signal_injection import build_target, check_injections, tracer_commands

pytestmark = [needs_translator, needs_cpu("avx2")]

NO_BREAKPOINTS = 77


@pytest.mark.parametrize("layout, tracked, simulate", [
    ("low", False, "off"), ("high", False, "off"), ("high", True, "off"),
])
def test_signal_at_every_instruction(layout, tracked, simulate):
    target = build_target(layout, *(["-mavx512bw"] if cpu_has("avx512bw") else []),
                          *(["-DTRACKED"] if tracked else []))
    commands = tracer_commands(FATHOM, target, 1 if SOAK else 40, simulate)
    native, injected = (run(*command, timeout=1800) for command in commands)
    if injected.returncode == NO_BREAKPOINTS:
        pytest.skip(injected.stderr)
    assert (native.returncode, injected.returncode) == (0, 0), native.stderr + injected.stderr
    measured = report("run.fathom")
    check_injections(native.stdout, injected.stdout, measured, tracked)
    assert_translated(measured)
