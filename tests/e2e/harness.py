"""Runs fathom as a user does, and builds the programs that it measures."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FATHOM_BUILD", ROOT / "build")).resolve()
FATHOM = BUILD / "bin" / "fathom"
PROGRAMS = ROOT / "tests" / "programs"
COMPILERS = {".c": "gcc", ".S": "gcc", ".cpp": "g++", ".f90": "gfortran"}
COMPILERS |= dict.fromkeys((".f", ".F", ".F90"), "gfortran")
LONG_ENOUGH_TO_DIAGNOSE = (
    sys.executable, "-Sc", "import time\nwhile time.process_time() < 0.25: sum(range(9999))"
)

_binaries = tempfile.TemporaryDirectory(prefix="fathom-tests-")
os.chmod(_binaries.name, 0o755)


def run(*command, timeout=300, **options):
    """Runs a command to its end and captures its output as text."""
    words = [str(word) for word in command]
    return subprocess.run(
        words, capture_output=True, text=True, errors="replace", timeout=timeout, **options
    )


def fathom(*arguments, **options):
    return run(FATHOM, *arguments, **options)


def report(profile):
    result = fathom("report", profile, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def measure(*command, flags=("--counters=exact",), **options):
    """Gives the finished process and the report of one quiet run."""
    result = fathom("run", "-q", "-o", "run.fathom", *flags, "--", *command, **options)
    return result, report("run.fathom")


def commented_line(source, comment):
    """The number of the one line of tests/programs/SOURCE that ends in that comment."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1)
                 if line.endswith((f"// {comment}", f"! {comment}", f"# {comment}"))]
    return number


@functools.cache
def build(source, *flags):
    """Compiles tests/programs/SOURCE, once for each set of flags."""
    path = PROGRAMS / source
    folder = Path(tempfile.mkdtemp(dir=_binaries.name))
    folder.chmod(0o755)
    binary = folder / path.stem
    result = run(COMPILERS[path.suffix], "-O2", "-g", path, "-o", binary, *flags, cwd=folder)
    assert result.returncode == 0, result.stderr
    return binary
