"""The programs with a planted cause, and what each says about itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from bench.runner import Failure

FOLDER = Path(__file__).resolve().parent / "planted"
SUFFIXES = (".c", ".cpp", ".f90", ".py")


@dataclass(frozen=True)
class Case:
    source: Path
    build: list[str]  # the compiler and its flags, or a script's interpreter
    fix: list[str]  # the flags that are added for the fixed program
    kinds: list[str]  # of a right finding; none for a tuned control
    lines: list[int]  # of a right finding

    @property
    def name(self) -> str:
        return f"{self.source.parent.name}/{self.source.stem}"


def read_case(source: Path) -> Case:
    text = source.read_text()
    words = {key: value.split()
             for key, value in re.findall(r"(?m)^(?://|!|#) (build|fix|kinds): (.*)", text)}
    lines = [number for number, line in enumerate(text.splitlines(), 1) if line.endswith(" HERE")]
    if "build" not in words or "kinds" not in words:
        raise Failure(f"{source} needs a line `build:` and a line `kinds:`")
    kinds = [kind for kind in words["kinds"] if kind != "none"]
    if kinds and not lines:
        raise Failure(f"{source} has no line that is marked HERE")
    return Case(source, words["build"], words.get("fix", ["-DFIXED"]), kinds, lines)


def chosen_cases(patterns: Sequence[str]) -> list[Case]:
    """A pattern matches a set, a file's name without its suffix, or both with a slash between."""
    cases = [read_case(path) for path in sorted(FOLDER.glob("*/*")) if path.suffix in SUFFIXES]

    def matches(case: Case, pattern: str) -> bool:
        return any(fnmatch(name, pattern) for name in [case.name, *case.name.split("/")])

    for pattern in patterns:
        if not any(matches(case, pattern) for case in cases):
            raise Failure(f"no case in {FOLDER} matches {pattern}")
    return [case for case in cases if any(matches(case, pattern) for pattern in patterns or "*")]
