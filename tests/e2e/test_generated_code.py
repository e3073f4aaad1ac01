"""Code that a JIT compiler makes gets its names, lines, loops, findings and callers."""

import contextlib
import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from calling_contexts import CUT, Trees
from code_counts import by
from harness import PROGRAMS, build, commented_line, report, run
from running import needs_translator, query
from sampling_modes import NATIVE, SOURCES, TRANSLATED, launcher
from soak import needs_conda

pytestmark = needs_translator

FOLDER = PROGRAMS / "generated"
STEPS = 20_000
SAMPLED_STEPS = 40_000_000
NAMELESS = "[generated code at 0x{:x}]"
START = 0x200000000
WAYS = ["gdb", "map", "late_map", "dump"]


def measure(*command, mode=TRANSLATED, flags=(), **options):
    """A command that writes a perf map prints its process id first, to have it cleared away."""
    result = run(*launcher(mode, *flags), *command, timeout=900, **options)
    with contextlib.suppress(OSError, IndexError):
        Path(f"/tmp/perf-{result.stdout.split()[0]}.map").unlink()
    assert result.returncode == 0, result.stderr
    return report("run.fathom")


def compiler(way, scenario, steps=STEPS, *afterwards):
    return [build("generated/compiler.c"), build("generated/kernels.c", "-c"), way, scenario, steps,
            *afterwards]


def flops(column="function"):
    return by(column, "[[]generated]")


def warnings(measured):
    return " ".join(f"{note['message']}: {note['remedy']}" for note in measured["notes"]
                    if note["kind"] == "warning")


def findings(measured):
    return {(finding["function"], finding["kind"]) for finding in measured["findings"]}


def assert_is_a_chain_of_divisions(measured, start_of_name):
    (finding,) = [finding for finding in measured["findings"]
                  if finding["function"].startswith(start_of_name)]
    assert finding["kind"] == "division" and "numerator and a denominator" in finding["advice"]


def paths_to(name):
    return {time.path for time in Trees("run.fathom").times
            if time.cpu and any(name in function for function in time.path)}


@pytest.mark.parametrize("way", [*WAYS, "llvm_dump", "none"])
def test_functions_and_loops_have_exact_counts(way):
    measured = measure(*compiler(way, "kernels"))
    names = ["multiply", "divide"]
    if way == "none":
        names = [NAMELESS.format(START), NAMELESS.format(START + 256)]
    assert flops() == dict.fromkeys(names, 2 * STEPS)
    if way == "gdb":
        assert flops("line") == {commented_line("generated/kernels.c", comment): 2 * STEPS
                                 for comment in ("multiplies", "divides")}
        assert any("one / (sum + one)" in (line["text"] or "") for line in measured["lines"])
    if "dump" in way:
        assert flops("file || ':' || line") == {"/nowhere/script.toy:70": 4 * STEPS}
    loops = {loop["function"]: (loop["entries"], loop["iterations"]) for loop in measured["loops"]}
    assert [loops[name] for name in names] == [(1, 2 * STEPS), (1, STEPS)]
    assert "perf" not in warnings(measured)


@pytest.mark.parametrize("mode", SOURCES)
@pytest.mark.parametrize("way", ["gdb", "map", "none"])
def test_stacks_go_through_it_and_it_is_diagnosed(way, mode):
    measured = measure(*compiler(way, "kernels", SAMPLED_STEPS), mode=mode)
    divide = "divide" if way != "none" else f"[generated code at 0x{START + 256:x}"[:-2]
    paths = paths_to(divide)
    assert any(path[-3:-1] == ("kernels", "run") and "main" in path for path in paths)
    callers = {path[-3:] for path in paths_to("called_back") if CUT not in path}
    assert {(first, last) for first, _, last in callers} == {("run_caller", "called_back")}
    assert way == "none" or callers == {("run_caller", "call_back", "called_back")}
    assert any(loop["function"].startswith(divide) and loop["self_seconds"]
               for loop in measured["loops"])
    if mode == TRANSLATED:
        assert_is_a_chain_of_divisions(measured, divide)
        assert not any("pragma" in finding["advice"] for finding in measured["findings"]
                       if finding["function"] == "multiply")
    assert ("GDB's JIT interface" in warnings(measured)) == (way == "none")


