"""Exact counts land on the functions and lines whose source says so."""

import platform
import shutil

import pytest
from code_counts import (
    ELEMENTS, FLOPS_BY_FUNCTION, FLOPS_BY_LINE, FLOPS_BY_SYMBOL, KERNELS, LINE, SOURCES,
    assert_kernels_have_lines, by, compile_kernels, count, link_library, reason, tagged_lines, tool,
)
from harness import build, fathom
from running import query

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="exact counts need x86-64")


@pytest.mark.parametrize("flags", [
    "gcc -g", "gcc -g -O0", "gcc -gdwarf-4 -no-pie", "gcc -g -static", "gcc -g -flto", "gcc -g -gz",
    "gcc -g -gsplit-dwarf", "gcc -g -ffunction-sections -Wl,--gc-sections", "clang-14 -g",
])
def test_c_by_function_and_line(flags):
    compiler, *flags = flags.split()
    compile_kernels(*flags, compiler=compiler)
    count("./kernels")
    assert_kernels_have_lines()


@pytest.mark.parametrize("flags", ["gcc -g", "gcc -gdwarf-4", "gcc -g -O0", "clang-14 -g"])
@pytest.mark.parametrize("file", ["unused.h", KERNELS])
def test_code_that_the_linker_dropped_lends_no_lines(file, flags, tmp_path):
    """Its rows start at address 0, and so reach into the code of a position-independent file."""
    body = "".join(f"x[{i}] += x[{i + 1}];\n" for i in range(1000))
    (tmp_path / "unused.h").write_text(
        f'#line 1000 "{file}"\nvoid unused(volatile double *x)\n{{\n{body}}}\n')
    compiler, *flags = flags.split()
    compile_kernels(*flags, "-include", "unused.h", "-ffunction-sections", "-Wl,--gc-sections",
                    compiler=compiler)
    count("./kernels")
    assert_kernels_have_lines()


def test_inlined_code_knows_its_chain_of_calls():
    count(build("symbols/kernels.c"))
    assert query(
        "SELECT DISTINCT b.function, b.line, c.function, c.line, c.inlined_at FROM locations a"
        " JOIN locations b ON b.location_id = a.inlined_at"
        " JOIN locations c ON c.location_id = b.inlined_at WHERE a.function = 'cube'"
    ) == [("shifted_cube", LINE["cube_call"], "exported", LINE["shift_call"], None)]


def test_every_quantity_adds_up_to_the_total_over_many_processes():
    program = build("symbols/kernels.c")
    _, report = count("sh", "-c", f"{program}; {program} & {program}; wait; ls / | sort")
    sums = dict(query("SELECT quantity, sum(value) FROM line_counts WHERE source = 'exact'"
                      " GROUP BY 1"))
    totals = {name: reading["value"] for name, reading in report["counts"].items()
              if reading.get("source") == "exact" and reading["value"]}
    assert {"instructions", "flops", "load_bytes", "branches"} <= set(sums)
    assert sums == {name: totals[name] for name in sums}
    assert by("line", "/kernels") == {line: 3 * flops for line, flops in FLOPS_BY_LINE.items()}


def test_loops_hold_their_own_counts_alone():
    count(build("symbols/kernels.c"))
    assert set(query(
        "SELECT iterations, value FROM loops JOIN loop_counts USING (loop_id)"
        " WHERE quantity = 'flops'"
    )) == {
        (ELEMENTS, 3 * ELEMENTS),
        (ELEMENTS, ELEMENTS),
        (5 * ELEMENTS, 10 * ELEMENTS),
        (500, 500),
    }


