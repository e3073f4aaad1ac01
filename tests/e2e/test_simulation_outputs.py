"""What rests on the simulation and the clock: cycles, regions, phases, text, mem, diff and top."""

import functools
import json
import os
import re
import sqlite3
import tempfile
from pathlib import Path

from pytest import approx

from exact_checks import needs_cpu, values
from harness import BUILD, build, fathom, measure, report, run
from made_job import MadeJob, ns
from made_profile import SECOND, MadeProfile, assert_fits_one_screen, text
from marking import WITH_LIBRARY, by_label
from older_tools import Hwpcreport, Perfhpm, event_list, linked, needs_perfsuite
from replayed_machines import Machine
from running import needs_translator, run_prefix
from watching import counted, stepped, value, work, worker

pytestmark = [needs_translator, needs_cpu("avx2")]

SHAPES = "32K:8,256K:8,2M:16"
CACHES = f"--caches={SHAPES}"
IN_FULL = {"FATHOM_SIMULATE": "full", "FATHOM_CACHES": SHAPES}
LINE, LINES, SWEEPS = 64, (4 << 20) // 64, 2500


def regions():
    return build("simulation/regions.c", *WITH_LIBRARY)


def patterns():
    return build("simulation/patterns.c", "-mavx2", "-pthread")


@functools.cache
def swept():
    """The profile of one run with bursts, which lasts as long as the tests, and its report."""
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "run.fathom")
    result = fathom("run", "-q", "-o", path, CACHES, regions(), "sweeps", SWEEPS)
    assert result.returncode == 0, result.stderr
    return path, report(path), folder


def clock_of(path):
    sql = "SELECT value FROM calibration WHERE name = 'clock_hz'"
    return sqlite3.connect(path).execute(sql).fetchone()[0]


def test_cycles_are_the_program_s_own_time_by_the_clock_at_every_level():
    path, whole, _ = swept()
    (process,) = whole["processes"]
    scopes = [whole, process, process["threads"][0], by_label(whole)["reading"]]
    timed = [(scope, scope["cpu_seconds"] - scope["simulation_seconds"]) for scope in scopes]
    timed += [(whole[table][0], whole[table][0]["self_seconds"])
              for table in ("functions", "loops", "lines")]
    assert whole["simulation_seconds"] > 0
    for scope, seconds in timed:
        cycles, ipc = scope["counts"]["cycles"], scope["metrics"]["ipc"]
        assert cycles["value"] == approx(seconds * clock_of(path), rel=1e-4)
        assert ipc["value"] == approx(values(scope)["instructions"] / cycles["value"])
        assert cycles["estimate"] and ipc["estimate"] and cycles["source"] == "sampled"
    assert whole["metrics"]["utilization_percent"]["source"] == "kernel"


def test_each_host_has_its_own_clock():
    made = MadeProfile()
    made.add("host", name="other")
    for host, hertz in (1, 2e9), (2, 3e9):
        made.add("calibration_figure", host=host, name="clock_hz", value=hertz)
        process = made.process(pid=host)
        made.thread(process)
        made.db.execute("UPDATE process SET host = ? WHERE id = ?", [host, process])
    whole = report(made.path)
    assert [values(scope)["cycles"] for scope in (*whole["processes"], whole)] == [2e9, 3e9, 5e9]


def test_regions_get_their_misses_from_the_bursts():
    found = by_label(swept()[1])
    for label, lines in ("reading", LINES), ("updating", LINES), ("all", 2 * LINES):
        misses = found[label]["counts"]["l1d_misses"]
        assert misses["value"] == approx(SWEEPS * lines, rel=0.15), label
        assert (misses["source"], misses["estimate"]) == ("simulated", True)
    assert values(found["cached"])["l1d_misses"] < 0.05 * SWEEPS * LINES


def test_a_full_simulation_gives_regions_their_analytic_counts_and_no_cycles():
    _, whole = measure(regions(), "sweeps", 3, flags=["--simulate=full", CACHES])
    counts = values(by_label(whole)["updating"])
    assert [counts[name] for name in ("l1d_misses", "l2_misses", "llc_misses")] == approx(
        3 * [3 * LINES], abs=20)
    assert counts["dram_write_bytes"] == approx(3 * LINES * LINE, abs=20 * LINE)
    assert values(by_label(whole)["cached"])["l1d_misses"] == approx(3 * 256, abs=20)
    assert "full simulation" in whole["counts"]["cycles"]["reason"]


