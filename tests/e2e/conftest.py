"""Fixtures for every end-to-end test. FATHOM_BUILD names the build tree under test."""

import os
import shutil
import signal

import pytest

from harness import LONG_ENOUGH_TO_DIAGNOSE, fathom
from slurm_cluster import cluster_in, why_unavailable

pytest.register_assert_rewrite("analytic_kernels", "exact_checks", "mpi_tools", "signal_injection")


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
    fathom("run", "-q", "-o", profile, "--counters=off", "--", *LONG_ENOUGH_TO_DIAGNOSE)
    return folder


@pytest.fixture(autouse=True)
def machine_cache(calibrated_cache, tmp_path_factory, monkeypatch):
    """Each test has a cache of its own, so that no peaks pass from one to another."""
    folder = tmp_path_factory.mktemp("cache")
    for file in calibrated_cache.glob("*/calibration-?"):
        (folder / file.parent.name).mkdir()
        shutil.copy(file, folder / file.parent.name)
    monkeypatch.setenv("FATHOM_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def ledger_root(tmp_path_factory, monkeypatch):
    """A folder that holds the ledgers of this test's runs and of no others."""
    root = tmp_path_factory.mktemp("ledgers")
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