@pytest.mark.parametrize("way", ["link", "link in .debug", "link by checksum", "build id"])
def test_separate_debug_file(way, tmp_path, monkeypatch):
    digits = "none" if way == "link by checksum" else "0xabcdef01"
    compile_kernels("-g", f"-Wl,--build-id={digits}")
    places = {"link in .debug": ".debug/k.dbg", "build id": "root/.build-id/ab/cdef01.debug"}
    debug_file = tmp_path / places.get(way, "k.dbg")
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", "kernels", debug_file)
    link = [] if way == "build id" else [f"--add-gnu-debuglink={debug_file}"]
    tool("objcopy", "--strip-all", *link, "kernels")
    monkeypatch.setenv("FATHOM_DEBUG_DIRS", f"/nowhere:{tmp_path}/root")
    count("./kernels")
    assert_kernels_have_lines()

    compile_kernels("-g", "-O0", output=debug_file)
    count("./kernels")
    assert all(name.startswith("kernels+0x") for name in by("function", "/kernels"))
    assert f"no debug information: {debug_file} belongs to another build" in reason("/kernels")


def test_symbols_alone_give_functions_with_clones_under_their_own_names():
    compile_kernels("-O3")
    assert "divide.constprop" in tool("nm", "kernels")
    count("./kernels")
    assert by("function", "/kernels") == FLOPS_BY_SYMBOL
    assert set(by("line", "/kernels")) == {None}


def test_a_library_has_lines():
    link_library("-g")
    count("./user")
    assert_kernels_have_lines("/libk.so")


def test_stripped_functions_stay_apart():
    link_library("-fno-toplevel-reorder")
    symbols = [line.split() for line in tool("nm", "--defined-only", "libk.so").splitlines()]
    unnamed = {name.split(".")[0]: f"libk.so+{int(address, 16):#x}"
               for address, kind, name in symbols if kind == "t"}
    tool("strip", "libk.so")
    count("./user")
    assert by("function", "/libk.so") == {
        unnamed.get(name, name): flops for name, flops in FLOPS_BY_SYMBOL.items()
    }


def test_code_without_symbols_or_unwinding_rules_is_given_to_no_neighbour():
    link_library("-fno-toplevel-reorder", "-fno-asynchronous-unwind-tables", "-s")
    count("./user")
    assert by("function", "/libk.so") == {
        "exported": 3 * ELEMENTS, "[unknown in libk.so]": 11 * ELEMENTS + 500
    }


@pytest.mark.parametrize("compiler", ["g++", "clang++-14"])
def test_cpp_names(compiler):
    tool(compiler, "-O2", "-g", SOURCES / "shapes.cpp", "-o", "shapes")
    count("./shapes")
    assert by("function", "/shapes") == {
        "physics::Field<double>::scale": 1000,
        "physics::Field<float>::scale": 2000,
        "physics::Field<double>::operator+=": 3000,
        "(anonymous namespace)::hidden": 4000,
        "main::{lambda}::operator()" if compiler == "g++" else "main::$_0::operator()": 5000,
    }
    line = tagged_lines("shapes.cpp")
    assert by("line", "/shapes") == {
        line["scale"]: 3000, line["add"]: 3000, line["hidden"]: 4000, line["lambda"]: 5000
    }


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_fortran_names(level):
    _, report = count(build("symbols/waves.f90", "-fopenmp", level))
    assert by("function", "/waves") == {
        "solver::damp": 1000, "external_step": 2000, "waves": 3000, "waves::inner": 4000,
        "waves [OpenMP region 0]": 5000,
    }
    assert list(by("file", "/waves")) == [str(SOURCES / "waves.f90")]
    (region,) = (f for f in report["functions"] if "OpenMP" in f["name"])
    assert region["file"] == str(SOURCES / "waves.f90")
    line = tagged_lines("waves.f90")
    tags = ["damp", "external", "main", "inner", "parallel"]
    assert by("line", "/waves") == {line[tag]: 1000 * n for n, tag in enumerate(tags, 1)}


def test_fortran_names_without_debug_information():
    count(build("symbols/waves.f90", "-fopenmp", "-O0", "-g0"))
    assert by("function", "/waves") == {
        "solver::damp": 1000, "external_step_": 2000, "MAIN": 3000, "inner": 4000,
        "MAIN [OpenMP region 0]": 5000,
    }


