"""The time series of a run or a recording, and the phases that `report` finds in it."""

import random
import re
from pathlib import Path

import pytest
from pytest import approx

from harness import measure, report, run
from made_profile import SECOND, MadeProfile, text
from running import flops, needs_translator, query, run_prefix
from watching import skip_without_sampling, stepped, work, worker

pytestmark = pytest.mark.usefixtures("ledger_root")


def story(profile):
    """Each phase's kind and first function. A loaded machine may split one into several."""
    return " ".join(
        f"{phase['kind']}:{function['name']}"
        for phase in profile["phases"] for function in phase["functions"][:1]
    )


def assert_sleep_has_its_caller(profile):
    """The C library has frames of its own between the program and the call that blocks."""
    callers = [caller for phase in profile["phases"] for function in phase["functions"]
               if "sleep" in function["name"] and function["blocked_seconds"] > 0.01
               for caller in function["callers"]]
    longest = max(callers, key=lambda caller: caller["blocked_seconds"])
    assert "usleep(" in Path(longest["file"]).read_text().splitlines()[longest["line"] - 1]


@needs_translator
def test_a_run_that_alternates_input_and_arithmetic_has_those_phases():
    _, profile = measure(work(), "doubles=0.3", "calls=0.3", "floats=0.3", "sleep=0.5")
    planted = r"add_doubles .*slow:\w*read .*add_floats .*slow:\w*sleep"
    assert re.search(planted, story(profile))
    assert re.search("fast:add_", story(profile))
    assert not re.search(r"fast:\w*(read|sleep)", story(profile))
    assert profile["phase_basis"] == "flops"
    for parts in profile["phases"], profile["series"]:
        assert sum(map(flops, parts)) == approx(flops(profile), rel=1e-6)
        assert [part["start_seconds"] for part in parts[1:]] == [
            part["end_seconds"] for part in parts[:-1]
        ]
        assert parts[-1]["end_seconds"] == approx(profile["wall_seconds"], abs=0.05)
    sql = "SELECT sum(value) FROM time_series WHERE quantity = 'flops'"
    assert query(sql) == [(approx(flops(profile), rel=1e-6),)]
    assert re.search(r"^Phases .*slow .*sleep", text("run.fathom"), re.M | re.S)
    assert_sleep_has_its_caller(profile)


def test_without_counts_the_phases_are_those_of_cpu_time():
    _, profile = measure(work(), "doubles=0.3", "sleep=0.5", flags=["--counters=off"])
    assert profile["phase_basis"] == "cpu_seconds"
    assert re.search(r"fast:add_doubles .*slow:\w*sleep", story(profile))
    assert "turned off" in profile["phases"][0]["metrics"]["mflops"]["reason"]
    assert_sleep_has_its_caller(profile)


def test_a_function_that_blocks_for_many_callers_keeps_all_its_time():
    sleeps = "usleep(1000);\n" * 20
    Path("naps.c").write_text(
        f"#include <unistd.h>\nint main(void) {{ for (int i = 0; i < 20; i++) {{ {sleeps} }} }}")
    assert run("gcc", "-g", "naps.c", "-o", "naps").returncode == 0
    measure("./naps", flags=["--counters=off"])
    ((seconds,),) = query("SELECT sum(value) FROM time_series WHERE quantity = 'blocked_seconds'")
    assert seconds > 0.8 * 400 * 0.001
    lines = query("SELECT DISTINCT line FROM time_series JOIN locations ON location_id = caller_id"
                  " WHERE file LIKE '%naps.c'")
    assert len(lines) > 1 and all(2 <= line <= 21 for (line,) in lines)


@pytest.mark.parametrize("mode", [None, pytest.param("exact", marks=needs_translator)])
def test_a_recording_has_the_phases_and_totals_of_what_was_watched(mode):
    if not mode:
        skip_without_sampling()
    with worker(*(run_prefix(mode) if mode else []), work()) as job:
        with stepped("-o top.fathom -p", job.pid) as top:
            total = 0
            for steps in ["floats=0.1"] * 2 + ["sleep=0.1"] * 2 + ["floats=0.1"] * 2:
                total += job.do(steps)[0]
                top.step()
            top.finish()
    profile = report("top.fathom")
    busy = "".join("ib"[stretch["cpu_seconds"] > 0.005] for stretch in profile["series"])
    assert re.fullmatch("i*b+i+b+i*", busy)
    # On a loaded machine, either busy part may be slow beside the other.
    asleep = profile["series"][busy.index("bi") + 1]
    middle = (asleep["start_seconds"] + asleep["end_seconds"]) / 2
    assert [phase["kind"] for phase in profile["phases"]
            if phase["start_seconds"] <= middle < phase["end_seconds"]] == ["slow"]
    assert "fast:add_floats" in story(profile)
    assert profile["functions"][0]["name"] == "add_floats"
    assert [process["pid"] for process in profile["processes"]] == [job.pid]
    if mode:
        assert flops(profile) == approx(total, rel=0.001)
    elif profile["counts"]["instructions"]["value"] is None:
        assert (profile["phase_basis"], flops(profile)) == ("user_seconds", None)


def made(rates_by_host, step=SECOND):
    profile = MadeProfile()
    for host, rates in enumerate(rates_by_host, 1):
        if host > 1:
            profile.add("host", name=f"node{host}")
        quantity = profile.quantity("flops")
        series = profile.add("series", host=host, quantity=quantity, source="exact")
        # Each host has a clock of its own, and the later ones have longer stretches.
        for i, rate in enumerate(rates):
            start = host * (1000 * SECOND + i * step)
            times = dict(start_ns=start, end_ns=start + host * step)
            profile.add("series_point", series=series, value=rate * host, **times)
    return report(profile.path)


@pytest.mark.parametrize("seed", range(5))
def test_planted_phases_are_found_through_noise(seed):
    chance, rates, starts = random.Random(seed), [], []
    for level in [1e9, 0, 1e9, 2e8, 0, 1e9]:
        if rates:
            rates.append((rates[-1] + level) / 2)
        starts.append(len(rates))
        rates += [level * chance.uniform(0.8, 1.2) for _ in range(chance.randrange(3, 30))]
    phases = made([rates])["phases"]
    assert [phase["kind"] for phase in phases] == "fast slow fast slow slow fast".split()
    assert [phase["start_seconds"] for phase in phases] == approx(starts, abs=1.01)


def test_hosts_add_up_whatever_their_clocks_and_stretches():
    profile = made([[4e6, 4e6, 0, 0, 0, 0], [2e6, 0]])
    assert [part["metrics"]["mflops"]["value"] for part in profile["series"]] == approx(
        [6, 6, 0, 0, 0, 0]
    )
    assert [phase["kind"] for phase in profile["phases"]] == ["fast", "slow"]


def test_a_profile_without_a_series_says_so():
    profile = made([])
    assert (profile["phase_basis"], profile["phases"], profile["series"]) == (None, [], [])
    assert "no time series" in text("made.fathom", "--phases")
