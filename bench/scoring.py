"""Judges a report against what is known of its case. It runs nothing."""

import itertools
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.cases import Case

Json = dict[str, Any]

LARGEST_GAIN = 10
GAIN_TOLERANCE = 2
FALSE_PROMISE = 1.5
BLAME_THE_CORE = {"scalar_loop", "narrow_vectors", "division", "dependency_chain",
                  "branch_misprediction"}
BLAME_MEMORY = {"strided_access", "cache_conflict", "irregular_access", "tlb_misses",
                "memory_bound", "cache_bound", "false_sharing"}
NUMBER = r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Score:
    first: Json | None
    is_right: bool
    gain_is_near: bool
    false_promise: bool
    contradictions: int
    over_a_roof: int


def speedup_of(finding: Json) -> float:
    return float(finding.get("speedup") or 1)


def names_the_cause(case: Case, finding: Json) -> bool:
    return (finding["kind"] in case.kinds and finding["line"] in case.lines
            and Path(finding["file"] or "").name == case.source.name)


def is_near(predicted: float, measured: float) -> bool:
    ratio = min(predicted, LARGEST_GAIN) / min(measured, LARGEST_GAIN)
    return 1 / GAIN_TOLERANCE <= ratio <= GAIN_TOLERANCE


def place_of(finding: Json, loops: list[Json]) -> tuple[str, int]:
    """The innermost loop that holds the finding's line, or else that line."""
    file, line = finding["file"], finding["line"]
    return file, max((loop["line"] for loop in loops if loop["file"] == file
                      and loop["line"] <= line <= (loop["last_line"] or loop["line"])),
                     default=line)


def contradictions(report: Json) -> int:
    """Pairs of findings on one loop, of which one blames the core and the other memory."""
    placed = [finding for finding in report["findings"] if finding["file"] and finding["line"]]
    return sum(
        one["kind"] in BLAME_THE_CORE and other["kind"] in BLAME_MEMORY
        and place_of(one, report["loops"]) == place_of(other, report["loops"])
        for one, other in itertools.permutations(placed, 2))


def over_a_roof(report: Json) -> int:
    points = (report.get("roofline") or {}).get("points") or []
    shares = [max(point.get("percent_of_roof") or 0, point.get("percent_of_peak") or 0)
              for point in points]
    for finding in report["findings"]:
        quoted = re.findall(r"([\d.]+)% of [^.;]*?\b(?:roof|peak|bandwidth)", finding["message"])
        shares += map(float, quoted)
    return sum(share > 100 for share in shares)


def score(case: Case, report: Json, measured_gain: float) -> Score:
    """A gain counts only with the right cause, since any other is near by luck."""
    findings = report["findings"]
    first = findings[0] if findings else None
    is_right = first is not None and names_the_cause(case, first)
    return Score(
        first, is_right,
        gain_is_near=is_right and is_near(speedup_of(findings[0]), measured_gain),
        false_promise=not case.kinds and any(speedup_of(one) >= FALSE_PROMISE for one in findings),
        contradictions=contradictions(report),
        over_a_roof=over_a_roof(report),
    )


def advised_settings(advice: str) -> tuple[list[str], list[str]]:
    """The compiler's flags and the environment's variables that the advice names."""
    flags = re.findall(r"(?<![\w-])-(?:O[1-3]|Ofast|[fm][a-z][\w-]*(?:=[\w-]+)?)(?![\w-])", advice)
    variables = re.findall(r"\b[A-Z][A-Z_]{3,}=[\w.:=]*\w", advice)
    return [flag for flag in flags if not flag.startswith("-fopt-info")], variables


def same_result(one: str, other: str) -> bool:
    """A fix may round differently, but not in the first four digits."""
    left, right = (list(map(float, re.findall(NUMBER, text))) for text in (one, other))
    return len(left) == len(right) > 0 and all(
        math.isclose(a, b, rel_tol=1e-4) for a, b in zip(left, right))
