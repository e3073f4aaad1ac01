"""Runs one command, bare or under a tool, and says what it cost."""

import contextlib
import ctypes
import os
import shlex
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
PROFILE = "run.fathom"
OUTPUT = "output"  # what the last command printed
MEGABYTE = 1e6
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Open MPI otherwise starts a daemon and probes the network, which is not the code under test.
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_osc": "sm",
    "GMX_MAXBACKUP": "-1",
}


class Failure(Exception):
    """A figure cannot be had; the text says why."""


class NotHere(Failure):
    """This machine cannot run the workload, which is no fault of fathom's."""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # of the program and its children, start-up included
    tool_cpu: float = 0  # of fathom's launcher and collector
    memory: float = 0  # the peak in MB, if it was watched
    tool_memory: float = 0


@contextlib.contextmanager
def scratch_folders() -> Iterator[Path]:
    """Works in an empty folder, and gives another for ledgers."""
    before = os.getcwd()
    with tempfile.TemporaryDirectory(prefix="fathom-bench-") as work:
        with tempfile.TemporaryDirectory(prefix="fathom-bench-", dir="/dev/shm") as ledgers:
            os.chdir(work)
            try:
                yield Path(ledgers)
            finally:
                os.chdir(before)


def adopt_orphans() -> None:
    """The collector detaches itself. As the reaper of orphans, we still get its usage."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def private_bytes(pid_file: Path) -> int:
    """What the process has resident, apart from shared memory, which is where ledgers are."""
    lines = Path(f"/proc/{int(pid_file.read_text())}/status").read_text().splitlines()
    wanted = ("RssAnon:", "RssFile:")
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(wanted))


class Runner:
    def __init__(self, fathom: Path, ledgers: Path) -> None:
        self.fathom = fathom
        self.ledgers = ledgers
        self.environment = {**os.environ, **ENVIRONMENT, "FATHOM_LEDGER_DIR": str(ledgers)}
        adopt_orphans()

    def native(self, command: Sequence[str], watch_memory: bool = False) -> Cost:
        return self._run([], command, watch_memory)

    def measured(
        self, command: Sequence[str], counters: str = "exact", watch_memory: bool = False,
        simulate: str = "off", flags: Sequence[str] = (),
    ) -> Cost:
        tool = [str(self.fathom), "run", "-q", "-o", PROFILE, f"--counters={counters}",
                f"--simulate={simulate}", *flags, "--"]
        whole = self._run(tool, command, watch_memory)
        with contextlib.closing(sqlite3.connect(PROFILE)) as profile:
            excuse = profile.execute("SELECT message FROM notes WHERE kind = 'native'").fetchone()
            (cpu,) = profile.execute(
                "SELECT sum(value) FROM readings WHERE process_id IS NULL"
                " AND quantity IN ('user_seconds', 'system_seconds')"
            ).fetchone()
        if excuse:
            raise Failure(f"part of it ran natively: {excuse[0]}")
        return Cost(whole.wall, cpu, whole.cpu - cpu, whole.memory, whole.tool_memory)

    def _peak_memory(self, pid: int, pid_file: Path) -> float:
        peak = 0
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            # The process and its ledgers come and go while we look.
            with contextlib.suppress(OSError, ValueError):
                ledgers = sum(path.lstat().st_blocks * 512 for path in self.ledgers.rglob("*"))
                peak = max(peak, private_bytes(pid_file) + ledgers)
            time.sleep(0.05)
        return peak / MEGABYTE

    def _run(self, tool: Sequence[str], command: Sequence[str], watch_memory: bool) -> Cost:
        pid_file = Path("pid")
        if watch_memory:
            pid_file.write_text("")
            command = ["sh", "-c", f'echo $$ > {pid_file}; exec "$@"', "sh", *command]
        with open(OUTPUT, "w+", errors="replace") as output:
            start = time.perf_counter()
            try:
                process = subprocess.Popen(
                    [*tool, *command], env=self.environment,
                    stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                )
            except FileNotFoundError as error:
                raise Failure(f"{error.filename} is not installed") from error
            memory = self._peak_memory(process.pid, pid_file) if watch_memory else 0
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            usages = [usage]
            with contextlib.suppress(ChildProcessError):
                while True:
                    usages.append(os.wait4(-1, 0)[2])
            if process.returncode:
                output.seek(0)
                last_words = " ".join(output.read().split()[-20:])
                name = shlex.join([*tool[:2], *command[:2]])
                raise Failure(f"{name} ended with {process.returncode}: {last_words}")
        cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        orphan_kilobytes = max((usage.ru_maxrss for usage in usages[1:]), default=0)
        return Cost(wall, cpu, memory=memory, tool_memory=orphan_kilobytes * 1024 / MEGABYTE)
