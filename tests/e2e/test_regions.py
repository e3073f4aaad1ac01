"""The figures of regions, against a model, planted delays and known work."""

import csv
import io
import os
import random
import signal
import statistics
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import FATHOM, build, fathom, measure, report, run
from marking import (WITH_LIBRARY, by_label, count, in_both_modes, line_of, marked, scenario,
                     threads_of, warnings)
from running import needs_translator, query, run_prefix

# The maximum and the deviation leave out the bursts of simulation, and the other times do not.
PLAIN_TIMES = ["--simulate=off"]


def random_script(seed):
    """Begins and ends that nest, recurse and overlap, and leave nothing open."""
    chance = random.Random(seed)
    opened, steps = [], []
    while len(steps) < 300 or opened:
        if len(steps) < 300 and (not opened or chance.random() < 0.5):
            verb, label = "b", chance.choice(["a", "b", "c", "a_label_of_two_chunks"])
            opened.append(label)
        else:
            verb, label = "e", opened.pop(-1 if chance.random() < 0.7 else 0)
        steps.append((chance.choice([verb, verb.upper()]), label, chance.randrange(20000)))
    return steps


def model(steps, earliest, latest):
    """For each label, the FLOPs and the bounds of each duration and of the two times."""
    flops, opened = Counter(), []
    calls, inclusive, exclusive = defaultdict(list), defaultdict(list), defaultdict(list)

    def bounds(first, last):
        return earliest[last] - latest[first], latest[last] - earliest[first]

    for now, (verb, label, additions) in enumerate(steps):
        if opened:
            exclusive[opened[-1][0]].append(bounds(now - 1, now))
        if verb in "bB":
            opened.append((label, now))
        else:
            call = [call for call in opened if call[0] == label][-1]
            opened.remove(call)
            calls[label].append(bounds(call[1], now))
            if all(other != label for other, _ in opened):
                inclusive[label].append(bounds(call[1], now))
        for each in {other for other, _ in opened}:
            flops[each] += additions
    return flops, calls, inclusive, exclusive


def is_within(seconds, bounds, combine):
    low, high = (combine(side) for side in zip(*bounds))
    return low * 0.999 - 50 <= seconds * 1e9 <= high * 1.001 + 50


@in_both_modes
@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_calls_agrees_with_a_model(mode, seed):
    steps = random_script(seed)
    script = "".join(f"{verb} {label} {additions}\n" for verb, label, additions in steps)
    output, regions, profile = scenario(mode, "script", input=script, flags=PLAIN_TIMES)
    earliest, latest = zip(*(map(int, line.split()) for line in output.splitlines()))
    flops, calls, inclusive, exclusive = model(steps, earliest, latest)
    assert regions.keys() == calls.keys() and not warnings(profile)
    for label, region in regions.items():
        assert region["calls"] == len(calls[label])
        assert is_within(region["wall_seconds"], inclusive[label], sum)
        assert is_within(region["exclusive_seconds"], exclusive[label], sum)
        assert is_within(region["min_seconds"], calls[label], min)
        assert is_within(region["max_seconds"], calls[label], max)
        assert is_within(region["mean_seconds"], calls[label], statistics.fmean)
        middles = [(low + high) / 2 for low, high in calls[label]]
        doubt = statistics.fmean(((high - low) / 2) ** 2 for low, high in calls[label]) ** 0.5
        expected = statistics.pstdev(middles)
        assert abs(region["stddev_seconds"] * 1e9 - expected) <= doubt + expected * 0.001
        assert (region["cpu_seconds"] or 0) <= region["wall_seconds"]
        assert count(region) == (flops[label] if mode == "exact" else None)


def most_cpu_seconds(output):
    """By the program's own clock. A hypervisor may steal a little without fathom's noticing."""
    own = {name: int(ns) / 1e9 for name, ns in map(str.split, output.splitlines())}
    return {name: max(1.3 * seconds, seconds + 0.002) for name, seconds in own.items()}


def assert_planted_cpu_times(output, regions):
    most = most_cpu_seconds(output)
    assert regions["sleep"]["wall_seconds"] >= 0.02
    assert regions["sleep"]["cpu_seconds"] < most["sleep"]
    for label in "burn", "both", "long":
        assert 0.0195 < regions[label]["cpu_seconds"] < most[label]
        assert regions[label]["cpu_seconds"] <= regions[label]["wall_seconds"]


@in_both_modes
def test_cpu_time_leaves_out_sleep(mode):
    assert_planted_cpu_times(*scenario(mode, "sleep_and_burn", flags=["--region-cpu-time"])[:2])


def without_perf(*words):
    result = run(build("deny_perf.c"), FATHOM, "run", "-q", "-o", "p", "--counters=off", *words)
    assert result.returncode == 0, result.stderr
    return result.stdout, by_label(report("p"))


def test_without_perf_events_short_regions_name_the_flag_for_cpu_time():
    output, regions = without_perf(marked(), "short_and_long")
    assert regions["short"]["cpu_seconds"] is None
    assert "--region-cpu-time" in regions["short"]["cpu_remedy"]
    assert 0.0048 < regions["long"]["cpu_seconds"] < most_cpu_seconds(output)["long"]
    assert_planted_cpu_times(*without_perf("--region-cpu-time", marked(), "sleep_and_burn"))


