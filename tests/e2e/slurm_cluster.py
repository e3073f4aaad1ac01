"""A real Slurm with two nodes, n1 and n2. Tests ask for it as the fixture `slurm`."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from harness import ROOT, run
from running import PATIENCE_SECONDS, wait_until

DAEMONS = ("slurmctld", "slurmd", "munged")


class Cluster:
    def __init__(self, folder):
        self.folder = folder

    def command(self, *words):
        """The command that runs `words` on the login host, among the cluster's own pids."""
        return [str(word) for word in (self.folder / "enter", *words)]

    def run(self, *words, **options):
        return run(*self.command(*words), **options)

    def submit(self, script, *options):
        """Gives the id of a new batch job, whose output goes to slurm-ID.out."""
        result = self.run("sbatch", "--parsable", *options, input=f"#!/bin/bash\n{script}\n")
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def wait(self, *jobs):
        """Until these jobs, or else all, have left the queue."""
        def have_left():
            queued = set(self.run("squeue", "--noheader", "--format=%F", check=True).stdout.split())
            return not (queued & set(jobs) if jobs else queued)

        wait_until(have_left, pause=0.1)

    def shared_memory(self, host):
        """The folder that `host` (head, n1 or n2) has as its /dev/shm."""
        return self.folder / host / "shm"

    def processes_of(self, *jobs):
        """All that they run, on every node, by the pids that those have inside the cluster."""
        lists = (f"/sys/fs/cgroup/freezer/slurm_*/*/job_{job}/step_*/cgroup.procs" for job in jobs)
        return self.run("sh", "-c", f"cat {' '.join(lists)}").stdout.split()

    def clear(self):
        self.run("scancel", "--partition=all")
        self.wait()
        for leftover in self.folder.glob("*/shm/fathom-*"):
            shutil.rmtree(leftover)


def why_unavailable():
    if os.geteuid() != 0:
        return "a Slurm cluster needs root"
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    if missing := [name for name in (*DAEMONS, "srun", "ip") if not shutil.which(name, path=path)]:
        return f"a Slurm cluster needs {', '.join(missing)}"
    probe = run("unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc",
                "mount", "-t", "cgroup", "-o", "freezer", "freezer", "/sys/fs/cgroup")
    if probe.returncode != 0:
        return f"a Slurm cluster needs namespaces and the cgroup v1 freezer: {probe.stderr.strip()}"
    return None


@contextlib.contextmanager
def cluster_in(folder):
    """The cluster ends with its standard input, and so also if the tests are killed."""
    with open(folder / "log", "w") as log, subprocess.Popen(
            [ROOT / "tests" / "slurm-cluster", folder], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=log, text=True, start_new_session=True) as keeper:
        assert keeper.stdout.readline() == "ready\n", Path(log.name).read_text()
        try:
            yield Cluster(folder)
        finally:
            keeper.stdin.close()
            assert keeper.wait(PATIENCE_SECONDS) == 0, Path(log.name).read_text()
