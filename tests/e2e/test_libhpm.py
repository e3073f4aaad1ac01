"""Programs that were written for IBM's libhpm."""

import re
from pathlib import Path

import pytest

from harness import FATHOM, report, run
from launchers import ENVIRONMENT, needs
from mpi_tools import measure_job
from older_tools import (
    Perfhpm, await_end, files, line_of, linked, needs_exact_counts, only, run_well,
)

pytestmark = needs_exact_counts

SET_1 = "CYC INST_CMPL TLB_MISS ST_CMPL LD_CMPL FPU0_CMPL FPU1_CMPL EXEC_FMA"
LAUNCHERS = pytest.mark.parametrize(
    "launcher", [(), (FATHOM, "run", "-q", "--counters=exact", "-o", "run.fathom")]
)
EVENT_FILE = (
    "3 1 PM_CYC# Cycles#\n"
    "4 5 PM_FPU0_CMPL# Scalar work#\n"
    "0 4 PM_LD_CMPL# Loads#\n"
)


@pytest.fixture(autouse=True)
def exact_counts(monkeypatch):
    monkeypatch.setenv("FATHOM_COUNTERS", "exact")


@pytest.fixture
def program():
    return linked("sections.c", "-lhpm", "-lpmapi", "-lm")


def place(comment):
    return f"sections.c:{line_of('sections.c', comment)}"


def events(names):
    return [f"PM_{name}" for name in names.split()]


@LAUNCHERS
def test_reports_are_complete_after_terminate(program, launcher):
    result = run_well(*launcher, program, "nested")
    assert (result.stdout, result.stderr) == ("1\n1\n", "")
    assert len(files()) == 2 + bool(launcher)
    text = Perfhpm()
    outer, inner, nap = text.sections[1], text.sections[2], text.sections[3]
    assert text.flops() == [("outer", 10000), ("inner", 10000), ("nap", 0)]
    assert text.events() == events(SET_1)
    lines = line_of("sections.c", "outer start"), line_of("sections.c", "outer stop")
    assert outer["file"] == "sections.c, lines: %d <--> %d" % lines
    assert (outer["task"], outer["Count"], inner["Count"]) == (7, "1", "10")
    assert inner["Floating point instructions + FMAs"] == "0.010 M"
    assert "(estimate)" in inner["PM_CYC"] and "(estimate)" in inner["Instructions per cycle"]
    assert "Average duration" in inner and "Standard deviation" in inner
    assert "Average duration" not in outer and "Exclusive duration" not in nap

    wall = [text.number(section, "Wall Clock Time") for section in (1, 2, 3)]
    assert wall[2] >= 0.03 > 3 * text.number(3, "Total time in user mode")
    assert text.number(1, "Exclusive duration") == pytest.approx(wall[0] - wall[1] - wall[2], 1e-3)
    assert float(re.search(r"\(wall time\): (\S+)", text.head)[1]) >= wall[0]
    assert re.search(r"Maximum resident set size : \d+ Kbytes", text.head)
    assert "cycles are CPU time at a measured" in text.head

    profile = report(only("*.viz"))
    assert profile["complete"]
    assert {r["label"]: r["counts"]["flops"]["value"] for r in profile["regions"]} == dict(
        text.flops()
    )


def test_oddities_of_real_callers(program):
    assert run_well(program, "oddities").stdout == "0\n"
    assert only("hpm0003_odd_*.viz")
    assert Perfhpm(only("perfhpm0003.*")).flops() == [
        ("freed", 50), ("overlaps", 70), ("twin", 1), ("twin", 2),
        ("two\\x0alines\\x1b[2J", 3), ("section 10", 0), ("section 11", 0),
        ("Tempo d'esecuzione", 10),
    ]


def test_parents():
    run_well(linked("sections.c", "-lhpc"), "parents")
    text = Perfhpm()
    assert only("hpm0000_main_*.viz")
    child = text.number(3, "Wall Clock Time")
    own = text.number(1, "Wall Clock Time") - child
    assert text.number(1, "Exclusive duration") == pytest.approx(own, abs=1e-6)
    assert "Exclusive duration" not in text.sections[2]


def test_threads_with_one_id_add_up():
    run_well(linked("sections.c", "-lhpm_r"), "threads")
    assert Perfhpm().flops() == [("shared", 3000), ("own", 100), ("own", 200), ("own", 300)]


def test_reading_counters(program):
    *values, guard, later, unwritten, seconds = run_well(program, "counters").stdout.split()
    counts = dict(zip(SET_1.split(), map(int, values), strict=True))
    assert (counts["CYC"], counts["TLB_MISS"]) == (-1, -1)
    assert (counts["FPU0_CMPL"], counts["FPU1_CMPL"], counts["EXEC_FMA"]) == (500, 0, 0)
    assert 500 <= counts["ST_CMPL"] < 510 and int(later) > counts["INST_CMPL"] >= 1500
    assert guard == unwritten == "77" and float(seconds) >= 0.02


