"""A loop with a planted cause gets that cause at its line, and a tuned one gets a verdict."""

from pathlib import Path

import pytest
from harness import PROGRAMS, build, commented_line, measure
from made_profile import text
from running import needs_translator
from soak import only_in_soak

pytestmark = needs_translator

SOURCE = "causes.c"
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
PLAIN = ("-g",)
WIDEST = ("-g", "-O3", "-march=native", "-mprefer-vector-width=512")
UNROLLED = ("-g", "-funroll-all-loops")
soak = only_in_soak("each cause takes seconds")
needs_avx = pytest.mark.skipif("avx2" not in CPU_FLAGS, reason="needs vectors of 256 bits")


def diagnose(kernel, flags=PLAIN, options=("--counters=exact",)):
    return measure(build(SOURCE, *flags), kernel, flags=options)[1]


def finding_of(profile, kernel):
    """The one finding in the kernel's function, which must be the run's first."""
    (finding,) = [found for found in profile["findings"] if found["function"] == kernel]
    assert finding == profile["findings"][0]
    assert finding["file"] == str(PROGRAMS / SOURCE)
    assert finding["line"] == commented_line(SOURCE, kernel)
    assert 0 < finding["seconds"] < finding["at_stake_seconds"]
    return finding


@pytest.mark.parametrize(
    "kernel, flags, kind, evidence, advice",
    [
        ("column", PLAIN, "strided_access", "'grid[i][j]' steps 16,000 bytes", "Swap the loops"),
        ("horner", PLAIN, "dependency_chain", "(multiply, add", "work on four of them at once"),
        ("chase", PLAIN, "irregular_access", "waits for the load before", "nodes in an array"),
        ("branch", PLAIN, "branch_misprediction", "is mispredicted", "without the branch"),
        ("sum", PLAIN, "dependency_chain", "(add", "changes the rounding"),
        ("scale", PLAIN, "division", "divisor does not change", "reciprocal"),
        ("fraction", UNROLLED, "division", "Chain of divisions", "numerator and a denominator"),
        ("polynomial", ("-g", "-O0"), "unoptimized", "without optimisation", "-O2"),
        pytest.param("polynomial", ("-g", "-O3"), "narrow_vectors", "128-bit", "-march=native",
                     marks=needs_avx),
        pytest.param("field", PLAIN, "strided_access", "'nodes[i].mass' steps 64 bytes",
                     "arrays of their own", marks=soak),
        pytest.param("conflict", PLAIN, "cache_conflict", "steps 4,096 bytes", "Pad", marks=soak),
        pytest.param("gather", PLAIN, "irregular_access", "'nodes[places[i]].mass'", "Sort",
                     marks=soak),
    ],
)
def test_a_planted_cause_is_found_at_its_line(kernel, flags, kind, evidence, advice):
    profile = diagnose(kernel, flags)
    finding = finding_of(profile, kernel)
    assert finding["kind"] == kind
    assert evidence in finding["message"] and advice in finding["advice"]
    if kernel in ("horner", "chase", "branch"):
        assert_account_shows_the_cause(profile, finding, kernel)


def assert_account_shows_the_cause(profile, finding, kernel):
    (loop,) = [loop for loop in profile["loops"] if loop["id"] == finding["loop"]]
    account = loop["account"]
    assert sum(account.values()) == pytest.approx(loop["self_seconds"])
    misses = sum(account[f"{part}_seconds"] for part in ("l2", "llc", "memory", "tlb"))
    assert (misses > account["core_seconds"] + account["branch_seconds"]) == (kernel == "chase")
    if kernel != "chase":
        assert (account["branch_seconds"] > account["core_seconds"] / 5) == (kernel == "branch")


@needs_avx
def test_advice_names_no_flag_that_is_in_use():
    finding = finding_of(diagnose("polynomial", (*WIDEST, "-fno-tree-vectorize")), "polynomial")
    assert finding["kind"] == "scalar_loop" and "-ftree-vectorize" in finding["advice"]
    assert "-O3" not in finding["advice"] and "-march" not in finding["advice"]


@pytest.mark.parametrize(
    "kernel, verdict, words",
    [("orbit", "serial", "serial by nature"),
     ("hash", "serial", "serial by nature"),
     pytest.param("stream", "at_bandwidth", "runs at the speed of", marks=soak)],
)
def test_a_loop_with_nothing_to_gain_has_a_verdict(kernel, verdict, words):
    profile = diagnose(kernel, WIDEST)
    loop = profile["loops"][0]
    assert (loop["line"], loop["verdict"]) == (commented_line(SOURCE, kernel), verdict)
    assert words in loop["verdict_message"]
    assert [found for found in profile["findings"] if found["function"] == kernel] == []
    (path,) = Path().glob("*.fathom")
    assert words in text(path, "--overview")


def test_unrolling_a_recurrence_does_not_make_its_divisions_needless():
    profile = diagnose("newton", UNROLLED)
    assert profile["loops"][0]["verdict"] == "serial"
    assert [found for found in profile["findings"] if found["function"] == "newton"] == []


def test_a_stream_that_is_unrolled_has_no_stride_and_misses_each_level_before_the_last():
    profile = diagnose("unrolled", WIDEST)
    loop = next(loop for loop in profile["loops"] if loop["function"] == "unrolled")
    assert {access["pattern"] for access in loop["accesses"]} - {None} == {"unit"}
    assert not {"strided_access", "irregular_access"} & {one["kind"] for one in profile["findings"]}
    assert loop["counts"]["l2_misses"]["value"] >= loop["counts"]["llc_misses"]["value"]


def test_steps_of_time_are_not_told_to_work_on_blocks():
    findings = diagnose("steps", WIDEST)["findings"]
    assert [found for found in findings if "blocks" in found["advice"]] == []


def test_a_helper_of_the_compiler_is_blamed_on_the_line_that_calls_it():
    profile = diagnose("quotient")
    assert finding_of(profile, "quotient")["kind"] == "math_calls"
    assert "__divdc3" not in [found["function"] for found in profile["findings"]]


def test_samples_alone_show_a_division():
    finding = finding_of(diagnose("scale", options=("--counters=off",)), "scale")
    assert finding["kind"] == "division"


def test_no_cause_in_memory_is_guessed_without_the_simulation():
    profile = diagnose("chase", options=("--counters=exact", "--simulate=off"))
    assert [found for found in profile["findings"] if found["function"] == "chase"] == []
    assert profile["loops"][0]["verdict"] == "unknown"
