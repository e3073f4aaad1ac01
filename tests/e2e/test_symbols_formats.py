"""Names and lines from what today's compilers, linkers and distributions make."""

import lzma
import os
import re
import shutil
from pathlib import Path

import pytest
from code_counts import (
    FLOPS_BY_FUNCTION, FLOPS_BY_LINE, FLOPS_BY_SYMBOL, SOURCES, assert_kernels_have_lines, by,
    compile_kernels, count, link_library, reason, tagged_lines, tool,
)
from running import needs_translator

pytestmark = needs_translator


def installed(*names):
    found = [name for name in names if shutil.which(name)]
    if not found:
        pytest.skip(f"{names[0]} is not installed")
    return found[0]


def assert_only_inlined_calls_are_missing(cause):
    assert by("function", "/kernels") == FLOPS_BY_SYMBOL
    flops = by("line", "/kernels")
    # Without the inlined calls, an intrinsic counts on its own line.
    assert None not in flops and sorted(flops.values()) == sorted(FLOPS_BY_LINE.values())
    assert re.search(f"inlined calls are unknown: .*{cause}", reason("/kernels"))


def damage(file, section, offset):
    headers = tool("readelf", "-SW", file)
    start = int(re.search(rf" {section} +\w+ +\w+ (\w+)", headers)[1], 16)
    with open(file, "r+b") as stream:
        stream.seek(start + offset)
        stream.write(b"\xff" * 2)


@pytest.mark.parametrize("flags", [
    "gcc -g -Wl,--compress-debug-sections=zstd", "gcc -g -gz=zlib-gnu", "gcc -g -gdwarf64",
    "gcc -gdwarf-2", "gcc -gdwarf-4 -gsplit-dwarf", "clang-14 -g -gsplit-dwarf",
])
def test_debug_information_in_each_form(flags):
    compiler, *flags = flags.split()
    compile_kernels(*flags, compiler=compiler)
    count("./kernels")
    assert_kernels_have_lines()


@pytest.mark.parametrize("flags, section, offset, cause", [
    ("-Wl,--compress-debug-sections=zstd", ".debug_info", 24, "cannot inflate .debug_info"),
    ("-gz", ".debug_info", 24, "cannot inflate .debug_info"),
    ("-g", ".debug_info", 4, "version"),
    ("-g", ".debug_line", 4, "version"),
])
def test_damaged_debug_information_gets_its_reason(flags, section, offset, cause):
    compile_kernels("-g", flags)
    damage("kernels", section, offset)
    count("./kernels")
    assert sum(by("function", "/kernels").values()) == sum(FLOPS_BY_FUNCTION.values())
    assert re.search(f"debug information cannot be read: .*{cause}", reason("/kernels"))


def test_a_split_file_that_is_stale_or_gone_is_named():
    compile_kernels("-g", "-gsplit-dwarf")
    (split,) = Path().glob("*.dwo")
    compile_kernels("-g", "-gsplit-dwarf", "-DLIBRARY", "-c", output="other.o")
    os.rename("other.dwo", split)
    count("./kernels")
    assert_only_inlined_calls_are_missing(f"{split} belongs to another build")
    split.unlink()
    count("./kernels")
    assert_only_inlined_calls_are_missing(f"{split} is missing")


@pytest.mark.parametrize("dwz_flags", [[], ["--dwarf-5"]])
def test_a_compressed_debug_package_with_a_supplement(dwz_flags, tmp_path, monkeypatch):
    compile_kernels("-g", "-Wl,--build-id=0xabcdef01")
    compile_kernels("-g", "-DLIBRARY", "-shared", "-fPIC", output="sibling")
    debug_file = tmp_path / "root/.build-id/ab/cdef01.debug"
    supplement = tmp_path / "root/.dwz/common.debug"
    for file in debug_file, supplement:
        file.parent.mkdir(parents=True)
    tool("dwz", *dwz_flags, "-m", supplement, "-M", "/usr/lib/debug/.dwz/common.debug",
         "kernels", "sibling")
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections=zstd", "kernels", debug_file)
    tool("strip", "kernels")
    monkeypatch.setenv("FATHOM_DEBUG_DIRS", str(tmp_path / "root"))
    count("./kernels")
    assert_kernels_have_lines()

    supplement.unlink()
    count("./kernels")
    assert_only_inlined_calls_are_missing("common.debug was not found")