@pytest.mark.parametrize("flags, stub_length", [
    (["-Wl,-z,now"], 1), (["-fcf-protection", "-Wl,-z,now,-z,ibtplt"], 2)
])
def test_stubs_vdso_assembly_and_generated_code(flags, stub_length):
    count(build("symbols/odd_code.c", *flags))
    assert by("function", "") == {"bare_label": 1000, "next_label": 2000, "[generated code]": 1000}
    instructions = by("function", "/odd_code", "instructions")
    assert instructions["getppid@plt"] == instructions["clock_gettime@plt"] == 1000 * stub_length
    assert by("function", "libc.so.6", "instructions")["getppid"] == 3 * 1000
    assert by("function", "[[]vdso]", "instructions")["clock_gettime"] >= 1000


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("change", ["rm kernels", "mv other kernels", "cp other kernels"])
def test_a_file_that_changes_after_it_ran_never_gives_wrong_names(change, build_id):
    compile_kernels("-g", f"-Wl,--build-id={build_id}")
    names = [f"-D{name}=wrong_{name}" for name in ("cube", "divide", "nested", "exported")]
    compile_kernels("-g", *names, f"-Wl,--build-id={'0x1234' if build_id != 'none' else 'none'}",
                    output="other")
    count("sh", "-c", f"sleep 0.02; ./kernels; sleep 0.02; {change}")
    flops = by("function", "/kernels")
    assert sum(flops.values()) == sum(FLOPS_BY_FUNCTION.values())
    # In the time that it had, the collector has read everything, the symbols, or nothing.
    if flops != FLOPS_BY_FUNCTION:
        not_inlined = {name: FLOPS_BY_FUNCTION[name] for name in ("divide", "nested")}
        not_inlined["exported"] = FLOPS_BY_FUNCTION["cube"] + FLOPS_BY_FUNCTION["shifted_cube"]
        assert flops == not_inlined or set(flops) == {"[unknown in kernels]"}
        assert "after it ran" in reason("/kernels")


def test_the_profile_keeps_the_source_unless_it_changed_after_the_build(tmp_path):
    source = tmp_path / "copy.c"
    shutil.copy(KERNELS, source)
    tool("gcc", "-O2", "-g", "copy.c", "-o", "copy")
    texts = "SELECT text FROM file_text JOIN file ON id = file WHERE path = ?"
    count("./copy")
    assert query(texts, values=[str(source)]) == [(KERNELS.read_bytes(),)]

    source.write_text("\n" + KERNELS.read_text())
    count("./copy")
    assert query(texts, values=[str(source)]) == []
    assert "changed after the build" in reason("/copy.c")


def test_a_short_run_leaves_the_lines_of_libc_unread_and_says_so():
    count("true")
    assert set(by("line", "libc.so.6", "instructions")) == {None}
    assert "the run was too short" in reason("/ld-linux*")
    assert "_dl_relocate_object" in by("function", "/ld-linux*", "instructions")


@pytest.mark.parametrize("mode", ["exact", "off"])
def test_a_library_that_had_most_of_the_run_is_not_said_to_have_had_little(mode):
    count(build("symbols/formatting.c"), flags=[f"--counters={mode}"])
    assert "too little" not in (reason("libc.so.6") or "")


@pytest.mark.parametrize("flag, expected", [("-g", "-O2 -fno-plt"), ("-g0", "GCC: (")])
def test_the_compiler_is_recorded(flag, expected):
    compile_kernels(flag, "-fno-plt")
    count("./kernels")
    ((compiler,),) = query("SELECT value FROM settings WHERE section = 'compilers'")
    assert expected in compiler


def test_the_report_shows_functions_with_their_files():
    _, report = count(build("symbols/kernels.c"))
    (divide,) = [function for function in report["functions"] if function["name"] == "divide"]
    assert divide["file"] == str(KERNELS)
    assert divide["counts"]["flops"] == {"value": ELEMENTS, "source": "exact"}
    assert fathom("report", "run.fathom").returncode == 0
