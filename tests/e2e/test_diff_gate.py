"""An instruction gate on real runs, on a machine that other work keeps busy."""

import json
import os
import platform
import subprocess

import pytest
from harness import build, fathom

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="exact counts need x86-64")

GATE = "instructions>+0.5%"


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
    result = fathom("diff", before, after, "--json", "--fail-if", GATE)
    return result.returncode, json.loads(result.stdout)


@pytest.mark.parametrize("flags", [(), ("-fopenmp",)], ids=["serial", "openmp"])
def test_twenty_runs_never_trip_the_gate_and_one_percent_more_always_does(busy_cpu, flags):
    program = build("compare/gate.c", *flags)
    slower = build("compare/gate.c", *flags, "-DSWEEPS=101")
    record("base", program)
    noise = []
    for _ in range(20):
        status, result = judge("base", record("same", program))
        assert status == 0, result["rules"]
        noise.append(abs(result["rules"][0]["change_percent"]))
        status, result = judge("same", record("slower", slower))
        assert status == 1, result["rules"]
        assert result["functions"][0]["name"] == "smooth"
        assert result["functions"][0]["change_percent"]["instructions"] == pytest.approx(1)
    print(f"largest change between runs of one binary: {max(noise):.4f}%")
