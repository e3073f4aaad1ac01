"""Runs each page's `sh` blocks in order, in a folder that has stand-ins for the reader's files."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, ROOT, build, fathom, report, run
from launchers import ENVIRONMENT, needs
from manual import PAGES, blocks, commands, help_of, quoted, shell_lines, unknown_words
from replayed_machines import haswell, needs_permission
from running import flops, needs_translator
from soak import SOAK

SOLVER = PROGRAMS / "manual" / "solver.c"

# The lines that are not run, and why. Their options are checked all the same.
NOT_RUN = {
    r"apptainer exec|bwrap |^docker ": "it needs an image, as the tests of containers have",
    r"^make (demo|test|bench)|-m bench|^cmake |pmu-vm": "it builds or tests fathom itself",
    r"^module use": "it needs an installed tree, as test_install.py has",
    r"^gupc |run \./sort ": "no UPC compiler is packaged",
    r"^fathom top (?!.*-p 4711)": "it would watch processes that are not the test's",
    r"^fathom mem +#": "it goes on until it is interrupted",
    r"^fathom mem --check": "its verdict is on the machine's memory controllers",
    r"^fathom recover": "it needs a run that was killed, as test_recover.py makes",
}
ONLY_IN_SOAK = {r"^fathom peak": "it takes ten seconds"}

# What stands for something else, in the manual or here.
REPLACED = {
    r"build/bin/fathom": "fathom",
    r"python3 solve": f"{sys.executable} solve",
    r"report FILE": "report shmem_sort.fathom",
    r"(fathom top .*)-p 4711( -d \S+)?": r"sleep 3 & \1-p $! -d 0.1",
    **({} if SOAK else {r"(run -n) (8|32)\b": r"\1 2", r"in 1 2 4 8;": "in 1 2;",
                        r" [48]\.fathom": ""}),
}


def must(*command):
    result = run(*command)
    assert result.returncode == 0, result.stderr


def solver(name, *flags):
    shutil.copy(build(SOLVER, *flags), name)


def mpi_solver():
    must("mpicc.openmpi", "-O2", "-g", "-DWITH_MPI", SOLVER, "-o", "solver")


def source(name, macro):
    Path(name).write_text(f"#define {macro}\n{SOLVER.read_text()}")


def script(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)


def profile(name):
    assert fathom("run", "-q", "-o", name, build(SOLVER)).returncode == 0


def makefile():
    shutil.copy(SOLVER, "solver.c")
    Path("Makefile").write_text("solver:\n")


def repository():
    makefile()
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org"
    for words in "init", "add Makefile solver.c", "commit -m Start", "branch origin/main":
        must(*git, *words.split())


# How to make what a page uses and does not make itself. The first that fits a name is taken.
STAND_INS = [
    ("examples", r"examples/", lambda: os.symlink(ROOT / "examples", "examples")),
    ("solver", r"(mpirun|srun) .*\./solver", mpi_solver),
    ("solver", r"\./solver", lambda: solver("solver")),
    ("solve.py", r"solve\.py", lambda: Path("solve.py").write_text("print(sum(range(9999)))")),
    ("a.out", r"\./a\.out", lambda: solver("a.out")),
    ("other", r"\./other", lambda: solver("other")),
    ("openmp_solver", r"\./openmp_solver", lambda: solver("openmp_solver", "-fopenmp")),
    ("shmem_sort", r"\./shmem_sort", lambda: must(
        "oshcc", "-O2", "-g", ROOT / "examples/sort/sort_shmem.c", "-o", "shmem_sort")),
    ("job-script.sh", r"\./job-script", lambda: script("job-script.sh", "mpirun -n 2 ./solver")),
    ("jacobi.c", r"jacobi\.c", lambda: source("jacobi.c", "WITH_LIBHPM")),
    ("solver.c", r"solver\.c.*-lpshwpc", lambda: source("solver.c", "WITH_PERFSUITE")),
    ("events.xml", r"events\.xml", lambda: Path("events.xml").write_text(
        blocks("perfsuite.md", "xml")[0])),
    ("Makefile", r"git worktree", repository),
    ("Makefile", r"fathom run .* make\b", makefile),
]


def script_of(page):
    left_out = NOT_RUN | ({} if SOAK else ONLY_IN_SOAK)
    lines = [line for line in shell_lines(page) if not any(re.search(p, line) for p in left_out)]
    text = "\n".join(lines)
    for pattern, replacement in REPLACED.items():
        text = re.sub(pattern, replacement, text, flags=re.M)
    return text.strip()


def follow(page):
    """Gives all that the page's commands print."""
    text = script_of(page)
    for name, pattern, make in STAND_INS:
        if re.search(pattern, text) and not os.path.exists(name):
            make()
    if "fathom run" not in text:
        for name in set(re.findall(r"(?<!-o) (\w+\.fathom)", re.sub("#.*", "", text))):
            profile(name)
    Path("bin").mkdir()
    for name in "mpirun", "mpicc":
        if found := shutil.which(f"{name}.openmpi"):
            os.symlink(found, f"bin/{name}")
    environment = (haswell(sockets=1).environment if "fathom mem" in text else os.environ) | {
        **ENVIRONMENT,
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_osc": "^rdma",
        "HOME": os.getcwd(),
        "PREFIX": str(BUILD),
        "PATH": f"{BUILD}/bin:{os.getcwd()}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{BUILD}/lib/pkgconfig",
    }
    result = run("bash", "-exo", "pipefail", "-c", text, env=environment, timeout=600)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout + result.stderr


