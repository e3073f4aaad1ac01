"""Debian's builds of real programs give the same output and status, translated and native."""

import os
import re
import shutil
from pathlib import Path

import pytest

from exact_checks import BURSTS, FEW_BURSTS, assert_same_as_native, assert_translated, values
from harness import PROGRAMS, ROOT, build, measure, run
from running import needs_translator
from soak import only_in_soak

pytestmark = needs_translator

MELT = """
lattice fcc 0.8442
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
thermo 50
thermo_modify format float %.17g
run 200
"""
MPI_ENVIRONMENT = {
    **os.environ, "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_mtl": "^ofi,psm,psm2", "OMPI_MCA_oob_tcp_if_include": "lo", "UCX_TLS": "sm,self",
}


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


@pytest.fixture(params=FEW_BURSTS)
def bursts(request):
    return request.param


def check(*command, status=0, **options):
    native, report = assert_same_as_native(*command, timeout=600, **options)
    assert native.returncode == status and native.stdout, native.stderr
    assert_translated(report)
    return report


@pytest.mark.parametrize("bursts", ["default", "in_a_burst"])
def test_fftw(bursts):
    report = check(build("exact/transform.c", "-lfftw3"), bursts=bursts)
    assert values(report)["flops_dp"] > 65536 * 16


@needs("lmp")
@pytest.mark.parametrize("launcher", [
    pytest.param((), marks=only_in_soak("two ranks run the same code")),
    ("mpirun.openmpi", "-n", "2", "--oversubscribe"),
], ids=["alone", "open_mpi"])
def test_lammps(launcher, bursts):
    def thermodynamics(result):
        assert result.returncode == 0, result.stderr
        return re.search(r"^Step.*?^Loop", result.stdout, re.M | re.S)[0]

    Path("melt.in").write_text(MELT)
    command = [*launcher, "lmp", "-in", "melt.in", "-log", "none"]
    flags, variables = BURSTS[bursts]
    result, report = measure(*command, flags=flags, env=MPI_ENVIRONMENT | variables)
    assert thermodynamics(result) == thermodynamics(run(*command, env=MPI_ENVIRONMENT))
    ranks = [process for process in report["processes"] if process["program"].endswith("lmp")]
    assert sum((values(rank)["flops_dp"] or 0) > 10**7 for rank in ranks) == (2 if launcher else 1)
    assert not any(rank["native_reason"] for rank in ranks)


@needs("ucx_info")
def test_ucx_hooks_its_memory_calls():
    check("ucx_info", "-e", "-u", "t", env=MPI_ENVIRONMENT)


def test_python_with_numpy(bursts):
    report = check("/usr/bin/python3", "-c", """
import ctypes, hashlib, multiprocessing, numpy
a = numpy.random.default_rng(1).random((300, 300))
for result in numpy.linalg.solve(a, a.T), numpy.fft.fft2(a), numpy.exp(a) @ a, numpy.sort(a):
    print(hashlib.sha256(result.tobytes()).hexdigest())
print(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda n: n + 1)(41))
with multiprocessing.Pool(3) as pool:
    print(pool.map(abs, range(-5, 5)))
""", bursts=bursts)
    assert values(report)["flops_dp"] > 2 * 300**3


def test_gcc(bursts):
    report = check("gcc", "-O2", "-S", "-o", "-", f"-I{ROOT}/src", ROOT / "src/isa/class.c",
                   bursts=bursts)
    assert any(process["program"].endswith("cc1") for process in report["processes"])


@needs("javac")
def test_jvm(bursts):
    assert run("javac", "-d", ".", PROGRAMS / "exact/Busy.java").returncode == 0
    report = check("java", "-Xmx128m", "-cp", ".", "Busy", status=3, bursts=bursts)
    assert values(report)["sqrt_operations"] >= 4 * 399_000


@needs("go")
def test_go(bursts):
    built = run("go", "build", "-o", "busy", PROGRAMS / "exact/busy.go",
                env={**os.environ, "GOCACHE": os.path.abspath("cache")})
    assert built.returncode == 0, built.stderr
    check("./busy", bursts=bursts)


@pytest.mark.parametrize("bursts", ["default", "in_a_burst"])
def test_shell_pipeline(bursts):
    script = ("seq 50000 | sort -r | gzip | gunzip | awk '{print $1 / 3}' | sed s/3/x/ | sha256sum;"
              "yes | head -1; (trap 'echo caught' USR1; kill -USR1 $BASHPID);"
              "cat <(echo a); exit 9")
    assert len(check("bash", "-c", script, status=9, bursts=bursts)["processes"]) > 10
