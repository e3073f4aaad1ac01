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
