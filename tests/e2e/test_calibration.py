"""The calibration: when it is measured, how it is kept, and what it gives."""

import json
import os
import platform
import re
import signal
import subprocess
import sys

import pytest
from harness import FATHOM, LONG_ENOUGH_TO_DIAGNOSE, build, fathom, measure, report, run
from launchers import ENVIRONMENT, job, measuring, needs, needs_hosts, over_two_hosts
from pytest import approx
from running import query


def figures(profile="run.fathom"):
    return dict(query("SELECT name, value FROM calibration", profile))


def long_run(output="run.fathom", command=LONG_ENOUGH_TO_DIAGNOSE):
    return [FATHOM, "run", "-q", "-o", output, "--counters=off", "--", *command]


def kept_file(folder):
    (file,) = [path for path in folder.rglob("calibration-*") if path.is_file()]
    return file


def entries(file):
    return {name: value for name, value in re.findall(r"(\S+) = (\S+)", file.read_text())}


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FATHOM_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_short_run_has_the_clock_and_measures_nothing_else(empty_cache):
    measure("true", flags=())
    assert list(figures()) == ["clock_hz"] and not empty_cache.exists()


def test_a_program_that_is_ended_by_a_signal_is_not_kept_waiting(empty_cache):
    script = LONG_ENOUGH_TO_DIAGNOSE[-1] + "\nimport os\nos.kill(os.getpid(), 15)"
    result = run(*long_run(command=[sys.executable, "-Sc", script]))
    assert result.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)
    assert list(figures()) == ["clock_hz"] and not empty_cache.exists()


def test_a_long_run_takes_the_kept_figures_and_has_roofs(machine_cache):
    before = kept_file(machine_cache).read_text()
    assert run(*long_run()).returncode == 0
    kept, found = entries(kept_file(machine_cache)), figures()
    if "finished = 0" in before:
        pytest.skip("the machine was too busy to be calibrated in two seconds")
    assert kept_file(machine_cache).read_text() == before
    assert len(found) > 30
    assert all(value == float(kept[name]) for name, value in found.items() if name != "clock_hz")
    if "memory.best_bandwidth" in found:
        roofs = report("run.fathom")["roofline"]["roofs"]["bytes_per_second"]
        assert (roofs[-1]["level"], roofs[-1]["one_core"]) == (
            "memory", approx(found["memory.best_bandwidth"]))


def test_the_figures_agree_with_a_program_s_own_measurements():
    own = json.loads(run(build("machine_costs.c")).stdout)
    run(*long_run())
    found = figures()
    cycle_ns = 1e9 / found["clock_hz"]
    assert found["system_call_ns"] == approx(own["system_call_ns"], rel=0.5)
    if platform.machine() == "x86_64":
        for name in "integer_multiply", "divide_double.scalar", "load":
            assert found[f"{name}.latency"] * cycle_ns == approx(own[f"{name}_ns"], rel=0.3)
        assert found["integer.latency"] == 1 and 2 <= found["issue_width"] <= 16
    latencies = [found[key] for level in ("L1", "L2", "L3", "memory")
                 if (key := f"{level}.latency_ns") in found]
    assert latencies == sorted(latencies)


def test_jobs_that_end_together_replace_a_damaged_file_once(machine_cache):
    file = kept_file(machine_cache)
    file.write_text(re.sub(r"(?m)^system_call_ns = ", r"\g<0>7777", file.read_text()))
    jobs = [subprocess.Popen(long_run(f"{number}.fathom")) for number in range(2)]
    assert [process.wait() for process in jobs] == [0, 0]
    kept = entries(file)
    assert kept["attempts"] == "1" or kept["finished"] == "0"
    assert not kept["system_call_ns"].startswith("7777")
    assert all(figures(f"{number}.fathom").get("system_call_ns", 0) < 7777 for number in range(2))


def test_a_cache_that_cannot_be_written_has_a_stand_in(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("FATHOM_CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    result = fathom(*long_run()[1:])
    assert (result.returncode, result.stderr) == (0, "")
    kept = entries(kept_file(tmp_path / "tmp" / f"fathom-cache-{os.geteuid()}"))
    assert figures()["system_call_ns"] == float(kept["system_call_ns"])


@needs_hosts
@needs("mpich")
def test_one_node_of_a_job_has_the_figures_and_all_have_their_clock(open_input):
    command = job("around", over_two_hosts(2), measuring("-q"), *LONG_ENOUGH_TO_DIAGNOSE)
    assert run(*command, env=os.environ | ENVIRONMENT).returncode == 0
    counts = dict(query("SELECT host, count(*) FROM calibration GROUP BY host"))
    ((first,),) = query("SELECT host FROM processes WHERE rank = 0")
    assert counts.pop(first) > 30 and set(counts.values()) == {1}
