"""`fathom peak`, and the kernels that it and the self-check run."""

import json
import os
import re
import resource
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, FATHOM, fathom, measure
from pytest import approx
from replayed_machines import CPUS, Machine
from running import needs_translator

pytestmark = pytest.mark.skipif(
    not (BUILD / "libexec/fathom-machine").exists(), reason="built without hwloc"
)

needs_plain_build = pytest.mark.skipif(
    "FATHOM_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(),
    reason="a sanitized program takes terabytes of addresses, and is not translated",
)

QUICK = ("-d", "0.01")


def peak(*flags, **options):
    result = fathom("peak", "--json", *flags, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def on_one_cpu():
    os.sched_setaffinity(0, CPUS[-1:])


def levels(figures):
    return [roof["level"] for roof in figures["bytes_per_second"]]


def test_it_measures_each_width_and_level_and_keeps_them(machine_cache):
    result = fathom("peak", *QUICK)
    assert result.returncode == 0 and "100%" in result.stderr and "GFLOP/s" in result.stdout
    figures = peak()
    assert figures["cached"] and 1 <= figures["cores"] <= len(CPUS)
    flags = Path("/proc/cpuinfo").read_text().split()
    widest = 512 if "avx512f" in flags else 256 if "avx2" in flags else 128
    widths = {(roof["precision"], roof["vector_bits"]) for roof in figures["flops_per_second"]}
    assert widths >= {("dp", 64), ("sp", 32), ("dp", 128), ("dp", widest), ("sp", widest)}
    assert levels(figures)[-1] == "memory"
    for roof in figures["flops_per_second"] + figures["bytes_per_second"]:
        assert 0 < roof["one_core"] <= roof["all_cores"]

    (file,) = machine_cache.rglob("peak-*")
    file.write_text(file.read_text()[:-40])
    with subprocess.Popen([FATHOM, "peak"], stderr=subprocess.PIPE) as process:
        assert process.stderr.read(9) == b"Measuring"
        process.terminate()


def test_it_stays_on_its_cpus_and_warns_of_company():
    spin = ["timeout", "60", "sha1sum", "/dev/zero"]
    with subprocess.Popen(spin, preexec_fn=on_one_cpu) as rival:
        figures = peak(*QUICK, preexec_fn=on_one_cpu)
        rival.terminate()
    assert figures["cores"] == 1 and figures["busy"]
    assert "too busy" in figures["warnings"][-1]
    # A roof whose only trial was preempted would be a hundredth of the others.
    rates = [roof["one_core"] / roof["vector_bits"] for roof in figures["flops_per_second"]]
    assert min(rates) > max(rates) / 30


def test_it_stays_within_a_cgroup_s_memory_limit(machine_cache):
    machine = Machine(0, 6, 0x3F)
    machine.put("fs/cgroup/memory.max", 40 << 20)
    machine.put("fs/cgroup/memory/memory.limit_in_bytes", 40 << 20)
    figures = peak(*QUICK, env=machine.environment)
    assert "memory" not in levels(figures) and "memory limit" in figures["warnings"][0]
    assert all(roof["data_bytes"] <= 20 << 20 for roof in figures["bytes_per_second"])
    assert not list(machine_cache.rglob("peak-*"))

    machine.put("fs/cgroup/memory.max", 1000)
    machine.put("fs/cgroup/memory/memory.limit_in_bytes", 1000)
    result = machine.fathom("peak")
    assert (result.returncode, result.stdout) == (1, "") and "raise the limit" in result.stderr


@needs_plain_build
def test_it_stays_within_ulimit():
    figures = peak(*QUICK, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, [10**8] * 2))
    assert "memory" not in levels(figures)


@needs_translator
@needs_plain_build
def test_the_arithmetic_kernels_stay_in_registers():
    _, report = measure(FATHOM, "peak", *QUICK, preexec_fn=on_one_cpu)
    kernels = [f for f in report["functions"] if re.fullmatch(r"(fma|plain)_[ds]p\d+", f["name"])]
    assert len(kernels) >= 4
    for kernel in kernels:
        counts = {name: reading["value"] for name, reading in kernel["counts"].items()}
        precision, bits = re.search(r"([ds]p)(\d+)", kernel["name"]).groups()
        lanes = int(bits) // {"dp": 64, "sp": 32}[precision]
        each = lanes * (2 if kernel["name"].startswith("fma") else 1)
        assert counts[f"flops_{precision}"] == each * counts["fp_instructions"]
        assert counts["fp_instructions"] > 0.8 * counts["instructions"] > 1000 * counts["loads"]


@needs_translator
@pytest.mark.parametrize("stores, prefix", [("plain", "stream"), ("streaming", "streaming")])
def test_the_four_kernels_move_their_analytic_bytes(stores, prefix):
    length, repeats = 1 << 16, 5
    _, report = measure(BUILD / "libexec/fathom/stream", length, repeats, stores)
    for kernel, arrays_read in {"copy": 1, "scale": 1, "add": 2, "triad": 2}.items():
        (counts,) = (f["counts"] for f in report["functions"] if f["name"] == f"{prefix}_{kernel}")
        array = 8 * length * repeats
        assert counts["load_bytes"]["value"] == approx(arrays_read * array, rel=0.001)
        assert counts["store_bytes"]["value"] == approx(array, rel=0.001)


@needs_translator
def test_the_self_check_passes_exact_counts_and_names_what_it_could_not_check():
    result = Machine(0, 6, 0x3F).fathom("mem", "--check", "--counters=exact", "--json")
    outcome = json.loads(result.stdout)
    assert (result.returncode, outcome["verdict"]) == (0, "pass")
    absent, *others = outcome["checks"]
    counts, simulated = others[:10], others[10:]
    array = simulated[1]["expected"] / 4
    assert [(check["of"], check["measured"] / array) for check in simulated] == [
        ("simulation", approx(arrays, rel=0.001)) for arrays in (6, 4, 10, 4)]
    assert absent["passed"] is None and "no memory controllers" in absent["reason"]
    assert [check["name"] for check in counts] == 2 * [
        "flops", "loads", "stores", "load_bytes", "store_bytes"
    ]
    for check in counts:
        assert check["measured"] == approx(check["expected"], rel=0.001)
