"""Profiles that earlier releases wrote give what those releases printed, and stay as they are.

kept_profile.py made them, from tests/programs/manual/kept.c and kept_threads.c.
"""

import collections
import contextlib
import csv
import io
import json
import os
import re
import sqlite3
import tarfile
from pathlib import Path

import pytest
from harness import FATHOM, build, report, run
from public_names import KEPT, output, unpack
from running import flops, needs_translator, query
from test_view import data_of

# Of kept_threads.c
FLOPS = sum(2 * 999 * 2000 * (row + 1) for row in range(8))
# These keys hold what a version concludes, how it words it or its name, and not what was measured.
# The efficiencies now leave out preemption; the workers' times that they rest on are compared.
JUDGED = {"findings", "roofline", "reason", "remedy", "load_balance", "parallel_efficiency",
          "exporter"}
JUDGED_BY_SCALING = {"seconds", "efficiency", "lost_seconds", "stops_at"}
# Root could write to a file whatever its mode says.
AS_READER = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)


def state_of(folder):
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.iterdir()}


@pytest.fixture(scope="module", params=sorted(KEPT.glob("*-runs.tar.xz")), ids=lambda p: p.name)
def archive(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    with contextlib.chdir(folder), tarfile.open(request.param) as members:
        for member in members:
            Path(member.name).write_bytes(members.extractfile(member).read())
        os.rename(unpack(request.param.name.replace("-runs.tar.xz", ".fathom")), "kept.fathom")
    for path in folder.iterdir():
        path.chmod(0o444)
    folder.chmod(0o555)
    assert run(*AS_READER, "touch", folder / "journal").returncode
    yield folder
    folder.chmod(0o755)


@pytest.fixture
def kept(archive):
    before = state_of(archive)
    yield archive
    assert state_of(archive) == before


def read_only(kept, *arguments):
    result = run(*AS_READER, FATHOM, *arguments, cwd=kept)
    assert result.returncode == 0, result.stderr
    return result.stdout


def printed(kept):
    return json.loads((kept / "printed.json").read_text())


def times_by_function(tree):
    """Trees now lack the frames of fathom that only pass a call on. Those have no time of their
    own, so each function's is as it was."""
    times = collections.Counter()
    for node in tree:
        for key in ("self_seconds", "self_off_cpu_seconds", "samples"):
            times[node["name"], key] += node[key] or 0
        times["all", "total_seconds"] += node["total_seconds"] if node["parent"] is None else 0
    return dict(+times)


def assert_holds(now, then, where):
    """All that was there then is the same now. A later version may add keys and fill in gaps."""
    if isinstance(then, dict):
        for key in then.keys() - JUDGED:
            assert key in now, where
            assert_holds(now[key], then[key], f"{where}.{key}")
    elif where.endswith(".call_tree"):
        assert times_by_function(now) == pytest.approx(times_by_function(then)), where
    elif where.startswith(("diff", "scaling")) and where.endswith(".functions"):
        # These now also list the functions that only wait, and judge scaling by wall time.
        rows = {(row["name"], row.get("file")): row for row in now}
        for row in then:
            measured = {key: row[key] for key in row.keys() - JUDGED_BY_SCALING}
            assert_holds(rows[row["name"], row.get("file")], measured, f"{where}[{row['name']}]")
    elif where.endswith(".setup"):
        # 0.1.0 also listed here its own reasons for not reading debug information.
        assert now == [row for row in then if row["section"] != "symbols"], where
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for number, pair in enumerate(zip(now, then)):
            assert_holds(*pair, f"{where}[{number}]")
    elif then not in (None, ""):
        assert now == then or now == pytest.approx(then, rel=1e-12), where


def parsed(command, text):
    if "--csv" in command:
        # 0.1.0 gave a region's count of call instructions the same heading as its own calls.
        text = re.sub(r"\A(.*,calls,.*,)calls,", r"\1counts.calls,", text)
        return list(csv.DictReader(io.StringIO(text)))
    if "folded" in command:
        return sorted(re.sub(";(GOMP_parallel|take_part|gomp_run)(?=;)", "", text).splitlines())
    return json.loads(text)


def test_every_command_prints_what_the_release_did(kept):
    for command, then in printed(kept).items():
        now = read_only(kept, *command.split())
        assert_holds(parsed(command, now), parsed(command, then), command)


def test_the_counts_are_the_programs_known_work(kept):
    for name, times in ("serial", 1), ("regions", 2), ("openmp", 1):
        profile = report(kept / f"{name}.fathom")
        assert [flops(row) for row in profile["functions"] if "relax" in row["name"]] == [
            times * FLOPS]
        if name != "serial":
            (row,) = (region for region in profile["regions"] if region["label"] == "row")
            assert (row["calls"], flops(row)) == (times * 8, times * FLOPS)


def reports(kept):
    for command, then in printed(kept).items():
        if command.startswith("report") and command.endswith("--json"):
            yield command.split()[1], json.loads(then)


def test_the_page_shows_what_the_release_reported(kept):
    for name, then in reports(kept):
        read_only(kept, "view", name, "-o", Path("page.html").absolute())
        now = data_of("page.html")["report"]
        assert now["counts"]["flops"]["value"] == then["counts"]["flops"]["value"]
        assert [row["name"] for row in now["functions"][:1000]] == [
            row["name"] for row in then["functions"][:1000]]
        assert len(now["sites"] + now["regions"]) == len(then["sites"] + then["regions"])


def rows_of(profile, sql):
    with contextlib.closing(sqlite3.connect(f"file:{profile}?immutable=1", uri=True)) as database:
        return sorted(database.execute(sql), key=repr)


def test_a_copy_in_todays_format_has_the_same_report_and_views(kept):
    for name, then in reports(kept):
        read_only(kept, "merge", "-o", Path(name).absolute(), name)
        assert_holds(report(name), then, name)
        views = ("SELECT v.name, group_concat(c.name) FROM sqlite_master v,"
                 " pragma_table_info(v.name) c WHERE v.type = 'view' GROUP BY 1")
        for view, columns in rows_of(kept / name, views):
            sql = f"SELECT {columns} FROM {view}"
            assert rows_of(name, sql) == rows_of(kept / name, sql), (name, view)


@pytest.mark.parametrize("newer", [None, 0, 1])
def test_parts_merge_as_the_release_merged_them_also_beside_a_newer_one(kept, newer):
    parts = [kept / f"rank-{rank}.fathom" for rank in (0, 1)]
    if newer is not None:
        output("merge", "-o", "newer.fathom", parts[newer])
        parts[newer] = "newer.fathom"
    output("merge", "-o", "all.fathom", *parts)
    assert_holds(report("all.fathom"), dict(reports(kept))["mpi.fathom"], "merged")


@needs_translator
def test_a_kept_run_stands_beside_one_of_today(kept):
    old = kept / "serial.fathom"
    output("run", "-q", "--counters=exact", "-o", "new.fathom",
           build("manual/kept_threads.c"), "again")
    for before, after, change in (old, "new.fathom", FLOPS), ("new.fathom", old, -FLOPS):
        functions = json.loads(output("diff", before, after, "--json"))["functions"]
        assert [row["change"]["flops"] for row in functions if "relax" in row["name"]] == [change]
    assert len(json.loads(output("scaling", kept / "openmp.fathom", "new.fathom", "--json"))[
        "runs"]) == 2
    output("view", old, "new.fathom", "-o", "page.html")
    assert data_of("page.html")["diff"]

    with contextlib.closing(sqlite3.connect("new.fathom", isolation_level=None)) as database:
        database.execute("UPDATE run SET job = ?", *rows_of(old, "SELECT job FROM runs"))
    output("merge", "-o", "both.fathom", old, "new.fathom")
    assert query("SELECT sum(value), source FROM line_counts WHERE quantity = 'flops' GROUP BY 2",
                 "both.fathom") == [(3 * FLOPS, "exact")]


def test_format_1s_sampled_and_hardware_counts_keep_their_sources():
    """No kept run had a PMU, so this gives one the rows that such a run has."""
    with contextlib.closing(sqlite3.connect(unpack("format-1.fathom"))) as database:
        database.executescript("UPDATE location_count SET sampled = 1;"
                               "UPDATE reading SET source = 'hardware' WHERE source = 'exact'")
    output("merge", "-o", "copy.fathom", "format-1.fathom")
    for profile in map(report, ["format-1.fathom", "copy.fathom"]):
        rows = profile, profile["regions"][0], profile["functions"][0]
        assert [row["counts"]["flops"]["source"] for row in rows] == [
            "hardware", "hardware", "sampled"]