def test_stretches_and_phases_that_bursts_cover_have_the_run_s_rate_of_misses():
    # A stretch has a burst or two, so they stand for it only if the program is alike throughout.
    repeats = 20000
    _, whole = measure(patterns(), repeats, "reading", flags=[CACHES])
    rate = repeats * LINES / values(whole)["instructions"]
    # Each line misses both levels. On a busy machine, only the long bursts, which give L2, see
    # enough of any one stretch.
    for parts, fewest in (whole["series"], 2), (whole["phases"], 1):
        covered = [(counts[name], counts["instructions"]) for counts in map(values, parts)
                   for name in ("l1d_misses", "l2_misses") if counts[name] is not None]
        assert len(covered) >= fewest
        misses, instructions = map(sum, zip(*covered))
        assert misses == approx(rate * instructions, rel=0.3)


def test_stretches_and_phases_of_a_full_simulation_add_up_to_the_run():
    repeats = 200
    _, whole = measure(patterns(), repeats, "reading", flags=["--simulate=full", CACHES])
    for parts in whole["series"], whole["phases"]:
        assert sum(values(part)["l1d_misses"] or 0 for part in parts) == approx(
            repeats * LINES, rel=0.02)


def test_a_long_burst_is_no_slow_phase():
    made = MadeProfile()
    made.thread(made.process())
    in_burst = [8 <= stretch < 12 for stretch in range(20)]
    for quantity, usual, slowed in (("instructions", 1e8, 1e7), ("cpu_seconds", 0.1, 0.1),
                                    ("simulation_seconds", 0, 0.1)):
        series = made.add("series", host=1, quantity=made.quantity(quantity), source="kernel")
        for stretch, is_slowed in enumerate(in_burst):
            made.add("series_point", series=series, value=slowed if is_slowed else usual,
                     start_ns=SECOND + stretch * SECOND // 10,
                     end_ns=SECOND + (stretch + 1) * SECOND // 10)
    assert len(report(made.path)["phases"]) == 1
    made.db.execute("DELETE FROM series_point WHERE series = 3")
    assert [phase["kind"] for phase in report(made.path)["phases"]] == ["fast", "slow", "fast"]


def test_calls_that_bursts_slow_are_set_apart_and_a_true_outlier_is_kept():
    calls = 40000
    _, whole = measure(regions(), "steady", calls)
    step, tiny = by_label(whole)["step"], by_label(whole)["tiny"]
    slowed, slowed_ns = sqlite3.connect("run.fathom").execute(
        "SELECT slowed_calls, slowed_ns FROM region_time ORDER BY wall_ns - max_ns DESC").fetchone()
    assert 0 < slowed < calls / 4 and slowed_ns / slowed > 2e9 * step["min_seconds"]
    assert step["min_seconds"] <= step["mean_seconds"] <= step["max_seconds"]
    assert tiny["max_seconds"] >= 0.195 and tiny["stddev_seconds"] >= 0.195 / calls**0.5


def test_a_region_s_deviation_leaves_out_the_slowed_calls():
    made = MadeProfile()
    thread = made.thread(made.process())
    made.add("region_time", region=made.add("region", label="step"), thread=thread, calls=5,
             wall_ns=580, exclusive_ns=580, recursive_ns=0, min_ns=10, max_ns=116,
             squared_ns=2 * (10**2 + 30**2), pair_ns=0, overhead_ns=0, left_open=0,
             slowed_calls=1, slowed_ns=500)
    assert report(made.path)["regions"][0]["stddev_seconds"] == approx(10e-9)


def test_waits_in_bursts_are_no_imbalance():
    job = MadeJob(2, sample_period_ns=None)
    for rank, seconds in enumerate((0.02, 0.22)):
        job.call(rank, [("main", 5)], "MPI_Barrier", "barrier", seconds, calls=10000)
    assert [finding["kind"] for finding in report(job.path)["findings"]] == ["load_imbalance"]
    job.db.execute("UPDATE site_time SET slowed_calls = 200, slowed_ns = total_ns - ?",
                   [ns(0.0196)])
    whole = report(job.path)
    assert whole["findings"] == whole["uneven_lines"] == []
    assert whole["sites"][0]["seconds"] == approx(0.24)


def test_operations_that_fall_into_bursts_are_set_apart():
    measure(build("simulation/meeting.c", "-fopenmp"),
            env=os.environ | {"OMP_WAIT_POLICY": "passive"})
    calls, slowed, shortest, mean, longest = sqlite3.connect("run.fathom").execute(
        "SELECT calls, slowed_calls, min_ns, total_ns / calls, max_ns FROM site_time"
        " ORDER BY calls DESC, slowed_calls DESC").fetchone()
    assert 0 < slowed < calls / 2 and shortest <= mean <= longest + 1


def test_the_text_marks_what_was_simulated_and_says_what_that_cost():
    path, whole, _ = swept()
    summary = text(path, "--summary")
    assert_fits_one_screen(summary.rpartition("More:")[0])
    cost = 100 * whole["simulation_seconds"] / whole["cpu_seconds"]
    assert f"Simulated, for {cost:.0f}% of the CPU time: accesses miss L1 ~" in summary
    assert re.search(r"Estimated from CPU time at [\d.]+ GHz: ipc ~", summary)
    for title in "function", "line", "loop", "region":
        assert f"Misses by {title} (simulated" in text(path)
    assert re.search(r"~\S+ +update 8 B +strided +16 +50% +regions.c:", text(path, "--loops"))


def test_diff_gates_on_a_full_simulation_and_on_no_estimate():
    for name, repeats, caches in ("a", 2, SHAPES), ("b", 3, SHAPES), ("c", 2, "32K:8,256K:8,8M:16"):
        fathom("run", "-q", "-o", name, "--simulate=full", f"--caches={caches}", patterns(),
               repeats, "reading")

    def judged(before, after, rule):
        result = fathom("diff", before, after, "--fail-if", rule)
        return result.returncode, result.stderr

    assert judged("a", "a", "llc_misses>+0%")[0] == 0
    assert judged("a", "b", "function:reading:llc_misses>+49%")[0] == 1
    assert judged("a", "b", "function:reading:llc_misses>+51%")[0] == 0
    sampled = swept()[0]
    for before, after, name, cause in (("a", "c", "llc_misses", "different caches"),
                                       (sampled, sampled, "l1d_mpki", "--simulate=full"),
                                       (sampled, sampled, "ipc", "estimate from CPU time")):
        status, message = judged(before, after, f"{name}>+5%")
        assert status == 2 and cause in " ".join(message.split())


def test_mem_simulates_a_program_where_there_are_no_controllers():
    machine = Machine(0, 6, 0x3F)
    result = machine.fathom("mem", "--", "sh", "-c", "cat; exit 3", input="its own\n")
    assert (result.returncode, result.stdout) == (3, "its own\n")
    assert "simulated" in result.stderr
    assert "no memory controllers" in " ".join(result.stderr.split())
    result = machine.fathom("mem", "--json", "--simulate=full", CACHES, "--", patterns(), 20,
                            "writing")
    shown = json.loads(result.stdout)
    assert (shown["scope"], shown["source"]) == ("program", "simulated")
    assert [shown["total"][key] for key in ("read_bytes", "write_bytes")] == approx(
        2 * [20 * LINES * LINE], rel=0.01)


def test_a_program_without_a_launcher_chooses_the_simulation():
    result = run(regions(), "sweeps", 2, env=os.environ | IN_FULL | {"FATHOM_OUTPUT": "own"})
    assert "Simulated in full" in result.stderr
    assert values(by_label(report("own"))["updating"])["llc_misses"] == approx(2 * LINES, abs=20)
    result = run(regions(), "sweeps", 1, env=os.environ | {"FATHOM_SIMULATE": "fast"})
    assert result.returncode == 0 and "FATHOM_SIMULATE takes" in result.stderr


def test_a_section_of_libhpm_has_all_eleven_metrics():
    run(linked("sweep.c", "-lhpm"))
    section = Perfhpm().sections[1]
    assert [name for name, shown in section.items() if shown == "n/a"] == []
    assert "(estimate)" in section["PM_TLB_MISS"]
    assert 1 <= float(section["Avg number of loads per TLB miss"].split()[0])


@needs_perfsuite
def test_perfsuite_has_the_presets_of_the_caches():
    expected = {"L1_DCM": 2, "L1_LDM": 1, "L1_STM": 1, "L1_DCH": 6, "L2_DCR": 1, "L2_DCW": 1,
                "L3_DCA": 2, "L3_LDM": 1, "L3_STM": 1, "L3_TCM": 2}
    Path("events").write_text(event_list(*(f"PAPI_{name}" for name in expected)))
    run(BUILD / "bin/psrun", "-c", "events", patterns(), 20, "reading", "writing",
        env=os.environ | IN_FULL)
    shown = Hwpcreport("*.xml")
    assert shown.counts == approx(
        {f"PAPI_{name}": 20 * LINES * times for name, times in expected.items()}, rel=0.03)
    assert {(event.get("source"), event.get("estimate"))
            for event in shown.root.iter("hwpcevent")} == {("simulated", "yes")}


def read_presets(names, *arguments, **variables):
    """What the program reads of its own counts, as lines of numbers."""
    Path("events").write_text(event_list(*(f"PAPI_{name}" for name in names)))
    result = run(linked("presets.c", "-lpshwpc", "-lhpm"), *arguments,
                 env=os.environ | {"PS_HWPC_CONFIG": "events", **variables})
    assert result.returncode == 0, result.stderr
    return [[int(word) for word in line.split()] for line in result.stdout.splitlines()]


@needs_perfsuite
def test_perfsuite_has_the_presets_of_branches_and_arithmetic():
    each_line = {"FAD_INS": 3, "FML_INS": 3, "VEC_DP": 1, "VEC_SP": 0.75, "BR_TKN": 1.25,
                 "BR_NTK": 0.75}
    first, second = read_presets(each_line)
    written = [Hwpcreport("out.*.xml").counts[f"PAPI_{name}"] for name in each_line]
    for counts, rounds in (first, 1), (second, 2), (written, 2):
        expected = [rounds * LINES * times for times in each_line.values()]
        assert counts[:4] == expected[:4]
        assert counts[4:] == approx(expected[4:], abs=6)  # the loop around the rounds


@needs_perfsuite
def test_a_program_reads_the_counts_of_a_full_simulation_and_no_others():
    names = "L1_DCM", "L2_DCM", "L3_TCM", "L2_DCH"
    first, second = read_presets(names, **IN_FULL)
    assert first == approx([LINES] * 3 + [0], abs=100)
    assert second == approx([2 * LINES] * 3 + [0], abs=100)
    assert second == approx(list(Hwpcreport("out.*.xml").counts.values()), abs=20)
    assert read_presets(names, FATHOM_SIMULATE="sampled") == [[-1] * 4] * 2
    # The fourth event of HPM's set 3 is PM_LD_MISS_L1.
    (gained,) = read_presets((), "libhpm", HPM_EVENT_SET="3", **IN_FULL)
    assert gained[3] == approx(LINES, abs=100)


def test_top_fills_the_cache_columns_of_a_simulated_job():
    options = run_prefix("exact")
    command = [*options[:2], "--caches=32K:8,64K:8,128K:16", *options[2:]]
    with worker(*command, work()) as job:
        with stepped("-p", job.pid) as top:
            job.do("chase=0.3")
            # On a busy machine, a thread may be off its CPU through several bursts.
            filled = {}
            for _ in range(40):
                top.step()
                job.do("chase=0.4")
                task = top.task(job.pid)
                filled |= {column: task for column in ("l1cmiss", "vllchit")
                           if value(task, column) is not None}
                if len(filled) == 2:
                    break
    assert value(filled["l1cmiss"], "l1cmiss") > 60 and value(filled["vllchit"], "vllchit") < 20
    for column, task in filled.items():
        assert task["metrics"][column]["source"] == "simulated"
        assert task["metrics"][column]["estimate"]
    task = filled["vllchit"]
    assert counted(task, "llc_misses") > 0 and task["counts"]["cycles"]["estimate"]
