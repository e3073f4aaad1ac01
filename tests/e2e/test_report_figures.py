"""What `fathom report` derives from profiles whose contents are known."""

import pytest
from harness import report
from made_profile import SECOND, MadeProfile, assert_fits_one_screen, named, table, text
from pytest import approx


@pytest.fixture
def made():
    return MadeProfile()


def test_json_has_the_fixed_keys(made):
    process = made.process()
    made.reading("flops", 8, process=process, thread=made.thread(process))
    made.count(made.location("main"), flops=8)
    result = report(made.path)
    assert set(result) >= {
        *"format command exit_status complete wall_seconds resources counts metrics".split(),
        *"processes regions functions sites findings".split(),
    }
    assert set(result["counts"]) >= {
        *"instructions cycles loads stores load_bytes store_bytes flops flops_dp flops_sp".split(),
        *"fma_instructions fma_operations vector_instructions".split(),
    }
    assert set(result["metrics"]) >= {
        *"mflops mips ipc fma_percent avg_vector_length vector_op_percent".split(),
        *"load_balance parallel_efficiency".split(),
    }
    assert set(result["processes"][0]) >= {"pid", "rank", "host", "counts", "metrics", "threads"}
    assert set(result["functions"][0]) >= set("name file self_seconds total_seconds counts".split())
    assert (result["regions"], result["sites"], result["command"]) == ([], [], ["./a.out"])
    assert result["counts"]["flops"] == {"value": 8, "source": "exact"}
    assert result["counts"]["cycles"]["value"] is None and result["counts"]["cycles"]["reason"]


def test_counts_add_up_exactly_beyond_a_double(made):
    values = {101: [2**60 + 1, 2], 102: [4]}
    for pid, counts in values.items():
        process = made.process(pid)
        for tid, count in enumerate(counts):
            made.reading("flops", count, process=process, thread=made.thread(process, tid))
    result = report(made.path)
    assert result["counts"]["flops"]["value"] == 2**60 + 7
    assert [p["counts"]["flops"]["value"] for p in result["processes"]] == [2**60 + 3, 4]
    assert named(table(made.path, "counts"), "flops")["value"] == str(2**60 + 7)
    assert f"{2**60 + 7:,}" in text(made.path, "--counts")


def test_a_native_process_is_named_and_makes_the_sum_partial(made):
    made.reading("flops", 6 * 10**6, process=made.process(101))
    native = made.process(102, "/usr/bin/sudo", translated=0)
    made.add("note", process=native, kind="native", message="it is set-uid")
    result = report(made.path)
    assert result["counts"]["flops"] == {"value": 6 * 10**6, "source": "exact", "partial": True}
    assert result["metrics"]["mflops"] == dict(
        value=3.0, source="exact", partial=True, translated=True
    )
    assert result["processes"][1]["counts"]["flops"] == {"value": None, "reason": "it is set-uid"}
    summary = text(made.path, "--summary")
    assert "Ran natively: sudo (pid 102): it is set-uid" in summary
    assert "3.00+ MFLOP/s*" in summary and "translated" in summary


@pytest.mark.parametrize("kinds, partial", [(["daemon"], False), (["daemon", "native"], True)])
def test_a_daemon_that_was_counted_to_the_runs_end_leaves_the_run_whole(made, kinds, partial):
    daemon = made.process()
    made.reading("flops", 5, process=daemon, partial=1)
    for kind in kinds:
        made.add("note", process=daemon, kind=kind, message="so it is")
    result = report(made.path)
    assert result["processes"][0]["counts"]["flops"]["partial"]
    assert ("partial" in result["counts"]["flops"]) == partial


def test_a_metric_inherits_absence_source_and_estimate():
    made = MadeProfile(counters="hardware")
    made.process(translated=0)
    made.reading("instructions", 300, "hardware")
    made.reading("cycles", 100, "hardware", estimate=1)
    made.reading("flops", None, None, reason="the counter is busy", remedy="stop the watchdog")
    result = report(made.path)
    assert result["metrics"]["ipc"] == {"value": 3.0, "source": "hardware", "estimate": True}
    absent = {"value": None, "reason": "the counter is busy", "remedy": "stop the watchdog"}
    assert result["metrics"]["mflops"] == result["processes"][0]["counts"]["flops"] == absent
    assert result["processes"][0]["counts"]["cycles"]["value"] is None
    assert named(table(made.path, "metrics"), "mflops")["value"] == ""
    summary = " ".join(text(made.path, "--summary").split())
    assert "~3.00" in summary and "the counter is busy; stop the watchdog" in summary
    assert "translated" not in summary


