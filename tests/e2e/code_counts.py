"""Reads a profile's counts by code, and finds tagged lines in the programs of programs/symbols."""

import re

from harness import PROGRAMS, measure, run
from running import query

SOURCES = PROGRAMS / "symbols"


def count(*command, **options):
    """Leaves the exact counts of a successful run in run.fathom."""
    result, report = measure(*command, **options)
    assert result.returncode == 0, result.stderr
    return result, report


def by(column, module, quantity="flops"):
    """Sums a quantity by a column of line_counts, in the modules whose path ends so."""
    sql = f"SELECT {column}, sum(value) FROM line_counts WHERE module GLOB ? AND quantity = ?"
    return dict(query(sql + " GROUP BY 1", values=[f"*{module}", quantity]))


def tagged_lines(source):
    lines = enumerate((SOURCES / source).read_text().splitlines(), 1)
    return {tag: number for number, text in lines for tag in re.findall(r"@(\w+)", text)}


def reason(path):
    """Why a module lacks names or lines, or a source its text."""
    sql = "SELECT value FROM settings WHERE section = 'symbols' AND name GLOB ?"
    rows = query(sql, values=[f"*{path}"])
    return rows[0][0] if rows else None


def tool(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


LINE = tagged_lines("kernels.c")
ELEMENTS = 50 * 1000
FLOPS_BY_LINE = {
    LINE["cube"]: 2 * ELEMENTS,
    LINE["shift"]: ELEMENTS,
    LINE["divide"]: ELEMENTS,
    LINE["packed"]: 10 * ELEMENTS,
    LINE["outer"]: 10 * 50,
}
FLOPS_BY_FUNCTION = {
    "cube": 2 * ELEMENTS, "shifted_cube": ELEMENTS, "divide": ELEMENTS,
    "nested": 10 * ELEMENTS + 500,
}
FLOPS_BY_SYMBOL = {"exported": 3 * ELEMENTS, "divide": ELEMENTS, "nested": 10 * ELEMENTS + 500}
KERNELS = SOURCES / "kernels.c"


def compile_kernels(*flags, compiler="gcc", output="kernels"):
    tool(compiler, "-O2", KERNELS, "-o", output, *flags)


def link_library(*flags):
    compile_kernels("-shared", "-fPIC", "-DLIBRARY", *flags, output="libk.so")
    tool("gcc", SOURCES / "library_user.c", "-o", "user", "-L.", "-lk", "-Wl,-rpath,$ORIGIN")


def assert_kernels_have_lines(module="/kernels"):
    assert by("function", module) == FLOPS_BY_FUNCTION
    assert by("line", module) == FLOPS_BY_LINE
    assert set(by("file", module)) == {str(KERNELS)}
    assert reason(module) is None
