"""The cycles of loops in a real program, against the latencies that their chains must have."""

import platform

import pytest
from harness import build, commented_line, fathom, measure, report
from pytest import approx
from running import needs_translator, query

pytestmark = [
    needs_translator,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the model knows x86-64 alone"),
]


def loop_at(whole, comment):
    line = commented_line("chains.c", comment)
    (loop,) = [loop for loop in whole["loops"]
               if loop["line"] == line and loop["file"].endswith("chains.c")]
    return loop


def test_a_chain_takes_its_latency_by_the_model_and_by_the_clock():
    _, whole = measure(build("chains.c"))
    figures = dict(query("SELECT name, value FROM calibration"))
    for comment, figure in ("divides", "divide_double.scalar"), ("chases", "load"):
        loop, latency = loop_at(whole, comment), figures[f"{figure}.latency"]
        assert loop["core_cycles_per_iteration"] == approx(latency, rel=0.02)
        assert loop["cycles_per_iteration"] == approx(latency, rel=0.5)


def test_without_the_code_s_bytes_the_model_gives_nothing():
    fathom("run", "-q", "-o", "run.fathom", "--counters=exact", "--no-source", build("chains.c"))
    loop = loop_at(report("run.fathom"), "divides")
    assert loop["core_cycles_per_iteration"] is None and loop["cycles_per_iteration"] > 1


def test_without_counts_only_the_model_gives_cycles():
    _, whole = measure(build("chains.c"), flags=("--counters=off",))
    ((latency,),) = query("SELECT value FROM calibration WHERE name = 'load.latency'")
    loop = loop_at(whole, "chases")
    assert loop["core_cycles_per_iteration"] == approx(latency, rel=0.02)
    assert loop["cycles_per_iteration"] is None


def test_the_simulation_shows_a_chain_through_two_pointers():
    _, whole = measure(build("chains.c"), "shift", flags=("--counters=exact", "--simulate=full"))
    figures = dict(query("SELECT name, value FROM calibration"))
    latency = figures["vector_store.scalar.latency"] + figures["multiply.scalar.latency"]
    assert loop_at(whole, "shifts")["core_cycles_per_iteration"] == approx(latency, rel=0.05)
