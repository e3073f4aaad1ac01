"""Runs an AArch64 build of fathom under tests/pmu-vm, on a real kernel with an emulated PMU."""

import contextlib
import fcntl
import functools
import os
import shutil

import pytest

import soak
from harness import BUILD, PROGRAMS, ROOT, run

PMU_VM = ROOT / "tests" / "pmu-vm"
CROSS_BUILD = BUILD / "aarch64"
TOOLS = ("qemu-system-aarch64", "aarch64-linux-gnu-gcc", "cpio", "apt-get")
FOR_TESTS = ("linux-perf", "libcmocka-dev", "libpapi-dev")

# Each file boots a guest. `make test` has those of the counters and of regions.
only_in_soak = soak.only_in_soak("another guest takes a minute")


def _check(*command, **options):
    result = run(*command, timeout=900, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@contextlib.contextmanager
def _alone():
    """Test processes share the sysroot and the build folder."""
    with open(BUILD / "aarch64.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@functools.cache
def sysroot():
    missing = [tool for tool in TOOLS if not shutil.which(tool)]
    if missing:
        pytest.skip(f"pmu-vm needs {', '.join(missing)}")
    build_packages = (ROOT / "packages.txt").read_text().split("[build]")[1].split("[")[0].split()
    libraries = [name for name in build_packages if name.endswith("-dev") and "zydis" not in name]
    with _alone():
        result = run(PMU_VM, "sysroot", *FOR_TESTS, *libraries, timeout=900)
    if result.returncode != 0:
        pytest.skip(f"Debian's arm64 packages cannot be fetched: {result.stderr.strip()}")
    return result.stdout.strip()


@functools.cache
def cross_build():
    root = sysroot()
    with _alone():
        _check(
            "cmake", "-S", ROOT, "-B", CROSS_BUILD,
            "--toolchain", ROOT / "cmake" / "aarch64.cmake",
            f"-DCMAKE_SYSROOT={root}", "-DFATHOM_WERROR=ON",
            "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O1",
        )
        _check("cmake", "--build", CROSS_BUILD, "--parallel", os.cpu_count())


class Guest:
    """A folder that the guest shares, with fathom installed in it and on the guest's PATH."""

    def __init__(self, folder):
        self.folder = folder
        cross_build()
        _check("cmake", "--install", CROSS_BUILD, "--prefix", folder / "fathom")
        folder.chmod(0o777)

    def build(self, source, *flags):
        """Compiles tests/programs/SOURCE into the folder, under its stem."""
        path = PROGRAMS / source
        _check(
            "aarch64-linux-gnu-gcc", f"--sysroot={sysroot()}", "-O2", "-g", path,
            "-o", self.folder / path.stem, *flags,
        )

    def run(self, script, cpu="cortex-a57"):
        """Boots, runs a shell script as root in the folder, and gives its output.

        In the script, `measure NAME ARGUMENT...` is `fathom run`, and leaves NAME.json.
        """
        (self.folder / "prelude.sh").write_text(
            f"PATH='{self.folder}/fathom/bin':$PATH\n"
            'measure() { name=$1; shift; fathom run -q -o "/tmp/$name" "$@" &&\n'
            '    fathom report "/tmp/$name" --json >"$name.json"; }\n'
        )
        return _check(
            PMU_VM, "run", self.folder, "sh", "-ec", f". ./prelude.sh\n{script}",
            env={**os.environ, "PMU_VM_CPU": cpu, "PMU_VM_TIMEOUT": "800"},
        )
