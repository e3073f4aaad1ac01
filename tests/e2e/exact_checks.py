"""What the tests of the translator share."""

import functools
import json
import os
import re
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, build, measure, run
from soak import SOAK

BROKEN = 99  # the exit status of a scenario whose own check fails


@functools.cache
def cpu_has(*features):
    return set(features) <= set(Path("/proc/cpuinfo").read_text().split())


def needs_cpu(*features):
    return pytest.mark.skipif(not cpu_has(*features), reason=f"this CPU lacks one of {features}")


def values(scope):
    """The counts of a report, process, thread or function, without their sources."""
    return {name: reading["value"] for name, reading in scope["counts"].items()}


def assert_translated(report):
    assert report["processes"]
    for process in report["processes"]:
        assert process["translated"] and not process["native_reason"], process["native_reason"]
    assert report["counts"]["instructions"]["source"] == "exact"


def assert_counts(scope, expected):
    counts = values(scope)
    assert {name: counts[name] for name in expected} == expected


HOT_PATHS = {"FATHOM_HOT_PATHS": "eager"}
# How to run code as it is outside a burst of simulation, on hot paths, inside a burst, and going
# from one to the other some thousand times a second: the flags, and what to add to the environment.
BURSTS = {
    "default": (("--counters=exact",), {}),
    "on_hot_paths": (("--counters=exact",), HOT_PATHS),
    "in_a_burst": (("--simulate=full",), {}),
    "switching": (("--simulate=sampled",), {"FATHOM_BURST_SPEED": "100", **HOT_PATHS}),
}
# For long programs. Switching runs all kinds of code, and the ways between them.
FEW_BURSTS = list(BURSTS) if SOAK else ["switching"]


def assert_same_as_native(*command, bursts="default", **options):
    """Gives the native result and the report, once output and status are seen to be equal."""
    flags, variables = BURSTS[bursts]
    if variables:
        options["env"] = {**options.get("env", os.environ), **variables}
    native = run(*command, **options)
    result, report = measure(*command, flags=flags, **options)
    assert result.stderr == native.stderr
    assert result.stdout == native.stdout
    assert result.returncode == native.returncode
    return native, report


def scenarios(*sources):
    """The source, name and work of each scenario; see scenario.h."""
    return [(source, name, int(work)) for source in sources for name, work
            in re.findall(r"SCENARIO\((\w+), (\d+)\)", (PROGRAMS / "exact" / source).read_text())]


def stepper():
    classifier = sorted((ROOT / "src/isa/x86").glob("classify*.c"))
    return build("exact/single_step.c", f"-I{ROOT}/src", *classifier,
                 ROOT / "src/isa/class.c", "-lZydis")


def stepped_counts(*command, **options):
    """Every exact quantity of a program, found by single-stepping it."""
    result = run(stepper(), "stepped.json", *command, timeout=600, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(Path("stepped.json").read_text())
