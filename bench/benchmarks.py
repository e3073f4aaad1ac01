"""Each target, and how it is measured."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from bench import (collector, core_model, diagnosis, generated, growth, loops, many_ranks,
                   mpi_costs, peaks, perfsuite, programs, python_frames, regions, simulation,
                   start_up, threads, top, tracing, view)
from bench.estimate import geometric_mean, mean
from bench.programs import Program
from bench.results import Bench, Row, Table, cpu_ratios, ratio_row, single_row
from bench.runner import Cost, Failure, NotHere

OPENMP_REGIONS = 2_000_000
REAL_CODES = {
    "fftw": ("FFTW", programs.FFTW),
    "hpcc": ("HPC Challenge", programs.HPCC),
    "scipy": ("NumPy and SciPy", programs.SCIPY),
    "gromacs": ("GROMACS", programs.GROMACS),
    "xtb": ("xtb", programs.XTB),
}


def valgrind_ratio(bench: Bench, program: Program) -> str:
    if not bench.with_valgrind:
        return ""
    try:
        native, translated = bench.valgrind(program.command(bench.runner, program.short_size))
    except Failure:
        return "fails"
    return f"{translated / native:.1f}"


def slowdown(
    title: str, program: Program, seconds: float, limit: float | None, bench: Bench,
    counters: str = "exact",
) -> Row:
    native, measured = bench.pairs(program.lasting(bench.runner, seconds), counters)
    valgrind = valgrind_ratio(bench, program) if counters == "exact" else ""
    return ratio_row(title, native, measured, limit, valgrind)


def real_codes_mean(rows: Sequence[Row]) -> Row:
    rounds = [statistics.geometric_mean(ratios) for ratios in zip(*(row.ratios for row in rows))]
    return Row(f"Geometric mean of those {len(rows)}", geometric_mean(rounds), 1.10)


def run_of_true(bench: Bench) -> Row:
    runs = (
        partial(bench.runner.native, ["perf", "stat", "true"]),
        partial(bench.runner.measured, ["true"]),
    )
    bench.rounds(*runs, repeats=1)  # fills the page cache
    perf, fathom = bench.rounds(*runs, repeats=10 * bench.repeats)
    return Row(
        "`fathom run true` over `perf stat true`, wall time",
        geometric_mean([ours.wall / theirs.wall for theirs, ours in zip(perf, fathom)]), 2,
        native=f"{1e3 * statistics.fmean(run.wall for run in perf):.1f} ms",
        collector=f"{1e3 * statistics.fmean(run.tool_cpu for run in fathom):.1f} ms",
    )


def two_threads(bench: Bench) -> Row:
    one = programs.TRIAD_IN_CACHE.lasting(bench.runner, 0.7)
    commands = [["env", f"OMP_NUM_THREADS={count}", *one] for count in (1, 2)]
    runs: list[Callable[[], Cost]] = []
    for command in commands:
        runs += [partial(bench.runner.native, command), partial(bench.runner.measured, command)]
    native_one, measured_one, native_two, measured_two = bench.rounds(*runs)
    slowdowns = zip(cpu_ratios(native_one, measured_one), cpu_ratios(native_two, measured_two))
    return Row(
        "Slowdown of two threads over that of one",
        geometric_mean([two / one for one, two in slowdowns]), 1,
        native=f"{statistics.fmean(run.cpu for run in native_two):.2f} s",
        collector=f"{1e3 * statistics.fmean(run.tool_cpu for run in measured_two):.0f} ms",
    )


def openmp_region(bench: Bench) -> Row:
    program = programs.compiled(bench.runner, "openmp_regions", "-fopenmp")
    native, measured = bench.pairs([program, str(OPENMP_REGIONS)], "off")
    each = 1e9 / OPENMP_REGIONS
    return Row(
        "Added to an OpenMP region, for each thread",
        mean([(after.cpu - before.cpu) * each for before, after in zip(native, measured)]),
        None, "ns", native=f"{statistics.fmean(run.cpu for run in native) * each:.0f} ns",
    )


def lammps_memory(bench: Bench) -> Row:
    added, collector = bench.added_memory(programs.lammps(bench.runner, 500))
    return Row("Memory added to LAMMPS", mean(added), 64, "MB", collector=f"{collector:.0f} MB")


def long_run_memory(bench: Bench) -> Row:
    short, short_collector = bench.added_memory(programs.lammps(bench.runner, 300))
    long, long_collector = bench.added_memory(programs.lammps(bench.runner, 3000))
    return Row(
        "Memory added to LAMMPS, ten times as long over once",
        geometric_mean([after / before for before, after in zip(short, long)]), 1,
        collector=f"{short_collector:.0f}, then {long_collector:.0f} MB",
    )


def single_figure(figure: peaks.Figure) -> Row:
    return single_row(figure.title, figure.value, figure.limit, figure.unit, figure.remark)


def peak_against_peers(all_cores: bool, bench: Bench) -> list[Row]:
    return [single_figure(figure) for figure in peaks.against_peers(bench.runner, all_cores)]


def roofline_verdicts(bench: Bench) -> list[Row]:
    return [single_figure(figure) for figure in peaks.roofline_verdicts(bench.runner)]


BENCHMARKS: dict[str, Callable[[Bench], Row | Table | Sequence[Row | Table]]] = {
    "dgemm": partial(slowdown, "OpenBLAS dgemm", programs.DGEMM, 2, 1.02),
    "lammps-2s": partial(slowdown, "LAMMPS melt, 2 s", programs.LAMMPS, 2, 1.15),
    "lammps-5s": partial(slowdown, "LAMMPS melt, 5 s", programs.LAMMPS, 5, 1.10),
    "triad": partial(slowdown, "Triad from memory", programs.TRIAD_FROM_MEMORY, 2, 1.10),
    **{name: partial(slowdown, *code, 2, 1.15 if name == "hpcc" else None)
       for name, code in REAL_CODES.items()},
    "masked": partial(slowdown, "Masked AVX-512 arithmetic", programs.MASKED, 1, 1.25),
    "wide-triad": partial(slowdown, "AVX-512 triad in L1", programs.WIDE_TRIAD, 1, 1.25),
    "exp": partial(slowdown, "A loop that calls `exp`", programs.EXP, 1, 1.25),
    "qsort": partial(slowdown, "qsort with a callback", programs.QSORT, 1, 1.4),
    "python": partial(slowdown, "Python loop", programs.PYTHON_LOOP, 1, 1.7),
    "python-frames": python_frames.cost,
    "python-lines": python_frames.accuracy,
    "sampling": partial(slowdown, "Sampling alone, on LAMMPS", programs.LAMMPS, 2, 1.01,
                        counters="off"),
    "java": partial(slowdown, "A second of work in Java", generated.JAVA, 1, 2.0),
    "node": partial(slowdown, "A second of work in Node", generated.NODE, 1, 2.0),
    "numpy-calls": partial(generated.warm, "Small NumPy calls, warm", "small_calls", 1.5),
    "cg": partial(generated.warm, "SciPy's CG, warm", "conjugate_gradients", 1.2),
    "jax": partial(generated.warm, "A JAX stencil, warm", "stencil", 1.2),
    "convolution": partial(generated.warm, "PyTorch's convolution, warm", "convolution", 1.15),
    "import-numpy": start_up.import_numpy,
    "import-torch": start_up.import_torch,
    "g++": start_up.compiler,
    "ranks": start_up.ranks,
    "exec": partial(start_up.short_programs, "Added to each `vfork` with `exec`", "dash"),
    "fork": partial(start_up.short_programs, "Added to each `fork` with `exec`", "bash"),
    "thread-start": start_up.thread,
    "true": run_of_true,
    "threads": two_threads,
    "openmp": openmp_region,
    "memory": lammps_memory,
    "thread-memory": threads.memory,
    "thread-time": threads.times,
    "long-run": long_run_memory,
    "simulation-cost": partial(simulation.cost,
                               [("LAMMPS", programs.LAMMPS), *REAL_CODES.values()]),
    "simulation-minute": simulation.cost_of_a_minute,
    "simulation-meeting": simulation.meeting,
    "simulation-memory": simulation.memory,
    "simulation-bias": simulation.time_bias,
    "simulation-accuracy": simulation.accuracy,
    "cachegrind": simulation.beside_cachegrind,
    "loops": loops.cost,
    **collector.BENCHMARKS,
    "growth": growth.measure,
    "peak-one": partial(peak_against_peers, False),
    "peak-all": partial(peak_against_peers, True),
    "roofline": roofline_verdicts,
    "calibration": core_model.calibration,
    "core-model": core_model.accuracy,
    "diagnosis": diagnosis.scorecard,
    "mpi-calls": mpi_costs.calls,
    "mpi-memory": mpi_costs.memory,
    "trace-calls": tracing.calls,
    "trace-analysis": tracing.analysis,
    "many-ranks": many_ranks.measure,
    "top-slowdown": top.slowdown,
    "top-cost": top.own_cost,
    "view": view.typical,
    "view-ranks": view.of_many_ranks,
    "view-trace": view.of_a_trace,
    "regions": regions.pairs,
    "region-scaling": regions.scaling,
    "region-memory": regions.memory,
    "region-peers": regions.peers,
    "region-sizes": regions.sizes,
    "perfsuite": perfsuite.calls,
}


def run(bench: Bench, names: Sequence[str]) -> Iterator[Row | Table | Failure]:
    real_codes = []
    for name in names:
        try:
            row = BENCHMARKS[name](bench)
        except (Failure, OSError) as failure:
            yield (NotHere if isinstance(failure, NotHere) else Failure)(f"{name}: {failure}")
            continue
        if isinstance(row, Sequence):
            yield from row
            continue
        yield row
        if name in REAL_CODES and isinstance(row, Row):
            real_codes.append(row)
            if len(real_codes) == len(REAL_CODES):
                yield real_codes_mean(real_codes)
