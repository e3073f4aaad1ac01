"""Feeds the targets of tests/fuzz: a seeded sample always, and libFuzzer's campaign in a soak."""

import functools
import os
import random
import shutil
import signal
import struct
import tempfile
from pathlib import Path

import pytest

from exporting import traced_exchange
from harness import BUILD, ROOT, build, run
from launchers import ENVIRONMENT, needs
from marking import marked
from running import collector_of, query, run_prefix, started, state_of, wait_until
from soak import only_in_soak

SOURCES = ROOT / "tests" / "fuzz"
SAMPLES = dict(formula=500, metrics=60, cpus=60, controllers=100, launchers=100, hpm_events=200,
               perfsuite_events=200, event_name=200, rule=500, sysfs=150, ledger=60, recovery=6,
               profile_bytes=30, profile_rows=15, trace_chunk=30, perf_map=200, jitdump=200,
               gdb_object=200, gdb_list=100, python_offsets=100, python_lines=200,
               python_frames=200, channel=200, container_path=200, elf_copy=100)
SHIPPED = dict(cpus="cpus/arm.ini", controllers="memory/controllers.ini",
               launchers="launchers/launchers.ini", python_offsets="python.txt")
WORDS = [b"\0", b"\n", b"\r", b"\xff", b"-", b"(" * 40, b"9" * 25, b"1e999", b"nan", b"%n", b"=",
         b"[", b"{", b",", b":", b"4294967295", b"2147483647", b"0x"]

with_each_target = pytest.mark.parametrize("target", [
    pytest.param(name, marks=needs("openmpi") if name.startswith(("profile", "trace")) else ())
    for name in SAMPLES
])
pytestmark = pytest.mark.skipif(not (BUILD / "libexec/fathom-fuzz").exists(),
                                reason="the fuzz targets need FATHOM_TESTS and libxml2")

_originals = tempfile.TemporaryDirectory(prefix="fathom-fuzz-")


@functools.cache
def abandoned_folder():
    """The ledgers of a translated program with regions, and of an MPI rank where there is one."""
    root = Path(tempfile.mkdtemp(dir=_originals.name))
    script = f'read go; "{marked()}" misuse; "{marked()}" forks'
    if shutil.which("mpicc.openmpi"):
        run("mpicc.openmpi", ROOT / "tests/programs/mpi/endings.c", "-o", root / "rank")
        script += "; OMPI_MCA_ess_singleton_isolated=1 ./rank return"
    command = run_prefix("auto")[:-1] + ["--trace", "sh", "-c", f"echo; {script}; echo; read end"]
    environment = os.environ | ENVIRONMENT | {"FATHOM_LEDGER_DIR": str(root)}
    with started(command, cwd=root, env=environment) as launcher:
        launcher.stdout.readline()
        wait_until(lambda: list(root.glob("*/journal")))
        collector = collector_of(launcher)
        os.kill(collector, signal.SIGKILL)
        wait_until(lambda: state_of(collector) == "Z")
        launcher.stdin.write(b"\n")
        while launcher.stdout.readline().strip():
            pass
    (journal,) = root.glob("*/journal")
    for path in journal.parent.iterdir():
        if not path.is_file():
            path.unlink()
    return journal.parent


def environment_of(target):
    environment = os.environ | {"FATHOM_FUZZ_TARGET": target, "DEBUGINFOD_URLS": ""}
    if target in ("ledger", "recovery"):
        environment["FATHOM_FUZZ_ORIGINAL"] = str(abandoned_folder())
    elif target.startswith(("profile", "trace")):
        environment["FATHOM_FUZZ_ORIGINAL"] = str(traced_exchange())
    elif target == "gdb_object":
        environment["FATHOM_FUZZ_ORIGINAL"] = str(build("generated/kernels.c", "-c"))
    return environment


