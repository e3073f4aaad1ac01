"""A stack limit that is enough for the program is enough for fathom."""

import os
import resource

import pytest

from harness import BUILD, build, fathom, report, run
from running import in_each_mode, query, run_prefix

# A sanitizer warns of the change of stacks.
pytestmark = pytest.mark.unsanitized


def limit_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (128 << 10, 128 << 10))


def assert_whole_with_lines():
    measured = report("run.fathom")
    assert measured["complete"] and "recovered" not in str(measured["notes"])
    assert query("SELECT count(*) FROM location WHERE line") != [(0,)]


@in_each_mode
def test_the_collector_survives_and_the_program_keeps_its_limit(mode):
    command = ["sh", "-c", 'ulimit -s; ulimit -Hs; exec "$0" 200000000 0 0 0',
               build("known_work.c", "-pthread")]
    bare = run(*command, preexec_fn=limit_stack)
    result = run(*run_prefix(mode), *command, preexec_fn=limit_stack)
    assert (result.returncode, result.stdout, result.stderr) == (0, bare.stdout, "")
    assert_whole_with_lines()
    assert fathom("view", "run.fathom", "-o", "run.html", preexec_fn=limit_stack).returncode == 0


def test_so_does_the_collector_that_a_library_starts():
    environment = {**os.environ, "FATHOM_OUTPUT": "run.fathom", "FATHOM_QUIET": "1"}
    result = run(build("exact/late_region.c"), BUILD / "lib/libfathom.so", env=environment,
                 preexec_fn=limit_stack)
    assert (result.returncode, result.stderr) == (0, "")
    assert_whole_with_lines()
