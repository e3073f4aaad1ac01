"""A planted wait in each runtime, stripped as Debian ships it, is told apart from the work."""

import os
import platform

import pytest
from code_counts import SOURCES, by, count, tool
from harness import build
from running import query

pytestmark = [
    pytest.mark.skipif(platform.machine() != "x86_64", reason="exact counts need x86-64"),
    pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="runtimes do not spin on one CPU"),
]

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1", "OMPI_MCA_mtl": "^ofi,psm,psm2",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def share_waiting(rows):
    amounts = dict(rows)
    return amounts.get(1, 0) / sum(amounts.values())


def assert_wait_is_apart(result, start_up=0):
    """`start_up` allows for instructions that a runtime runs before the program's own."""
    flops, waited = (float(word) for word in result.stdout.split())
    assert by("function", "")["compute"] == flops
    assert query("SELECT DISTINCT spinning FROM locations WHERE function = 'compute'") == [(0,)]
    assert query("SELECT 1 FROM line_counts WHERE spinning AND quantity = 'flops'") == []

    # Whatever ran far more often than start-up explains, and is not the work, is the wait.
    busy = query(
        "SELECT spinning, sum(value) FROM line_counts WHERE quantity = 'instructions'"
        " AND function != 'compute' GROUP BY 1"
    )
    assert dict(busy)[1] > 0.9 * (sum(dict(busy).values()) - start_up)

    ((spun,),) = query(
        "SELECT total(cpu_seconds) FROM times JOIN contexts USING (context_id)"
        " JOIN locations USING (location_id) WHERE spinning"
    )
    assert spun > 0.8 * waited - 0.03
    return spun, waited


@pytest.mark.parametrize("flags", [
    ["-fopenmp"], ["-fopenmp", "-static"], ["-fopenmp", "-l:libomp.so.5"]
], ids=["libgomp", "static", "libomp"])
def test_openmp_barrier(flags):
    spinning = {"OMP_WAIT_POLICY": "active", "KMP_BLOCKTIME": "infinite"}
    result, _ = count(build("symbols/late_thread.c", *flags), env=os.environ | spinning)
    spun, waited = assert_wait_is_apart(result, start_up=3e6)
    assert spun < waited + 0.1


def test_openmp_work_is_not_waiting():
    count(build("symbols/waves.f90", "-fopenmp"), env=os.environ | {"OMP_WAIT_POLICY": "passive"})
    waiting = query("SELECT DISTINCT module FROM line_counts WHERE spinning")
    assert all("libgomp" in module for (module,) in waiting)
    assert by("spinning", "/libgomp*", "instructions")[0] > 1000


def test_idle_thread_of_openblas():
    threads = {"OPENBLAS_NUM_THREADS": "2", "OPENBLAS_THREAD_TIMEOUT": "30"}
    result, _ = count(build("symbols/idle_blas.c", "-lopenblas"), env=os.environ | threads)
    spun, waited = assert_wait_is_apart(result, start_up=20e6)
    assert spun < waited + 0.1


@pytest.mark.parametrize("library, launch, settings", [
    ("openmpi", "--oversubscribe", OPEN_MPI),
    ("mpich", "-launcher fork -hosts 127.0.0.1 -iface lo", {"UCX_TLS": "sm,self"}),
], ids=["Open MPI", "MPICH"])
def test_mpi_receive_and_broadcast(library, launch, settings, open_input):
    tool(f"mpicc.{library}", "-O2", "-g", SOURCES / "late_rank.c", "-o", "late_rank")
    result, _ = count(f"mpirun.{library}", *launch.split(), "-n", "2", "./late_rank",
                      env=os.environ | settings)
    assert_wait_is_apart(result, start_up=300e6)


def test_a_runtimes_bare_loop_waits_and_its_walk_of_a_list_does_not():
    count(build("symbols/bare_wait.c", "-pthread"))
    rows = query("SELECT function, spinning, sum(value) FROM line_counts"
                 " WHERE quantity = 'instructions' AND function LIKE 'gomp_%' GROUP BY 1, 2")
    assert sorted(row[:2] for row in rows if row[2] > 1000) == [("gomp_walk", 0), ("gomp_watch", 1)]
