"""What the summary shows, and what it leaves out."""

import pytest
from harness import report
from made_job import MadeJob
from made_profile import SECOND, MadeProfile, assert_fits_one_screen, text

SHELL = dict(
    instructions=10**9,
    loads=3 * 10**8,
    stores=10**8,
    load_bytes=10**9,
    store_bytes=10**9,
    flops=8,
    flops_dp=8,
    flops_sp=0,
    fma_operations=0,
    vector_instructions=0,
    vector_elements=0,
)
SCALAR = dict(SHELL, flops=4 * 10**8, flops_dp=4 * 10**8 - 60, flops_sp=60, fma_operations=30)
VECTOR = dict(SCALAR, vector_instructions=10**8, vector_elements=4 * 10**8)


def made_with(counts, marks=(), **run):
    made = MadeProfile(**run)
    made.process()
    for name, value in counts.items():
        made.reading(name, value, **dict(marks))
    return made


def summary_of(made):
    summary = text(made.path, "--summary")
    assert_fits_one_screen(summary)
    return " ".join(summary.split())


@pytest.mark.parametrize("flops, rate", [(0, "0"), (8, "<0.001")])
def test_a_program_without_arithmetic_gets_no_screen_of_zeros(flops, rate):
    summary = summary_of(made_with(dict(SHELL, flops=flops, flops_dp=flops)))
    assert f"Floating-point rate {rate} MFLOP/s" in summary and f"FLOPs {flops} " in summary
    assert "Instructions 1.00G" in summary
    for noise in "precision", "FMA", "ector", "per byte", "undefined", "e-0":
        assert noise not in summary


def test_scalar_code_shows_that_it_lacks_vectors_and_fmas():
    made = made_with(SCALAR)
    summary = summary_of(made)
    assert "Vector operation ratio 0 %" in summary and "FMA share <0.1 %" in summary
    assert "Double precision 100 %" in summary
    assert "Single precision" not in summary and "undefined" not in summary
    counts = " ".join(text(made.path, "--counts").split())
    assert "sp_percent <0.001 %" in counts and "avg_vector_length: undefined" in counts


def test_what_was_asked_for_is_shown_once_even_if_it_is_zero():
    summary = summary_of(made_with(SHELL, events="sp_percent,mflops"))
    assert "Single precision 0 %" in summary and summary.count("Floating-point rate") == 1
    chosen = made_with(SHELL, path="set.fathom", event_set="flops")
    assert "FMA share 0 %" in summary_of(chosen)


def test_a_users_tiny_metric_keeps_its_digits():
    made = made_with(SHELL, events="pace")
    pace = "[metric pace]\nunit = s\nformula = wall_seconds / instructions\n"
    made.add("catalog_file", path="/my.ini", text=pace)
    assert "pace 2.0e-09 s" in summary_of(made)


@pytest.mark.parametrize("event_set", [None, "flops", "1"])
def test_no_title_is_cut(event_set):
    huge = {name: value * 10**6 for name, value in VECTOR.items()}
    huge.update(fp_instructions=10**14, flops_scalar=0, cycles=10**15)
    summary = summary_of(made_with(huge, dict(estimate=1, partial=1), event_set=event_set))
    assert "Floating-point rate" in summary and "..." not in summary


def test_a_finding_keeps_a_long_name_whole():
    name = "a_function_with_a_name_that_fills_most_of_a_line"
    loop = dict(instructions=800, fp_instructions=200, flops=200, vector_instructions=0)
    made = made_with(loop)
    line = made.location(name, made.add("file", path="/src/kernel.c"), 7)
    made.count(line, **loop)
    made.loop(line, 16, 32, **loop)
    made.build_unoptimized()
    made.time(made.thread(1), [line], cpu=1, address=16)
    summary = summary_of(made)
    assert "kernel.c:7: Unoptimised code" in summary and f" in {name}: " in summary


@pytest.mark.parametrize("orphan_ns, seconds", [(0, 1.25), (SECOND // 2, 1.5)])
def test_cpu_time_covers_a_process_that_no_one_waited_for(orphan_ns, seconds):
    made = made_with({})
    made.reading("user_seconds", 1.0, "kernel")
    made.reading("system_seconds", 0.25, "kernel")
    made.thread(1, cpu_ns=SECOND)
    made.thread(made.process(101), 101, cpu_ns=orphan_ns or 1)
    result = report(made.path)
    assert result["cpu_seconds"] == seconds and result["resources"]["user_seconds"]["value"] == 1
    assert f"{seconds:.2f} s CPU" in summary_of(made)


def test_time_without_a_stack_is_not_lost_from_the_flat_profile():
    made = made_with({})
    thread = made.thread(1)
    made.time(thread, [made.location("main")], cpu=0.75)
    made.time(thread, [], cpu=0.25)
    assert "0.250 s has no stack" in text(made.path, "--flat")


@pytest.mark.parametrize("preempted, asleep, is_told", [(1.5, 0, True), (0.1, 1.4, False)])
def test_it_tells_when_threads_had_no_cpu(preempted, asleep, is_told):
    job = MadeJob(ranks=2)
    for rank in range(2):
        job.compute(rank, [("main", 1)], cpu=0.5, asleep=asleep, preempted=preempted)
    summary = text(job.path, "--summary")
    assert ("Preempted" in summary, "had no CPU for 3.00 s" in summary) == (is_told, is_told)
    assert_fits_one_screen(summary)
