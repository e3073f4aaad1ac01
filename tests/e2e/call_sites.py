"""Reads a profile's call sites, and finds the lines that test programs mark with comments."""

import platform
import re

from harness import PROGRAMS
from running import query

MODES = ["off", "exact"] if platform.machine() == "x86_64" else ["off"]


def marked_lines(source):
    """Maps the comment that ends a line of code to that line's number."""
    lines = (PROGRAMS / source).read_text().splitlines()
    marks = (re.search(r"\S +(?://|!) (.+)$", line) for line in lines)
    return {mark[1]: number for number, mark in enumerate(marks, 1) if mark}


def totals(column):
    return dict(query(f"SELECT operation, sum({column}) FROM site_times GROUP BY operation"))


def notes():
    return " ".join(message for (message,) in query("SELECT message FROM note"))