def jitdump():
    """A function with two lines, which is then moved."""
    lines = struct.pack("<2QQ2I6sQ2I2s", 0x1000, 2, 0x1040, 7, 0, b"a.toy", 0x1044, 8, 0, b"\xff")
    load = struct.pack("<2I4Q6s16x", 1, 1, 0x1000, 0x1000, 16, 0, b"first")
    move = struct.pack("<2I5Q", 1, 1, 0x2000, 0x1000, 0x2000, 16, 0)
    return struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, 1, 0, 0) + b"".join(
        struct.pack("<2IQ", kind, 16 + len(body), 1) + body
        for kind, body in ((2, lines), (0, load), (1, move)))


def seeds_of(target):
    """Targets that read their input as a list of changes need none."""
    if target == "trace_chunk":
        return [bytes([row]) + data for row, data
                in query("SELECT rowid - 1, data FROM trace_chunk LIMIT 256", traced_exchange())]
    if target == "jitdump":
        return [jitdump()]
    if target == "python_lines":
        return [bytes([version]) + mutate.__code__.co_linetable for version in range(3)]
    if target in SHIPPED:
        return [(ROOT / "data" / SHIPPED[target]).read_bytes()]
    return [path.read_bytes() for path in sorted(SOURCES.glob(f"seeds/{target}/*"))]


def mutate(chance, seeds):
    if not seeds:
        return chance.randbytes(chance.randrange(6, 30))
    data = bytearray(chance.choice(seeds))
    for _ in range(chance.randrange(1, 4)):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        pieces = [b"", chance.randbytes(1), chance.choice(WORDS), data[other:other + 30]]
        data[at:at + chance.choice([0, 1, 1, 5])] = chance.choice(pieces)
    return data


def write_inputs(inputs):
    Path("inputs").mkdir()
    for number, data in enumerate(inputs):
        Path(f"inputs/{number:04}").write_bytes(data)
    return sorted(Path("inputs").iterdir())


@with_each_target
def test_a_seeded_sample(target):
    chance, seeds = random.Random(target), seeds_of(target)
    inputs = write_inputs(seeds + [mutate(chance, seeds) for _ in range(SAMPLES[target])])
    result = run(BUILD / "libexec/fathom-fuzz", *inputs, env=environment_of(target), timeout=600)
    assert result.returncode == 0, result.stderr[result.stderr.rfind("Running: "):]
    assert result.stderr.count("Running: ") == len(inputs)


@functools.cache
def guided_fuzzer():
    folder = BUILD.with_name(BUILD.name + "-fuzz")
    flags = "-O1 -gline-tables-only -fsanitize=fuzzer-no-link"
    for words in (["-S", ROOT, "-B", folder, "-DFATHOM_TESTS=ON", "-DFATHOM_SANITIZE=ON",
                   "-DCMAKE_BUILD_TYPE=Fuzz", "-DCMAKE_C_COMPILER=clang-14",
                   f"-DCMAKE_C_FLAGS={flags}"],
                  ["--build", folder, "--target", "fathom-fuzz", "-j", 2]):
        result = run("cmake", *words, timeout=3600)
        assert result.returncode == 0, result.stdout + result.stderr
    return folder / "libexec/fathom-fuzz"


@only_in_soak("it is long")
@pytest.mark.unsanitized
@with_each_target
def test_a_campaign_under_sanitizers(target):
    seconds, seeds = int(os.environ.get("FATHOM_FUZZ_SECONDS", 120)), seeds_of(target)
    write_inputs(seeds or [mutate(random.Random(seed), []) for seed in range(20)])
    result = run(guided_fuzzer(), f"-max_total_time={seconds}", "-timeout=30", "-len_control=0",
                 f"-max_len={16384 if seeds else 64}", "-malloc_limit_mb=1024", "inputs",
                 env=environment_of(target), timeout=seconds + 600)
    assert result.returncode == 0, f"the input is in {Path.cwd()}\n{result.stderr[-6000:]}"
    print(target, *result.stderr.splitlines()[-2:])
