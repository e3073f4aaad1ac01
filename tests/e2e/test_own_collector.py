"""A program that links libfathom and runs with no launcher."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, report, run
from older_tools import await_end, files, linked, needs_exact_counts

UNHARMED = "1 1 1 1 0\n"


@pytest.fixture
def program(ledger_root, monkeypatch):
    monkeypatch.setenv("FATHOM_COUNTERS", "off")
    return linked("own_collector.c", "-lfathom")


def calls(profile="own_collector.fathom"):
    return {region["label"]: region["calls"] for region in report(profile)["regions"]}


@pytest.mark.parametrize("scenario", ["watchful", "adopting"])
@pytest.mark.parametrize("counters", ["off", pytest.param("exact", marks=needs_exact_counts)])
def test_is_unseen_and_done_at_exit(program, ledger_root, monkeypatch, scenario, counters):
    monkeypatch.setenv("FATHOM_COUNTERS", counters)
    result = run(program, scenario)
    assert (result.returncode, result.stdout) == (3, UNHARMED)
    assert "fathom report own_collector.fathom" in result.stderr
    assert not list(ledger_root.iterdir())
    profile = report("own_collector.fathom")
    assert (profile["exit_status"], profile["complete"]) == (3, True)
    assert profile["command"] == [str(program), scenario]
    assert calls() == {"work": 1, "late": 1}
    flops = {region["counts"]["flops"]["value"] for region in profile["regions"]}
    assert flops == {100 if counters == "exact" else None}


def test_as_the_first_process_of_a_container(program):
    contained = "unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"
    if run(*contained, "true").returncode != 0:
        pytest.skip("namespaces cannot be made here")
    assert run(*contained, program, "watchful").stdout == UNHARMED
    assert calls() == {"work": 1, "late": 1}


def test_profile_outlives_a_kill(program, ledger_root):
    assert run(program, "killed").returncode == -9
    await_end(ledger_root)
    profile = report("own_collector.fathom")
    assert (profile["exit_status"], profile["complete"]) == (None, False)
    assert calls() == {"work": 1}


@pytest.mark.parametrize("scenario", ["quick", "out_of_descriptors", "moves"])
def test_profile_after_other_ends(program, ledger_root, scenario):
    run(program, scenario)
    await_end(ledger_root)
    assert calls() == {"work": 1}


def test_variables_stand_for_options(program, monkeypatch):
    monkeypatch.setenv("FATHOM_OUTPUT", "named.fathom")
    monkeypatch.setenv("FATHOM_QUIET", "1")
    monkeypatch.setenv("FATHOM_EVENTS", "page-faults")
    assert run(program, "moves").stderr == ""
    assert "page-faults" in report("named.fathom")["counts"]


@pytest.mark.parametrize("name", ["COUNTERS", "SET", "EVENTS", "SAMPLE_RATE"])
def test_wrong_variable_is_named_and_loses_nothing(program, monkeypatch, name):
    monkeypatch.setenv(f"FATHOM_{name}", "nonsense")
    result = run(program, "moves")
    assert result.returncode == 0 and "'nonsense'" in result.stderr
    assert calls() == {"work": 1}


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("FATHOM_DISABLE", "1", ""),
        ("FATHOM_OUTPUT", "no/such/folder", "not measured: cannot write"),
        ("FATHOM_LEDGER_DIR", "no/such/folder", "not measured: cannot make a ledger folder"),
    ],
)
def test_runs_unmeasured(program, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    result = run(program, "watchful")
    assert (result.returncode, result.stdout, files()) == (3, UNHARMED, [])
    assert message in result.stderr and result.stderr.count("\n") == bool(message)


def test_library_without_its_command(program, monkeypatch):
    Path("lib").mkdir()
    shutil.copy(BUILD / "lib" / "libfathom.so.1", "lib")
    monkeypatch.setenv("LD_LIBRARY_PATH", "lib")
    result = run(program, "watchful")
    assert (result.returncode, result.stdout) == (3, UNHARMED)
    assert f"not measured: cannot start {Path.cwd()}/bin/fathom" in result.stderr


def test_long_ledger_path(program, ledger_root, monkeypatch):
    folder = ledger_root / ("long" * 40)
    folder.mkdir()
    monkeypatch.setenv("FATHOM_LEDGER_DIR", str(folder))
    assert "fathom report" in run(program, "moves").stderr


def test_summary_into_a_closed_pipe(program):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([program, "moves"], stderr=writer, timeout=60)
    os.close(writer)
    assert result.returncode == 0 and calls() == {"work": 1}


def test_without_standard_descriptors(program):
    assert run("sh", "-c", '"$0" moves <&- >&- 2>&-', program).returncode == 0
    assert calls() == {"work": 1}
