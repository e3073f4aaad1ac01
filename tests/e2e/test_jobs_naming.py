"""Which ranks belong to which profile, what it is called, and the older tools' commands."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, fathom, report, run
from launchers import (LAUNCHERS, as_slurm_task, files_here, in_each_form,  # noqa: F401
                       job, job_environment, measuring, needs, needs_hosts, notes_in,
                       over_two_hosts, ranks_in, ranks_program, with_each_mpi)
from marking import WITH_LIBRARY
from running import needs_translator, query, read_number, started, steps, wait_until

MPICH = LAUNCHERS["mpich"]


@pytest.mark.parametrize("launcher", [
    pytest.param([*LAUNCHERS["openmpi"], "-n", 4], marks=needs("openmpi")),
    pytest.param(over_two_hosts(), marks=[needs("mpich"), needs_hosts]),
], ids=["one host", "two hosts"])
@in_each_form
def test_two_jobs_in_one_folder_stay_apart(form, launcher):
    script = 'touch "gate/$0-$$"; while [ ! -e gate/open ]; do sleep 0.1; done'
    os.mkdir("gate")
    with contextlib.ExitStack() as stack:
        jobs = []
        for name in "one", "two":
            command = job(form, launcher, measuring("-q", output=None), "sh", "-c", script, name)
            jobs.append(stack.enter_context(started(command)))
            wait_until(lambda: len(os.listdir("gate")) == 4 * len(jobs))
        Path("gate/open").touch()
        assert [each.wait(timeout=60) for each in jobs] == [0, 0]
    assert files_here() == ["gate", "sh.2.fathom", "sh.fathom"]
    for profile in "sh.fathom", "sh.2.fathom":
        name = report(profile)["command"][-1]
        pids = {int(path.name[4:]) for path in Path("gate").glob(f"{name}-*")}
        shells = query("SELECT pid FROM processes WHERE program LIKE '%/sh'", profile)
        assert {pid for (pid,) in shells} == pids and ranks_in(profile) == [0, 1, 2, 3]


def test_two_steps_of_one_slurm_job_stay_apart():
    command = [*measuring("-q", output=None), steps(), "pid", "wait"]
    with contextlib.ExitStack() as stack:
        tasks = [stack.enter_context(started(command, env=as_slurm_task(rank, 2, step)))
                 for step in "01" for rank in (0, 1)]
        pids = [read_number(task) for task in tasks]
        for task in tasks:
            task.communicate(timeout=60)
    found = [query("SELECT pid FROM processes ORDER BY rank", name) for name in files_here()]
    assert found == [[(pids[2],), (pids[3],)], [(pids[0],), (pids[1],)]]


def test_a_batch_script_is_no_rank():
    environment = as_slurm_task(0, 8)
    del environment["SLURM_STEP_ID"]
    run(*measuring("-q"), steps(), env=environment, check=True)
    assert ranks_in() == [] and report("run.fathom")["complete"]


def test_the_outputs_name_expands():
    command = measuring(output="%j,%h,%p,%r,%%j,50%.fathom")
    with started([*command, steps()], env=dict(os.environ, PBS_JOBID="12/a")) as process:
        summary = process.communicate(timeout=60)[1].decode()
    name = f"12-a,{socket.gethostname()},{process.pid},0,%j,50%.fathom"
    assert files_here() == [name] and name in summary


@needs("mpich")
@needs_hosts
@pytest.mark.parametrize("pattern, expected", [
    ("%r", {"0": [0], "1": [1], "2": [2], "3": [3]}),
    ("%h", {"node2": [0, 1], "node3": [2, 3]}),
])
def test_a_name_for_each_rank_or_host_keeps_them_apart_until_they_are_merged(pattern, expected):
    run(*job("before", over_two_hosts(), measuring("-q", output=pattern), steps()), check=True)
    assert {name: ranks_in(name) for name in files_here()} == expected
    assert all(report(name)["complete"] for name in expected)
    assert fathom("merge", "-o", "all", *expected).returncode == 0
    assert ranks_in("all") == [0, 1, 2, 3]


@needs("mpich")
def test_all_ranks_agree_on_a_job_id_with_no_batch_system():
    run(*job("before", [*MPICH, "-n", 3], measuring("-q", output="%j"), steps()), check=True)
    (name,) = files_here()
    assert ranks_in(name) == [0, 1, 2] and query("SELECT job FROM runs", name) == [(name,)]


@needs("mpich")
def test_linked_ranks_with_no_run_do_not_replace_each_others_profile(monkeypatch):
    monkeypatch.setenv("FATHOM_OUTPUT", "own")
    run(*MPICH, "-n", 2, ranks_program("mpich", "-DMARKED", *WITH_LIBRARY), 10, check=True)
    assert files_here() == ["own.0", "own.1"]
    assert fathom("merge", "own.0", "own.1").returncode == 0
    assert ranks_in("merged.fathom") == [0, 1]


def programs_by_rank():
    rows = query("SELECT program FROM processes WHERE rank >= 0 ORDER BY rank")
    return [os.path.basename(program) for (program,) in rows]


@pytest.mark.parametrize("mpi, words", [
    pytest.param("openmpi", "-np 1 --bind-to none -x PATH true : -n 2 echo -n 2",
                 marks=needs("openmpi")),
    pytest.param("openmpi", "--mca odls_base_verbose 0 --app openmpi.conf", marks=needs("openmpi")),
    pytest.param("mpich", "-genv A true -n 1 -env B=1 true : -n 2 echo", marks=needs("mpich")),
    pytest.param("mpich", "-configfile mpich.conf", marks=needs("mpich")),
])
def test_each_program_of_a_launchers_command_is_found(mpi, words):
    Path(f"{mpi}.conf").write_text("# two programs\n-n 1 true\n-n 2 echo\n")
    command = [*LAUNCHERS[mpi], *words.split()]
    bare, measured = run(*command), run(*measuring("-q"), *command)
    assert (measured.returncode, measured.stdout, measured.stderr) == (0, bare.stdout, "")
    assert programs_by_rank() == ["true", "echo", "echo"]
    assert files_here() == [f"{mpi}.conf", "run.fathom"]


@pytest.mark.parametrize("words", ["-n2 --mpi=none -J true echo a", "-N 2 --comment true echo a"])
def test_srun_gets_fathom_before_its_program(words, slurm):
    result = slurm.run(*measuring("-q"), "srun", *words.split())
    assert (result.returncode, result.stdout, result.stderr) == (0, "a\na\n", "")
    assert programs_by_rank() == ["echo", "echo"]


def test_a_user_can_add_a_launcher(slurm, monkeypatch):
    Path("data/launchers").mkdir(parents=True)
    Path("data/launchers/site.ini").write_text("[launcher ours]\ncommands = go\none_value = n\n")
    os.symlink(shutil.which("srun"), "go")
    monkeypatch.setenv("FATHOM_DATA_PATH", os.path.abspath("data"))
    slurm.run(*measuring("-q"), "./go", "-n", 2, "true", check=True)
    assert programs_by_rank() == ["true", "true"]


@needs("mpich")
def test_a_launcher_with_no_program_runs_as_it_is():
    result = run(*measuring(), "mpirun.mpich", "--version")
    assert (result.returncode, result.stdout) == (0, run("mpirun.mpich", "--version").stdout)


@needs("mpich")
@in_each_form
def test_a_missing_program_is_named(form):
    result = run(*job(form, [*MPICH, "-n", 2], measuring(), "no-such-program"))
    assert result.returncode == 127 and "no-such-program: command not found" in result.stderr


@needs("mpich")
def test_two_launches_of_one_script_are_in_one_profile_which_says_so():
    launch = " ".join([*MPICH, "-n 2 true"])
    run(*measuring("-q"), "sh", "-c", f"{launch} && {launch}", check=True)
    assert ranks_in() == [0, 0, 1, 1]
    assert any("several jobs" in note for note in notes_in(report("run.fathom")))


@needs_translator
@with_each_mpi
def test_hpmcount_labels_its_lines_by_rank(mpi):
    # Open MPI reads its ranks' output in pieces of any length, and mixes those.
    rank = ["-n", 1, "sh", "-c", 'exec "$@" >>output', "sh", BUILD / "bin/hpmcount", "-e", "flops",
            steps(), "add"]
    result = run(*LAUNCHERS[mpi], *rank, 111, ":", *rank, 222)
    assert result.returncode == 0 and files_here() == ["output"]
    output = Path("output").read_text()
    assert {line[:5] for line in output.splitlines()} == {"   0:", "   1:"}
    assert "left no record" not in output
    counts = re.findall(r"^ +(\d): flops .*: +(\d+)$", output, re.MULTILINE)
    assert sorted(counts) == [("0", "111"), ("1", "222")]


@needs("mpich")
@in_each_form
def test_ppwrun_leaves_one_profile(form):
    ppwrun = [BUILD / "bin/ppwrun", "--output=is.par", "--profile", "--comm-stats"]
    result = run(*job(form, [*MPICH, "-n", 2], ppwrun, steps(), "exit", 0))
    assert result.returncode == 0 and "fathom report is.par" in result.stderr
    assert files_here() == ["is.par"] and ranks_in("is.par") == [0, 1]


def test_ppwrun_can_be_disabled():
    result = subprocess.run([BUILD / "bin/ppwrun", "--disable", "-o", "x", steps(), "exit", "4"])
    assert result.returncode == 4 and files_here() == []