@in_both_modes
def test_threads_that_share_a_cpu_are_told_apart(mode):
    output, regions, _ = scenario(mode, "threads_on_one_cpu", flags=["--region-cpu-time"])
    threads = threads_of(regions["turn"])
    assert sorted(thread["calls"] for thread in threads) == [20, 60]
    for thread in threads:
        most = most_cpu_seconds(output)[str(thread["calls"])]
        assert 0.00049 * thread["calls"] < thread["cpu_seconds"] < most
        assert mode == "off" or count(thread) == 10 * thread["calls"]


@needs_translator
def test_openmp_threads_have_their_own_counts_in_every_format():
    _, regions, _ = scenario("exact", "openmp")
    share = regions["share"]
    assert (share["calls"], count(share)) == (3, 600)
    assert share["metrics"]["mflops"]["value"] == pytest.approx(600e-6 / share["wall_seconds"])
    assert share["file"].endswith("marked.c")
    assert (share["line"], share["end_line"]) == (line_of("pair begins"), line_of("pair ends"))
    table = fathom("report", "run.fathom", "--csv", "region_threads").stdout
    assert sorted(row["flops"] for row in csv.DictReader(io.StringIO(table))) == [
        "100", "200", "300"]
    assert query("SELECT value FROM region_counts WHERE quantity = 'flops' ORDER BY 1") == [
        (100,), (200,), (300,)]
    assert query("SELECT label, sum(calls), count(*) FROM region_times") == [("share", 3, 3)]
    assert "Regions by thread" in fathom("report", "run.fathom", "--regions").stdout


@in_both_modes
def test_brief_threads_and_their_destructors(mode):
    _, regions, profile = scenario(mode, "many_threads")
    calls = {label: (region["calls"], len(threads_of(region))) for label, region in regions.items()}
    assert calls == dict(brief=(100, 100), odd=(50, 50), even=(50, 50), destructor=(100, 100))
    assert not warnings(profile)
    assert mode == "off" or (count(regions["brief"]), count(regions["destructor"])) == (100, 200)


@in_both_modes
def test_labels_are_copied_and_may_be_many(mode):
    result = fathom("run", "-q", "-o", "run.fathom", f"--counters={mode}", marked(), "labels")
    assert result.returncode == 0
    assert dict(query("SELECT label, calls FROM region_times")) == {
        f"label {i}": 2 for i in range(2000)}
    flops = dict(query("SELECT label, value FROM region_counts WHERE quantity = 'flops'"))
    assert mode == "off" or flops == {f"label {i}": i % 7 * 2 for i in range(2000) if i % 7}


def test_long_labels_that_differ_in_their_last_byte_stay_apart():
    _, regions, _ = scenario("off", "long_labels")
    assert regions.pop("")["calls"] == 1
    assert len(regions) == 28 and "L" * 299999 + "b" in regions
    assert {region["calls"] for region in regions.values()} == {40}


@needs_translator
def test_deep_recursion_counts_its_work_once():
    _, regions, profile = scenario("exact", "deep", 50000, flags=PLAIN_TIMES)
    deep = regions["deep"]
    assert (deep["calls"], count(deep), warnings(profile)) == (50000, 50000, [])
    assert deep["exclusive_seconds"] == deep["wall_seconds"] == deep["max_seconds"]


def test_a_runaway_depth_is_counted_in_bounded_memory():
    _, regions, profile = scenario("off", "deep", 5000000)
    assert (regions["deep"]["calls"], regions["deep"]["open"]) == (5000000, False)
    (warning,) = warnings(profile)
    assert "is an end missing?" in warning
    assert profile["resources"]["max_rss_kb"]["value"] < 200_000  # all its calls would take 640 MB


@in_both_modes
def test_misuse_is_noted_once_with_its_place(mode):
    _, regions, profile = scenario(mode, "misuse")
    assert sorted(warnings(profile)) == sorted([
        f'marked.c:{line_of("stray end")}: an end with no begin on its thread: "never begun"'
        " (5 times)",
        f'marked.c:{line_of("null label")}: a null label (5 times)',
        f'marked.c:{line_of("left open")}: a region was left open: "forgotten"',
    ])
    assert {label: region["open"] for label, region in regions.items()} == dict(
        fine=False, forgotten=True)
    assert regions["forgotten"]["wall_seconds"] >= 0.02
    assert mode == "off" or count(regions["forgotten"]) == 40
    assert "(open) forgotten" in fathom("report", "run.fathom").stdout


@in_both_modes
def test_a_killed_program_keeps_its_regions(mode):
    _, regions, _ = scenario(mode, "killed", status=-signal.SIGKILL)
    assert {label: (region["calls"], region["open"]) for label, region in regions.items()} == dict(
        outer=(1, True), inner=(50, False), last=(1, True))
    parts = sum(region["exclusive_seconds"] for region in regions.values())
    assert parts == pytest.approx(regions["outer"]["wall_seconds"], abs=1e-7)
    if mode == "exact":
        assert [count(regions[label]) for label in ("outer", "inner", "last")] == [107, 100, 7]


