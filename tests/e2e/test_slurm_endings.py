"""However Slurm ends a job, at least half of it lies beside its output, with every node."""

import os
import random
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import FATHOM, build, fathom, report
from launchers import measuring, notes_in, ranks_in
from running import flops, needs_translator, query, wait_until
from soak import SOAK, only_in_soak

pytestmark = needs_translator

FLOPS_PER_ROUND = 1000
FORMS = {"alone": "{fathom} {program}", "around": "{fathom} srun {program}",
         "before": "srun {fathom} {program}"}
SHAPES = [("alone", 1), ("around", 1), ("around", 2), ("before", 1), ("before", 2)]


@dataclass
class Job:
    form: str
    ranks: int
    folder: Path
    id: str = ""

    def rounds(self):
        """What each rank has made, by its own account."""
        return [path.stat().st_size for path in sorted(self.folder.glob("progress-*"))]

    def has_started(self):
        return len(self.rounds()) == self.ranks and all(self.rounds())

    def profiles(self):
        return list(self.folder.glob("*.fathom"))

    def is_saved(self):
        return any(len(ranks_in(path)) == self.ranks or self.form == "alone"
                   for path in self.profiles())

    def is_half_saved(self):
        sql = "SELECT value FROM readings WHERE quantity = 'flops' AND value >= ?"
        half = FLOPS_PER_ROUND * max(self.rounds()) / 2
        return any(len(query(sql, path, [half])) >= self.ranks for path in self.profiles())


def submit_each_shape(slurm, *options, group="jobs"):
    jobs = []
    for form, nodes in SHAPES:
        job = Job(form, 1 if form == "alone" else 2, Path(f"{group}-{form}-{nodes}").resolve())
        job.folder.mkdir()
        line = FORMS[form].format(fathom=shlex.join(measuring("-q", mode="exact")),
                                  program=build("jobs/paced.c"))
        job.id = slurm.submit(f"{line}\necho not reached", f"--chdir={job.folder}",
                              f"--nodes={nodes}", f"--ntasks={job.ranks}", *options)
        jobs.append(job)
    return jobs


def await_start(jobs):
    wait_until(lambda: all(job.has_started() for job in jobs), pause=0.05)


def check_saved(job, share):
    """Both the file that lies there, and what the output's name leads to."""
    (saved,) = job.profiles()
    for path in saved, job.folder / "run.fathom":
        profile = report(path)
        assert not profile["complete"]
        processes = sorted(profile["processes"], key=lambda process: process["rank"] or 0)
        counted = [flops(process) / FLOPS_PER_ROUND for process in processes]
        assert len(counted) == job.ranks, job
        for rounds, made in zip(counted, job.rounds()):
            assert share * made <= rounds <= made + 1, job


def check_nodes_are_cleared(slurm):
    slurm.run("srun", "--nodes=2", *measuring("-q"), "true", check=True)
    assert not list(slurm.folder.glob("*/shm/fathom-*/*"))
    assert not list(slurm.folder.glob("*/shm/fathom-*"))


def kill_everything(slurm, jobs):
    """Stopped first, so that none outlives another."""
    for number in "STOP", "KILL":
        slurm.run("kill", f"-{number}", *slurm.processes_of(*(job.id for job in jobs)))


@pytest.mark.parametrize("seed", range(6 if SOAK else 1))
def test_a_cancelled_or_killed_job_leaves_half_of_itself_and_no_ledger(seed, slurm):
    cancelled, killed = (submit_each_shape(slurm, group=name) for name in ("cancelled", "killed"))
    jobs = cancelled + killed
    await_start(jobs)
    # A busy machine takes longer over checkpoints than their schedule allows for. So outside the
    # soak, the jobs that have nothing else rest until one has half of their work.
    held = [] if seed else [job for job in jobs if job in killed or job.form == "alone"]
    time.sleep(random.Random(seed).uniform(5, 20) if seed else 2)
    for job in held:
        (job.folder / "hold").touch()
    wait_until(lambda: all(job.is_saved() for job in jobs), pause=0.05)
    wait_until(lambda: all(job.is_half_saved() for job in held), pause=0.05)
    slurm.run("scancel", *(job.id for job in cancelled), check=True)
    kill_everything(slurm, killed)
    slurm.wait()
    for job in jobs:
        # The ranks of a step get a signal and time to end, so all of their work is saved.
        check_saved(job, 1 if job in cancelled and job.form != "alone" else 0.5)
    check_nodes_are_cleared(slurm)
    assert all(len(job.profiles()) == 1 for job in jobs)


@only_in_soak("the shortest time limit is a minute")
def test_a_time_limit_does_the_same(slurm):
    jobs = submit_each_shape(slurm, "--time=1")
    time.sleep(55)
    slurm.wait()
    for job in jobs:
        assert "DUE TO TIME LIMIT" in (job.folder / f"slurm-{job.id}.out").read_text()
        check_saved(job, 0.5)
    check_nodes_are_cleared(slurm)


def test_a_job_that_is_killed_before_its_first_checkpoint_is_saved_by_the_next(slurm, monkeypatch):
    monkeypatch.setenv("FATHOM_CHECKPOINT_SECONDS", "1000")
    jobs = submit_each_shape(slurm)
    await_start(jobs)
    kill_everything(slurm, jobs)
    slurm.wait()
    assert not any(job.profiles() for job in jobs)
    check_nodes_are_cleared(slurm)
    for job in jobs:
        profile = report(job.folder / "run.fathom")
        assert 0 <= flops(profile) // FLOPS_PER_ROUND - sum(job.rounds()) <= job.ranks
        assert any("recovered" in note for note in notes_in(profile))


def test_a_job_that_ends_leaves_no_checkpoint(slurm, monkeypatch):
    monkeypatch.setenv("FATHOM_CHECKPOINT_SECONDS", "0.1")
    script = "until ls run.checkpoint-*.fathom; do sleep 0.1; done"
    for command in ([FATHOM, "run", "-o", "run.fathom", "srun", "-N2"],
                    ["srun", "-N2", FATHOM, "run", "-o", "run.fathom"]):
        slurm.run(*command, "sh", "-c", script, check=True)
        assert os.listdir() == ["run.fathom"] and fathom("report", "run.fathom").stderr == ""
