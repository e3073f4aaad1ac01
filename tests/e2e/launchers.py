"""Starts parallel jobs on this machine, with real launchers and on made-up hosts."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import FATHOM, PROGRAMS, run
from running import query

ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_mtl": "^ofi,psm,psm2",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "UCX_TLS": "sysv,self",  # its other shared memory does not cross user namespaces
}
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--oversubscribe"],
    "mpich": ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"],
}
SCRIPTS = PROGRAMS / "jobs"

_binaries = tempfile.TemporaryDirectory(prefix="fathom-jobs-")


def needs(mpi):
    return pytest.mark.skipif(not shutil.which(f"mpicc.{mpi}"), reason=f"{mpi} is not installed")


with_each_mpi = pytest.mark.parametrize("mpi", [pytest.param(m, marks=needs(m)) for m in LAUNCHERS])
in_each_form = pytest.mark.parametrize("form", ["around", "before"])
needs_hosts = pytest.mark.skipif(
    run(SCRIPTS / "on-host", "alpha", "true").returncode != 0,
    reason="a host name of its own needs unshare and user namespaces",
)


@pytest.fixture(autouse=True)
def job_environment(monkeypatch, ledger_root, open_input):
    """MPICH's launcher passes the end of its input on, and dies of SIGPIPE if its ranks have ended.
    So a test that starts it needs `open_input`, if not all of this."""
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@functools.cache
def ranks_program(mpi, *flags):
    binary = Path(tempfile.mkdtemp(dir=_binaries.name)) / "ranks"
    result = run(f"mpicc.{mpi}", "-O2", "-g", SCRIPTS / "ranks.c", "-o", binary, *flags)
    assert result.returncode == 0, result.stderr
    return binary


def measuring(*flags, mode="off", output="run.fathom"):
    return [str(FATHOM), "run", f"--counters={mode}", *(["-o", output] if output else []), *flags]


def job(form, launcher, fathom, *program):
    """The command that has `fathom` around the launcher, or before each rank."""
    first, second = (fathom, launcher) if form == "around" else (launcher, fathom)
    return [str(word) for word in (*first, *second, *program)]


def over_two_hosts(ranks=4):
    """Hydra reaches each host through a stand-in for ssh, which names it after its address."""
    hosts = f"127.0.0.2:{ranks // 2},127.0.0.3:{ranks // 2}"
    return ["mpirun.mpich", "-launcher", "ssh", "-launcher-exec", SCRIPTS / "ssh", "-hosts", hosts,
            "-iface", "lo", "-n", ranks]


def as_slurm_task(rank, size, step="0"):
    return dict(os.environ, SLURM_JOB_ID="4711", SLURM_STEP_ID=step, SLURM_PROCID=str(rank),
                SLURM_STEP_NUM_TASKS=str(size))


def ranks_in(profile="run.fathom"):
    rows = query("SELECT rank FROM processes WHERE rank >= 0 ORDER BY 1", profile)
    return [rank for (rank,) in rows]


def notes_in(report):
    return [note["message"] for note in report["notes"]]


def files_here():
    return sorted(os.listdir())
