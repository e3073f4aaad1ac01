"""Reports of real runs: the summary, the views and the SQL views."""

import os
import platform
import re
import sqlite3
import sys
from pathlib import Path

import pytest
from harness import ROOT, build, commented_line, fathom, measure
from made_profile import assert_fits_one_screen, named, table, text
from pytest import approx

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the translator")

SCALAR = ("-fno-tree-vectorize", "-lm")


def line_of(kernel):
    return commented_line("findings.c", kernel)


def test_an_interpreter_doing_arithmetic_is_blamed_only_at_the_scripts_line():
    _, profile = measure(sys.executable, "-c", "x = 0.0\nfor i in range(3000000): x = x / 3 + i")
    assert profile["counts"]["flops"]["value"] >= 6000000
    assert [(finding["kind"], finding["file"], finding["line"])
            for finding in profile["findings"]] == [("interpreted", "<string>", 2)]


def test_every_view_agrees_with_the_programs_own_count():
    result = fathom("run", "-o", "p", "--counters=exact", build("findings.c", *SCALAR), "triad")
    flops = int(result.stdout.split()[0])

    assert_fits_one_screen(result.stderr)
    assert result.stderr == text("p", "--summary")
    assert re.search(r"MFLOP/s\*", result.stderr)

    triad = named(table("p", "functions"), "triad")
    assert (int(triad["flops"]), triad["source"].split()[0]) == (flops, "exact")
    assert (float(triad["dp_percent"]), float(triad["vector_flops_percent"])) == (100, 0)
    assert float(triad["flops_per_byte"]) == approx(2 / 24, rel=0.01)
    (line,) = (row for row in table("p", "lines") if row["text"].endswith("// triad"))
    assert int(line["flops"]) == flops

    assert re.search(r"scalar +dp +0\.08 +triad ", text("p", "--flat"))
    assert re.search(r"%( +) main\n.*% +triad\n", text("p", "--tree", "--percent"))
    assert re.search(rf"scalar +{line_of('triad')} +a\[i\] = ", text("p", "--source"))

    query = "SELECT sum(value) FROM line_counts WHERE function = 'triad' AND quantity = 'flops'"
    assert sqlite3.connect("p").execute(query).fetchall() == [(flops,)]


OF_EVERY_RUN = (
    "runs settings processes threads notes readings locations line_counts contexts times".split()
)


def test_the_sql_views_are_those_of_the_manual():
    measure(build("findings.c", *SCALAR), "hash")
    database = sqlite3.connect("run.fathom")
    views = {}
    for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'view'"):
        cursor = database.execute(f"SELECT * FROM {name}")
        assert cursor.fetchall() or name not in OF_EVERY_RUN, name
        views[name] = [column[0] for column in cursor.description]

    manual = (ROOT / "docs/profile-format.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \|[^|]*\| (`.*`) \|$", manual, re.M)
    assert {name: re.findall(r"`(\w+)`", columns) for name, columns in rows} == views
    queries = re.findall(r"```sql\n(.*?)```", manual, re.S)
    assert queries and all(database.execute(query).fetchall() for query in queries)


def test_a_users_metric_travels_with_the_profile():
    Path("mine").mkdir()
    Path("mine/my.ini").write_text("[metric twice]\nformula = 2 * instructions\n")
    _, profile = measure("true", env={**os.environ, "FATHOM_DATA_PATH": os.path.abspath("mine")})
    assert profile["metrics"]["twice"]["value"] == 2 * profile["counts"]["instructions"]["value"]
