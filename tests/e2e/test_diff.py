"""`fathom diff` and its rules, on profiles whose figures are known."""

import json
import subprocess
from pathlib import Path

import markdown_it
import pytest
from harness import FATHOM, fathom
from made_job import MadeJob
from made_profile import MadeProfile, named
from pytest import approx


def counted(path, spin=0, source="exact", **functions):
    """A run whose functions execute the given instructions."""
    made = MadeProfile(path, counters=source)
    process = made.process(translated=source == "exact")
    thread = made.thread(process)
    total = sum(functions.values()) + spin
    made.reading("instructions", total, source, process=process, thread=thread)
    if source == "exact":
        for name, count in functions.items():
            made.count(made.location(name), instructions=count)
        made.count(made.location("gomp_barrier_wait", spinning=1), instructions=spin)
    return made


def diff(*flags):
    return fathom("diff", "a", "b", *flags)


def changes(*flags):
    return json.loads(diff("--json", *flags).stdout)


@pytest.fixture
def pair():
    before = counted("a", spin=10**6, solve=8000, pack=1000, old=900, same=100)
    return before, counted("b", spin=10**9, same=100, new=1150, pack=950, solve=8000 + 100)


def test_functions_are_matched_by_name_and_the_largest_change_is_first(pair):
    result = changes()
    assert [row["name"] for row in result["functions"][:4]] == ["new", "old", "solve", "pack"]
    assert named(result["functions"], "new")["before"] is None
    assert named(result["functions"], "pack")["change"]["instructions"] == -50
    assert result["totals"]["after"]["instructions"] == {"value": 10300, "source": "exact"}
    assert result["totals"]["change_percent"]["instructions"] == approx(3)
    assert result["warnings"] == result["setup"] == []
    shown = diff().stdout
    assert "+3.00%" in shown and "gone" in shown and "same\n" not in shown.split("The set-up")[0]


@pytest.mark.parametrize(
    "rule, status",
    [
        ("instructions>+2%", 1),
        ("instructions>+3%", 0),
        ("instructions>=+3%", 1),
        (" instructions > 2.5 %\r", 1),
        ("instructions<-1%", 0),
        ("instructions>+299", 1),
        ("instructions>+3e2", 0),
        ("function:solve:instructions>+1%", 1),
        ("function:solve:instructions>+2%", 0),
        ("function:pack:instructions<=-5%", 1),
        ("function:same:instructions>0", 0),
        ("module:a.out:instructions>+2%", 1),
        ("module:a.out:instructions>+4%", 0),
        ("wall_seconds>+1%", 0),
    ],
)
def test_a_rule_gives_the_exit_status(pair, rule, status):
    result = diff("--fail-if", rule)
    assert result.returncode == status
    assert ("FAILED" in result.stderr) == bool(status)


@pytest.mark.parametrize(
    "rule, reason",
    [
        ("cycles>+2%", "a lacks cycles"),
        ("instrucions>+2%", "nearest: instructions"),
        ("function:new:instructions>+2%", "a has no function 'new'"),
        ("function:old:instructions>+2%", "b has no function 'old'"),
        ("function:slove:instructions>+2%", "nearest: solve"),
        ("region:solve:instructions>+2%", "neither run has any region"),
        ("solve:instructions>+2%", "starts with region:, function:"),
        ("load_balance<-1%", "no call of MPI"),
    ],
)
def test_a_rule_on_what_a_run_lacks_never_passes(pair, rule, reason):
    result = diff("--fail-if", "instructions>+2%", "--fail-if", rule, "--json")
    assert result.returncode == 2 and reason in result.stderr
    assert [each["outcome"] for each in json.loads(result.stdout)["rules"]] == ["met", "not_judged"]


@pytest.mark.parametrize(
    "change, reason",
    [
        ("UPDATE run SET complete = 0", "incomplete"),
        ("UPDATE run SET signal = 9, exit_status = 137", "killed by signal 9"),
        ("UPDATE run SET exit_status = 1", "different statuses"),
        ("UPDATE reading SET partial = 1", "only a part"),
        ("UPDATE source SET name = 'hardware'", "exact and the other hardware"),
    ],
)
def test_a_run_that_is_no_fair_match_is_not_judged(pair, change, reason):
    pair[1].db.execute(change)
    result = diff("--fail-if", "instructions>+50%")
    assert result.returncode == 2 and reason in result.stderr


def test_hardware_counts_with_spinning_in_them_are_not_judged():
    runs = [counted(path, source="hardware", solve=1000) for path in "ab"]
    assert diff("--fail-if", "instructions>+1%").returncode == 0
    runs[1].time(1, [runs[1].location("opal_progress", spinning=1)], cpu=1)
    result = diff("--fail-if", "instructions>+1%")
    assert result.returncode == 2 and "spin-waiting" in result.stderr


