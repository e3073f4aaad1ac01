"""The program starts and ends as it does in a bare run."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness import FATHOM, build, fathom, report, run
from running import in_each_mode, read_number, run_prefix, started, steps, words


def surroundings(prefix, *arguments, **options):
    result = run(*prefix, build("surroundings.c"), *arguments, **options)
    assert result.returncode == 0, result.stderr
    return Path("surroundings.txt").read_bytes()


def script(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)
    return f"./{name}"


@in_each_mode
def test_arguments_and_environment_are_unchanged(mode):
    arguments = ["", "two words", "-q", "--", "\n", os.fsdecode(b"\xff"), ""]
    for environment in ({}, {"A": "", "LD_PRELOAD": "", "B": "x=y\n"}):
        bare = surroundings([], *arguments, env=environment)
        assert b"argument []" in bare
        assert surroundings(run_prefix(mode), *arguments, env=environment) == bare


@in_each_mode
def test_the_shells_own_variable_names_the_program(mode):
    shell = ["bash", "-c", '"$@"; true', "bash"]
    assert surroundings(shell + run_prefix(mode)) == surroundings(shell)


@in_each_mode
def test_limits_signal_settings_and_umask_are_unchanged(mode):
    def change():
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGTERM})
        for number in (signal.SIGINT, signal.SIGCHLD, signal.SIGHUP, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 500))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 34, resource.RLIM_INFINITY))
        os.umask(0o027)

    bare = surroundings([], preexec_fn=change)
    assert b"signal 17 blocked 0 ignored 1" in bare
    assert surroundings(run_prefix(mode), preexec_fn=change) == bare


@in_each_mode
@pytest.mark.parametrize("redirections", ["<&-", ">&- 2>&-", "<&- >&- 2>&- 7</dev/null"])
def test_descriptors_are_unchanged(mode, redirections):
    shell = ["sh", "-c", f'exec "$@" {redirections}', "sh"]
    loud = [word for word in run_prefix(mode) if word != "-q"]
    assert surroundings(shell + loud) == surroundings(shell)
    assert report("run.fathom")["complete"]


@in_each_mode
def test_a_pipe_ends_when_the_program_closes_it(mode):
    with started(run_prefix(mode) + ["sh", "-c", "echo 1; exec >&-; read line"]) as launcher:
        assert read_number(launcher) == 1
        assert launcher.stdout.read() == b""
        assert launcher.poll() is None
        launcher.stdin.write(b"\n")
        assert launcher.wait() == 0


@in_each_mode
@pytest.mark.parametrize("status", [0, 3, 125, 126, 127, 255])
def test_exit_status_passes_through(mode, status):
    result = run(*run_prefix(mode), *words(steps(), "exit", status))
    assert (result.returncode, result.stdout, result.stderr) == (status, "", "")
    profile = report("run.fathom")
    assert (profile["exit_status"], profile["complete"]) == (status, True)


@in_each_mode
@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE])
def test_death_by_signal_passes_through(mode, number):
    result = run(*run_prefix(mode), "sh", "-c", f"ulimit -c 0; kill -{int(number)} $$")
    assert result.returncode == -number
    profile = report("run.fathom")
    assert (profile["exit_status"], profile["complete"]) == (128 + number, False)


@in_each_mode
@pytest.mark.parametrize("first_line", ["#!/bin/sh\n", "#!/usr/bin/env sh\n", ""])
def test_scripts_run(mode, first_line):
    program = script("job", first_line + 'echo "$0" "$#" "$2"\n')
    assert run(*run_prefix(mode), program, "", "b").stdout == "./job 2 b\n"


@in_each_mode
def test_the_path_is_searched_as_by_the_shell(mode):
    for folder in ("holds_folder/tool", "holds_text", "holds_tool"):
        Path(folder).mkdir(parents=True)
    Path("holds_text/tool").write_text("")
    script("holds_tool/tool", "#!/bin/sh\necho found\n")
    search = {"PATH": "missing:holds_folder:holds_text:holds_tool"}
    assert run(*run_prefix(mode), "tool", env=search).stdout == "found\n"
    assert run(*run_prefix(mode), "tool", env={"PATH": "holds_text"}).returncode == 126
    assert run(*run_prefix(mode), "true", env={}).returncode == 0


@in_each_mode
@pytest.mark.parametrize(
    "program, status, cause",
    [
        ("no-such-program", 127, "command not found"),
        ("", 127, "command not found"),
        ("./absent", 127, "No such file"),
        ("orphan", 127, "try ./orphan"),
        ("./orphan", 127, "interpreter"),
        ("./text", 126, "Permission denied"),
        ("/tmp", 126, "Is a directory"),
    ],
)
def test_a_program_that_cannot_start(mode, program, status, cause, ledger_root):
    script("orphan", "#!/no/such/interpreter\n")
    Path("text").write_text("")
    result = run(*run_prefix(mode), program)
    assert result.returncode == status
    assert cause in result.stderr and result.stderr.count("\n") == 1
    assert sorted(os.listdir()) == ["orphan", "text"]
    assert not os.listdir(ledger_root)


@pytest.mark.parametrize(
    "flags, mistake",
    [
        ("--counters=exat", "auto, hardware, exact or off"),
        ("--sample-rate=-1", "whole number"),
        ("--sample-rate=fast", "whole number"),
        ("--unknown", "--unknown"),
        ("-s flop", "flops"),
        ("-e instructons", "instructions"),
    ],
)
def test_wrong_options_fail_before_the_program_starts(flags, mistake):
    result = fathom("run", *flags.split(), "touch", "ran")
    assert result.returncode == 125
    assert mistake in result.stderr
    assert not os.listdir()


def test_no_program_is_a_mistake():
    assert fathom("run").returncode == 125


def test_the_summary_goes_to_stderr_and_names_the_profile():
    result = subprocess.run([FATHOM, "run", "echo", "-q"], capture_output=True, text=True)
    assert result.stdout == "-q\n"
    assert "echo.fathom" in result.stderr
