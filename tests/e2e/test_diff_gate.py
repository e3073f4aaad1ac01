"""An instruction gate on real runs, on a machine that other work keeps busy."""

import json
import os
import subprocess

import pytest
from harness import build, fathom
from marking import WITH_LIBRARY
from running import needs_translator
from soak import SOAK

pytestmark = needs_translator

GATES = "--fail-if=instructions>+0.5%", "--fail-if=region:sweeps:instructions>+0.5%"


@pytest.fixture
def busy_cpu():
    """All that the test starts shares two CPUs with a loop that never sleeps."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:2])
    with subprocess.Popen(["timeout", "300", "sh", "-c", "while :; do :; done"]) as hog:
        yield
        hog.terminate()
    os.sched_setaffinity(0, allowed)


def record(path, *command):
    environment = {**os.environ, "OMP_NUM_THREADS": "2"}
    result = fathom("run", "-q", "--counters=exact", "-o", path, *command, env=environment)
    assert result.returncode == 0, result.stderr
    return path


def judge(before, after):
    result = fathom("diff", before, after, "--json", *GATES)
    return result.returncode, json.loads(result.stdout)


def gate_program(*flags):
    return build("compare/gate.c", "-fopenmp", *WITH_LIBRARY, *flags)


@pytest.mark.unsanitized
def test_many_runs_never_trip_the_gate_and_one_percent_more_always_does(busy_cpu):
    record("base", gate_program())
    noise = []
    for _ in range(20 if SOAK else 2):
        status, result = judge("base", record("same", gate_program()))
        assert status == 0, result["rules"]
        noise.append(abs(result["rules"][0]["change_percent"]))
        status, result = judge("same", record("slower", gate_program("-DSWEEPS=101")))
        assert [rule["outcome"] for rule in result["rules"]] == ["met", "met"] and status == 1
        assert result["functions"][0]["name"] == "smooth"
        assert result["functions"][0]["change_percent"]["instructions"] == pytest.approx(1)
    print(f"largest change between runs of one binary: {max(noise):.4f}%")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="libgomp does not spin on one CPU")
def test_a_region_in_which_threads_spin_is_judged_only_by_its_flops(monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "active")
    record("a", gate_program())
    record("b", gate_program("-DSWEEPS=101"))
    for rule, status in ("sweeps:instructions", 1), ("all:flops", 1), ("all:instructions", 2):
        result = fathom("diff", "a", "b", "--fail-if", f"region:{rule}>+0.5%")
        assert result.returncode == status, result.stderr
    assert "spin-waiting" in result.stderr
