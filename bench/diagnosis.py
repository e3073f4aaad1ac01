"""The scorecard: diagnoses each program with a planted cause, and times its fix."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import cases, scoring
from bench.cases import Case
from bench.results import Bench, Row, Table, single_row
from bench.runner import OUTPUT, PROFILE, Failure, Runner
from bench.scoring import Score

SLOWER = 1.1  # less is within the noise of two runs
TIMINGS_OF_SLOWER = 3
HEADINGS = ["Case", "Built with", "Planted", "Found", "Predicted gain", "Measured gain", "Faults"]


@dataclass(frozen=True)
class Timing:
    cpu: float
    output: str


class Workshop:
    """Builds and runs one case. What its folder has is made again only if the source changes."""

    def __init__(self, runner: Runner, case: Case, folder: Path) -> None:
        self.runner = runner
        self.case = case
        self.folder = folder
        copy = folder / case.source.name
        if copy.exists() and copy.read_text() != case.source.read_text():
            shutil.rmtree(folder)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(case.source, copy)

    def command(self, flags: Sequence[str] = ()) -> list[str]:
        if self.case.source.suffix == ".py":
            return [*self.case.build, str(self.case.source), *flags]
        path = self.folder / "".join([self.case.source.stem, *flags]).replace("=", "_")
        if not path.exists():
            self.runner.native([*self.case.build, "-g", *flags, str(self.case.source),
                                "-o", str(path), "-lm"])
        return [str(path)]

    def timing(self, flags: Sequence[str] = (), variables: Sequence[str] = (),
               number: int = 0) -> Timing:
        kept = self.folder / "".join([f"time{number}", *flags, *variables, ".json"])
        if not kept.exists():
            cpu = self.runner.native(["env", *variables, *self.command(flags)]).cpu
            kept.write_text(json.dumps([cpu, Path(OUTPUT).read_text()]))
        return Timing(*json.loads(kept.read_text()))

    def gain_of_fix(self) -> float:
        if not self.case.kinds:
            return 1
        slow, fixed = self.timing(), self.timing(self.case.fix)
        if not scoring.same_result(slow.output, fixed.output):
            raise Failure(f"its fix prints {fixed.output.split()}, not {slow.output.split()}")
        return slow.cpu / fixed.cpu

    def is_slower_with(self, flags: Sequence[str], variables: Sequence[str] = ()) -> bool:
        """A run can be slow by chance, so this must hold each time that it is tried."""
        return all(self.timing(flags, variables, number).cpu
                   > SLOWER * self.timing(number=number).cpu for number in range(TIMINGS_OF_SLOWER))

    def report(self) -> tuple[scoring.Json, float]:
        """Also gives the CPU time of the text, which has the diagnosis and little else."""
        profile = self.folder / PROFILE
        if not profile.exists():
            self.runner.measured(self.command(), simulate="sampled")
            shutil.move(PROFILE, profile)
        command = [str(self.runner.fathom), "report", str(profile)]
        cost = self.runner.native([*command, "--overview"])
        self.runner.native([*command, "--json"])
        return json.loads(Path(OUTPUT).read_text()), cost.cpu


@dataclass(frozen=True)
class Outcome:
    case: Case
    score: Score
    gain: float
    advice_slows: bool
    report_seconds: float


def advice_slows(workshop: Workshop, score: Score) -> bool:
    """Flags and variables are tried as they are named. Advice in words is tried by the fix."""
    if not score.first:
        return False
    flags, variables = scoring.advised_settings(score.first["advice"] or "")
    if (flags or variables) and workshop.is_slower_with(flags, variables):
        return True
    return score.is_right and workshop.is_slower_with(workshop.case.fix)


def outcome_of(bench: Bench, case: Case) -> Outcome:
    workshop = Workshop(bench.runner, case, (bench.keep or Path.cwd()) / case.name)
    try:
        gain = workshop.gain_of_fix()
        report, seconds = workshop.report()
        score = scoring.score(case, report, gain)
        return Outcome(case, score, gain, advice_slows(workshop, score), seconds)
    except Failure as failure:
        raise Failure(f"{case.name}: {failure}") from failure


def cells_of(outcome: Outcome) -> list[str]:
    case, score, first = outcome.case, outcome.score, outcome.score.first
    faults = {
        "line or cause": case.kinds and not score.is_right,
        "gain": score.is_right and not score.gain_is_near,
        "slower": outcome.advice_slows,
        "promise": score.false_promise,
        "contradiction": score.contradictions,
        "roof": score.over_a_roof,
    }
    return [
        f"{case.name}{case.source.suffix}", " ".join(case.build),
        f"{' or '.join(case.kinds)}, {' '.join(map(str, case.lines))}" if case.kinds else "nothing",
        f"{first['kind']}, {first['line']}" if first else "nothing",
        f"{scoring.speedup_of(first):.1f}" if first else "",
        f"{outcome.gain:.1f}" if case.kinds else "",
        ", ".join(name for name, is_there in faults.items() if is_there),
    ]


def targets(outcomes: Sequence[Outcome]) -> list[Row]:
    def share_missed(title: str, hits: list[bool], limit: float) -> list[Row]:
        remark = f"{sum(hits)} of {len(hits)} are right"
        if not hits:
            return []
        return [single_row(title, 100 * hits.count(False) / len(hits), limit, "%", remark)]

    def none_allowed(title: str, faults: list[bool]) -> Row:
        return single_row(title, sum(faults), 0, "cases", f"of {len(faults)}")

    scores = [outcome.score for outcome in outcomes]
    planted = [outcome.score for outcome in outcomes if outcome.case.kinds]
    controls = [outcome.score for outcome in outcomes if not outcome.case.kinds]
    slowest = max(outcomes, key=lambda outcome: outcome.report_seconds)
    return [
        *share_missed("First findings with the wrong line or cause",
                      [score.is_right for score in planted], 10),
        *share_missed("Gains that are not within a factor of 2",
                      [score.gain_is_near for score in planted], 25),
        none_allowed("Advice that makes a case slower", [each.advice_slows for each in outcomes]),
        none_allowed("Tuned controls that are promised 1.5 times",
                     [score.false_promise for score in controls]),
        none_allowed("Findings that contradict each other",
                     [score.contradictions > 0 for score in scores]),
        none_allowed("Over 100% of a roof", [score.over_a_roof > 0 for score in scores]),
        single_row("The slowest report with its diagnosis", slowest.report_seconds, 0.2, "s",
                   slowest.case.name),
    ]


def scorecard(bench: Bench) -> list[Row | Table]:
    outcomes = [outcome_of(bench, case) for case in cases.chosen_cases(bench.cases)]
    return [*targets(outcomes), Table(HEADINGS, [cells_of(outcome) for outcome in outcomes])]
