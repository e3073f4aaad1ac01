"""What a trace holds after filters, pauses, limits, deaths, full disks and damage."""

import os
import random
import signal
import sys
from pathlib import Path

import pytest

from harness import BUILD, FATHOM, build, fathom, measure, report, run
from launchers import notes_in
from marking import WITH_LIBRARY
from running import collector_of, query, read_number, started, state_of, wait_until
from tracing import SOURCES, alter, calls_in_profile


def marks():
    return build("trace/marks.c", *WITH_LIBRARY)


def traced(*arguments, flags=("--trace",)):
    return measure(marks(), *arguments, flags=flags)[1]


def test_an_untraced_run_has_no_trace():
    assert traced(5, flags=["--counters=off"])["trace"] is None


def test_a_program_with_nothing_to_trace_has_an_empty_one():
    assert measure("true", flags=["--trace"])[1]["trace"]["calls"] == 0


def test_all_calls_are_kept_and_nothing_is_translated_or_left_behind(ledger_root):
    assert traced(1_000_000)["trace"]["calls"] == calls_in_profile() == 1_000_011
    assert query("SELECT max(translated) FROM process") == [(0,)]
    assert os.listdir() == ["run.fathom"]
    assert not [path for path in ledger_root.rglob("*") if not path.is_dir()]


@pytest.mark.parametrize("flags, way, calls", [
    (["--trace"], "pause", 111),
    (["--trace-paused"], "pause", 10),
    (["--trace"], "fork", 121),
    (["--trace-only=step*"], "", 110),
    (["--trace-only=st?p*", "--trace-only=all", "--trace-skip=*one"], "", 11),
    (["--trace-skip=step"], "", 111),
])
def test_pauses_and_filters(flags, way, calls):
    assert traced(100, way, flags=flags)["trace"]["calls"] == calls


@pytest.mark.parametrize("language", ["fortran", "python"])
def test_other_languages_pause_too(language, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "lib" / "python"))
    program = ([sys.executable, SOURCES / "paused.py"] if language == "python"
               else [build("trace/paused.f90", *WITH_LIBRARY)])
    _, profile = measure(*program, flags=["--trace"])
    assert (profile["trace"]["calls"], calls_in_profile()) == (6, 10)


def test_at_its_limit_it_stops_and_the_profile_goes_on():
    profile = traced(500_000, flags=["--trace-limit=1M"])
    assert 0.8 * 2**20 < profile["trace"]["bytes"] <= 2**20
    assert 0 < profile["trace"]["calls"] < calls_in_profile() == 500_011
    assert profile["complete"]
    assert any("stopped at 1 MiB, since it reached its size limit" in n for n in notes_in(profile))


@pytest.mark.parametrize("size", ["", "0", "-1G", "12", "1X", "1MM", "nan", "1e30"])
def test_a_bad_limit_is_refused(size):
    result = fathom("run", f"--trace-limit={size}", "true")
    assert result.returncode == 125
    assert f"such as 500M or 2G, not '{size}'" in result.stderr


def test_it_survives_sigkill():
    assert traced(30_000, "kill")["trace"]["calls"] == 30_001


def test_it_is_recovered_after_the_collector_is_killed_too(ledger_root):
    command = [FATHOM, "run", "--trace", "-o", "run.fathom", marks(), "50000", "hold"]
    with started(command) as process:
        program = read_number(process)
        wait_until(lambda: any(path.stat().st_size for path in Path().glob(".fathom-trace-*")))
        collector = collector_of(process)
        for pid in process.pid, collector, program:
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: state_of(collector) == state_of(program) == "Z")
    result = fathom("recover")
    assert result.returncode == 0, result.stderr
    assert report("run.fathom")["trace"]["calls"] == 50_001
    assert not list(Path().glob(".fathom-trace-*"))


@pytest.mark.skipif(run("unshare", "-rm", "true").returncode != 0,
                    reason="a small disk needs user namespaces")
def test_a_full_disk_leaves_a_trace_up_to_there():
    os.mkdir("small")
    script = ('mount -t tmpfs -o size=5m none small && "$0" run -q --trace -o small/run.fathom "$1"'
              ' 1500000 && cp small/run.fathom .')
    result = run("unshare", "-rm", "sh", "-c", script, FATHOM, marks())
    assert result.returncode == 0, result.stderr
    profile = report("run.fathom")
    assert 50_000 < profile["trace"]["calls"] < calls_in_profile() == 1_500_011
    assert any("the disk had no more room" in note for note in notes_in(profile))


def test_a_damaged_trace_leaves_the_profile_readable():
    traced(2000)
    ((row, data), *_) = query("SELECT rowid, data FROM trace_chunk")
    chance = random.Random(8)
    for damaged in data[:100] + b"\xff" * 20, *(chance.randbytes(3000) for _ in range(10)):
        alter(f"UPDATE trace_chunk SET data = x'{damaged.hex()}' WHERE rowid = {row}")
        profile = report("run.fathom")
        assert len(profile["regions"]) == 3
        assert any("is damaged, and is read up to there" in note for note in notes_in(profile))
    alter("UPDATE trace_name SET thread = 99")
    profile = report("run.fathom")
    assert profile["trace"] is None
    assert any("a row of trace_name is impossible" in note for note in notes_in(profile))
