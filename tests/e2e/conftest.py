"""Fixtures for every end-to-end test. FATHOM_BUILD names the build tree under test."""

import fcntl
import os
import shutil
import signal
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import pytest

from container_tools import home, installation  # noqa: F401
from harness import LONG_ENOUGH_TO_DIAGNOSE, fathom
from slurm_cluster import cluster_in, why_unavailable

pytest.register_assert_rewrite("analytic_kernels", "exact_checks", "mpi_tools", "signal_injection")

# Workers take whole files, in order. These come first: they crowd the CPUs or take long. So the
# tests that look at times seldom run beside them, and the workers end together on short files.
FIRST_FILES = """counters_vm exact_programs exact_real_programs balance_runs exact_signal_points
    regions_vm view* mpi_calls manual_commands diff_gate exact_kernels slurm_endings jobs_launch
    exact_stepping openshmem memory_limits growth exact_kernel exact_own_file symbols_counts
    symbols_formats loops_counts merge""".split()


def pytest_collection_modifyitems(items):
    def place_of(item):
        return next(place for place, name in enumerate([*FIRST_FILES, "*"])
                    if fnmatch(item.path.stem.removeprefix("test_"), name))

    items.sort(key=place_of)


def pytest_configure():
    """After `make test &` or nohup, programs would inherit deafness to what the tests send them."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            # The tests stay deaf, and exec resets a handler.
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def calibrated_cache(tmp_path_factory):
    """A cache with nothing but the calibration, which all workers measure once between them."""
    folder = tmp_path_factory.getbasetemp().parent / "calibrated"
    os.environ["FATHOM_CACHE_DIR"] = str(folder)
    profile = tmp_path_factory.mktemp("calibration") / "run.fathom"
    folder.mkdir(exist_ok=True)
    # No worker starts on its tests meanwhile. A measurement that runs out of time is made again by
    # the next two long runs, which must not be those of every test.
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for _ in range(3):
            if any("finished = 1" in file.read_text() for file in folder.glob("*/calibration-?")):
                break
            fathom("run", "-q", "-o", profile, "--counters=off", "--", *LONG_ENOUGH_TO_DIAGNOSE)
    return folder


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    """pytest's `mktemp` lists all the folders that it has made, which are soon thousands."""
    parent = tmp_path_factory.mktemp("own")
    return lambda: Path(tempfile.mkdtemp(dir=parent))


@pytest.fixture(autouse=True)
def machine_cache(calibrated_cache, new_folder, monkeypatch):
    """Each test has a cache of its own, so that no peaks pass from one to another."""
    folder = new_folder()
    for file in calibrated_cache.glob("*/calibration-?"):
        (folder / file.parent.name).mkdir()
        shutil.copy(file, folder / file.parent.name)
    monkeypatch.setenv("FATHOM_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def ledger_root(new_folder, monkeypatch):
    """A folder that holds the ledgers of this test's runs and of no others."""
    root = new_folder()
    monkeypatch.setenv("FATHOM_LEDGER_DIR", str(root))
    return root


@pytest.fixture
def open_input():
    """What the test starts inherits a standard input that neither ends nor has anything."""
    usual, (reader, writer) = os.dup(0), os.pipe()
    os.dup2(reader, 0)
    yield
    os.dup2(usual, 0)
    for descriptor in usual, reader, writer:
        os.close(descriptor)


@pytest.fixture(scope="session")
def session_cluster(tmp_path_factory):
    if reason := why_unavailable():
        pytest.skip(reason)
    with cluster_in(tmp_path_factory.mktemp("slurm")) as cluster:
        yield cluster


@pytest.fixture
def slurm(session_cluster, monkeypatch):
    """The cluster, with no job. Ledgers go to each host's own /dev/shm."""
    monkeypatch.delenv("FATHOM_LEDGER_DIR", raising=False)
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_", "SALLOC_"))]:
        monkeypatch.delenv(name)
    yield session_cluster
    session_cluster.clear()