@pytest.mark.parametrize("way", ["gdb", "map", "dump"])
def test_a_reused_address_has_the_name_of_its_time(way):
    measure(*compiler(way, "reuse"))
    assert flops() == {f"turn{turn}": (turn + 1) * STEPS * (1 if turn % 2 or not turn else 2)
                       for turn in range(10)}


def test_names_that_come_late_go_to_their_code_in_turn():
    measure(*compiler("late_map", "reuse_once"))
    assert flops() == {"early": 3 * STEPS, "late": 2 * STEPS}


@pytest.mark.parametrize("way", ["gdb", "map", "dump"])
def test_code_without_a_name_does_not_get_that_of_its_place(way):
    measure(*compiler(way, "reuse_unnamed"))
    assert flops() == {"named": 2 * STEPS, NAMELESS.format(START): 2 * STEPS}


@pytest.mark.parametrize("mode", SOURCES)
def test_samples_have_the_name_of_their_time(mode):
    measure(*compiler("dump", "reuse_once", SAMPLED_STEPS), mode=mode)
    assert {path[-2:] for name in ("early", "late") for path in paths_to(name)
            if CUT not in path and path[-1] == name} == {("run", "early"), ("run_again", "late")}


@pytest.mark.parametrize("way", ["gdb", "map"])
def test_names_outlast_flushes_of_the_code_cache(way):
    measure(*compiler(way, "flushes"))
    assert flops() == {"lasting": 12_000, "gone": 2 * STEPS}


def test_a_forked_child_has_its_parents_registered_names():
    measure(*compiler("gdb", "in_a_child"))
    assert flops() == {"multiply": 3 * STEPS}


MAP = "/tmp/perf-$PPID.map"


@pytest.mark.parametrize("damage, names, note", [
    (f"head -n2 {MAP} | head -c -3 > m; cat m > {MAP}", ["multiply"], "is cut short"),
    (f"truncate -s 1G {MAP}", [], "is larger than 64 MB"),
    (f"touch -d yesterday {MAP}", [], "is older than the process"),
    (f"mv {MAP} m; ln -s $PWD/m {MAP}", [], "it is a link"),
    (f"rm {MAP}; mkfifo {MAP}", [], "is not a plain file"),
    (f"printf '0 ffffffffffffffff all\\nzz\\n\\0\\n' >> {MAP}", ["multiply", "divide"], "3 lines"),
    (f"sed 's/^/0x/; s/$/\\r/' {MAP} > m; cat m > {MAP}", ["multiply", "divide"], ""),
    pytest.param(f"chown nobody {MAP}", [], "belongs to another user", marks=pytest.mark.skipif(
        os.geteuid() != 0, reason="only root can give a file away")),
])
def test_a_bad_perf_map_is_not_trusted(damage, names, note):
    measured = measure(*compiler("map", "kernels", STEPS, damage))
    assert {name for name in flops() if not name.startswith("[generated code")} == set(names)
    assert sum(flops().values()) == 4 * STEPS and note in warnings(measured)


@pytest.mark.parametrize("way, scenario, names", [
    ("none", "kernels", set()), ("map", "reuse_unnamed", {"named"})])
def test_the_map_of_an_earlier_program_is_stale_even_if_it_is_appended_to(way, scenario, names):
    leave_map = f'echo {START:x} 1000 stale > /tmp/perf-$$.map; exec "$@"'
    measured = measure("sh", "-c", leave_map, "sh", *compiler(way, scenario))
    assert {name for name in flops() if not name.startswith("[generated code")} == names
    assert ("older than the process" in warnings(measured)) == (way == "none")


def test_a_name_stays_text():
    name = "a,b'\\\"; DROP TABLE run; <b>\x1b[2J é"
    Path("name").write_text(f"{START:x} 100 {name}\n")
    measure(*compiler("none", "kernels", STEPS, f"cat name > {MAP}"))
    assert flops()[name] == 2 * STEPS


