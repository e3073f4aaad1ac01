"""hpmcount: HPM's options and layout."""

import os
import platform
import re
from pathlib import Path

import pytest
from harness import BUILD, build, run
from pytest import approx

HPMCOUNT = BUILD / "bin" / "hpmcount"
EVENTS = "CYC INST_CMPL TLB_MISS ST_CMPL LD_CMPL FPU0_CMPL FPU1_CMPL EXEC_FMA".split()
METRICS = [
    "Utilization rate",
    "Avg number of loads per TLB miss",
    "Load and store operations",
    "Instructions per load/store",
    "MIPS",
    "Instructions per cycle",
    "HW Float points instructions per Cycle",
    "Floating point instructions + FMAs",
    "Float point instructions + FMA rate",
    "FMA percentage",
    "Computation intensity",
]


def values(report):
    """The first word after each title, before the notes. Events go by their names."""
    lines = re.findall(r"^ (\S.*?) *: +(\S+)", report.split("\n Notes\n")[0], re.M)
    return {re.sub(r"^(PM_\w+) .*", r"\1", title): value for title, value in lines}


def events(report):
    return [title for title in values(report) if title.startswith("PM_")]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the translator")
def test_without_a_pmu_all_eleven_metrics_are_there():
    program = build("findings.c", "-fno-tree-vectorize", "-lm")
    result = run(build("deny_perf.c"), HPMCOUNT, program, "triad",
                 env=os.environ | {"FATHOM_BURST_SPEED": "2"})
    assert (result.returncode, result.stderr) == (0, "")
    flops = int(result.stdout.split()[0])
    shown = values(result.stdout)

    assert len(shown) == 1 + 15 + 8 + 11
    assert list(shown)[-19:] == [f"PM_{event}" for event in EVENTS] + METRICS
    assert [title for title in list(shown)[-19:] if shown[title] == "n/a"] == []
    assert re.findall(r"^ (\w+|\S.*?)(?: \(.*\))? *:.* \(estimate\)$", result.stdout, re.M) == [
        "PM_CYC", "PM_TLB_MISS", *(METRICS[i] for i in (1, 5, 6))]
    assert shown["Number of IPC messages sent"] == "n/a"
    assert int(shown["PM_FPU0_CMPL"]) + int(shown["PM_FPU1_CMPL"]) == flops

    wall = float(shown["Total execution time (wall clock time)"])
    cpu = sum(float(shown[f"Total amount of time in {mode} mode"]) for mode in ("user", "system"))
    assert float(shown["Utilization rate"]) == approx(100 * cpu / wall, abs=0.01)
    assert float(shown["Floating point instructions + FMAs"]) == approx(flops / 1e6, abs=0.001)
    assert float(shown["Float point instructions + FMA rate"]) == approx(flops / wall / 1e6, 1e-4)
    assert "n/a" in result.stdout.split("\n Notes\n")[1]
    assert list(Path().iterdir()) == []


def test_the_file_gets_the_programs_pid_and_the_status_passes_through():
    result = run(HPMCOUNT, "-o", "out", "sh", "-c", "echo $$; exit 3")
    assert result.returncode == 3
    assert [path.name for path in Path().iterdir()] == [f"out.{int(result.stdout)}"]
    assert "Utilization rate" in values(Path(f"out.{int(result.stdout)}").read_text())


def test_options_after_the_program_are_its_own():
    assert run(HPMCOUNT, "echo", "-h", "-s").stdout.startswith("-h -s\n")


def test_an_event_with_no_counterpart_says_so():
    report = run(HPMCOUNT, "-s", "4", "true").stdout
    assert len(events(report)) == 8 and values(report)["PM_FXU0_PROD_RESULT"] == "n/a"
    assert "no counterpart" in report


def test_numbers_name_events_by_their_place():
    report = run(HPMCOUNT, "-e", "1,35,9,5,5,12,9,0", "true").stdout
    assert events(report) == [f"PM_{EVENTS[i]}" for i in (1, 6, 3, 4, 5, 0, 7, 2)]


def test_help():
    result = run(HPMCOUNT, "-h")
    assert result.returncode == 0 and all(f"  -{letter} " in result.stdout for letter in "hose")


@pytest.mark.parametrize(
    "options, cause",
    [
        (["-s", "9"], "unknown event set"),
        (["-e", "999"], "999"),
        (["-e", "1,,2"], "empty"),
        (["-e", "PM_CYK"], "PM_CYC"),
        (["-o", "missing/out"], "No such file"),
        (["-z"], "unknown option -z"),
    ],
)
def test_a_mistake_stops_it_before_the_program_starts(options, cause):
    result = run(HPMCOUNT, *options, "echo", "started")
    assert (result.returncode, result.stdout) == (125, "")
    assert cause in result.stderr


def test_a_missing_program_gives_127():
    result = run(HPMCOUNT, "./missing")
    assert (result.returncode, result.stdout) == (127, "")
