"""Ranks know what they are in an interactive shell, and run whatever fails on fathom's side."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from harness import BUILD, FATHOM, report, run
from launchers import (LAUNCHERS, files_here, job, job_environment, measuring,  # noqa: F401
                       in_each_form, needs, ranks_in)
from running import flops, needs_translator, steps

WORK = ["add", 1000, "exec", "/bin/echo", "ran"]
SHELLS = {"salloc": "salloc -Q -n2 srun --interactive --preserve-env --pty",
          "srun": "srun -Q -n2 --pty"}


def quoted(*words):
    return shlex.join(map(str, words))


def at_terminal(slurm, command):
    result = slurm.run("script", "--quiet", "--return", "--command", command, "/dev/null", input="")
    assert result.returncode == 0, result.stdout


@needs_translator
@pytest.mark.parametrize("shell", SHELLS)
def test_in_an_interactive_shell_only_sruns_tasks_are_ranks(shell, slurm):
    srun, program = ["srun", "--overlap", "-n2"], [steps(), "add", 1000]
    lines = [quoted(*job(form, srun, measuring("-q", mode="exact", output=form), *program))
             for form in ("around", "before")]
    lines.append(quoted(*measuring("-q", mode="exact", output="typed"), *program))
    # As at a prompt, each command gets a process group. Only the first task has the terminal.
    script = f"test -t 0 || exit 0; set -m; {'; '.join(lines)}; exit"
    at_terminal(slurm, f"{SHELLS[shell]} bash -c {shlex.quote(script)}")
    assert files_here() == ["around", "before", "typed"]
    for name, ranks in ("around", [0, 1]), ("before", [0, 1]), ("typed", []):
        assert ranks_in(name) == ranks and report(name)["complete"]
        assert flops(report(name)) == 1000 * max(len(ranks), 1)


def test_tasks_are_ranks_even_if_one_has_a_terminal(slurm):
    at_terminal(slurm, f"{SHELLS['srun']} {quoted(*measuring('-q'), steps())}")
    assert files_here() == ["run.fathom"] and ranks_in() == [0, 1]


def assert_measured(result):
    assert (result.returncode, result.stdout, result.stderr) == (0, "ran\nran\n", "")
    assert ranks_in() == [0, 1] and flops(report("run.fathom")) == 2000
    assert not os.path.exists("run.fathom.parts")


@needs_translator
@in_each_form
def test_a_job_is_measured_when_slurm_copies_its_executable(form, slurm, monkeypatch):
    monkeypatch.setenv("SLURM_BCAST", "/dev/shm/copy")
    if form == "before":
        monkeypatch.setenv("PATH", f"{FATHOM.parent}:{os.environ['PATH']}")
    assert_measured(slurm.run(*job(form, ["srun", "-N2"], measuring("-q", mode="exact"),
                                   shutil.copy(steps(), "."), *WORK)))


@needs_translator
def test_a_program_that_only_the_login_host_has_reaches_the_nodes(slurm):
    shutil.copy(steps(), slurm.shared_memory("head") / "private")
    srun = ["srun", "-N2", "--bcast=/dev/shm/sent"]
    assert_measured(slurm.run(*measuring("-q", mode="exact"), *srun, "/dev/shm/private", *WORK))
    # A later step may count on the copy.
    later = slurm.run("srun", "-N2", "/dev/shm/sent", *WORK)
    assert (later.returncode, later.stdout, later.stderr) == (0, "ran\nran\n", "")


def test_a_copied_program_has_its_name_and_arguments(slurm):
    command = ["srun", "--bcast=/dev/shm/shell", "/bin/sh", "-c", "tr '\\0' '|' </proc/$$/cmdline",
               "--", "", "a b"]
    bare, measured = slurm.run(*command), slurm.run(*measuring("-q"), *command)
    assert (measured.stdout, measured.stderr) == (bare.stdout, "") and ranks_in() == [0]


def test_a_job_whose_libraries_are_sent_along_is_left_alone(slurm, monkeypatch):
    monkeypatch.setenv("SLURM_SEND_LIBS", "yes")
    result = slurm.run(*measuring("-q"), "srun", "--bcast=/dev/shm/with-libraries", steps(), *WORK)
    assert (result.returncode, result.stdout) == (0, "ran\n")
    assert "will not be measured" in result.stderr


@needs_translator
@needs("openmpi")
def test_open_mpi_can_preload_the_binary():
    launcher = [*LAUNCHERS["openmpi"], "--preload-binary", "-n", 2]
    program = shutil.copy(steps(), ".")
    assert_measured(run(*measuring("-q", mode="exact"), *launcher, program, *WORK))


@needs_translator
@pytest.mark.parametrize("folder", ["pals", "elsewhere"])
def test_a_launcher_that_copies_the_executable_unasked(folder, ledger_root):
    """As Cray's PALS does, whether or not its path gives it away."""
    launcher = Path(folder, "mpiexec")
    launcher.parent.mkdir()
    launcher.write_text("""#!/bin/sh
cp "$3" copy && shift 3 && export PALS_APID=4711 PALS_LOCAL_SIZE=2
PALS_RANKID=0 ./copy "$@" &
PALS_RANKID=1 ./copy "$@" && wait $!
""")
    launcher.chmod(0o755)
    assert_measured(run(*measuring("-q", mode="exact"), launcher, "-n", 2, steps(), *WORK))


