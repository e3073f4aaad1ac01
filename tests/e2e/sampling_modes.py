"""The ways in which a program is sampled: translated or native, with perf_event_open or without."""

import collections
import os
import platform
from pathlib import Path

import pytest
from calling_contexts import Trees
from harness import FATHOM, build, run

Mode = collections.namedtuple("Mode", "flags denied")
NATIVE = Mode(("--counters=off",), False)
NATIVE_DENIED = NATIVE._replace(denied=True)
TRANSLATED = Mode(("--counters=exact",), False)

_translates = pytest.mark.skipif(platform.machine() != "x86_64", reason="there is no translator")
SOURCES = [
    pytest.param(NATIVE, id="native"),
    pytest.param(TRANSLATED, id="translated", marks=_translates),
]
ALL_MODES = SOURCES + [
    pytest.param(NATIVE_DENIED, id="native-denied"),
    pytest.param(TRANSLATED._replace(denied=True), id="translated-denied", marks=_translates),
]

_paranoid = Path("/proc/sys/kernel/perf_event_paranoid")
_filtered = "\nSeccomp:\t2" in Path("/proc/self/status").read_text()
needs_perf = pytest.mark.skipif(
    _filtered or not _paranoid.exists() or (int(_paranoid.read_text()) > 2 and os.geteuid() != 0),
    reason="perf_event_open is denied here",
)


def launcher(mode, *flags):
    wrapper = [build("deny_perf.c")] if mode.denied else []
    return [*wrapper, FATHOM, "run", "-q", "-o", "run.fathom", *mode.flags, *flags, "--"]


def sample(mode, *command, flags=(), **options):
    """Gives the finished process, which must succeed, and its trees."""
    result = run(*launcher(mode, *flags), *command, **options)
    assert result.returncode == 0, result.stderr
    return result, Trees("run.fathom")
