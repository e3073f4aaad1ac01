"""The roofline and the memory traffic in profiles and reports."""

import json
import sqlite3

import pytest
import replayed_machines as machines
from harness import BUILD, ROOT, build, fathom, measure, report
from made_profile import SECOND, MadeProfile, assert_fits_one_screen, named, table, text
from made_roofline import GIGA, add_roofs, add_traffic, made, work
from pytest import approx
from replayed_machines import LINE_RATE, Machine, needs_permission
from running import needs_translator


def point_of(profile, name="f"):
    return named(report(profile.path)["roofline"]["points"], name)


@pytest.mark.parametrize(
    "counts, bound, level, percent_of_roof, speedup",
    [
        (work(72, 100), "compute", None, 75, 48 / 36),
        (work(9, 8, bits=64, fused=0), "compute", None, 75, 48 / 4.5),
        (work(3, 8, bits=64, fused=0, divide_operations=2), "compute", None, 100, 32),
        (work(2.5, 30, data_in="memory"), "memory", "memory", 75, 80 / 15),
        (work(2.5, 30, data_in="L1"), "latency", None, 7.5, 200 / 15),
        (work(10, 120, data_in="L3"), "cache", "L3", 75, 200 / 60),
        (work(25, 300), "cache", "L1", 75, 200 / 150),
        (work(6, 80, bits=64), "cache", "L1", 80, 200 / 40),
        (work(0.25, 3, data_in="memory"), "latency", None, 7.5, 20 / 1.5),
    ],
)
def test_what_bounds_a_function(counts, bound, level, percent_of_roof, speedup):
    profile = made({"f": (2, counts)})
    point = point_of(profile)
    assert (point["bound"], point["level"]) == (bound, level)
    assert point["bytes_of"] == ("dram" if bound == "memory" else "core")
    assert point["flops_per_byte"] == approx(counts["flops"] / counts["load_bytes"])
    assert point["percent_of_peak"] == approx(100 * counts["flops"] / 2 / (48 * GIGA))
    assert point["percent_of_roof"] == approx(percent_of_roof, rel=0.001)
    assert point["most_speedup"] == approx(speedup)


def test_each_level_has_its_own_traffic_and_none_is_guessed():
    counts = work(2.5, 30, l1d_misses=20 / 64, l2_misses=10 / 64, dram_read_bytes=4,
                  dram_write_bytes=1)
    profile = made({"f": (1, counts), "g": (1, work(1.2, 15))})
    assert [(level["level"], level["source"], level["flops_per_byte"], level["percent_of_roof"])
            for level in point_of(profile)["levels"]] == [
        ("L1", "exact", approx(2.5 / 30), approx(15)), ("L2", "simulated", 2.5 / 20, None),
        ("L3", "simulated", 2.5 / 10, approx(12.5)), ("memory", "simulated", 2.5 / 5, approx(25))]
    assert point_of(profile, "g")["bound"] is point_of(profile, "g")["level"] is None
    assert "traffic of some level is unknown" in text(profile.path, "--roofline")


def test_busy_cores_share_the_memory_roof():
    profile = made({"f": (8, work(6, 72, data_in="memory"))}, cpu_seconds=8)
    roofline = report(profile.path)["roofline"]
    assert roofline["busy_cores"] == 4
    assert roofline["roofs"]["bytes_per_second"][-1]["per_busy_core"] == 10 * GIGA
    assert roofline["percent_of_machine_peak"] == approx(100 * 3 / 192)
    assert point_of(profile)["percent_of_roof"] == approx(90)


def test_single_precision_has_its_own_peak():
    point = point_of(made({"f": (2, work(96, 10, flops_sp=96))}))
    assert (point["precision"], point["percent_of_peak"]) == ("sp", approx(50))


def test_the_reports_give_the_share_of_peak_and_label_the_bytes():
    profile = made({"f": (1, work(36, 50)), "g": (1, work(1.2, 15, data_in="memory"))})
    summary = text(profile.path, "--summary")
    assert_fits_one_screen(summary)
    assert "Share of peak*: 39% of a busy core's 48.0 GFLOP/s" in summary
    assert "not DRAM bytes" in text(profile.path)
    assert named(table(profile.path, "roofline"), "f")["bound"] == "compute"


def test_without_roofs_it_says_how_to_get_them():
    profile = made({"f": (2, work(72, 100))}, roofs=False)
    whole = report(profile.path)
    assert "fathom peak" in whole["roofline"]["remedy"] and whole["findings"] == []
    point = point_of(profile)
    assert point["flops_per_byte"] == 0.72 and point["bound"] is point["percent_of_peak"] is None
    assert "run 'fathom peak'" in text(profile.path, "--roofline")
    assert "not recorded" in text(profile.path, "--memory")


def test_controllers_place_the_run_and_a_function_that_ran_alone():
    profile = made({"f": (1.8, {"flops": 3 * GIGA}), "g": (0.2, {"flops": GIGA})}, source="sampled")
    add_traffic(profile, [17, 17], background=1)
    run, alone, other = report(profile.path)["roofline"]["points"]
    assert (run["bytes_of"], run["dram_bytes"], run["estimate"]) == ("dram", 32 * GIGA, False)
    assert (alone["bound"], alone["estimate"]) == ("memory", True)
    assert alone["percent_of_roof"] == approx(80)
    assert other["flops_per_byte"] is other["bound"] is None and other["reason"]