def installation_without(missing):
    for folder in "bin", "libexec", "share":
        shutil.copytree(BUILD / folder, Path("broken", folder), copy_function=link_or_copy,
                        ignore=shutil.ignore_patterns(missing))
    return Path("broken/bin/fathom").resolve()


def link_or_copy(source, target):
    return (shutil.copy if source == str(FATHOM) else os.symlink)(source, target)


def unloadable_translator():
    fathom = installation_without("fathom-exact")
    Path("broken/libexec/fathom/fathom-exact").touch()
    return [fathom, "run", "--counters=exact"]


def bad_data_file():
    Path("data").mkdir()
    Path("data/metrics.ini").write_text("[metric")
    return ["env", "FATHOM_DATA_PATH=data", FATHOM, "run"]


FAILURES = {
    "no data": lambda: [installation_without("data"), "run"],
    "no agent": lambda: [installation_without("*agent*"), "run", "--counters=off"],
    "bad data file": bad_data_file,
    "no ledger folder": lambda: ["env", "FATHOM_LEDGER_DIR=/nowhere", FATHOM, "run"],
    "no output folder": lambda: [FATHOM, "run", "-o", "/nowhere/run.fathom"],
    "no folder for each rank": lambda: [FATHOM, "run", "-o", "/nowhere/%r.fathom"],
    "unknown set": lambda: [FATHOM, "run", "--set=only-on-the-login-host"],
    "bad translator": unloadable_translator,
}


@pytest.mark.parametrize("failure", FAILURES)
def test_whatever_fails_the_rank_runs(failure, slurm):
    script = "ls /proc/self/fd; exec grep -E 'SigBlk|SigIgn' /proc/self/status /nowhere"
    srun, program = ["srun", "-N2", "--label"], ["/bin/sh", "-c", script]
    bare = slurm.run(*srun, *program)
    result = slurm.run(*srun, *FAILURES[failure](), *program, env=os.environ | {"PATH": os.defpath})
    assert result.returncode == bare.returncode == 2
    assert sorted(result.stdout.splitlines()) == sorted(bare.stdout.splitlines())
    assert "fathom: rank 1 " in result.stderr
    assert not list(slurm.folder.glob("*/shm/fathom-*"))


def test_a_profile_for_each_host_has_a_rank_that_starts_after_the_others_end(slurm):
    fathom = quoted(*measuring("-q", output="%N"))
    late = f'test "$SLURM_PROCID" != 1 || sleep 0.5; exec {fathom} true'
    slurm.run("srun", "-N2", "-n3", "sh", "-c", late, check=True)
    assert {name: ranks_in(name) for name in files_here()} == {"n1": [0, 1], "n2": [2]}