def needs_of(page):
    text = script_of(page)
    return [mark for pattern, mark in [
        ("mpirun|oshrun", needs("openmpi")), ("fathom mem", needs_permission),
        ("=exact", needs_translator)] if re.search(pattern, text)]


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", [
    pytest.param(page, marks=needs_of(page))
    for page in PAGES if script_of(page) and page != "tutorial.md"])
def test_the_commands_of_a_page_succeed(page, ledger_root):
    follow(page)


@pytest.mark.unsanitized
@needs_translator
def test_the_tutorial_goes_as_it_says():
    assert len(script_of("tutorial.md").splitlines()) == len(shell_lines("tutorial.md"))
    output = follow("tutorial.md")
    before, after = report("before.fathom"), report("after.fathom")
    if before["counts"]["flops"]["source"] != "exact":
        pytest.skip("its commands succeed, but its figures are those of exact counts")
    text = PAGES["tutorial.md"].read_text()
    for words in ("waves.c:16: Strided access in accelerate", "steps 16,000 bytes",
                  "Swap the loops at lines 14 and 15"):
        assert words in text and words in output
    assert f"{flops(before) / 1e9:.2f}G floating-point operations" in text
    assert flops(after) == flops(before)
    assert len(set(re.findall(r"height in the middle.*", output))) == 1
    assert "strided_access" not in [finding["kind"] for finding in after["findings"]]


@pytest.mark.parametrize("page", PAGES)
def test_a_page_names_only_commands_and_options_that_exist(page):
    lines = shell_lines(page) + [text for text in quoted(page) if " " in text and "'" not in text]
    assert [word for line in lines for word in unknown_words(line)] == []


def test_every_help_has_examples_whose_options_exist():
    for command in commands():
        _, examples = re.split(r"^Examples?:$", help_of(command), flags=re.M)
        assert [word for line in examples.splitlines() for word in unknown_words(line)] == []


def test_a_wrong_option_is_noticed():
    line = "mpirun -n 2 fathom run -o -f --fast ./a --own | fathom reprot; fathom diff a b --jsno"
    assert unknown_words(line) == ["fathom run --fast", "fathom reprot", "fathom diff --jsno"]


def test_every_reason_not_to_run_a_line_is_still_needed():
    lines = [line for page in PAGES for line in shell_lines(page)]
    assert [p for p in NOT_RUN | ONLY_IN_SOAK if not any(re.search(p, x) for x in lines)] == []


@pytest.mark.parametrize("page, path, command, shown", [
    ("counts-and-metrics.md", "mine.ini", "run -s mine true", "FLOPs"),
    ("hardware-counters.md", "cpus/broadwell.ini", "doctor", "Broadwell-EP"),
    ("parallel-jobs.md", "launchers/aprun.ini", "run -o %r.fathom true", "7.fathom"),
])
def test_a_data_file_of_the_manual_takes_effect(page, path, command, shown):
    file = Path("config/fathom", path)
    file.parent.mkdir(parents=True)
    file.write_text(blocks(page, "ini")[0])
    machine = haswell(sockets=1)
    machine.put("devices/system/cpu/modalias", "cpu:type:x86,ven0000fam0006mod004F:feature:,0000")
    variables = {"XDG_CONFIG_HOME": os.path.abspath("config"), "ALPS_APP_PE": "7"}
    result = fathom(*shlex.split(command), env=machine.environment | variables)
    assert result.returncode == 0 and shown in result.stdout + result.stderr