@pytest.mark.parametrize(
    "rule, column, mistake",
    [
        ("instructions", 12, "put the rule in quotes"),
        ("", 0, "comparison is missing"),
        (">+2%", 0, "quantity is missing"),
        ("instructions>", 13, "change is missing"),
        ("instructions>+nan%", 14, "change is missing"),
        ("instructions>+2,5%", 15, "decimal point"),
        ("instructions>+2%%", 16, "only % may follow"),
        ("instructions=+2%", 12, "the comparisons are"),
        ("instructions=>+2%", 12, "write >="),
        ("instructions>>+2%", 12, "one comparison"),
        ("instructions>1000", 13, "needs + or -"),
        ("mflops<5%", 7, "needs + or -"),
        ("region:instructions>+2%", 7, "region:NAME:instructions"),
    ],
)
def test_a_malformed_rule_points_at_its_mistake(rule, column, mistake):
    result = diff("--fail-if", rule)
    message, shown, caret = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "") and mistake in message
    assert (shown, caret) == (f"  {rule}", " " * (2 + column) + "^")


def test_a_cpp_function_is_named_with_or_without_its_parameters():
    name = "ns::Grid<3>::step(std::vector<int>&)"
    counted("a", **{name: 100, "f(int)": 1, "f(long)": 1})
    counted("b", **{name: 200, "f(int)": 1, "f(long)": 1})
    for typed in name, "ns::Grid<3>::step":
        assert diff("--fail-if", f"function:{typed}:instructions>+99%").returncode == 1
    assert "2 functions" in diff("--fail-if", "function:f:instructions>+1%").stderr


def test_sites_are_matched_though_their_lines_move():
    runs = {"a": ["left();", "right();"], "b": ["", "added();", "right();", "left(x);"]}
    seconds = {"left();": 0.1, "right();": 0.2, "added();": 0.5, "left(x);": 0.15}
    for path, lines in runs.items():
        job = MadeJob(2, path=path, source="\n".join(lines))
        for number, line in enumerate(lines, 1):
            if line:
                operation = "MPI_Recv" if line == "added();" else "MPI_Send"
                job.call(0, [("halo", number)], operation, "send", seconds[line], calls=number)
    sites = [(row["line"], row["change"]["seconds"]) for row in changes()["sites"]]
    assert sites == [(2, None), (4, approx(0.05)), (3, 0)]
    assert diff("--fail-if", "operation:MPI_Send:calls>+3").returncode == 1
    assert diff("--fail-if", "operation:MPI_Send:calls>+4").returncode == 0


def test_other_modes_and_machines_bring_a_warning(pair):
    pair[1].db.executescript(
        "UPDATE run SET counters = 'off'; UPDATE process SET translated = 0;"
        "UPDATE host SET cpu = 'Another'"
    )
    pair[1].add("setting", section="environment", name="OMP_NUM_THREADS", value="8")
    pair[1].add("setting", section="symbols", name="libc.so.6", value="too few samples for lines")
    result = changes()
    assert ["modes" in result["warnings"][0], "machines" in result["warnings"][1]] == [True, True]
    assert {row["name"]: row["after"] for row in result["setup"]} == dict(
        counters="off", cpu="Another", OMP_NUM_THREADS="8"
    )
    for flags in [], ["--markdown"]:
        assert "Warning: Times from different modes" in diff(*flags).stdout
    assert "different modes" in diff("--fail-if", "wall_seconds>+5%").stderr


def test_only_the_flags_that_differ_are_shown(pair):
    native = "-march=znver3 -mmmx -mavx2 -mno-xop --param=l1-cache-size=32"
    for made, flags in zip(pair, ["-mtune=generic -O2", f"{native} -O3"]):
        made.add("setting", section="compilers", name="a.out", value=f"GNU C17 -g {flags}")
    assert diff().stdout.split()[-5:] == "program -mtune=generic -O2 -march=znver3 -O3".split()
    assert native in changes()["setup"][0]["after"]


def test_names_stay_text_in_markdown_and_on_a_terminal():
    name = "`a|b``<script>[x](y)*_\\|\x1b[2J @all"
    counted("a", **{name: 1})
    counted("b", **{name: 2})
    rule = ["--fail-if", f"function:{name}:instructions>+1%"]
    assert diff(*rule).stdout.replace("\n", "").isprintable()
    parser = markdown_it.MarkdownIt().enable("table")
    blocks = parser.parse(diff("--markdown", *rule).stdout)
    spans = [span for block in blocks for span in block.children or []]
    assert {span.type for span in spans} == {"text", "code_inline"}
    assert name.replace("\x1b", "\\x1b") in [span.content for span in spans]


def test_a_failure_is_never_taken_for_a_verdict(pair):
    Path("text").write_text("no profile")
    for arguments in ["a", "missing"], ["text", "b"], ["a"], ["a", "b", "--json", "--markdown"]:
        result = fathom("diff", *arguments, "--fail-if", "instructions>+50%")
        assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    with open("/dev/full", "w") as full:
        result = subprocess.run([FATHOM, "diff", "a", "b"], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2 and b"No space" in result.stderr
