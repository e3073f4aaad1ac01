"""`fathom report` on files, names and options that are not what it expects."""

import json
import os
import random
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness import FATHOM, fathom, report
from made_profile import TABLES, MadeProfile, Text, assert_fits_one_screen, table, text
from soak import SOAK


def profile_with_name(name, path="made.fathom"):
    """Has `name` wherever a profile holds a text from outside."""
    made = MadeProfile(path, command=[name], events=name)
    process = made.process(program=name)
    thread = made.thread(process, name=name)
    file = made.add("file", path=name)
    made.add("file_text", file=file, text=bytes(name))
    made.module = made.add("module", path=name)
    line = made.location(name, file, 1)
    counts = dict(instructions=800, fp_instructions=200, flops=200, vector_instructions=0)
    for quantity, value in counts.items():
        made.reading(quantity, value, process=process, thread=thread)
    made.reading(name, 1, "hardware")
    made.reading("cycles", None, reason=name, remedy=name)
    made.count(line, **counts)
    made.loop(line, 16, 32, **counts)
    made.build_unoptimized()
    made.time(thread, [line], cpu=1, off=1, address=20)
    made.add("note", process=process, kind="native", message=name, remedy=name)
    made.add("note", process=process, kind="slowdown", message=name)
    made.add("setting", section=name, name=name, value=name)
    return made


NAMES = [
    b"\x1b[2J\x1b]0;title\x07red",
    b"two\nlines\r\tand a tab",
    b"=HYPERLINK(\"x\",'y');+1",
    b" -2+3",
    b"@SUM(A1),%s%n",
    b"caf\xe9 \xff\xfe \xed\xa0\x80 \xc0\xaf \xe2\x82",
    "\u009b31m \u202eright-to-left".encode(),
    "größe</script>計算".encode(),
    b"'; DROP TABLE run; --",
    b"",
]


def strict_output(path, *flags):
    output = subprocess.run([FATHOM, "report", path, *flags], capture_output=True, check=True)
    return output.stdout.decode("utf-8")


@pytest.mark.parametrize("name", NAMES)
def test_hostile_names_stay_text(name):
    path = profile_with_name(Text(name)).path
    for flags in [], ["--all"], ["--threads"], ["--summary"], ["--json"]:
        assert strict_output(path, *flags).replace("\n", "").isprintable()
    assert_fits_one_screen(text(path, "--summary"))

    result = json.loads(strict_output(path, "--json"))
    assert result["functions"][0]["name"] == result["command"][0] == result["findings"][0]["file"]
    assert result["command"][0].replace("\ufffd", "") == name.decode(errors="ignore")

    for each in TABLES:
        assert strict_output(path, "--csv", each).replace("\n", "").isprintable()
        rows = table(path, each)
        assert rows and all(None not in row and None not in row.values() for row in rows)
        cells = [cell for row in rows for cell in (*row, *row.values())]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_name_with_commas_and_quotes_comes_back_from_csv():
    name = 'std::map<int, "x">::at'
    assert table(profile_with_name(Text(name.encode())).path, "functions")[0]["name"] == name


@pytest.mark.parametrize("path", ["file:a?mode=rw#b", ":memory:", "100%25 é.fathom"])
def test_any_file_name_is_only_a_name(path):
    os.rename(MadeProfile().path, path)
    assert report(path)["wall_seconds"] == 2
    assert report(Path(path).absolute())["wall_seconds"] == 2


def test_an_empty_profile_gives_every_view():
    path = MadeProfile().path
    assert "before its first sample" in text(path, "--all")
    assert all(text(path, "--csv", each) for each in TABLES)
    assert report(path)["functions"] == []


def assert_refused(path, cause):
    result = fathom("report", path, timeout=20)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"fathom: cannot read {path}: ") and cause in line


@pytest.mark.parametrize("size", [10, 99, 4096, -1])
def test_a_truncated_profile_is_refused(size):
    Path("cut").write_bytes(Path(MadeProfile().path).read_bytes()[:size])
    assert_refused("cut", "truncated")


