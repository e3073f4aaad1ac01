"""Regions from each language and build system, with and without the launcher."""

import os
import sys
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, ROOT, build, measure, report, run
from marking import WITH_LIBRARY, by_label, count, line_of, marked, warnings
from running import needs_translator

SOURCES = PROGRAMS / "regions"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")


def check(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def calls_of(profile):
    return {label: region["calls"] for label, region in by_label(profile).items()}


def test_the_guard_ends_its_region_at_an_exception():
    guard = build("regions/guard.cpp", "-std=c++11", *STRICT, *WITH_LIBRARY)
    _, profile = measure(guard, flags=["--counters=off"])
    assert sorted(calls_of(profile).values()) == [1, 3, 3] and not warnings(profile)
    assert by_label(profile)["throws"]["line"] == line_of("guard begins", "guard.cpp")


@needs_translator
def test_the_fortran_module():
    result, profile = measure(build("regions/module.f90", *WITH_LIBRARY))
    assert (result.stdout, calls_of(profile)) == ("100\n", dict(sum=1, step=100))
    whole, step = (by_label(profile)[label] for label in ("sum", "step"))
    assert count(whole) == count(step) == 100
    assert [whole["line"], whole["end_line"]] == [
        line_of(f"sum {edge}", "module.f90") for edge in ("begins", "ends")]


def test_the_python_module(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "lib" / "python"))
    result, profile = measure(sys.executable, SOURCES / "marked.py", flags=["--counters=off"])
    assert result.stdout == "24 False True\n", result.stderr
    assert calls_of(profile) == {"whole": 1, "größe": 2, "decorated": 5, "awaited": 1}
    regions = by_label(profile)
    assert regions["awaited"]["wall_seconds"] > 0.019
    assert regions["größe"]["file"] == str(SOURCES / "marked.py")
    assert regions["größe"]["line"] == line_of("with", "marked.py")
    monkeypatch.setenv("FATHOM_DISABLE", "1")
    assert check(sys.executable, SOURCES / "marked.py") == "24 True True\n"


@pytest.mark.parametrize("compiler", ["gcc -std=c89", "clang-14 -std=c99", "clang-14 -x c++"])
@pytest.mark.parametrize("switch", ["-UFATHOM_DISABLE", "-DFATHOM_DISABLE"])
def test_the_header_is_clean_and_can_be_compiled_away(compiler, switch):
    Path("use.c").write_text("""#include <fathom.h>
int main(void) {
    fathom_handle handle = fathom_handle_of("b");
    int counter = fathom_counter("flops");
    int64_t value;
    fathom_begin("a"); fathom_enter(handle); fathom_leave(handle); fathom_end("a");
    fathom_read(&counter, 1, &value);
    return 0;
}
""")
    check(*compiler.split(), "-O2", *STRICT, switch, f"-I{ROOT}/include", "-c", "use.c")
    assert ("fathom" in check("nm", "use.o")) == switch.startswith("-U")


@pytest.mark.parametrize("compiler", ["gcc", "clang-14"])
def test_an_end_that_is_a_functions_last_statement_keeps_its_line(compiler):
    Path("last.c").write_text("""#include <fathom.h>
__attribute__((noinline)) void step(void) {
    fathom_begin("step");
    fathom_end("step");
}
int main(void) { step(); }
""")
    check(compiler, "-O2", "-g", "last.c", *WITH_LIBRARY)
    (step,) = measure("./a.out", flags=["--counters=off"])[1]["regions"]
    assert (step["function"], step["line"], step["end_line"]) == ("step", 3, 4)


def test_the_guard_and_the_fortran_module_can_be_compiled_away():
    check(build("regions/guard.cpp", f"-I{ROOT}/include", "-DFATHOM_DISABLE"))
    check("gfortran", "-DFATHOM_DISABLE", ROOT / "include/fathom.F90", SOURCES / "module.f90")
    assert check("./a.out") == "0\n"


def test_no_launcher_is_needed():
    result = run(marked(), "forks")
    assert result.returncode == 0 and "step" in result.stderr
    (profile,) = Path().glob("*.fathom")
    assert calls_of(report(profile)) == dict(step=5, around=1)


def test_pkg_config_and_cmake_find_a_moved_tree(tmp_path):
    check("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename(tmp_path / "moved")
    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = check("pkg-config", "--cflags", "--libs", "fathom", env=environment).split()
    check("gfortran", SOURCES / "module.f90", *flags, "-o", "by_pkg_config")
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.10)
project(user C)
find_package(fathom 0.1 REQUIRED)
foreach(target fathom disabled)
  add_executable(with_${{target}} {ROOT}/examples/regions.c)
  target_link_libraries(with_${{target}} fathom::${{target}})
endforeach()
""")
    check("cmake", "-S", ".", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    check("cmake", "--build", "out")
    for program, labels in ("./by_pkg_config", 2), ("out/with_fathom", 3), ("out/with_disabled", 0):
        check(prefix / "bin/fathom", "run", "--counters=off", "-o", "p", program)
        assert len(report("p")["regions"]) == labels


def test_a_python_label_that_is_no_text_does_not_stop_the_program(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "lib" / "python"))
    script = "import fathom\nwith fathom.region(None), fathom.region(7): print('on')"
    result, profile = measure(sys.executable, "-c", script, flags=["--counters=off"])
    assert (result.stdout, calls_of(profile)) == ("on\n", {"7": 1})
    assert any("a null label" in note["message"] for note in profile["notes"])


def test_a_bare_python_decorator_takes_the_function_s_name(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "lib" / "python"))
    script = "import fathom\n@fathom.region\ndef twice(x): return 2 * x\nprint(twice(twice(3)))"
    result, profile = measure(sys.executable, "-c", script, flags=["--counters=off"])
    assert (result.stdout, calls_of(profile)) == ("12\n", {"twice": 2})
