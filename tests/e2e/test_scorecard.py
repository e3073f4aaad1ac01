"""The scorecard of bench/ must itself judge rightly. Its reports here are written by hand."""

import sys
from pathlib import Path

import pytest

from harness import ROOT

sys.path.append(str(ROOT))
from bench import cases, scoring  # noqa: E402

PLANTED = cases.Case(Path("short/walk.c"), ["gcc"], ["-DFIXED"], ["strided_access"], [12])
CONTROL = cases.Case(Path("short/walk.c"), ["gcc"], ["-DFIXED"], [], [])
LOOPS = [{"file": "/src/walk.c", "line": first, "last_line": last}
         for first, last in ((10, 20), (11, 13), (15, 17))]


def finding(kind="strided_access", line=12, speedup=4, file="/src/walk.c", message=""):
    return {"kind": kind, "file": file, "line": line, "speedup": speedup, "message": message}


def score(*findings, case=PLANTED, gain=4, points=()):
    report = {"findings": findings, "loops": LOOPS, "roofline": {"points": points}}
    return scoring.score(case, report, gain)


def test_only_the_first_finding_with_its_kind_file_and_line_is_right():
    assert score(finding()).is_right
    for wrong in (finding("division"), finding(line=11), finding(file="/src/catwalk.c"),
                  finding(file=None, line=None)):
        result = score(wrong, finding())
        assert not result.is_right and not result.gain_is_near
    assert not score().is_right


@pytest.mark.parametrize("predicted, measured, is_near", [
    (2, 4, True), (1.9, 4, False), (8, 4, True), (8.1, 4, False),
    (5, 250, True), (4.9, 250, False), (1000, 5, True), (1000, 4.9, False), (None, 4, False),
])
def test_a_gain_is_near_within_a_factor_of_two_and_counts_as_ten_at_most(
        predicted, measured, is_near):
    assert score(finding(speedup=predicted), gain=measured).gain_is_near == is_near


def test_any_finding_can_promise_a_control_too_much():
    assert not score(finding(speedup=1.49), case=CONTROL).false_promise
    assert score(finding(speedup=1.1), finding(speedup=1.5), case=CONTROL).false_promise
    assert not score(finding(speedup=9)).false_promise


def test_the_core_and_memory_contradict_each_other_only_in_one_loop():
    assert score(finding(), finding("scalar_loop", 13)).contradictions == 1
    assert score(finding(), finding("scalar_loop", 16)).contradictions == 0
    assert score(finding(), finding("scalar_loop", 19)).contradictions == 0
    assert score(finding(), finding("page_faults", 12)).contradictions == 0


def test_a_roof_is_exceeded_by_a_point_or_in_words():
    points = [{"percent_of_roof": share} for share in (None, 100, 101)]
    assert score(points=points).over_a_roof == 1
    assert score(finding(message="It runs at 156% of the L1 roof.")).over_a_roof == 1
    assert score(finding(message="It runs at 96.5% of the L1 roof.")).over_a_roof == 0


def test_flags_and_variables_are_taken_from_advice():
    advice = ("Build with -O3 -march=native; fast-math's -ffast-math changes results. Or set "
              "MALLOC_TOP_PAD_=1000. -fopt-info-vec-missed gives the compiler's reasons.")
    assert scoring.advised_settings(advice) == (
        ["-O3", "-march=native", "-ffast-math"], ["MALLOC_TOP_PAD_=1000"])


def test_a_fix_must_print_the_same_numbers():
    assert scoring.same_result("1.000001e+3 7\n", "  1000.00 7\n")
    assert not scoring.same_result("1000 7", "1001 7")
    assert not scoring.same_result("nan", "nan")


def test_a_case_is_read_from_its_comments():
    Path("walk.f90").write_text("! build: gfortran -O2\n! kinds: copying division\nx = 1 ! HERE\n")
    assert cases.read_case(Path("walk.f90")) == cases.Case(
        Path("walk.f90"), ["gfortran", "-O2"], ["-DFIXED"], ["copying", "division"], [3])
    assert [case.name for case in cases.chosen_cases(["short/pow2_*"])] == ["short/pow2_stride"]
    assert {case.source for case in cases.chosen_cases([])} == set(cases.FOLDER.glob("*/*"))
