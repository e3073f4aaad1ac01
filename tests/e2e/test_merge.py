"""`fathom merge`, on parts made by hand."""

import collections
import contextlib
import os
import random
import re
import sqlite3
from pathlib import Path

import pytest

from harness import ROOT, fathom, report
from made_job import MadeJob
from made_profile import SCHEMA
from running import query

ROWS = 40
# A merge joins the first two into one of each, and splits long names into their parts afresh.
NOT_COPIED = {"run", "argument", "name_part"}
DEFINITIONS = (ROOT / "src/profile/tables.def").read_text()


def connect(path):
    return contextlib.closing(sqlite3.connect(path, isolation_level=None))


def read_schema():
    """Each table's columns, with the table whose ids each holds."""
    with connect(":memory:") as db:
        db.executescript(SCHEMA)
        names = [n for (n,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        tables = {}
        for name in names:
            keys = {row[3]: row[2] for row in db.execute(f"PRAGMA foreign_key_list({name})")}
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({name})")]
            tables[name] = {column: keys.get(column) for column in columns}
    return tables


def read_rules():
    """By table, the columns that a merge adds up, and the ids on which united rows may disagree."""
    counts = re.findall(r"^COUNTS\((\w+)", DEFINITIONS, re.M)
    summed, first_wins = {name: ["value", "error_bound"] for name in counts}, {}
    for name, columns in re.findall(r"^TABLE\((\w+)(.*\n(?:    .*\n)+)", DEFINITIONS, re.M):
        if "SUMMED" in columns:
            summed[name] = re.findall(r", (\w+), [^/\n]*SUMMED", columns)
        if "KEY" in columns:
            first_wins[name] = re.findall(r"ID\((\w+), \w+(?:, OPTIONAL)?\)", columns)
    common_counts = (ROOT / "src/profile/format.h").read_text()
    summed["location"] = re.findall(r"X\([A-Z_]+, (\w+)\)", common_counts)
    return summed, first_wins


TABLES = read_schema()
SUMMED, FIRST_WINS = read_rules()


def fill(path, seed):
    """Rows for every table. Many are the same in every part, but under other ids."""
    chance = random.Random(seed)
    with connect(path) as db:
        db.executescript("PRAGMA synchronous = OFF;" + SCHEMA + "; BEGIN")
        db.execute("INSERT INTO run(fathom_version, job, start_ns, wall_ns, complete, counters)"
                   " VALUES('0', 'job', 1, 1, 1, 'off')")
        ids = {table: {} for table in TABLES}
        pending = [table for table in TABLES if table not in NOT_COPIED]
        while pending:
            table = next(t for t in pending if not set(TABLES[t].values()) & set(pending) - {t})
            pending.remove(table)
            for number in chance.sample(range(1, ROWS + 1), ROWS):
                row = {column: ids[target].get(number % ROWS + 1) if target else number
                       for column, target in TABLES[table].items() if column != "id"}
                if table == "process":
                    row.update(pid=100 * seed + number)
                sql = f"INSERT INTO {table}({','.join(row)}) VALUES({','.join('?' * len(row))})"
                ids[table][number] = db.execute(sql, list(row.values())).lastrowid
        db.execute("COMMIT")


def contents(path):
    """Each table's rows with their sums, with ids replaced by what they stand for."""
    with connect(path) as db:
        db.row_factory = sqlite3.Row

        def meaning(table, row):
            def value(column, target):
                if not target or row[column] is None:
                    return row[column]
                sql = f"SELECT * FROM {target} WHERE id = ?"
                return meaning(target, db.execute(sql, [row[column]]).fetchone())
            left_out = "id", "clock_offset_ns", *SUMMED.get(table, ()), *FIRST_WINS.get(table, ())
            return tuple(value(c, t) for c, t in TABLES[table].items() if c not in left_out)

        found = collections.Counter()
        for table in TABLES.keys() - NOT_COPIED:
            for row in db.execute(f"SELECT * FROM {table}").fetchall():
                for column in SUMMED.get(table, [None]):
                    found[table, (column, meaning(table, row))] += row[column] if column else 1
        return found


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_every_row_of_every_table_keeps_its_meaning(seed):
    parts = [f"{number}.fathom" for number in range(seed, seed + 3)]
    for number, part in enumerate(parts, seed):
        fill(part, number)
    assert fathom("merge", "-o", "all.fathom", *parts).returncode == 0
    merged, expected = contents("all.fathom"), sum(map(contents, parts), collections.Counter())
    assert {table for table, _ in merged} == TABLES.keys() - NOT_COPIED
    assert merged.keys() == expected.keys()
    for (table, row), count in expected.items():
        if table in SUMMED or {"thread", "process"} & set(TABLES[table]) - {"note"}:
            assert merged[table, row] == count, table
    for table in "host", "quantity", "module", "file", "function", "site", "region":
        assert {merged[key] for key in merged if key[0] == table} == {1}, table


def make_part(path, rank, ranks=3, job="one"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    part = MadeJob(1, path=path, job=job)
    part.call(0, [("main", 7)], "MPI_Barrier", "barrier", seconds=0.25 * (rank + 1))
    part.db.execute("UPDATE run SET ranks = ?", [ranks])
    part.db.execute("UPDATE process SET rank = ?", [rank])
    part.db.execute("UPDATE host SET name = ?", [f"node{rank}"])
    part.db.close()
    return path


def leave_parts(ranks, job="one"):
    return [make_part(f"a.fathom.parts/{job}/rank{r}-0.1.fathom", r, job=job) for r in ranks]


@pytest.mark.parametrize("name", ["a.fathom.parts", "a.fathom.parts/one/", "a.fathom"])
def test_a_folder_of_parts_becomes_the_profile_that_the_job_was_to_write(name):
    leave_parts([0, 1, 2])
    assert "has not finished; reading a.checkpoint-one" in fathom("report", "a.fathom").stderr
    result = fathom("merge", name)
    assert result.returncode == 0 and "Merged 3 parts" in result.stderr
    assert os.listdir() == ["a.fathom"]
    profile = report("a.fathom")
    assert profile["complete"] and len(profile["hosts"]) == 3
    assert [site["seconds_by_rank"] for site in profile["sites"]] == [[0.25, 0.5, 0.75]]


def test_missing_ranks_are_named_and_can_be_added_later():
    leave_parts([1])
    assert "incomplete" in fathom("merge", "a.fathom.parts").stderr
    profile = report("a.fathom")
    assert not profile["complete"]
    assert [note["message"] for note in profile["notes"]] == ["ranks 0,2 are missing"]
    make_part("recovered.fathom", 2)
    leave_parts([0])
    assert fathom("merge", "a.fathom.parts", "recovered.fathom").returncode == 0
    assert sorted(os.listdir()) == ["a.fathom", "recovered.fathom"]
    assert report("a.fathom")["complete"]


def test_two_jobs_in_one_folder_become_two_profiles():
    leave_parts([0, 1, 2], job="one")
    leave_parts([0, 1, 2], job="two")
    assert "there are 2 jobs" in fathom("merge", "-o", "x.fathom", "a.fathom.parts").stderr
    assert fathom("merge", "a.fathom.parts").returncode == 0
    assert sorted(os.listdir()) == ["a.2.fathom", "a.fathom"]
    assert query("SELECT job FROM run", "a.2.fathom") == [("two",)]


def test_a_part_may_lack_tables_and_the_columns_that_can_be_null():
    parts = leave_parts([0, 1, 2])
    with connect(parts[1]) as db:
        for (name,) in db.execute("SELECT name FROM sqlite_schema").fetchall():
            if not db.execute(f"SELECT * FROM {name}").fetchall():
                db.execute(f"DROP TABLE {name}")
        db.executescript("ALTER TABLE site_time DROP COLUMN communicator;"
                         "ALTER TABLE process DROP COLUMN exit_status")
    (process,) = report(parts[1])["processes"]
    assert (process["rank"], process["exit_status"]) == (1, None)
    assert fathom("merge", "a.fathom.parts").returncode == 0
    profile = report("a.fathom")
    assert profile["complete"] and not profile["notes"]
    assert [site["seconds_by_rank"] for site in profile["sites"]] == [[0.25, 0.5, 0.75]]


def test_counts_keep_their_sources_apart_and_their_error_bounds_add_up():
    for rank, bound in enumerate([2.5, None, 4]):
        part = MadeJob(1, path=f"{rank}.fathom", job="one")
        part.db.execute("UPDATE process SET rank = ?, pid = ?", [rank, rank + 1])
        line = dict(location=part.place("main", 7), quantity=part.quantity("l2_misses"))
        for source in ["simulated", "sampled"][::-1 if rank else 1]:
            part.add("location_count", **line, source=source, value=len(source),
                     error_bound=bound if source == "simulated" else None)
    assert fathom("merge", "-o", "all.fathom", "0.fathom", "1.fathom", "2.fathom").returncode == 0
    assert query("SELECT source, value, error_bound FROM line_counts ORDER BY 1", "all.fathom") == [
        ("sampled", 3 * 7, None), ("simulated", 3 * 9, 6.5)]


def truncate(path):
    os.truncate(path, os.path.getsize(path) // 2)


def change(sql):
    def damage(path):
        with connect(path) as db:
            db.executescript(sql)
    return pytest.param(damage, id=sql)


@pytest.mark.parametrize("damage", [
    truncate,
    change("UPDATE site_time SET site = 99"),
    change("UPDATE site_time SET calls = NULL"),
    change("DROP TABLE site"),
    change("CREATE TABLE later AS SELECT 1"),
    change("ALTER TABLE site_time ADD COLUMN later"),
])
def test_a_damaged_part_is_named_and_kept_and_costs_only_its_ranks(damage):
    parts = leave_parts([0, 1, 2])
    damage(parts[1])
    assert fathom("merge", "a.fathom.parts").returncode == 0
    notes = [note["message"] for note in report("a.fathom")["notes"]]
    assert notes[0] == "rank 1 is missing" and "rank1-0.1.fathom is left out: it" in notes[1]
    assert query("SELECT count(*) FROM site_time", "a.fathom") == [(2,)]
    assert all(map(os.path.exists, parts))


@pytest.mark.parametrize("arguments, complaint", [
    (["0.fathom", "other.fathom"], "of another job"),
    (["0.fathom", "0.fathom"], "the same run of rank 0"),
    (["-o", "0.fathom", "0.fathom", "1.fathom"], "one of the parts"),
    (["0.fathom", "none.fathom"], "No such file"),
    (["empty"], "holds no part"),
    (["text"], "not a fathom profile"),
])
def test_a_mistake_is_named_and_changes_nothing(arguments, complaint):
    make_part("0.fathom", 0)
    make_part("1.fathom", 1)
    make_part("other.fathom", 2, job="two")
    os.mkdir("empty")
    Path("text").write_text("hello")
    before = {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}
    result = fathom("merge", *arguments)
    assert result.returncode == 1 and complaint in result.stderr
    assert {path: path.is_file() and path.read_bytes() for path in Path().iterdir()} == before
