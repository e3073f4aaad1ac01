"""fathom does without what came after RHEL 8: Linux 4.18 and glibc 2.28.

A seccomp filter stands in for the kernel. test_packages.py runs on the real glibc."""

import os
import re
import shlex
import signal
import sys
from pathlib import Path

import pytest

from harness import BUILD, ROOT, build, report, run
from launchers import as_slurm_task, files_here, measuring, ranks_in
from older_tools import await_end, linked
from running import (flops, needs_translator, read_number, run_prefix, started, state_of, steps,
                     wait_until, words)

pytestmark = pytest.mark.usefixtures("ledger_root")

FIRST_CALL_AFTER_4_18 = 424
# glibc 2.28 has these too. Later ones gave them a new version, most because they moved into libc.
# The last line is what libgcc calls, which follows the glibc that it was built for.
ONLY_RENEWED = re.compile(r"""
    __libc_start_main | __isoc23_\w+ | (f|l)?stat(at)?(64)? | mknod(at)? | (open|fork)pty
  | (exp|exp2|exp10|log|log2|pow|hypot|fmod)f? | dl(addr1?|close|error|info|m?open|v?sym)
  | timer_\w+ | shm_\w+ | thrd_\w+ | sem_(?!clockwait)\w+
  | pthread_(?!\w*clock(wait|lock|rdlock|wrlock|join)|attr_[gs]etsigmask)\w+
  | _dl_find_object | __pthread_key_create
""", re.VERBOSE)


def on_old_kernel(*command):
    return [str(word) for word in (build("confine.c"), "linux_4.18", *command)]


def test_the_filter_refuses_what_is_newer():
    for call, error in (("os.pidfd_open(os.getpid())", "Function not implemented"),
                        ("mmap.mmap(-1, 1).madvise(23)", "Invalid argument")):
        result = run(*on_old_kernel(sys.executable, "-Sc", f"import os, mmap; {call}"))
        assert error in result.stderr


@pytest.mark.parametrize("mode", [pytest.param("exact", marks=needs_translator), "off"])
def test_threads_and_children_are_followed(mode):
    program = words(steps(), "add 1000 thread 200 fork 2 add 30 spawn 3", steps(), "add 4")
    result = run(*on_old_kernel(*run_prefix(mode), *program))
    assert (result.returncode, result.stderr) == (0, "")
    profile = report("run.fathom")
    assert profile["complete"]
    assert [len(process["threads"]) for process in profile["processes"]] == [2, 1, 1]
    assert mode != "exact" or list(map(flops, profile["processes"])) == [1200, 30, 4]


@pytest.mark.parametrize("as_rank", [False, True])
def test_a_killed_launcher_leaves_a_profile_and_no_orphan(as_rank, ledger_root):
    command = on_old_kernel(*measuring("-q"), steps(), "pid", "wait")
    with started(command, env=as_slurm_task(0, 1) if as_rank else None) as launcher:
        program = read_number(launcher)
        os.kill(launcher.pid, signal.SIGKILL)
        wait_until(lambda: state_of(program) == "Z")
        await_end(ledger_root)
    profile = report("run.fathom")
    assert (profile["exit_status"], profile["complete"]) == (128 + signal.SIGKILL, False)
    assert ranks_in() == [0] * as_rank


def test_a_run_is_saved_when_the_shell_of_its_script_dies(monkeypatch):
    monkeypatch.setenv("FATHOM_CHECKPOINT_SECONDS", "1000")
    command = shlex.join(on_old_kernel(*run_prefix("off"), steps(), "pid", "wait"))
    with started(["sh", "-c", f"({command}; true); true"]) as shell:
        checkpoint = Path(f"run.checkpoint-{read_number(shell)}.fathom")
        shell.terminate()
        wait_until(checkpoint.exists)
        shell.stdin.close()
        wait_until(lambda: files_here() == ["run.fathom"])
    assert report("run.fathom")["complete"]


@pytest.mark.parametrize("scenario, status", [("watchful", 3), ("killed", None)])
def test_a_program_with_no_launcher(scenario, status, ledger_root, monkeypatch):
    monkeypatch.setenv("FATHOM_COUNTERS", "off")
    run(*on_old_kernel(linked("own_collector.c", "-lfathom"), scenario))
    await_end(ledger_root)
    profile = report("own_collector.fathom")
    assert profile["exit_status"] == status
    assert profile["regions"][0]["calls"] == 1


def test_newer_system_calls_are_defined_for_old_headers():
    macros = run("gcc", "-E", "-dM", "-", input="#include <sys/syscall.h>").stdout
    newer = {name for name, number in re.findall(r"__NR_(\w+) (\d+)", macros)
             if int(number) >= FIRST_CALL_AFTER_4_18}
    assert "clone3" in newer
    defined = set(re.findall(r"#define SYS_(\w+)", (ROOT / "src/base/old_systems.h").read_text()))
    for path in (ROOT / "src").rglob("*.[ch]"):
        text = path.read_text()
        used = newer & set(re.findall(r"\bSYS_(\w+)", text))
        assert used <= defined, f"{path} needs a definition in base/old_systems.h"
        assert not used or "old_systems" in f"{path} {text}", f"{path} lacks base/old_systems.h"


@pytest.mark.unsanitized
def test_no_function_of_a_newer_glibc_is_used():
    files = [path for folder in ("bin", "lib", "libexec") for path in (BUILD / folder).rglob("*")
             if path.is_file() and path.name != "fathom-fuzz"]
    imports = re.findall(r"\*UND\*.*GLIBC_2\.(\d+)\S* +(\w+)", run("objdump", "-T", *files).stdout)
    assert "malloc" in {name for _, name in imports}
    assert {name for minor, name in imports
            if int(minor) > 28 and not ONLY_RENEWED.fullmatch(name)} == set()