@LAUNCHERS
def test_misuse_is_named_once_with_its_place(program, launcher):
    run_well(*launcher, program, "misuse")
    text = Perfhpm()
    for comment, problem in {
        "before init": "libhpm was used before hpmInit",
        "no start": 'a section was stopped that this thread had not started: "40" (3 times)',
        "null label": 'the label is null for section "3"',
        "left open": "a region was left open",
        "any start": "libhpm was used after hpmTerminate",
    }.items():
        assert f"{place(comment)}: {problem}" in text.head and text.head.count(problem) == 1
    assert list(text.sections) == [1, 3, 4, 9]
    assert text.sections[4]["Calls left open"] == "1" and ("destructor", 50) in text.flops()


@LAUNCHERS
def test_missing_terminate(program, launcher):
    assert run(*launcher, program, "unterminated").returncode == 5
    text = Perfhpm(only("perfhpm0001.*"))
    assert f"{place('never terminated')}: hpmInit was not followed by hpmTerminate" in text.head
    assert text.flops() == [("work", 100)]


def test_killed_program_leaves_a_profile(program, ledger_root):
    run(program, "killed")
    await_end(ledger_root)
    (region,) = report("sections.fathom")["regions"]
    assert region["counts"]["flops"]["value"] == 100


@LAUNCHERS
def test_forked_child_starts_from_zero(program, launcher):
    parent = Path(f"perfhpm0000.{run_well(*launcher, program, 'forks').stdout.strip()}")
    (child,) = set(Path().glob("perfhpm*")) - {parent}
    assert (Perfhpm(parent).flops(), Perfhpm(child).flops()) == ([("work", 100)], [("work", 7)])
    for path, flops in (parent, 100), (child, 7):
        profile = report(only(f"*_{path.suffix[1:]}.viz"))
        assert profile["complete"] and len(profile["processes"]) == 1
        assert profile["counts"]["flops"]["value"] == flops


