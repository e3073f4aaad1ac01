"""The standard ABI and MPI 4.1's calls, on MPIs that are newer than the distribution's."""

import pytest

from harness import run
from launchers import LAUNCHERS, job, job_environment, measuring  # noqa: F401
from mpi_tools import SOURCES as MPI_SOURCES, assert_profile_is_as_expected
from soak import needs_conda
from tracing import SOURCES, assert_requests_are_matched, trace_job

pytestmark = needs_conda("MPICH 5")


@pytest.fixture(scope="module")
def mpich(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("newer") / "mpich"
    run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "mpich=5", timeout=900,
        check=True)
    return prefix


def built(mpich, library, source, *flags):
    abi = ["-DMPI_ABI"] if library == "mpi_abi" else []
    run("gcc", "-g", *abi, *flags, f"-I{mpich}/include", source, "-o", "program", f"-L{mpich}/lib",
        f"-Wl,-rpath,{mpich}/lib", f"-l{library}", check=True)
    return "./program"


def launcher(mpich, ranks):
    return [mpich / "bin/mpiexec", *LAUNCHERS["mpich"][1:], "-n", ranks]


@pytest.mark.parametrize("ranks, source, flag", [
    (3, "families.c", "-O0"), (3, "families.c", "-DLARGE"), (1, "threads.c", "-pthread"),
    (2, "sessions.c", "-O1")])
def test_calls_and_bytes_on_the_standard_abi(mpich, ranks, source, flag):
    program = built(mpich, "mpi_abi", MPI_SOURCES / source, flag)
    result = run(*job("around", launcher(mpich, ranks), measuring("-q"), program))
    assert result.returncode == 0, result.stderr
    assert_profile_is_as_expected(ranks)


@pytest.mark.parametrize("library", ["mpi_abi", "mpi"])
def test_requests_are_matched(mpich, library):
    program = built(mpich, library, SOURCES / "requests.c")
    assert_requests_are_matched(*trace_job(launcher(mpich, 2), program,
                                           flags=("--trace", "--sample-rate=0")))