@in_both_modes
def test_constructors_and_destructors(mode, monkeypatch):
    monkeypatch.setenv("AT_THE_EDGES", "1")
    _, regions, _ = scenario(mode, "nothing")
    assert {label: region["calls"] for label, region in regions.items()} == dict(
        constructor=1, destructor=1)


@in_both_modes
def test_a_forked_child_starts_from_zero(mode):
    _, regions, profile = scenario(mode, "forks")
    assert regions["around"]["calls"] == 1 and not warnings(profile)
    parent, child = regions["step"]["processes"]
    assert (parent["calls"], child["calls"]) == (2, 3)
    assert mode == "off" or (count(parent), count(child)) == (101, 3)


def skip_without_events(profile):
    reading = profile["counts"]["page-faults"]
    if reading["value"] is None:
        pytest.skip(reading["reason"])


@in_both_modes
def test_closing_every_descriptor_loses_nothing(mode):
    _, regions, profile = scenario(mode, "closes_descriptors", flags=["-e", "page-faults"])
    assert (regions["touch"]["calls"], regions["after"]["calls"]) == (1, 3)
    skip_without_events(profile)
    assert 600 <= count(regions["touch"], "page-faults") < 700


@in_both_modes
def test_signal_handlers_may_interrupt_the_calls(mode):
    output, regions, profile = scenario(mode, "interrupted")
    assert [regions["loop"]["calls"], regions["handler"]["calls"]] == [*map(int, output.split())]
    assert not warnings(profile)


@in_both_modes
def test_a_thread_reads_its_own_counts(mode):
    output, _, profile = scenario(mode, "direct_read",
                                  flags=["-e", "page-faults", "--simulate=off"])
    most_ns, flops, wall_ns, cpu_ns, faults, unknown = map(int, output.split())
    assert (flops, unknown) == (1234 if mode == "exact" else -1, -1)
    assert 9.9e6 < cpu_ns < min(1.5 * most_ns, wall_ns - 19e6)
    skip_without_events(profile)
    assert 100 <= faults < 150


@in_both_modes
def test_a_short_region_is_flagged_with_our_share(mode):
    _, regions, _ = scenario(mode, "short_and_long")
    short, long = regions["short"], regions["long"]
    assert short["pair_cost_seconds"] > 0 and short["overhead_percent"] > long["overhead_percent"]
    for region in short, long:
        assert region["short"] == (region["mean_seconds"] < 100 * region["pair_cost_seconds"])
    assert not long["short"]
    summary = fathom("report", "run.fathom", "--summary").stdout
    assert "a begin and end cost" in summary and ("too short" in summary) == short["short"]


def with_mount(mount, mode, *words):
    if run("unshare", "-rm", "true").returncode != 0:
        pytest.skip("mounts of its own need user namespaces")
    result = run("unshare", "-rm", "sh", "-c", f'{mount} && "$@"', "sh", *run_prefix(mode),
                 marked(), *words)
    assert result.returncode == 0, result.stderr
    return result.stdout, report("run.fathom")


@in_both_modes
def test_times_are_right_where_the_kernel_distrusts_the_tsc(mode, monkeypatch):
    monkeypatch.setenv("FATHOM_REGION_CPU_TIME", "1")
    Path("sources").write_text("hpet acpi_pm \n")
    mount = "mount --bind sources /sys/devices/system/clocksource/*/available_clocksource"
    output, profile = with_mount(mount, mode, "sleep_and_burn")
    assert_planted_cpu_times(output, by_label(profile))


def test_a_full_ledger_stops_nothing_and_is_reported(monkeypatch):
    os.mkdir("small")
    monkeypatch.setenv("FATHOM_LEDGER_DIR", os.path.abspath("small"))
    _, profile = with_mount("mount -t tmpfs -o size=896k none small", "off", "long_labels")
    assert not profile["complete"] and 20 <= len(profile["regions"]) < 29


@needs_translator
def test_neither_the_library_nor_the_dynamic_linker_is_counted():
    _, profile = measure(build("regions/lazy.c", "-Wl,-z,lazy", *WITH_LIBRARY))
    regions = by_label(profile)
    # At most the label's address, the call and the jump in the PLT.
    assert count(regions["inner"], "instructions") <= 3
    assert count(regions["outer"], "instructions") <= 3 * 3


def test_labels_stay_text():
    scenario("off", "odd_texts")
    assert "\033" not in fathom("report", "run.fathom").stdout
    table = fathom("report", "run.fathom", "--csv", "regions").stdout
    labels = [row["label"] for row in csv.DictReader(io.StringIO(table))]
    assert len(labels) == 2 and not any(label.startswith("=") for label in labels)


def test_a_label_may_begin_with_any_byte():
    scenario("off", "every_first_byte")
    assert query("SELECT count(*), min(calls), max(calls) FROM region_times") == [(256, 1, 1)]


@needs_translator
def test_counts_that_a_jump_from_a_handler_has_lost_are_not_zero():
    _, regions, _ = scenario("exact", "jumped_out")
    assert count(regions["after"]) in (1000, None)
