"""The time of loops, and what `fathom report` shows of them and of their instructions."""

import re
import shutil
import sqlite3

import pytest

from harness import PROGRAMS, fathom, run
from loop_counts import compiled, line_of, loop_at, measured
from made_profile import table, text
from running import query

ROUNDS = 100
STEPS = 1_000_002


def hot_program():
    return compiled("gcc", "hot.c", "-O2")


@pytest.mark.parametrize("counters", ["off", "exact"])
def test_loops_have_the_time_of_their_functions(counters):
    found = measured(hot_program(), ROUNDS, flags=[f"--counters={counters}"])
    totals = {function["name"]: function["total_seconds"] for function in found["functions"]}
    assert totals["mix"] > 0.02
    for name in "mix", "choose":
        loop = loop_at(found, "hot.c", name)
        assert loop["function"] == name
        assert loop["self_seconds"] == pytest.approx(totals[name], abs=0.025)
        assert loop["iterations"] == (ROUNDS * STEPS if counters == "exact" else None)
        assert loop["entries"] == (ROUNDS if counters == "exact" else None)
    rounds = loop_at(found, "hot.c", "rounds")
    assert rounds["self_seconds"] < 0.025
    assert rounds["total_seconds"] == pytest.approx(totals["mix"] + totals["choose"], abs=0.025)

    in_sql = dict(query("SELECT loop_id, self_seconds FROM loops"))
    assert in_sql == pytest.approx({loop["id"]: loop["self_seconds"] for loop in found["loops"]})
    rows = text("run.fathom", "--loops").partition("Misses by loop")[0].splitlines()
    (row,) = [row for row in rows if row.endswith("  mix")]
    assert f"hot.c:{line_of('hot.c', 'mix')}-{line_of('hot.c', 'mix') + 1}" in row
    assert ("100M" in row) == (counters == "exact")
    assert "imul" in text("run.fathom", "--assembly")
    # Instructions that no sample met make no lines of their own.
    assert counters == "exact" or all(line["total_seconds"] or line["total_off_cpu_seconds"]
                                      for line in found["lines"])


def test_json_csv_and_sql_agree():
    found = measured(hot_program(), 2)
    keys = "function", "line", "last_line", "entries", "iterations"
    in_json = {loop["id"]: [loop[key] for key in keys] for loop in found["loops"]}
    assert {row[0]: list(row[1:]) for row in query(
        f"SELECT loop_id, {', '.join(keys)} FROM loops")} == in_json
    in_csv = {int(row["id"]): [row[key] or "None" for key in keys]
              for row in table("run.fathom", "loops")}
    assert in_csv == {number: list(map(str, values)) for number, values in in_json.items()}

    loop = loop_at(found, "hot.c", "choose")
    own = [row for row in found["instructions"] if row["loop"] == loop["id"]]
    executions = loop["counts"]["instructions"]["value"]
    assert sum(row["executions"] for row in own) == executions
    assert query("SELECT sum(executions) FROM instructions WHERE loop_id = ?",
                 values=[loop["id"]]) == [(executions,)]
    assert query("SELECT value FROM loop_counts WHERE loop_id = ? AND quantity = 'instructions'",
                 values=[loop["id"]]) == [(executions,)]
    assert len(table("run.fathom", "instructions")) == len(found["instructions"])


def listed(listing):
    """The address, executions, share taken and text of each instruction."""
    pattern = r"^ +(?:[\d,]+ +)?([\d,]+) +(\S+%)? +([0-9a-f]+) +\|* +([a-z].*)$"
    return {int(address, 16): (int(count.replace(",", "")), taken, words)
            for count, taken, address, words in re.findall(pattern, listing, re.M)}


def test_assembly_is_that_of_objdump_and_needs_neither_binary_nor_source(tmp_path):
    shutil.copy(PROGRAMS / "loops/hot.c", "hot.c")
    assert run("gcc", "-O2", "-g", "hot.c", "-o", "hot").returncode == 0
    dump = run("objdump", "-d", "-Mintel", "--no-show-raw-insn", "--disassemble=choose", "hot")
    measured("./hot", 2)
    (tmp_path / "hot").unlink()
    (tmp_path / "hot.c").unlink()
    listing = text("run.fathom", "--assembly", "choose")
    assert listing == fathom("report", "--assembly", "choose", "run.fathom").stdout
    assert listing == text("run.fathom", "--assembly=choose")
    instructions = listed(listing)
    truth = {int(address, 16): mnemonic
             for address, mnemonic in re.findall(r"^ +([0-9a-f]+):\t(\w+)", dump.stdout, re.M)}
    assert len(instructions) > 30
    for address, (_, _, words) in instructions.items():
        # The two have other names for some conditions, and for padding.
        assert words.split()[0] == truth[address] or re.match("j|nop", words), hex(address)
    assert f"hot.c:{line_of('hot.c', 'a quarter')}  if (i % 4 == 1)" in listing
    assert f"2 entries, {2 * STEPS:,} iterations" in listing
    assert {"25.0%", "75.0%"} & {taken for _, taken, _ in instructions.values()}
    assert "mix" not in listing


def test_assembly_of_an_inlined_function_is_shown_where_it_was_inlined():
    measured(hot_program(), 2)
    listing = text("run.fathom", "--assembly", "scramble")
    assert sorted(re.findall(r"^(\w+) \(program\)", listing, re.M)) == ["choose", "mix"]
    mnemonics = {words.split()[0] for *_, words in listed(listing).values()}
    assert "imul" in mnemonics <= {"mov", "shr", "xor", "imul"}
    assert "<mix>" in text("run.fathom", "--assembly", "main")


def test_a_function_that_has_no_assembly_is_refused_with_the_cause():
    # One sample that happened to fall into `exit` would give it a large share of so short a run.
    measured(hot_program(), 2, flags=["--counters=exact", "--sample-rate=0"])
    for name, cause in ("nonesuch", "no function named 'nonesuch'"), ("exit", "too little"):
        result = fathom("report", "run.fathom", "--assembly", name)
        assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr
    assert fathom("report", "run.fathom", "--assembly", "mix", "choose").returncode == 2
    assert fathom("report", "run.fathom", "--assembly", "--json").returncode == 2


def test_no_source_leaves_the_code_out_and_the_loops_in():
    found = measured(hot_program(), 2, flags=["--counters=exact", "--no-source"])
    assert loop_at(found, "hot.c", "mix")["iterations"] == 2 * STEPS
    assert "--no-source" in text("run.fathom", "--assembly")
    assert {row["text"] for row in found["instructions"]} == {None}
    assert (2654435761).to_bytes(4, "little") not in open("run.fathom", "rb").read()


def test_code_that_cannot_be_decoded_is_shown_as_bytes():
    measured(hot_program(), 2)
    with sqlite3.connect("run.fathom") as db:
        db.execute("UPDATE instruction SET code = x'1f2003d5', machine = 183 WHERE id % 2")
        db.execute("UPDATE instruction SET code = zeroblob(200), machine = 7 WHERE id % 2 = 0")
    listing = text("run.fathom", "--assembly")
    assert ".inst 0xd503201f" in listing and ".byte 0x00, 0x00" in listing
