"""What cannot be translated runs natively and unharmed, and the profile says why."""

import os
import re
import resource
import shutil
from pathlib import Path

import pytest

from exact_checks import assert_same_as_native, scenarios, values
from harness import FATHOM, build, report, run
from running import needs_translator

pytestmark = needs_translator

BROKEN = 99
THROUGH_A_SHELL = pytest.mark.parametrize("prefix", [(), ("sh", "-c", '"$@"; exit $?', "sh")],
                                          ids=["first", "child"])


def assert_native_because(cause, *command, **options):
    native, measured = assert_same_as_native(*command, **options)
    assert native.returncode != BROKEN, native.stdout
    reasons = {process["native_reason"]: process for process in measured["processes"]}
    named = [process for reason, process in reasons.items() if reason and cause in reason]
    assert named, list(reasons)
    assert not measured["complete"]
    return named[0]


@pytest.mark.parametrize("scenario, cause", [
    ("unknown_instruction", "does not know"),
    ("gs_by_system_call", "GS"),
    ("gs_by_instruction", "GS"),
    ("shadow_stack", "shadow stack"),
    ("execute_only_code", "cannot be read"),
    ("strict_seccomp", "restricts its own system calls"),
    ("seccomp_filter", "restricts its own system calls"),
    ("single_stepping_itself", "single-steps"),
    ("debugging_a_child", "debugger"),
    ("planted_breakpoint", "debugger"),
])
def test_leaving_part_of_the_way(scenario, cause):
    assert_native_because(cause, build("exact/untranslatable.c", "-pthread"), scenario, timeout=60)


@pytest.mark.parametrize("name", [name for _, name, _ in scenarios("limits.c")])
def test_harsh_surroundings(name):
    """Counting may or may not go on, but the program does."""
    program = build("exact/limits.c", "-pthread")
    native, measured = assert_same_as_native(program, name, timeout=60)
    assert native.returncode == 0, native.stdout
    assert measured["complete"] or measured["notes"]


@THROUGH_A_SHELL
def test_32_bit_program(prefix):
    program = build("exact/hello32.S", "-m32", "-nostdlib", "-static")
    try:
        run(program)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    process = assert_native_because("64-bit", *prefix, program)
    assert process["program"] == str(program)


@THROUGH_A_SHELL
def test_set_uid_program(prefix):
    if os.geteuid() != 0:
        pytest.skip("only root can make a program that is set-uid to another user")
    program = Path(shutil.copy("/usr/bin/id", "id")).resolve()
    shutil.chown(program, "nobody")
    program.chmod(0o4755)
    if run(program, "-un").stdout != "nobody\n":
        pytest.skip("set-uid has no effect here")
    assert_native_because("set-uid", *prefix, program, "-un")


@THROUGH_A_SHELL
@pytest.mark.parametrize("flags", ["-fsanitize=address", "-fsanitize=address -static-libasan",
                                   "-fsanitize=leak"])
def test_sanitized_program(prefix, flags):
    program = build("exact/sorting.c", *flags.split(), "-lm")
    process = assert_native_because("sanitizer", *prefix, program)
    assert values(process)["flops"] is None or prefix


def test_no_descriptor_to_spare():
    def set_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    script = ("import os\n"
              "try:\n"
              "    while True: last = os.dup(0)\n"
              "except OSError: print(last, flush=True)\n"
              "if os.fork() == 0: os._exit(3)\n"
              "print(os.wait()[1], flush=True)\n"
              "os.execv('/bin/echo', ['echo', 'replaced'])\n")
    native, _ = assert_same_as_native("/usr/bin/python3", "-c", script, preexec_fn=set_limit)
    assert native.stdout == "63\n768\nreplaced\n"


@pytest.mark.parametrize("room", ["16k", "64k", "256k", "1m"])
def test_full_ledger_file_system(room):
    if run("unshare", "-rm", "true").returncode != 0:
        pytest.skip("no mount namespace can be made here, for a small file system")
    command = ["/usr/bin/python3", "-c", "import json, os; print(json.dumps(os.system('exit 1')))"]
    os.mkdir("small")
    result = run("unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size={room} none small && "$@"',
                 "sh", FATHOM, "run", "-q", "-o", "run.fathom", "--counters=exact", *command,
                 env={**os.environ, "FATHOM_LEDGER_DIR": os.path.abspath("small")})
    assert (result.returncode, result.stdout) == (0, "256\n"), result.stderr
    measured = report("run.fathom")
    assert not measured["complete"]
    assert any(re.search("room|space", note["message"]) for note in measured["notes"])