def test_peak_memory_is_the_largest_process_not_the_sum(made):
    for pid, size in (101, 300), (102, 500):
        made.reading("max_rss_kb", size, "kernel", process=made.process(pid))
    assert report(made.path)["resources"]["max_rss_kb"]["value"] == 500


def test_the_users_metric_shows_where_its_file_is_missing(made):
    made.add("catalog_file", path="/gone/my.ini", text="[metric twice]\nformula = 2 * flops\n")
    made.reading("flops", 21)
    assert report(made.path)["metrics"]["twice"] == {"value": 42.0, "source": "exact"}


def test_a_broken_recorded_metric_does_not_hide_the_profile(made):
    made.add("catalog_file", path="/gone/my.ini", text="[metric twice]\nformula = 2 *\n")
    made.reading("flops", 21)
    result = report(made.path)
    assert result["counts"]["flops"]["value"] == 21
    assert "/gone/my.ini:2" in result["notes"][0]["message"]


@pytest.fixture
def timed(made):
    """main calls solve, which recurses and has axpy inlined; it also sleeps and spins."""
    thread = made.thread(made.process(), cpu_ns=SECOND * 3 // 2)
    main, solve = made.location("main"), made.location("solve")
    axpy = made.location("axpy", inlined_at=solve)
    barrier = made.location("barrier", spinning=1)
    made.time(thread, [main, solve], cpu=0.1)
    made.time(thread, [main, solve, solve], cpu=0.2)
    made.time(thread, [main, axpy], cpu=0.8)
    made.time(thread, [main, barrier], cpu=0.4)
    made.time(thread, [main, made.location("nanosleep")], off=0.3)
    made.time(thread, [], off=0.2)
    made.reading("instructions", 1000)
    made.count(axpy, instructions=700)
    made.count(barrier, instructions=300)
    return made.path


def test_recursion_counts_once_and_inlined_code_has_its_own_row(timed):
    functions = report(timed)["functions"]
    times = {f["name"]: (f["self_seconds"], f["total_seconds"]) for f in functions}
    assert times["solve"] == approx((0.3, 1.1))
    assert times["axpy"] == approx((0.8, 0.8))
    assert times["main"] == approx((0, 1.5))
    assert times["nanosleep"] == (0, 0)
    assert named(functions, "main")["total_off_cpu_seconds"] == approx(0.3)
    assert functions[0]["name"] == "axpy"


def test_a_threads_tree_adds_up_to_its_wall_time(timed):
    (thread,) = report(timed)["processes"][0]["threads"]
    tree = thread["call_tree"]
    assert [(call["name"], call["depth"], call["parent"]) for call in tree] == [
        ("main", 0, None),
        ("solve", 1, 0),
        ("axpy", 2, 1),
        ("solve", 2, 1),
        ("barrier", 1, 0),
        ("nanosleep", 1, 0),
        ("[no stack]", 0, None),
    ]
    spent = sum(call["self_seconds"] + call["self_off_cpu_seconds"] for call in tree)
    assert spent == approx(thread["wall_seconds"]) == 2
    assert thread["off_cpu_seconds"] == approx(0.5)
    assert [call["name"] for call in tree if call["inlined"]] == ["axpy"]
    assert "40.0% 40.0% axpy (inlined)" in " ".join(text(timed, "--threads", "--percent").split())
    assert "53.3% 53.3% axpy (inlined)" in " ".join(text(timed, "--tree", "--percent").split())


def test_spinning_is_apart_from_work(timed):
    result = report(timed)
    for part, seconds, instructions in ("work", 1.1, 700), ("spin_waiting", 0.4, 300):
        assert result[part]["seconds"] == approx(seconds)
        assert result[part]["counts"]["instructions"]["value"] == instructions
    work, waiting = text(timed, "--flat").split("Spin-waiting")
    assert "barrier" not in work and "barrier" in waiting
    assert "Spin-waiting, not work: 0.400 s" in text(timed, "--summary")


def test_counts_by_function_from_a_pmu_are_marked_sampled():
    made = MadeProfile(counters="hardware")
    thread = made.thread(made.process(translated=0))
    hot, cold = made.location("hot"), made.location("cold")
    made.reading("flops", 10**9, "hardware")
    made.count(hot, source="sampled", flops=10**9)
    made.time(thread, [cold], cpu=0.1)
    made.time(thread, [hot], cpu=0.5)
    hot, cold = report(made.path)["functions"]
    assert hot["counts"]["flops"] == {"value": 10**9, "source": "sampled"}
    assert hot["metrics"]["mflops"] == {"value": approx(2000), "source": "sampled"}
    assert cold["counts"]["flops"]["value"] is None
    assert "Functions (sampled seconds; sampled counts)" in text(made.path)
    assert "No findings (those on loops need exact counts" in text(made.path)


def test_time_that_was_not_sampled_is_not_zero():
    made = MadeProfile(sample_period_ns=None)
    made.reading("flops", 5)
    made.count(made.location("main"), flops=5)
    result = report(made.path)
    assert result["functions"][0]["self_seconds"] is None
    assert result["sampling"]["reason"] == "the run was not sampled"


SCALAR = dict(instructions=800, fp_instructions=200, flops=200, flops_scalar=200)


def test_loops_that_one_change_mends_share_a_finding(made):
    made.build_unoptimized()
    thread = made.thread(made.process(rank=3))
    source = made.add("file", path="/src/k.c")
    for number, seconds in (7, 0.6), (20, 0.3):
        line = made.location(f"kernel_{number}", source, number)
        made.loop(line, 0x100 * number, 0x100 * number + 0x40)
        made.time(thread, [line], cpu=seconds, address=0x100 * number)
    (finding,) = report(made.path)["findings"]
    assert (finding["kind"], finding["line"], finding["ranks"]) == ("unoptimized", 7, [3])
    assert finding["seconds"] < finding["at_stake_seconds"] == approx(0.9)


def test_a_loop_of_the_systems_gets_no_finding(made):
    made.add("setting", section="compilers", name="/bin/a.out", value="GNU C17 12.2.0 -g -O0")
    line = made.location("kernel", made.add("file", path="/src/k.c"), 7)
    made.loop(line, 16, 32)
    made.time(made.thread(made.process()), [line], cpu=1, address=16)
    assert report(made.path)["findings"] == []


def test_a_loop_from_a_system_header_is_found_where_it_is_used(made):
    use = made.location("main", made.add("file", path="/src/a.cpp"), 16)
    header = made.add("file", path="/usr/include/c++/12/bits/stl_numeric.h")
    line = made.location("std::accumulate", header, 169, inlined_at=use)
    for name, value in SCALAR.items():
        made.reading(name, value)
    made.count(line, **SCALAR)
    made.loop(line, 16, 32, **SCALAR)
    made.build_unoptimized()
    made.time(made.thread(made.process()), [line], cpu=1, address=16)
    (finding,) = report(made.path)["findings"]
    assert (finding["function"], finding["file"], finding["line"]) == ("main", "/src/a.cpp", 16)


def test_the_summary_fits_one_screen_however_much_there_is_to_say():
    events = [f"event_with_a_long_name_{i}" for i in range(60)]
    made = MadeProfile(command=["word" * 9] * 30, events=",".join(events), complete=0)
    for i, event in enumerate(events):
        source = ["exact", "hardware", "kernel", "sampled", None][i % 5]
        made.reading(event, i if source else None, source, reason=f"cause {i} " * 40)
        process = made.process(100 + i, "program" * 20)
        made.add("note", process=process, kind="native", message=f"reason {i} " * 40)
        made.time(made.thread(process), [made.location("f" * 200, spinning=i % 2)], cpu=0.5)
    made.add("lost_sample", process=1, count=7)
    summary = text(made.path, "--summary")
    assert_fits_one_screen(summary)
    assert "INCOMPLETE" in summary and "Ran natively" in summary and "Lost samples: 7" in summary
    assert text(made.path).count("Ran natively") == 12
    assert text(made.path, "--all").count("Ran natively") == 60


def test_source_reads_the_same_however_it_was_saved():
    listings = []
    clean = b"int a;\n        a = b / c;\nend\n"
    for index, source in enumerate([clean, b"\xef\xbb\xbfint a;\r\n\ta = b / c;\r\nend"]):
        made = MadeProfile(f"{index}.fathom")
        file = made.add("file", path="/src/k.c")
        made.add("file_text", file=file, text=source)
        made.time(made.thread(made.process()), [made.location("kernel", file, 2)], cpu=1.25)
        listings.append(text(made.path, "--source"))
    assert listings[0] == listings[1]
    assert "1.250 2 a = b / c; 3 end" in " ".join(listings[0].split())