@needs("openmpi")
def test_each_rank_has_its_own_files(monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    flags = run_well("mpicc.openmpi", "--showme").stdout.split()[1:]
    program = linked("ranks.c", *flags, "-lhpm")
    measure_job("openmpi", 2, program)
    for rank in 0, 1:
        text = Perfhpm(only(f"perfhpm000{rank}.*"))
        assert text.number(1, "Count") == rank + 1 and "ncomplete" not in text.head
        profile = report(only(f"hpm000{rank}_ranks_*.viz"))
        assert profile["complete"] and [each["rank"] for each in profile["processes"]] == [rank]
    assert report(only("*.fathom"))["regions"][0]["calls"] == 3


def test_closing_descriptors_and_changing_folder(program):
    run_well(program, "closes_all")
    assert Perfhpm(only("later/perfhpm*")).flops() == [("work", 200)]


def test_no_message_goes_into_the_programs_file(program, monkeypatch):
    monkeypatch.setenv("HPM_OUTPUT_NAME", "no/such/folder")
    run_well(program, "closes_all")
    assert Path("data").read_text() == ""


def test_unwritable_report_goes_to_stderr(program, monkeypatch):
    monkeypatch.setenv("HPM_OUTPUT_NAME", "no/such/folder")
    errors = run_well(program, "simple").stderr
    assert "Label: work" in errors and "cannot write no/such/folder.hpm" in errors


def test_output_name(program, monkeypatch):
    monkeypatch.setenv("HPM_OUTPUT_NAME", "mine")
    run_well(program, "simple")
    assert files() == ["mine.hpm", "mine.viz"]
    monkeypatch.setenv("HPM_UNIQUE_FILE_NAME", "yes")
    run_well(program, "simple")
    assert only("mine_*_*.hpm")


def test_without_counts(program, monkeypatch):
    monkeypatch.setenv("FATHOM_COUNTERS", "off")
    run_well(program, "nested")
    text = Perfhpm()
    assert {text.sections[2][name] for name in text.events()} == {"n/a"}
    assert text.number(2, "Total time in user mode") <= text.number(2, "Wall Clock Time")


def test_turned_off(program, monkeypatch):
    monkeypatch.setenv("FATHOM_DISABLE", "1")
    assert run_well(program, "misuse").stderr == "" and files() == []


def test_cplusplus():
    run_well(linked("sections.cpp", "-Wall", "-Werror", "-lhpm_r"))
    assert Perfhpm().flops() == [("literal", 10), ("static destructor", 20)]


@pytest.mark.parametrize("flags", [(), ("-fno-underscoring",), ("-fsecond-underscore",)])
def test_fixed_form(flags):
    run_well(linked("fixed_form.F", *flags, "-lhpm", "-lpmapi"))
    text = Perfhpm(only("perfhpm0004.*"))
    assert only("hpm0004_fixed_form_*.viz")
    assert text.flops() == [("continued", 0), ("padded", 100)]
    lines = line_of("fixed_form.F", "upper start"), line_of("fixed_form.F", "upper stop")
    assert text.sections[2000]["file"] == "fixed_form.F, lines: %d <--> %d" % lines


@pytest.mark.parametrize(
    "header, flags",
    [
        ("f_hpm.h", ("-g0", "-DHPM_SOURCE_LINES", "-ffree-line-length-none")),
        ("f_hpm_i8.h", ("-fdefault-integer-8",)),
        ("f_hpc.h", ()),
    ],
)
def test_free_form(header, flags):
    result = run_well(linked("free_form.F90", f'-DHEADER="{header}"', *flags, "-lhpm"))
    assert result.stdout.split() == ["100", "100"]
    text = Perfhpm(only("perfhpm0004.*"))
    assert text.flops()[0] == ("work", 100) and len(text.sections) == 2 + 2 * (not flags)
    lines = line_of("free_form.F90", "start"), line_of("free_form.F90", "stop")
    assert text.sections[1]["file"] == "free_form.F90, lines: %d <--> %d" % lines


@pytest.mark.parametrize("language", ["C", "Fortran"])
def test_file_wins_over_variable(program, monkeypatch, language):
    command = [program, "simple"]
    if language == "Fortran":
        command = [linked("fixed_form.F", "-lhpm", "-lpmapi")]
    monkeypatch.setenv("LIBHPM_EVENT_SET", "2")
    run_well(*command)
    assert "PM_LD_DISP" in Perfhpm().events()
    only("perfhpm*").unlink()
    Path("libHPMevents").write_text(EVENT_FILE)
    run_well(*command)
    assert Perfhpm().events() == events("CYC FPU0_CMPL LD_CMPL")
    assert "PM_FPU0_CMPL (Scalar work)" in Perfhpm().text


def test_flags_file_wins_over_environment(program, monkeypatch):
    monkeypatch.setenv("HPM_EVENT_SET", "2")
    Path("HPM_flags.env").write_bytes(b"HPM_DIV_WEIGHT 5\r\nHPM_EVENT_SET 4\r\n")
    run_well(program, "simple")
    assert "PM_IC_MISS" in Perfhpm().events()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff\r\n" + EVENT_FILE.replace("\n", "\r\n\r\n").replace(" ", "\t").lower(),
        "# mine\n3 PM_CYC\n4 PM_FPU0_CMPL\n0 PM_LD_CMPL",
        "3;1\n4;5\n0;4\n",
    ],
)
def test_other_spellings_of_an_event_file(program, content):
    Path("libHPMevents").write_bytes(content.encode())
    assert run_well(program, "simple").stderr == ""
    assert Perfhpm().events() == events("CYC FPU0_CMPL LD_CMPL")
    assert Perfhpm().flops() == [("work", 100)]


def test_set_alone_in_the_file(program):
    Path("libHPM_events").write_text("4\n")
    run_well(program, "simple")
    assert "PM_IC_MISS" in Perfhpm().events()


def test_unknown_event_keeps_its_line(program):
    Path("libHPMevents").write_text("0 PM_FPU0_CMPL\n1 PM_DATA_FROM_L35\n")
    run_well(program, "simple")
    text = Perfhpm()
    assert text.sections[1]["PM_DATA_FROM_L35"] == "n/a" and text.flops() == [("work", 100)]
    assert "unknown event 'PM_DATA_FROM_L35'" in text.head


@pytest.mark.parametrize(
    "content, message",
    [
        (EVENT_FILE + "\n4 PM_CYC\n", ":5: counter 4 is used twice, on line 2 and line 5"),
        ("8 1 PM_CYC# Cycles#\n", "libHPMevents:1: there is no counter 8"),
        ("0 99\n", "unknown event number 99 for counter 0"),
        ("pm_hpmcount2\n", "unknown event set 'pm_hpmcount2'"),
        ("\n", "libHPMevents names no event"),
        ("0\0 1", "libHPMevents is not UTF-8 text"),
        (None, "LIBHPM_EVENT_SET: unknown event set '5'"),
    ],
)
def test_wrong_choice_is_named_and_set_1_used(program, monkeypatch, content, message):
    if content:
        Path("libHPMevents").write_text(content)
    else:
        monkeypatch.setenv("LIBHPM_EVENT_SET", "5")
    assert run_well(program, "simple").stderr.count(message) == 1
    text = Perfhpm()
    assert message in text.head and text.events() == events(SET_1)
