"""Simulated counts against what follows from the caches' shapes, and bursts against all of it."""

import functools
import os
import resource
import tempfile
from pathlib import Path

import pytest

from exact_checks import assert_translated, needs_cpu, values
from harness import FATHOM, build, commented_line, fathom, measure, report, run
from running import needs_translator

pytestmark = [needs_translator, needs_cpu("avx2")]

CACHES = "--caches=32K:8,256K:8,2M:16"
SIMULATED = ("l1d_misses", "l2_misses", "llc_accesses", "llc_misses", "tlb_misses",
             "branch_misses", "dram_read_bytes", "dram_write_bytes")
KB, MB, LINE, REPEATS = 1 << 10, 1 << 20, 64, 5
PAGES = 64 * MB // (4096 + LINE)


def patterns():
    return build("simulation/patterns.c", "-mavx2", "-pthread")


def named(rows, name):
    (row,) = [row for row in rows if row.get("name", row.get("function")) == name]
    return row


@functools.cache
def in_full(kernel):
    """Each in a process of its own, so that it starts with cold caches."""
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "run.fathom")
        result = fathom("run", "-q", "-o", profile, "--simulate=full", CACHES, patterns(), REPEATS,
                        kernel)
        assert result.returncode == 0, result.stderr
        return report(profile)


def hottest_access(measured, function):
    accesses = [access for loop in measured["loops"] if loop["function"] == function
                for access in loop["accesses"]]
    return max(accesses, key=lambda access: access["executions"])


def each_time(size):
    return REPEATS * size // LINE


