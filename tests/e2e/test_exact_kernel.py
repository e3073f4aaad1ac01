"""The translator's own masks, mappings and lock do not show in the program."""

import pytest

from exact_checks import assert_counts, assert_same_as_native, assert_translated
from harness import build
from running import needs_translator
from test_exact_programs import BROKEN, scenarios

pytestmark = needs_translator


def run_scenario(source, name):
    program = build(f"exact/{source}", "-pthread", "-Wl,-z,execstack")
    native, measured = assert_same_as_native(program, name, timeout=60)
    assert native.returncode != BROKEN, native.stdout
    return measured


@pytest.mark.parametrize("source, name, work", scenarios("kernel_edges.c"))
def test_stays_translated(source, name, work):
    measured = run_scenario(source, name)
    assert_translated(measured)
    assert_counts(measured, {"flops_x87": work})


@pytest.mark.parametrize("source, name, _", scenarios("leaving.c"))
def test_goes_native(source, name, _):
    measured = run_scenario(source, name)
    assert any(process["native_reason"] for process in measured["processes"])
