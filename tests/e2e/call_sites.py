"""Reads a profile's call sites, and finds the lines that test programs mark with comments."""

import contextlib
import platform
import re
import sqlite3

from harness import PROGRAMS

MODES = ["off", "exact"] if platform.machine() == "x86_64" else ["off"]


def query(sql, *values):
    with contextlib.closing(sqlite3.connect("run.fathom")) as profile:
        return profile.execute(sql, values).fetchall()


def marked_lines(source):
    """Maps the comment that ends a line of code to that line's number."""
    lines = (PROGRAMS / source).read_text().splitlines()
    marks = (re.search(r"\S +(?://|!) (.+)$", line) for line in lines)
    return {mark[1]: number for number, mark in enumerate(marks, 1) if mark}


def totals(column):
    return dict(query(f"SELECT operation, sum({column}) FROM site_times GROUP BY operation"))


def notes():
    return " ".join(message for (message,) in query("SELECT message FROM note"))