def test_a_supplement_of_another_build_lends_no_names():
    for prefix, flags in ("", []), ("other_", ["-Dcube=wrong_cube", "-Ddivide=wrong_divide"]):
        compile_kernels("-g", *flags, output=f"{prefix}kernels")
        shutil.copy(f"{prefix}kernels", "sibling")
        tool("dwz", "-m", "common.debug", f"{prefix}kernels", "sibling")
    count("./kernels")
    assert by("function", "/kernels") == FLOPS_BY_SYMBOL
    assert "common.debug belongs to another build" in reason("/kernels")


def test_mini_debug_info_adds_to_the_exported_symbols():
    link_library()
    tool("objcopy", "--only-keep-debug", "libk.so", "mini")
    tool("objcopy", "--strip-debug", "--strip-symbol=exported", "mini")
    Path("mini.xz").write_bytes(lzma.compress(Path("mini").read_bytes()))
    tool("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "libk.so")
    count("./user")
    assert by("function", "/libk.so") == FLOPS_BY_SYMBOL

    damage("libk.so", ".gnu_debugdata", 100)
    count("./user")
    assert by("function", "/libk.so")["exported"] == FLOPS_BY_SYMBOL["exported"]
    assert ".gnu_debugdata gives no symbols: it is damaged" in reason("/libk.so")


@pytest.mark.parametrize("compiler, linker, files", [
    ("gcc -fno-ipa-icf -fno-ipa-cp", "lld", ["-DBOTH"]),
    ("gcc -fno-ipa-icf -fno-ipa-cp", "gold", ["-DBOTH"]),
    ("clang-14", "lld", ["-DFIRST", "-DSECOND"]),
    ("clang-14", "lld", ["-DSECOND", "-DFIRST"]),
])
def test_folded_functions_have_the_name_and_lines_of_one(compiler, linker, files):
    for file in files:
        tool(*compiler.split(), "-O2", "-g", "-ffunction-sections", file, "-c", SOURCES / "twins.c",
             "-o", f"{file[2:]}.o")
    tool("gcc", f"-fuse-ld={linker}", "-Wl,--icf=all", *(f"{file[2:]}.o" for file in files),
         "-o", "twins")
    assert len(set(re.findall(r"(\w+) T \w+_twin", tool("nm", "twins")))) == 1
    count("./twins")
    line = tagged_lines("twins.c")
    assert by("function || ':' || line", "/twins") in [
        {f"{name}:{line[name]}": 1000 for name in (f"{twin}_step", f"{twin}_twin")}
        for twin in ("first", "second")
    ]


@pytest.mark.parametrize("flags", ["", "-w"], ids=["debug information", "symbols"])
def test_go_names_stay_whole(flags):
    tool("go", "build", f"-ldflags={flags}", "-o", "names", SOURCES / "names.go")
    count("./names")
    flops = by("function", "/names")
    assert {name: flops[name] for name in flops if name.startswith("main")} == dict.fromkeys(
        ["main.(*grid).cold", "main.cold", "main.part2", "main.fma"], 1000)


@pytest.mark.parametrize("flags", ["-g -Csymbol-mangling-version=v0", "-Cdebuginfo=0"])
def test_rust_names(flags):
    tool(installed("rustc"), *flags.split(), SOURCES / "names.rs")
    count("./names")
    assert by("function", "/names") == {"<names::Grid as names::Work>::run": 1000}


@pytest.mark.parametrize("flag, step", [("-g", "external_step"), ("-g0", "external_step_")])
def test_flang_names(flag, step):
    flang = installed("flang-new-19")
    tool(flang, flag, "-fopenmp", "-c", SOURCES / "waves.f90")
    tool(flang, "waves.o", "-o", "waves", "-l:libomp.so.5")
    count("./waves")
    assert by("function", "/waves") == {
        "solver::damp": 1000, step: 2000, "MAIN": 3000, "inner": 4000, "MAIN [OpenMP region]": 5000,
    }


def test_c_names_are_not_taken_for_fortrans():
    tool("gcc", "-O2", "-g", SOURCES / "foreign_names.c", "-o", "names")
    count("./names")
    assert set(by("function", "/names")) == {"calc_mp_energy_", "__ring_MOD_add"}
    tool("strip", "--strip-debug", "names")
    count("./names")
    assert "calc_mp_energy_" in by("function", "/names")