# The misses of L1, L2 and the last level, and the lines that are written to memory.
ANALYTIC = {
    "in_l1": (256, 256, 256, 0),
    "in_l2": (each_time(128 * KB), 2048, 2048, 0),
    "in_l3": (each_time(MB), each_time(MB), MB // LINE, 0),
    "reading": (each_time(4 * MB),) * 3 + (0,),
    "writing": (each_time(4 * MB),) * 4,
    "streaming": (0, 0, 0, each_time(4 * MB)),
    "one_field": (each_time(4 * MB),) * 3 + (0,),
    "across_lines": (each_time(4 * MB),) * 3 + (0,),
    "one_set": (REPEATS * 16000, 16, 16, 0),
    "repeated": (each_time(8 * MB),) * 3 + (each_time(4 * MB),),
    "gathering": (each_time(6 * MB),) * 3 + (0,),
    "masked": (each_time(4 * MB),) * 3 + (0,),
    "scattering": (each_time(5 * MB),) * 4,
}


@pytest.mark.parametrize("kernel", [
    pytest.param(name, marks=needs_cpu("avx512f") if name == "scattering" else ())
    for name in ANALYTIC
])
def test_full_simulation_gives_the_analytic_counts(kernel):
    counts = values(named(in_full(kernel)["functions"], kernel))
    found = (counts["l1d_misses"], counts["l2_misses"], counts["llc_misses"],
             counts["dram_write_bytes"] / LINE)
    # The function also reads its globals and its stack, once for each repeat at most.
    assert found == pytest.approx(ANALYTIC[kernel], abs=5 * REPEATS)
    assert counts["dram_read_bytes"] == LINE * counts["llc_misses"]
    assert counts["llc_accesses"] == counts["l2_misses"]


def test_random_accesses_miss_by_the_share_that_does_not_fit():
    counts = values(named(in_full("at_random")["functions"], "at_random"))
    accesses = REPEATS * 100000
    assert counts["l2_misses"] == pytest.approx(accesses * (1 - 256 * KB / (8 * MB)), rel=0.005)
    # Filling the cache takes 7% of the accesses, which miss more often.
    assert counts["llc_misses"] == pytest.approx(accesses * 0.76, rel=0.01)


def test_the_tlb_misses_on_each_page_unless_they_are_huge():
    small = values(named(in_full("many_pages")["functions"], "many_pages"))["tlb_misses"]
    policy = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if not policy.exists() or "[madvise]" not in policy.read_text():
        pytest.skip("this kernel does not leave huge pages to madvise")
    huge = values(named(in_full("huge_pages")["functions"], "huge_pages"))["tlb_misses"]
    assert small == pytest.approx(REPEATS * PAGES, rel=0.001)
    assert 32 <= huge < small / 100


def test_a_coin_toss_is_mispredicted_half_the_time_and_a_loop_never():
    tossed = values(named(in_full("coin_toss")["functions"], "coin_toss"))
    assert tossed["branch_misses"] == pytest.approx(REPEATS * 100000 / 2, rel=0.02)
    assert values(named(in_full("reading")["functions"], "reading"))["branch_misses"] < 20


@pytest.mark.parametrize("kernel, pattern, stride, line_use", [
    ("in_l3", "unit", 8, 1), ("reading", "strided", 16, 1 / 2),
    ("one_field", "strided", 256, 1 / 8),
    ("at_random", "irregular", None, 1 / 8),
])
def test_an_access_has_its_pattern(kernel, pattern, stride, line_use):
    access = hottest_access(in_full(kernel), kernel)
    assert (access["pattern"], access["stride_bytes"]) == (pattern, stride)
    assert access["line_use"] == pytest.approx(line_use, abs=0.01)
    assert access["conflict_share"] < 0.05


def test_conflicts_are_told_from_other_misses():
    assert hottest_access(in_full("one_set"), "one_set")["conflict_share"] > 0.99


@pytest.mark.parametrize("kernel, shared", [
    ("false_sharing", "false"), ("true_sharing", "true"), ("no_sharing", None)])
def test_lines_that_two_threads_write_are_found(kernel, shared):
    line = commented_line("simulation/patterns.c", "shared")
    (store,) = [access for loop in in_full(kernel)["loops"] for access in loop["accesses"]
                if access["line"] == line and access["writes"]]
    assert store["sharing"] == shared


def test_counts_are_marked_and_add_up_at_every_level():
    measured = in_full("writing")
    (process,) = measured["processes"]
    for name in SIMULATED:
        reading = measured["counts"][name]
        assert (reading["source"], reading["estimate"]) == ("simulated", True)
        assert reading["error_bound"] <= reading["value"] / 100
        whole = pytest.approx(reading["value"], rel=0.001, abs=50)
        assert values(process)[name] == whole and values(process["threads"][0])[name] == whole
        assert sum(values(function)[name] or 0 for function in measured["functions"]) == whole
    lines = [values(line)["llc_misses"] for line in measured["lines"]
             if line["function"] == "writing"]
    loops = [values(loop)["llc_misses"] for loop in measured["loops"]
             if loop["function"] == "writing"]
    assert max(lines) == pytest.approx(each_time(4 * MB), abs=25) == max(loops)


def fast_bursts():
    return os.environ | {"FATHOM_BURST_SPEED": "4"}


def test_bursts_estimate_what_the_caches_shapes_give():
    # A thread on a busy machine misses most short bursts, so each kernel lasts for fifty of them.
    repeats = 12000
    _, measured = measure(patterns(), repeats, "in_l3", "writing", "one_field", flags=[CACHES],
                          env=fast_bursts())
    for kernel in "in_l3", "writing", "one_field":
        counts = named(measured["functions"], kernel)["counts"]
        truths = [count * repeats / REPEATS for count in ANALYTIC[kernel]]
        truths[2] = 0 if kernel == "in_l3" else truths[2]
        for name, truth, unit in zip(("l1d_misses", "l2_misses", "llc_misses", "dram_write_bytes"),
                                     truths, (1, 1, 1, LINE)):
            slack = 0.1 * truth + 0.004 * counts["instructions"]["value"] / 4
            # On a busy machine a phase may get only short bursts, which cannot tell what the last
            # level held. Its bound must then say so.
            slack += counts[name]["error_bound"] / unit if name != "l1d_misses" else 0
            assert counts[name]["value"] / unit == pytest.approx(truth, abs=slack), (kernel, name)
            assert counts[name]["source"] == "simulated"


def test_exact_counts_do_not_change_by_one():
    def exact(*flags, **options):
        _, measured = measure(patterns(), 100, "in_l3", "gathering", "coin_toss", "repeated",
                              flags=flags, **options)
        return measured, [{name: reading["value"] for name, reading in function["counts"].items()
                           if reading.get("source") == "exact"}
                          for function in sorted(measured["functions"], key=lambda row: row["name"])
                          if function["module"] == str(patterns())]

    with_bursts, counts = exact(env=os.environ | {"FATHOM_BURST_SPEED": "50"})
    assert with_bursts["simulation_seconds"] > 0
    assert counts == exact("--simulate=off")[1]


def test_what_no_burst_covered_is_absent():
    _, measured = measure(patterns(), 1, "in_l1")
    for scope in measured, measured["processes"][0], named(measured["functions"], "in_l1"):
        for name in SIMULATED:
            assert scope["counts"].get(name, {"value": None})["value"] is None
    assert "--simulate=full" in measured["counts"]["llc_misses"]["remedy"]
    _, measured = measure(patterns(), 1, "in_l1", flags=["--counters=exact", "--simulate=off"])
    assert "off" in measured["counts"]["llc_misses"]["reason"]


@pytest.mark.parametrize("flags, cause", [
    (["--caches=32K:8,1M:16"], "needs three caches"),
    (["--caches=32K:8,1M:16,8M:16,64M:16"], "needs three caches"),
    (["--caches=32K,1M:16,8M:16"], "first cache is not given as SIZE:WAYS"),
    (["--caches=32K:8,1Q:16,8M:16"], "second cache is not given as SIZE:WAYS"),
    (["--caches=32K:-8,1M:16,8M:16"], "first cache is not given as SIZE:WAYS"),
    (["--caches=32K:0,1M:16,8M:16"], "from 1 to 64 ways"),
    (["--caches=0:8,1M:16,8M:16"], "first cache must have from 1K"),
    (["--caches=32K:8,1M:16,9T:16"], "third cache must have from 1K"),
    (["--caches=32K:7,1M:16,8M:16"], "multiple of its 7 ways"),
    (["--caches=32K:8,16M:16,8M:16"], "third cache is smaller than the second"),
    (["--simulate=fast"], "sampled, full or off"),
    (["--simulate=full", "--counters=off"], "need exact counts"),
    (["--simulate=off", CACHES], "means nothing"),
])
def test_bad_options_are_refused_before_the_program_starts(flags, cause):
    result = fathom("run", *flags, "touch", "ran")
    assert result.returncode == 125 and cause in result.stderr
    assert not Path("ran").exists()


def simulation_settings(measured):
    return {row["name"]: row["value"] for row in measured["settings"]
            if row["section"] == "simulation"}


def test_the_caches_are_those_that_getconf_tells():
    told = [int(run("getconf", name).stdout.strip() or 0)
            for name in ("LEVEL1_DCACHE_SIZE", "LEVEL2_CACHE_SIZE")]
    settings = simulation_settings(measure("true")[1])
    if settings["caches_from"] != "machine" or not all(told):
        pytest.skip("this machine does not tell its caches")
    sizes = [part.split(":")[0] for part in settings["caches"].split(",")]
    assert [int(size[:-1]) * {"K": KB, "M": MB}[size[-1]] for size in sizes[:2]] == told


def test_hidden_caches_are_assumed_and_the_profile_says_so():
    Path("empty").mkdir()
    _, measured = measure("true", env=os.environ | {"FATHOM_SYSFS_ROOT": "empty"})
    assert simulation_settings(measured)["caches_from"] == "assumed"
    assert any("assumed 32K:8,1M:16,32M:16" in note["message"] for note in measured["notes"])


@pytest.mark.unsanitized
def test_exact_counting_goes_on_without_memory_for_the_model():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (300 * MB, resource.RLIM_INFINITY))

    result = run(FATHOM, "run", "-q", "-o", "run.fathom", "--simulate=full",
                 "--caches=32K:8,1M:16,4G:16", patterns(), REPEATS, "in_l3", preexec_fn=limit)
    assert result.returncode == 0, result.stderr
    measured = report("run.fathom")
    assert_translated(measured)
    assert values(named(measured["functions"], "in_l3"))["loads"] >= REPEATS * MB // 8
    assert measured["counts"]["llc_misses"]["value"] is None
    assert any("no memory for the simulation" in note["message"] for note in measured["notes"])