def test_each_phase_gets_the_traffic_of_its_time():
    profile = made({"f": (1, work(1.2, 15)), "g": (1, work(1.2, 15))})
    add_traffic(profile, [16.5], background=0.25)

    def series(quantity, stretches, **owner):
        row = profile.add("series", host=1, quantity=profile.quantity(quantity), source="", **owner)
        for start, end, value in stretches:
            times = dict(start_ns=round(start * SECOND), end_ns=round(end * SECOND))
            profile.add("series_point", series=row, value=value, **times)

    series("dram_bytes", [(1, 1.5, 8e9), (1.5, 2, 8e9), (2, 3, 0.5e9)], device="memory")
    series("cpu_seconds", [(1, 1.25, 0.25), (1.25, 2, 0.75), (2, 3, 1)])
    series("cpu_seconds", [(1, 1.25, 0.25), (1.25, 2, 0.75)], function=1)
    series("cpu_seconds", [(2, 3, 1)], function=2)
    first, second = point_of(profile, "f"), point_of(profile, "g")
    assert (first["dram_bytes"], first["bound"]) == (approx(15.75e9), "memory")
    assert (second["dram_bytes"], second["bound"]) == (approx(0.25e9), None)


def test_noise_is_not_laid_on_the_program():
    profile = made({"f": (2, work(2.5, 30, data_in="L1"))})
    add_traffic(profile, [0.0015, 0.0001])
    assert (point_of(profile)["bytes_of"], point_of(profile)["bound"]) == ("core", "latency")
    assert "noise" in text(profile.path, "--summary") and "neven" not in text(profile.path)


def test_a_neighbour_s_traffic_is_not_laid_on_the_program():
    profile = made({"f": (2, work(72, 100))})
    add_traffic(profile, [100, 100])
    assert (point_of(profile)["bytes_of"], point_of(profile)["bound"]) == ("core", "compute")


def test_uneven_channels_above_the_background_are_reported():
    profile = made({"f": (2, work(2.5, 30))})
    add_traffic(profile, [25, 5])
    assert report(profile.path)["memory"][0]["sockets"][0]["uneven"]
    assert "uneven channels" in " ".join(text(profile.path, "--summary").split())


@pytest.mark.parametrize("damage", ["one_core = 0", "all_cores = -1", "host = 9", "cpus = 0"])
def test_impossible_roofs_are_refused(damage):
    profile = made({"f": (2, work(72, 100))})
    profile.db.execute(f"UPDATE roof SET {damage}")
    result = fathom("report", profile.path)
    assert result.returncode == 1 and "damaged" in result.stderr


@needs_permission
def test_a_run_stores_the_whole_machine_s_traffic():
    machine = machines.haswell(1)
    _, whole = measure("sleep", "0.3", flags=["--counters=off"], env=machine.environment)
    (memory,) = whole["memory"]
    assert memory["scope"] == "machine" and memory["seconds"] >= 0.3
    assert [c["channel"] for c in memory["channels"]] == [0, 1, 4, 5]
    assert memory["total"]["write_bytes_per_second"] == approx(4 * LINE_RATE, rel=0.05)
    assert "Memory traffic of the whole machine" in text("run.fathom", "--summary")
    assert text("run.fathom").count("#########") == len(table("run.fathom", "channels")) == 4
    (stored, over_time) = sqlite3.connect("run.fathom").execute(
        "SELECT sum(total_bytes), (SELECT sum(value) FROM time_series WHERE device = 'memory')"
        " FROM memory_channels"
    ).fetchone()
    assert stored == approx(over_time) == approx(memory["total"]["total_bytes"])


def test_a_run_without_controllers_stores_why():
    _, whole = measure("true", flags=["--counters=off"], env=Machine(0, 6, 0x3F).environment)
    (memory,) = whole["memory"]
    assert "no memory controllers" in memory["reason"]
    assert (memory["channels"], memory["total"], memory["verdict"]) == ([], None, None)


@needs_translator
@pytest.mark.skipif(not (BUILD / "libexec/fathom-machine").exists(), reason="built without hwloc")
def test_a_run_is_placed_against_the_cached_peak():
    peaks = json.loads(fathom("peak", "-d", "0.01", "--json").stdout)
    _, whole = measure(BUILD / "libexec/fathom/stream", 1 << 16, 15000, "plain")
    roofs = whole["roofline"]["roofs"]
    assert [r["one_core"] for r in roofs["bytes_per_second"]] == approx(
        [r["one_core"] for r in peaks["bytes_per_second"]]
    )
    triad = named(whole["roofline"]["points"], "stream_triad")
    assert triad["flops_per_byte"] == approx(1 / 12, rel=0.001) and triad["percent_of_peak"]


@needs_translator
def test_regions_are_placed_by_their_own_counts():
    library = (f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lfathom")
    measure(build("roofline_regions.c", *library))
    profile = MadeProfile()
    add_roofs(profile)
    profile.db.executescript("ATTACH 'run.fathom' AS run; INSERT INTO run.roof SELECT * FROM roof")
    points = report("run.fathom")["roofline"]["points"]
    for label, flops_per_byte in {"triad": 2 / 24, "power": 16 / 16}.items():
        point = named([point for point in points if point["kind"] == "region"], label)
        assert point["levels"][0]["flops_per_byte"] == approx(flops_per_byte, rel=0.001)
        assert point["percent_of_peak"] > 0
    assert "region triad" in text("run.fathom", "--roofline")
