"""The measured programs. Each makes its input for a given size, and gives its command."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.runner import NotHere, Runner

SOURCES = Path(__file__).resolve().parent / "workloads"
PYTHON = "/usr/bin/python3"
HPCC_EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


@dataclass(frozen=True)
class Program:
    command: Callable[[Runner, int], list[str]]
    short_size: int  # for Valgrind, and the first guess
    exponent: float = 1  # of its time in its size

    def lasting(self, runner: Runner, seconds: float) -> list[str]:
        """The command with a size that takes at least that much CPU time, and not much more."""
        size, tries = self.short_size, 0
        while True:
            command = self.command(runner, size)
            share = runner.native(command).cpu / seconds
            tries += 1
            # Some times rise in steps, so the upper bound cannot always be met.
            if share >= 1.03 and (share < 1.4 or tries >= 4):
                return command
            size = math.ceil(size * (1.15 / share) ** (1 / self.exponent))


def compiled(runner: Runner, name: str, *flags: str) -> str:
    if not Path(name).exists():
        runner.native(["cc", "-O2", "-g", str(SOURCES / f"{name}.c"), "-o", name, *flags])
    return f"./{name}"


def dgemm(runner: Runner, order: int) -> list[str]:
    return [compiled(runner, "dgemm", "-lopenblas"), str(order)]


def triad(runner: Runner, passes: int, length: int) -> list[str]:
    return [compiled(runner, "triad", "-O3", "-fopenmp"), str(passes), str(length)]


def with_avx512(runner: Runner, name: str, *flags: str) -> str:
    if "avx512f" not in Path("/proc/cpuinfo").read_text().split():
        raise NotHere("this CPU has no AVX-512")
    runner.native(["cc", "-O3", "-g", "-mavx512f", "-mprefer-vector-width=512", *flags,
                   str(SOURCES / f"{name}.c"), "-o", f"{name}-avx512"])
    return f"./{name}-avx512"


def wide_triad(runner: Runner, passes: int) -> list[str]:
    return [with_avx512(runner, "triad", "-fopenmp"), str(passes), "1000"]


def masked(runner: Runner, passes: int) -> list[str]:
    return [with_avx512(runner, "masked"), str(passes)]


def exp(runner: Runner, passes: int) -> list[str]:
    return [compiled(runner, "exp", "-lm"), str(passes)]


def fftw(runner: Runner, transforms: int) -> list[str]:
    return [compiled(runner, "fftw", "-lfftw3"), str(transforms)]


def qsort(runner: Runner, rounds: int) -> list[str]:
    return [compiled(runner, "qsort"), str(rounds)]


def lammps(_: Runner, steps: int) -> list[str]:
    return ["lmp", "-in", str(SOURCES / "melt.in"), "-var", "steps", str(steps), "-log", "none"]


def python_script(name: str) -> Callable[[Runner, int], list[str]]:
    return lambda _, size: [PYTHON, str(SOURCES / name), str(size)]


def hpcc(_: Runner, order: int) -> list[str]:
    text = HPCC_EXAMPLE.read_text()
    for value, name in ((order, "Ns"), (1, "Ps"), (1, "Qs")):
        text = re.sub(rf"^\d+(?=\s+{name}$)", str(value), text, flags=re.MULTILINE)
    Path("hpccinf.txt").write_text(text)
    return ["hpcc"]


def gromacs(runner: Runner, steps: int) -> list[str]:
    """A box of water, with particle-mesh Ewald."""
    if not Path("water.tpr").exists():
        Path("water.top").write_text(
            '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
            "[ system ]\nwater\n[ molecules ]\n"
        )
        Path("water.mdp").write_text("dt = 0.001\ncoulombtype = PME\ngen-vel = yes\ngen-seed = 1\n")
        runner.native("gmx solvate -cs spc216 -box 3.8 -o water.gro -p water.top".split())
        runner.native("gmx grompp -f water.mdp -c water.gro -p water.top -o water.tpr".split())
    return f"gmx mdrun -s water.tpr -nt 1 -notunepme -noconfout -nsteps {steps}".split()


def xtb(_: Runner, molecules: int) -> list[str]:
    """The tight-binding energy and gradient of a cluster of water."""
    side = math.ceil(molecules ** (1 / 3))
    lines = [str(3 * molecules), "water"]
    for number in range(molecules):
        x, y, z = (3.1 * (number // side**axis % side) for axis in range(3))
        lines += [f"O {x} {y} {z}", f"H {x + 0.96} {y} {z}", f"H {x - 0.24} {y + 0.93} {z}"]
    Path("water.xyz").write_text("\n".join(lines) + "\n")
    return ["xtb", "water.xyz", "--grad", "--norestart"]


DGEMM = Program(dgemm, 1000, exponent=3)
LAMMPS = Program(lammps, 200)
TRIAD_FROM_MEMORY = Program(lambda runner, passes: triad(runner, passes, 8_000_000), 10)
TRIAD_IN_CACHE = Program(lambda runner, passes: triad(runner, passes, 1000), 500_000)
WIDE_TRIAD = Program(wide_triad, 500_000)
MASKED = Program(masked, 500_000)
EXP = Program(exp, 10_000)
FFTW = Program(fftw, 200)
HPCC = Program(hpcc, 500, exponent=2.5)
SCIPY = Program(python_script("scipy_solvers.py"), 2)
GROMACS = Program(gromacs, 10)
XTB = Program(xtb, 20, exponent=3)
QSORT = Program(qsort, 10)
PYTHON_LOOP = Program(python_script("python_loop.py"), 1_000_000)
