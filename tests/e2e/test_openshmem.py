"""OpenSHMEM's calls, bytes and peers equal what the programs are known to do."""

import functools
import os
import shutil
from pathlib import Path

import pytest
from call_sites import MODES, marked_lines, totals
from harness import BUILD, FATHOM, PROGRAMS, report, run
from launchers import ENVIRONMENT
from running import query

pytestmark = pytest.mark.skipif(not shutil.which("oshcc"), reason="OpenSHMEM is not installed")

# Calls, bytes sent and bytes received, over four PEs.
EXPECTED = {
    "shmem_long_put": (4, 320, 0),
    "shmem_putmem_nbi": (4, 96, 0),
    "shmem_iput32": (4, 80, 0),
    "shmem_longdouble_p": (4, 64, 0),
    "shmem_get64": (4, 0, 224),
    "shmem_longdouble_g": (4, 0, 64),
    "shmem_ctx_float_p": (4, 16, 0),
    "shmem_ctx_float_g": (4, 0, 16),
    "shmem_long_atomic_compare_swap": (4, 64, 32),
    "shmem_long_atomic_fetch_add": (4, 32, 32),
    "shmem_long_finc": (4, 0, 32),
    "shmem_uint_atomic_or": (4, 16, 0),
    "shmem_long_atomic_set": (4, 32, 0),
    "shmem_long_sum_to_all": (4, 96, 96),
    "shmem_alltoall64": (4, 256, 256),
    "shmem_collect64": (4, 80, 320),
    "shmem_broadcast64": (2, 48, 48),
    "shmem_barrier": (2, 0, 0),
    "shmem_barrier_all": (24, 0, 0),
    **{
        f"shmem_{name}": (4, 0, 0)
        for name in """init finalize malloc free quiet ctx_create ctx_quiet ctx_destroy set_lock
                       clear_lock long_wait_until sync_all""".split()
    },
}


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    @functools.cache
    def compiled(name):
        binary = tmp_path_factory.mktemp("openshmem") / name
        result = run("oshcc", "-O2", "-g", PROGRAMS / f"openshmem/{name}.c", "-o", binary)
        assert result.returncode == 0, result.stderr
        return binary

    def launch(pes, mode, name, *arguments):
        return run(FATHOM, "run", "-q", "-o", "run.fathom", f"--counters={mode}",
                   "oshrun", "-n", pes, "--oversubscribe", compiled(name), *arguments,
                   env={**os.environ, **ENVIRONMENT, "OMPI_MCA_osc": "^rdma"})

    return launch


@pytest.mark.parametrize("mode", MODES)
def test_calls_bytes_peers_and_a_late_pe(launch, mode):
    result = launch(4, mode, "operations")
    assert result.returncode == 0, result.stderr
    sql = """SELECT operation, sum(calls), sum(sent_bytes), sum(received_bytes) FROM site_times
             GROUP BY operation"""
    assert {row[0]: row[1:] for row in query(sql)} == EXPECTED

    lines = marked_lines("openshmem/operations.c")
    sql = "SELECT from_rank, to_rank, bytes FROM transfers WHERE line = ? ORDER BY 1"
    assert query(sql, values=[lines["put"]]) == [(pe, (pe + 1) % 4, 80) for pe in range(4)]
    assert query(sql, values=[lines["get"]]) == [(pe, (pe + 1) % 4, 56) for pe in range(4)]
    assert query("SELECT members FROM communicator") == [("1,3",)]

    sql = "SELECT rank, seconds FROM site_times WHERE line = ?"
    waits = dict(query(sql, values=[lines["late"]]))
    late = waits.pop(2)
    assert min(waits.values()) > max(0.2, late)
    assert report("run.fathom")["complete"]


def test_start_pes_needs_no_finalize(launch):
    result = launch(2, "off", "endings", "start_pes")
    assert result.returncode == 0, result.stderr
    assert totals("calls") == {"start_pes": 2, "shmalloc": 2, "shfree": 2, "shmem_finalize": 2}
    assert query("SELECT complete FROM process WHERE rank IS NOT NULL") == [(1,), (1,)]


def test_a_global_exit_loses_nothing(launch):
    assert launch(2, "off", "endings", "global_exit").returncode != 0
    assert totals("calls")["shmem_init"] == 2
    assert query("SELECT complete FROM process WHERE rank IS NOT NULL") == [(0,), (0,)]


def test_every_call_that_communicates_is_wrapped():
    def functions(*command):
        names = (line.split()[-1] for line in run("nm", *command).stdout.splitlines())
        return {name for name in names if name.startswith("shmem_") and not name.endswith("_")}

    folders = run("oshcc", "--showme:libdirs").stdout.split()
    library = next(path for folder in folders for path in Path(folder).glob("liboshmem.so"))
    declared = run("oshcc", "-E", PROGRAMS / "openshmem/endings.c").stdout.replace("*", " ")
    public = {name for name in functions("-D", library) if f" {name}(" in declared}
    local = "accessible", "cache", "udcflush", "info_get", "my_pe", "n_pes", "shmem_ptr", "query"
    unwrapped = public - functions(BUILD / "libexec/fathom/adapter-openshmem.so")
    assert len(public) > 700
    assert {name for name in unwrapped if not any(word in name for word in local)} == set()