def test_what_is_no_profile_is_refused():
    Path("empty").touch()
    Path("notes").write_text("Just some text.\n" * 50)
    sqlite3.connect("other.db").execute("CREATE TABLE run(x)")
    os.mkfifo("pipe")
    assert_refused("missing", "No such file")
    assert_refused("empty", "empty")
    assert_refused("notes", "not a fathom profile")
    assert_refused("other.db", "not a fathom profile")
    assert_refused("pipe", "not a plain file")
    assert_refused(".", "a folder")


@pytest.mark.parametrize(
    "change, cause",
    [
        ("PRAGMA user_version = 1000", "newer fathom"),
        ("DELETE FROM run", "damaged"),
        ("DROP TABLE thread", "damaged"),
        ("UPDATE thread SET process = 99", "damaged"),
        ("UPDATE context_time SET cpu_ns = NULL", "damaged"),
        ("ALTER TABLE context_time DROP COLUMN cpu_ns", "damaged"),
        ("UPDATE location_count SET source = NULL", "damaged"),
        ("UPDATE function SET id = 7", "damaged"),
        ("INSERT INTO name_part VALUES(1, 'a'); UPDATE function SET name = char(1, 2)", "damaged"),
        ("INSERT INTO name_part VALUES(1, hex(zeroblob(200)))", "damaged"),
        ("UPDATE file_text SET inflated_size = 10", "damaged"),
        ("UPDATE file_text SET inflated_size = 1 << 40", "damaged"),
        ("UPDATE context SET parent = id", "damaged"),
        ("UPDATE location SET inlined_at = id", "damaged"),
        (
            "DROP TABLE argument; CREATE VIEW argument AS WITH RECURSIVE n(position, text) AS"
            " (SELECT 1, 'a' UNION ALL SELECT position + 1, text FROM n) SELECT * FROM n",
            "damaged",
        ),
    ],
)
def test_a_changed_profile_is_refused(change, cause):
    made = profile_with_name(Text(b"main"))
    made.db.executescript(change)
    assert_refused(made.path, cause)


def test_reading_changes_nothing_and_takes_no_local_source():
    Path("private.c").write_text("secret\n")
    made = MadeProfile()
    line = made.location("main", made.add("file", path=os.path.abspath("private.c")), 1)
    made.time(made.thread(made.process()), [line], cpu=1)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "secret" not in text(made.path, "--all") + text(made.path, "--json")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_random_values_in_a_profile_never_crash_a_report():
    values = [None, -1, 0, 1, 2, 2**31, 2**63 - 1, -(2**63), 1e308, "text", b"\0\xff"]
    chance = random.Random(1)
    for attempt in range(2000 if SOAK else 60):
        made = profile_with_name(Text(b"main"), f"{attempt}.fathom")
        columns = made.db.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        ).fetchall()
        for name, column in chance.sample(columns, 8):
            try:
                made.db.execute(f"UPDATE {name} SET {column} = ?", [chance.choice(values)])
            except sqlite3.IntegrityError:
                pass
        for flags in [], ["--all"], ["--json"], ["--summary"]:
            result = fathom("report", made.path, *flags, timeout=20)
            assert (result.returncode, len(result.stderr.splitlines())) in [(0, 0), (1, 1)]
        made.db.close()
        os.remove(made.path)


@pytest.mark.parametrize(
    "arguments, mistake",
    [
        (["reprot"], "unknown command 'reprot'"),
        (["report"], "name a profile"),
        (["report", "a", "b"], "only one profile"),
        (["report", "a", "--jsno"], "unknown option --jsno"),
        (["report", "a", "-x"], "unknown option -x"),
        (["report", "a", "--json=1"], "--json takes no value"),
        (["report", "a", "--csv"], "--csv needs a value"),
        (["report", "a", "--csv", "function"], "the tables are run, counts"),
        (["report", "a", "--json", "--csv", "run"], "only one of"),
        (["report", "a", "-n", "-3"], "1 or more"),
    ],
)
def test_a_wrong_command_line_names_the_mistake(arguments, mistake):
    result = fathom(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert mistake in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_full_disk_is_not_success():
    with open("/dev/full", "w") as full:
        command = [FATHOM, "report", MadeProfile().path, "--json"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "No space left" in result.stderr
