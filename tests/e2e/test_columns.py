"""The figures of functions and lines are those that [column] sections name, in every output."""

import os
import re
from pathlib import Path

import pytest
from harness import fathom, report
from made_profile import MadeProfile, table, text
from test_view import data_of, needs_browser, view, walk

EVERYWHERE = "summary functions modules lines source page_functions page_source"
MINE = f"""
[metric loads_per_store]
formula = loads / stores

[column loads]
heading = reads
page_heading = <b>Reads</b>
shown_in = {EVERYWHERE}

[column loads_per_store]
heading = r/w
shown_in = {EVERYWHERE}
"""


@pytest.fixture
def define(monkeypatch):
    os.mkdir("mine")
    monkeypatch.setenv("FATHOM_DATA_PATH", os.path.abspath("mine"))
    return Path("mine/mine.ini").write_text


@pytest.fixture
def profile():
    """Line 1 has all of the time and the FLOPs, and line 2 nothing but loads."""
    made = MadeProfile()
    process = made.process()
    thread, file = made.thread(process), made.add("file", path="/src/a.c")
    made.add("file_text", file=file, text=b"first();\nsecond();\n")
    first, second = made.location("hot", file, 1), made.location("reader", file, 2)
    made.time(thread, [first], cpu=1)
    made.count(first, instructions=999, flops=555, loads=720, stores=80)
    made.count(second, instructions=1, loads=31)
    for name, value in dict(instructions=1000, flops=555, loads=751, stores=80).items():
        made.reading(name, value, process=process, thread=thread)
    return made.path


def cell(output, title, row, heading):
    """Numbers end where their heading does."""
    _, head, *rows = output[output.index(title):].splitlines()
    line = next(line for line in rows if row in line)
    return re.split(r"\s", line[:head.index(heading) + len(heading)])[-1]


def test_a_new_column_is_in_every_text_table_and_in_json_and_csv(profile, define):
    assert "reader" not in text(profile)
    define(MINE)
    whole = text(profile) + text(profile, "--source")
    tables = [(text(profile, "--summary"), "Hottest functions", "hot"), (whole, "Functions", "hot"),
              (whole, "Lines", "hot"), (whole, "/src/a.c", "first();")]
    for where in tables:
        assert [cell(*where, heading) for heading in ("FLOPs", "reads")] == ["555", "720"]
        assert float(cell(*where, "r/w")) == 9
    assert cell(whole, "Modules", "a.out", "reads") == "751"
    assert cell(whole, "Functions", "reader", "reads") == "31"
    assert [cell(whole, "/src/a.c", "second();", name) for name in ("reads", "r/w")] == ["31", ""]
    for name in "functions", "lines":
        assert report(profile)[name][0]["metrics"]["loads_per_store"]["value"] == 9
        assert [row["loads_per_store"] for row in table(profile, name)] == ["9.0", ""]


def test_a_column_can_be_taken_out_of_the_tables_but_stays_in_json(profile, define):
    define("[column flops]\n")
    assert "FLOPs" not in text(profile, "--source")
    view(profile)
    assert data_of("page.html")["report"]["columns"]["source"] == []
    assert report(profile)["lines"][0]["counts"]["flops"]["value"] == 555


def test_a_column_that_was_not_measured_is_left_out_and_not_zero(profile, define):
    define(f"[column l2_misses]\nheading = missed\nshown_in = {EVERYWHERE}\n")
    assert "missed" not in text(profile, "--all")
    assert report(profile)["lines"][0]["counts"]["l2_misses"]["value"] is None


@needs_browser
def test_a_new_column_is_in_the_page(profile, define):
    define(MINE)
    view(profile)
    walk("columns", profile)


@pytest.mark.parametrize("section, mistake", [
    ("[column lods]", "mine.ini:1: unknown quantity or metric 'lods'"),
    ("[column PM_CYC]", "mine.ini:1: 'PM_CYC' is not a quantity or a metric"),
    ("[column loads]\nshown_in = line", "mine.ini:2: unknown table 'line'"),
    ("[column loads]\nstyle = bar", "mine.ini:2: unknown style 'bar'"),
    ("[column loads]\n[column loads]", "mine.ini:2: 'loads' is already defined"),
])
def test_a_mistake_in_a_column_is_named(profile, define, section, mistake):
    define(section)
    result = fathom("report", profile)
    assert result.returncode and mistake in result.stderr
