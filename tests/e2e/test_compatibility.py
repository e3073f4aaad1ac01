"""The two promises: profiles stay readable, and no public name goes by accident."""

import csv
import io
import re
import sqlite3
from pathlib import Path

import pytest

from harness import fathom, report
from manual import PAGES, call, options_of, quoted
from public_names import FINDERS, KEPT, csv_tables, listed, output, unpack
from replayed_machines import needs_permission
from running import flops, query

# Of tests/programs/manual/kept.c
STEPS, CELLS, SWEEPS = 4, 1000, 20000
FLOPS_BY_RANK = [STEPS * sweeps * 2 * (CELLS - 1) for sweeps in (3 * SWEEPS, SWEEPS)]
# The CSV tables of 0.1.0, and its loops. A table that came later may be empty in an older profile.
TABLES_OF_FORMAT_1 = """run counts metrics resources processes threads placement modules functions
    lines call_tree regions region_threads sites site_times workers classes operations activities
    operation_tree uneven_lines transfers roofline channels findings notes settings loops""".split()


@pytest.fixture(params=sorted(path.stem for path in KEPT.glob("*.fathom.xz")))
def kept(request):
    return unpack(request.param)


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", [
    pytest.param(kind, marks=[needs_permission] * (kind == "json-machine")) for kind in FINDERS])
def test_no_public_name_is_lost_or_unlisted(kind):
    unpack()
    found = set(FINDERS[kind]())
    assert sorted(listed(kind) - found) == [], "put these back, or see docs/compatibility.md"
    assert sorted(found - listed(kind)) == [], "if these are public, run `make public-names`"


def test_a_listed_option_is_still_taken():
    """The second --help is there for an option that takes the first as its value."""
    for command in (name for name in listed("commands") if " -" not in name):
        for option in options_of(command):
            assert "unknown option" not in call(command, option, "--help", "--help").stderr


def test_every_json_key_and_csv_table_is_in_the_manual():
    known = {word for page in PAGES for text in quoted(page) for word in re.findall(r"\w+", text)}
    paths = {name for name in listed("outputs") if name.startswith("json ")}
    keys = {re.findall(r"\w+", path)[-1] for path in paths | listed("json-machine")}
    tables = {name.split()[1] for name in listed("outputs") if name.startswith("csv ")}
    assert sorted((keys | tables) - known) == []


def columns_of(profile):
    return set(query("SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
                     " WHERE t.type = 'table'", profile))


def test_a_format_that_has_a_kept_profile_only_gains_tables_and_columns():
    output("run", "-q", "--counters=off", "-o", "new.fathom", "true")
    ((written,),) = query("PRAGMA user_version", "new.fathom")
    assert all((KEPT / f"format-{number}.fathom.xz").exists() for number in range(1, written))
    if (KEPT / f"format-{written}.fathom.xz").exists():
        kept = unpack(f"format-{written}.fathom")
        assert columns_of(kept) <= columns_of("new.fathom"), "see docs/compatibility.md"


def test_a_kept_profile_has_the_programs_known_work(kept):
    run = report(kept)
    assert run["complete"] and run["exit_status"] == 0
    (region,) = run["regions"]
    assert (region["label"], region["calls"]) == ("relax", 2 * STEPS)
    assert {p["rank"]: flops(p) for p in region["processes"]} == dict(enumerate(FLOPS_BY_RANK))
    assert (run["functions"][0]["name"], flops(run["functions"][0])) == ("relax", flops(region))
    assert any("cells[i] = " in (line["text"] or "") for line in run["lines"])
    sites = {site["operation"]: (site["calls"], site["bytes"]) for site in run["sites"]}
    assert sites["MPI_Send"] == sites["MPI_Recv"] == (STEPS, STEPS * CELLS * 8)
    assert sites["MPI_Barrier"] == (2 * STEPS, 0)
    assert run["matrix"]["bytes"] == [[None, STEPS * CELLS * 8], [None, None]]
    late = {finding["kind"]: finding["ranks"] for finding in run["findings"]}
    assert late["wait_at_barrier"] == [0]
    assert (run["trace"]["messages"], run["trace"]["unmatched_sends"]) == (STEPS, 0)
    assert run["trace"]["calls"] == region["calls"] + sum(calls for calls, _ in sites.values())
    assert any("never begun" in note["message"] for note in run["notes"])


def test_a_kept_profile_is_read_whole(kept):
    """Its own views, which are as old as it is, say what it holds."""
    run = report(kept)

    def total(sql):
        (value,), = query(sql, kept)
        assert value
        return pytest.approx(value)

    for name in "instructions", "flops", "load_bytes":
        stored = total(f"SELECT sum(value) FROM readings WHERE quantity = '{name}'")
        assert run["counts"][name]["value"] == stored
        assert sum(function["counts"][name]["value"] for function in run["functions"]) == stored
    assert sum(len(p["threads"]) for p in run["processes"]) == total("SELECT count(*) FROM threads")
    assert len(run["settings"]) == total("SELECT count(*) FROM settings")
    assert run["sampling"]["samples"] == total("SELECT sum(samples) FROM times")
    assert sum(site["seconds"] for site in run["sites"]) == total("SELECT sum(seconds) FROM sites")
    assert run["regions"][0]["wall_seconds"] == total("SELECT sum(wall_seconds) FROM region_times")
    assert sum(map(flops, run["series"])) == total(
        "SELECT sum(value) FROM time_series WHERE quantity = 'flops' AND function IS NULL")
    assert run["memory"][0]["total"]["read_bytes"] == total(
        "SELECT sum(read_bytes) FROM memory_channels")
    roofs = run["roofline"]["roofs"]
    assert len(roofs["flops_per_second"] + roofs["bytes_per_second"]) == total(
        "SELECT count(*) FROM roofs")


def test_every_command_takes_a_kept_profile(kept):
    before = Path(kept).read_bytes()
    views = [option for option, has_value in options_of("fathom report").items() if not has_value]
    text = output("report", kept, *sorted(set(views) - {"--json", "--summary"}))
    assert "relax" in text and "MPI_Barrier" in text
    findings = report(kept)["findings"]
    assert "wait_at_barrier" in [finding["kind"] for finding in findings]
    assert f"kept.c:{findings[0]['line']}: " in output("report", kept, "--summary")
    for table in csv_tables():
        rows = list(csv.DictReader(io.StringIO(output("report", kept, "--csv", table))))
        assert rows or table not in TABLES_OF_FORMAT_1, table
    output("diff", kept, kept, "--fail-if", "region:relax:flops>+0")
    output("view", kept, "-o", "page.html")
    output("export", kept, "--format=otf2", "-o", "kept.otf2")
    assert "MPI_Send" in output("export", kept, "--format=perfetto")
    assert "main;relax " in output("export", kept, "--format=folded")
    output("merge", "-o", "merged.fathom", kept)
    assert report("merged.fathom")["regions"] == report(kept)["regions"]
    assert Path(kept).read_bytes() == before


def test_a_newer_format_is_refused():
    database = sqlite3.connect(unpack())
    database.execute("PRAGMA user_version = 1000")
    database.close()
    result = fathom("report", "format-1.fathom")
    assert result.returncode == 1 and "newer" in result.stderr
