"""Folded stacks, and the mistakes that all formats of `fathom export` share."""

import os
import re
from pathlib import Path

import pytest

from harness import FATHOM, build, fathom, measure, run
from made_profile import MadeProfile, Text
from test_recover import with_small_disk


def stacks(profile, *flags):
    result = fathom("export", profile, "--format=folded", *flags)
    assert (result.returncode, result.stderr) == (0, "")
    lines = [re.fullmatch(r"(.+) (\d+)", line).groups() for line in result.stdout.splitlines()]
    assert len(dict(lines)) == len(lines)
    return {frames: int(count) for frames, count in lines}


@pytest.fixture
def made():
    profile = MadeProfile()
    main = profile.location("main")
    solve = profile.location("solve")
    inlined = profile.location("dot", inlined_at=solve)
    for rank in range(2):
        process = profile.process(pid=100 + rank, rank=rank)
        first, second = profile.thread(process, 100 + rank), profile.thread(process, 200 + rank)
        profile.time(first, [main, inlined], cpu=0.25)
        profile.time(first, [main], cpu=0.01, off=0.5)
        profile.time(second, [main, inlined], cpu=0.125)
    profile.time(first, [], cpu=0.002)
    return profile.path


def test_stacks_sum_threads_and_show_inlined_calls(made):
    on_cpu = {"main": 20_000, "main;solve;dot": 750_000, "[no stack]": 2000}
    assert stacks(made) == on_cpu
    assert stacks(made, "--time=off-cpu") == {"main": 1_000_000}
    assert stacks(made, "--time=all") == on_cpu | {"main": 1_020_000}


def test_processes_and_threads_can_be_kept_apart(made):
    assert stacks(made, "--by=process")["rank_1;main;solve;dot"] == 375_000
    by_thread = stacks(made, "--by=thread")
    assert by_thread["rank_0;main thread;main;solve;dot"] == 250_000
    assert by_thread["rank_0;thread_200;main;solve;dot"] == 125_000


def test_names_cannot_break_a_line_or_pass_for_a_count():
    profile = MadeProfile()
    names = ["a;b\nc", Text(b"\xff\x1b"), "", "loop 12"]
    profile.time(profile.thread(profile.process()), map(profile.location, names), cpu=1)
    assert stacks(profile.path) == {r"a:b\x0ac;\xff\x1b;[unnamed];loop_12": 10**6}


def test_a_real_run_agrees_with_its_report():
    _, profile = measure(build("findings.c", "-lm"), flags=("--counters=off",))
    folded = stacks("run.fathom")
    for name in {function["name"] for function in profile["functions"]}:
        seconds = sum(row["self_seconds"] for row in profile["functions"] if row["name"] == name)
        own = sum(us for frames, us in folded.items() if frames.split(";")[-1] == name)
        assert own == pytest.approx(seconds * 1e6, abs=len(folded)), name
    assert any(";main;" in frames for frames in folded)


@pytest.mark.parametrize("form", ["otf2", "perfetto"])
def test_a_timeline_without_a_trace_names_the_flag(made, form):
    result = fathom("export", made, f"--format={form}", "-o", "out")
    assert result.returncode == 1 and "'fathom run --trace'" in result.stderr
    assert os.listdir() == [made]


@pytest.mark.parametrize("words, status, message", [
    ("made.fathom", 2, "choose --format=otf2"),
    ("made.fathom -f svg", 2, "one of otf2, perfetto, folded, not 'svg'"),
    ("made.fathom -f folded --time=idle", 2, "one of cpu, off-cpu, all"),
    ("made.fathom -f perfetto --by=thread", 2, "are for --format=folded"),
    ("made.fathom -f otf2", 2, "name a folder or NAME.otf2"),
    ("made.fathom -f folded -o ./made.fathom", 2, "the profile itself"),
    ("-f folded", 2, "name a profile"),
    ("missing.fathom -f folded", 1, "missing.fathom: No such file"),
    ("made.fathom -f folded -o .", 1, "Is a directory"),
    ("made.fathom -f folded -o no/folder", 1, "No such file"),
    ("made.fathom -f folded -o /dev/full", 1, "No space left"),
])
def test_a_mistake_is_named(made, words, status, message):
    result = fathom("export", *words.split())
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr
    assert os.listdir() == [made]


def test_a_run_with_no_samples_leaves_an_earlier_export_alone():
    Path("out").write_text("earlier")
    result = fathom("export", MadeProfile(sample_period_ns=None).path, "-f", "folded", "-o", "out")
    assert result.returncode == 1 and "the run was not sampled" in result.stderr
    assert Path("out").read_text() == "earlier" and len(os.listdir()) == 2


def test_a_full_disk_leaves_an_earlier_export_alone():
    profile = MadeProfile()
    profile.time(profile.thread(profile.process()), [profile.location("f" * 50_000)], cpu=1)
    export = f'"{FATHOM}" export made.fathom -f folded -o disk/out'
    result = with_small_disk("16k", f"echo earlier > disk/out; {export}; ls -A disk; cat disk/out")
    assert result.stdout == "out\nearlier\n" and "disk/out: No space left" in result.stderr


def test_fathom_itself_does_not_load_otf2():
    assert not re.search("otf2|open-trace", run("ldd", FATHOM).stdout)