def test_a_damaged_jitdump_keeps_what_came_before():
    measured = measure(*compiler("dump", "kernels", STEPS, "printf 1234 >> jit-$PPID.dump"))
    assert set(flops()) == {"multiply", "divide"} and "is cut short" in warnings(measured)


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


def assert_nearly_all(counted, expected):
    """A runtime interprets a function's first turns."""
    assert 0.9 * expected < counted <= expected


@needs("node")
def test_node():
    measure("node", "--perf-prof", FOLDER / "kernels.js", flags=["--simulate=off"])
    assert_nearly_all(flops().get("divide", 0) + flops().get("repeat", 0), 120_000_000)
    assert flops("line")[commented_line("generated/kernels.js", "divides")] > 50_000_000
    assert any("node::Start" in path for path in paths_to("divide"))


@needs("node")
def test_the_note_names_the_runtimes_setting():
    measured = measure("node", FOLDER / "kernels.js", mode=NATIVE)
    assert "node --perf-prof" in warnings(measured)
    assert any("node::Start" in path for path in paths_to("[generated code at"))


@needs("javac")
def test_jvm():
    assert run("javac", "-d", ".", FOLDER / "Kernels.java").returncode == 0
    measure("java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-Xbatch",
            "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Kernels::divide", "-Xmx64m",
            "-cp", ".", "Kernels", flags=["--simulate=off"])
    assert_nearly_all(flops()["double Kernels.divide(int)"], 120_000_000)
    assert any("JavaMain" in path for path in paths_to("Kernels.divide"))


needs_compilers = needs_conda("the compilers")


@functools.cache
def installed():
    folder = tempfile.TemporaryDirectory(prefix="fathom-compilers-")
    run("micromamba", "create", "-y", "-p", f"{folder.name}/env", "-c", "conda-forge",
        "python=3.12", "numba", "julia", "jax", "jaxlib=*=cpu*", timeout=1800, check=True)
    return folder


def program(name):
    return Path(os.environ.get("FATHOM_COMPILERS") or f"{installed().name}/env", "bin", name)


def assert_kernels(measured, triad, divide):
    assert flops()[triad] == 2 * 2048 * 200_000
    assert flops()[divide] == 2 * 10**8
    assert_is_a_chain_of_divisions(measured, divide)
    assert not findings(measured) & {(triad, "memory_bound"), (triad, "division")}


@needs_compilers
@pytest.mark.parametrize("with_lines", [False, True])
def test_numba(with_lines):
    measured = measure(program("python"), FOLDER / "numba_kernels.py",
                       env={**os.environ, "NUMBA_DEBUGINFO": str(int(with_lines))})
    assert_kernels(measured, "__main__::triad", "__main__::divide")
    assert ("NUMBA_DEBUGINFO" in warnings(measured)) != with_lines
    assert all(CUT not in path for path in paths_to("__main__::divide"))
    if with_lines:
        assert flops("line")[commented_line("generated/numba_kernels.py", "divides")] == 2 * 10**8


@needs_compilers
def test_julia():
    measured = measure(program("julia"), "--startup-file=no", FOLDER / "kernels.jl",
                       env={**os.environ, "ENABLE_GDBLISTENER": "1"})
    assert_kernels(measured, "triad!", "divide")
    assert [flops("line")[commented_line("generated/kernels.jl", comment)]
            for comment in ("adds", "divides")] == [2 * 2048 * 200_000, 2 * 10**8]


@needs_compilers
def test_jax():
    measure(program("python"), FOLDER / "jax_kernel.py", flags=["--simulate=off"])
    assert sum(count for name, count in flops().items() if "divide" in name) == 2000 << 16


@needs_compilers
def test_pythons_trampolines():
    script = "import os; print(os.getpid())\ndef spin():\n  for _ in range(10**6): pass\nspin()"
    measure(program("python"), "-X", "perf", "-c", script, flags=["--simulate=off"])
    assert query("SELECT value FROM line_counts WHERE function = 'py::spin:<string>' "
                 "AND quantity = 'instructions'")
