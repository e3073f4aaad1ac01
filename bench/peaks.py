"""`fathom peak` against likwid-bench and OpenBLAS, and the roofline on two codes of known kind."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench import programs
from bench.runner import Failure, Runner

WITHIN_THREE_PERCENT = round(1 / 0.97, 3)
CACHE_KERNELS = ["load_@", "ddot_@", "store_@", "copy_@", "update_@", "daxpy_@+", "stream_@+"]
STREAMING_KERNELS = ["store_mem_@", "copy_mem_@", "stream_mem_@+"]
TRIAL_SECONDS = 0.003  # as short as those of `peak`, and so as seldom disturbed
MORE_TRIALS = 8


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    limit: float
    unit: str = ""
    remark: str = ""


def output_of(*command: str | Path, **variables: str) -> str:
    environment = {**os.environ, "FATHOM_CACHE_DIR": os.path.abspath("cache"), **variables}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode:
        raise Failure(f"{command[0]} ended with {result.returncode}: {result.stderr.strip()}")
    return result.stdout


def likwid_name(pattern: str) -> str:
    """@ stands for the widest instruction set, and + for its FMA form."""
    flags = Path("/proc/cpuinfo").read_text().split()
    if "sse2" not in flags:
        raise Failure("only likwid-bench's x86 kernels are compared")
    widest = "avx512" if "avx512f" in flags else "avx" if "avx2" in flags else "sse"
    return pattern.replace("@", widest).replace("+", "" if widest == "sse" else "_fma")


def likwid_rates(kernels: Sequence[str], size: int, threads: int, passes: int) -> list[float]:
    """Each run first sleeps for a second, so the next starts as soon as it cannot be in the way."""
    runs = []
    for kernel in kernels:
        command = ["likwid-bench", "-t", kernel, "-w", f"N:{size}B:{threads}", "-i", str(passes)]
        runs.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT))
        time.sleep(0.06 + size / 7e8)
    rates = []
    for kernel, run in zip(kernels, runs):
        text = run.communicate()[0].decode()
        match = re.search(r"MFlops/s:\s+(\S+)" if "peak" in kernel else r"MByte/s:\s+(\S+)", text)
        if not match:
            raise Failure(f"likwid-bench gave no rate for {kernel}: {text[-200:]}")
        rates.append(1e6 * float(match[1]))
    return rates


def against_likwid(
    title: str, ours: float, patterns: Sequence[str], size: int, threads: int, work: float
) -> Figure:
    """Tries each kernel, and the best one again and again. `work` is that of one pass."""
    trials = partial(
        likwid_rates, size=size, threads=threads, passes=max(2, round(TRIAL_SECONDS * ours / work))
    )
    kernels = [likwid_name(pattern) for pattern in patterns]
    rate, best = max(zip(trials(kernels), kernels)) if len(kernels) > 1 else (0.0, kernels[0])
    rate = max(rate, *trials(MORE_TRIALS * [best]))
    return Figure(
        f"likwid-bench over peak: {title}, {threads} core{'s' * (threads > 1)}",
        rate / ours, WITHIN_THREE_PERCENT,
        remark=f"{rate / 1e9:.1f} ({best}) and {ours / 1e9:.1f} G/s",
    )


def compare(runner: Runner, peaks: Any, key: str, threads: int) -> Iterator[Figure]:
    def best_rate(precision: str) -> float:
        return float(max(r[key] for r in peaks["flops_per_second"] if r["precision"] == precision))

    size = 16000 * threads
    for precision, kernel in ("dp", "peakflops_@+"), ("sp", "peakflops_sp_@+"):
        title = f"{precision} FLOP/s"
        yield against_likwid(title, best_rate(precision), [kernel], size, threads, 4 * size)
    for roof in peaks["bytes_per_second"]:
        is_memory = roof["level"] == "memory"
        size = min(roof["data_bytes"] * (1 if is_memory else threads), 2_000_000_000)
        kernels = CACHE_KERNELS + (STREAMING_KERNELS if is_memory else [])
        yield against_likwid(f"{roof['level']} bytes/s", roof[key], kernels, size, threads, size)

    program = programs.compiled(runner, "dgemm_rate", "-fopenmp", "-lopenblas")
    rate = float(output_of(program, "1200", "12", OPENBLAS_NUM_THREADS=str(threads)))
    yield Figure(
        f"OpenBLAS dgemm over peak, {threads} core{'s' * (threads > 1)}", rate / best_rate("dp"), 1,
        remark=f"{rate / 1e9:.1f} and {best_rate('dp') / 1e9:.1f} G/s",
    )


def against_peers(runner: Runner, all_cores: bool) -> Iterator[Figure]:
    start = time.perf_counter()
    peaks = json.loads(output_of(runner.fathom, "peak", "--refresh", "--json"))
    remark = "the machine was busy, which harms the peers more" if peaks["busy"] else ""
    yield Figure("Time of fathom peak", time.perf_counter() - start, 20, "s", remark)
    key, threads = ("all_cores", peaks["cores"]) if all_cores else ("one_core", 1)
    yield from compare(runner, peaks, key, threads)


def roofline_verdicts(runner: Runner) -> Iterator[Figure]:
    peaks = json.loads(output_of(runner.fathom, "peak", "--json"))
    length = peaks["bytes_per_second"][-1]["data_bytes"] // 24
    for title, command, expected in (
        ("dgemm", programs.dgemm(runner, 3000), "compute"),
        ("a large triad", programs.triad(runner, 60, length), "memory"),
    ):
        run = ("run", "-q", "-o", "roofline.fathom", "--counters=exact", *command)
        output_of(runner.fathom, *run, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        report = json.loads(output_of(runner.fathom, "report", "roofline.fathom", "--json"))
        hottest = next(p for p in report["roofline"]["points"] if p["kind"] == "function")
        if hottest["bound"] != expected:
            raise Failure(f"the roofline calls {title} {hottest['bound']}-bound")
        yield Figure(
            f"Roofline: {title} is {expected}-bound; its rate over that roof",
            hottest["percent_of_roof"] / 100, 1,
            remark=f"{hottest['flops_per_byte']:.3f} FLOP/B",
        )
