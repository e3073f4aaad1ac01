"""Time in libraries and in the kernel is told at the user's line that asks for it."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, build, commented_line, fathom, measure, report
from made_profile import MadeProfile, assert_fits_one_screen, text
from pytest import approx

SOURCE = "library_calls.cpp"
CALLS = 1000
KINDS = {"math_calls", "allocation", "copying", "system_calls", "formatted_io", "page_faults"}
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def diagnose(*arguments, mode="exact"):
    """The number of rounds, and the report."""
    result, profile = measure(build(SOURCE, "-pthread"), *arguments, flags=[f"--counters={mode}"])
    return int(result.stdout), profile


def assert_first(profile, kernel, kind):
    first = profile["findings"][0]
    assert (first["kind"], first["file"]) == (kind, str(PROGRAMS / SOURCE))
    assert first["line"] == commented_line(SOURCE, kernel)
    # The wall time, and with it the speedup, depends on how busy the machine is.
    assert 0.1 * profile["cpu_seconds"] < first["seconds"] <= first["at_stake_seconds"]
    assert first["speedup"] > 1
    return first


def calls_in(finding):
    number, prefix = re.search(r"([\d.]+)([kMG]?) calls of", finding["message"]).groups()
    return float(number) * 1000 ** ["", "k", "M", "G"].index(prefix)


@pytest.mark.parametrize("kernel, kind, advice", [
    ("power", "math_calls", "-ffast-math"),
    ("allocate", "allocation", "once"),
    ("by_value", "copying", "by reference"),
    ("small_writes", "system_calls", "blocks"),
    ("flushes", "system_calls", "std::endl"),
    ("format", "formatted_io", "binary"),
])
def test_a_call_is_found_at_its_line_and_counted(kernel, kind, advice):
    rounds, profile = diagnose(kernel)
    first = assert_first(profile, kernel, kind)
    assert advice in first["advice"]
    if profile["counts"]["instructions"]["value"] is not None:
        assert calls_in(first) == approx(rounds * CALLS, rel=0.01)


@pytest.mark.parametrize("kernel, kind", [("copy", "copying"), ("locks", "contention")])
def test_samples_alone_find_the_line_but_give_no_count(kernel, kind):
    first = assert_first(diagnose(kernel, mode="off")[1], kernel, kind)
    assert ": calls of " in first["message"]


@pytest.mark.parametrize("kernel", ["large_writes", "sort"])
def test_work_that_is_needed_is_no_finding(kernel):
    # On a busy machine, the kernel takes the CPU away where main reads its CPU clock.
    assert not KINDS & {finding["kind"] for finding in diagnose(kernel)[1]["findings"]
                        if "calls of clock" not in finding["message"]}


@pytest.mark.skipif(HUGE_PAGES.exists() and "[always]" in HUGE_PAGES.read_text(),
                    reason="with huge pages the program has few faults")
def test_page_faults_go_to_the_allocation_and_show_in_the_summary():
    rounds, profile = diagnose("fresh_pages")
    first = assert_first(profile, "fresh_pages", "page_faults")
    assert calls_in(first) == rounds
    summary = text("run.fathom", "--summary")
    assert_fits_one_screen(summary)
    assert re.search(r"System time: .*k page faults", summary)
    assert first["advice"] in " ".join(summary.split())


def test_diff_sets_the_measured_gain_beside_the_predicted():
    rounds, before = diagnose("copy")
    os.rename("run.fathom", "before.fathom")
    diagnose("copy", rounds)
    result = json.loads(fathom("diff", "--json", "before.fathom", "run.fathom").stdout)
    (change,) = [each for each in result["findings"] if each["kind"] == "copying"]
    assert (change["change"], change["remaining_seconds"]) == ("gone", None)
    assert change["predicted_seconds"] == before["findings"][0]["seconds"]
    assert change["measured_seconds"] == approx(change["predicted_seconds"], rel=0.3)
    assert result["speedup"] > 2
    assert re.search(r"gone +[\d.]+ +[\d.]+ +library_calls.cpp:\d+: Copying",
                     fathom("diff", "before.fathom", "run.fathom").stdout)
    for pair, word in (("run.fathom", "before.fathom"), "new"), (("before.fathom",) * 2, "stays"):
        changes = json.loads(fathom("diff", "--json", *pair).stdout)["findings"]
        assert [each["change"] for each in changes if each["kind"] == "copying"] == [word]


def advice_on(callee, library, path, producer=""):
    """For a run that spends all its time in that function, called from a file of that name."""
    made = MadeProfile()
    made.db.execute("UPDATE module SET path = '/home/a.out'")
    made.add("setting", section="compilers", name="/home/a.out", value=producer)
    caller = made.location("step", made.add("file", path=path), 7)
    made.module = made.add("module", path=f"/usr/lib/x86_64-linux-gnu/{library}.so.6")
    made.time(made.thread(made.process()), [caller, made.location(callee)], cpu=1)
    (finding,) = report(made.path)["findings"]
    return finding["advice"]


@pytest.mark.parametrize("suffix, words", [
    ("c", "fwrite"), ("cpp", "std::to_chars"), ("c++", "std::to_chars"), ("tcc", "std::to_chars"),
    ("F90", "unformatted"), ("ftn", "unformatted"),
])
def test_advice_is_in_the_callers_language(suffix, words):
    assert words in advice_on("snprintf", "libc", f"/src/a.{suffix}")


@pytest.mark.parametrize("producer, is_advised", [
    ("GNU C17 12.2.0 -O2", True), ("GNU C17 12.2.0 -O2 -march=x86-64", True),
    ("GNU C17 12.2.0 -march=x86-64-v3 -O2", False),
    ("GNU C17 12.2.0 -march=x86-64 -O2; GNU Fortran2008 12.2.0 -march=haswell", True),
    ("GNU C17 12.2.0 -march=haswell -O2; GNU Fortran2008 12.2.0 -march=x86-64 -O2", False),
])
def test_advice_goes_by_the_flags_of_the_callers_language(producer, is_advised):
    assert ("-march=native" in advice_on("floor", "libm", "/src/a.c", producer)) == is_advised


def test_a_call_is_in_the_loop_that_has_most_of_its_time_over_all_threads():
    made = MadeProfile()
    made.db.execute("UPDATE module SET path = '/home/a.out'")
    file = made.add("file", path="/home/a.c")
    process = made.process()
    threads = [made.thread(process, tid) for tid in (100, 101, 102)]
    helper = made.location("helper", file, 5)
    rare, usual = made.location("rare", file, 10), made.location("usual", file, 20)
    made.loop(rare, 0x100, 0x200)
    made.loop(usual, 0x300, 0x400)
    made.db.execute("UPDATE loop SET last_line = line")
    made.module = made.add("module", path="/usr/lib/libm.so.6")
    power = made.location("pow")
    made.time(threads[0], [rare, helper, power], cpu=0.6)
    made.time(threads[0], [usual, helper, power], cpu=0.4)
    made.db.execute("INSERT INTO context_time(thread, context, samples, cpu_ns, off_cpu_ns)"
                    " SELECT t.id, context, samples, x.cpu_ns, 0 FROM thread t, context_time x"
                    " WHERE t.id > 1 AND samples = 40")
    profile = report(made.path)
    (finding,) = (each for each in profile["findings"] if each["kind"] == "math_calls")
    assert finding["loop"] == next(loop["id"] for loop in profile["loops"] if loop["line"] == 20)
