"""Programs that were written for PerfSuite, and psrun."""

import hashlib
import os
from pathlib import Path

import pytest

from harness import BUILD, FATHOM, run
from older_tools import (
    Hwpcreport, event_list, files, line_of, linked, needs_exact_counts, needs_perfsuite, only,
    run_well,
)

pytestmark = [needs_exact_counts, needs_perfsuite]

PSRUN = BUILD / "bin" / "psrun"
CLEAN = event_list("PAPI_FP_OPS", "PAPI_SR_INS")


@pytest.fixture(autouse=True)
def exact_counts(monkeypatch):
    monkeypatch.setenv("FATHOM_COUNTERS", "exact")


@pytest.fixture
def program():
    return linked("counting.c", "-lpshwpc", "-lperfsuite")


@pytest.fixture
def configure(monkeypatch):
    monkeypatch.setenv("PS_HWPC_CONFIG", "events")
    return lambda text: Path("events").write_bytes(text.encode())


def counts_in(line):
    return {name: int(value) for name, value in (word.split("=") for word in line.split())}


def flops(pattern):
    return Hwpcreport(pattern).counts["PAPI_FP_OPS"]


@pytest.mark.parametrize("launcher", [(), (FATHOM, "run", "-q", "--counters=exact")])
def test_report_is_complete_after_stop(program, launcher):
    result = run_well(*launcher, program, "simple")
    code, read, checks = result.stdout.splitlines()
    assert (code, checks, result.stderr) == ("0", "1 1", "")
    assert len(files()) == 1 + bool(launcher)
    report = Hwpcreport("out.*.xml")
    assert report.counts["PAPI_FP_OPS"] == report.counts["PAPI_FP_INS"] == 3000
    assert not report.absent and report.counts["PAPI_TOT_CYC"] > 0
    assert [event.get("name") for event in report.root.iter("hwpcevent")
            if event.get("estimate")] == ["PAPI_TOT_CYC"]
    assert counts_in(read) == {**report.counts, "PAPI_TOT_CYC": -1}
    assert 0 < report.cpu_seconds() <= float(report.text("wallclock"))
    assert only(f"out.{report.text('pid')}.xml")
    assert (report.text("command"), report.text("thread")) == ("counting", "0")
    assert int(report.text("executioninfo/machineinfo/cpucount")) == os.cpu_count()
    assert report.root.find("hwpceventdata").attrib == {
        "class": "PAPI", "domain": "user", "multiplexed": "no",
    }


def test_sums_and_unknown_events(program, configure):
    configure(event_list("PAPI_LD_INS", "PAPI_SR_INS", "PAPI_LST_INS", "PAPI_CA_SNP", "NO_SUCH"))
    read = counts_in(run_well(program, "simple").stdout.splitlines()[1])
    report = Hwpcreport("*.xml")
    assert read == {**report.counts, "PAPI_CA_SNP": -1, "NO_SUCH": -1}
    assert read["PAPI_LST_INS"] == read["PAPI_LD_INS"] + read["PAPI_SR_INS"] >= 6000
    assert [event.get("derived") for event in report.root.iter("hwpcevent")] == ["no", "no", "yes"]
    assert "unknown event 'NO_SUCH'" in report.absent["NO_SUCH"]


def test_phases(program):
    assert counts_in(run_well(program, "phases").stdout)["PAPI_FP_OPS"] == 40
    assert [flops(f"phase.{number}.*") for number in range(4)] == [10, 20, 40, 45]
    assert Hwpcreport("phase.0.*").text("annotation") == '<one> & "\\x01\\xff'
    assert Hwpcreport("phase.1.*").text("annotation") == "two"


def test_each_thread_has_its_report():
    run_well(linked("counting.c", "-lpshwpc_r"), "threads")
    assert sorted(map(flops, files())) == [7, 100, 200]
    assert sorted(Hwpcreport(name).text("thread") for name in files()) == ["0", "1", "2"]


def test_forked_child_starts_from_zero(program):
    run_well(program, "forks")
    assert (flops("parent.*"), flops("child.*"), len(files())) == (100, 7, 2)


def test_misuse_is_named_with_its_place(program):
    assert run_well(program, "misuse").stdout == "2 0 2 1\n"
    report = Hwpcreport("counting.*.xml")
    assert report.counts["PAPI_FP_OPS"] == 30
    for comment, problem in [
        ("not counting", "PerfSuite was used before ps_hwpc_init"),
        ("not counting", "ps_hwpc_suspend was called while not counting"),
        ("twice", "ps_hwpc_start was called while counting"),
        ("never stopped", "ps_hwpc_start was not followed by ps_hwpc_stop"),
    ]:
        assert report.notes.count(f"counting.c:{line_of('counting.c', comment)}: {problem}") == 1


def test_counting_to_the_exit_as_text(program, monkeypatch):
    monkeypatch.setenv("PS_HWPC_FORMAT", "text")
    monkeypatch.setenv("PS_HWPC_FILE", "mine")
    assert run_well(program, "to_exit").stdout == ""
    text = only("mine.*.txt").read_text()
    (line,) = [line for line in text.splitlines() if "Floating point operations.." in line]
    assert line.endswith(" 60") and "not followed" not in text


@pytest.mark.parametrize("counters", ["exact", "off"])
def test_cpu_time_of_tiny_intervals_is_within_wall_time(program, monkeypatch, counters):
    monkeypatch.setenv("FATHOM_COUNTERS", counters)
    run_well(program, "tiny")
    report = Hwpcreport("*.xml")
    assert report.counts.get("PAPI_FP_OPS") == (100000 if counters == "exact" else None)
    assert 0 < report.cpu_seconds() <= float(report.text("wallclock"))
    assert any("of the time is fathom's" in note for note in report.notes)


def test_turned_off(program, monkeypatch):
    monkeypatch.setenv("PS_HWPC", "off")
    run_well(program, "phases")
    assert files() == []


def test_fortran_obeys_the_same_list(configure):
    configure(CLEAN)
    values = run_well(linked("counting.f", "-lpshwpc", "-lperfsuite")).stdout.split()
    assert values[:2] == ["T", "100"]
    assert list(Hwpcreport("out.*.xml").counts.values()) == [int(value) for value in values[1:]]


def test_list_as_people_save_it(program, configure):
    configure("\ufeff\r\n \r\n" + CLEAN.replace("\n", "\r\n\r\n").replace("  ", "\t").lower())
    assert run_well(program, "simple").stderr == ""
    assert list(Hwpcreport("*.xml").counts) == ["PAPI_FP_OPS", "PAPI_SR_INS"]


def test_wrong_list_gives_a_code_and_the_default_events(program, configure):
    configure(event_list("PAPI_FP_OPS", "PAPI_SR_INS", "papi_fp_ops"))
    result = run_well(program, "simple")
    message = "events:6: papi_fp_ops is counted twice, on line 4 and line 6"
    assert result.stdout.startswith("3\n") and result.stderr.count(message) == 1
    assert flops("*.xml") == 3000 and message in Hwpcreport("*.xml").notes[0]


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "events:"),
        (CLEAN[:-10], "events:6: not well-formed XML"),
        ("\n\n" + CLEAN.replace("name=", "nom="), "events:6: the event has no name"),
        (event_list(), "events has no ps_hwpc_event"),
        (event_list("PAPI_FP_OPS", attributes='domain="mine"'), "user, kernel or all, not 'mine'"),
        ("<ps_hwpc_profile/>", "`fathom run`"),
        ("<html/>", "expected ps_hwpc_eventlist, not html"),
    ],
)
def test_psrun_refuses_a_wrong_list_before_the_run(configure, text, message):
    configure(text)
    result = run(PSRUN, "touch", "ran")
    assert (result.returncode, files()) == (125, ["events"])
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_list_loads_no_external_entity(configure):
    os.mkfifo("blocks")
    declaration = '<!DOCTYPE l SYSTEM "blocks" [<!ENTITY more SYSTEM "blocks">]>'
    configure(CLEAN.replace("?>", "?>" + declaration).replace("<!-- a comment -->", "&more;"))
    run_well(PSRUN, "true", timeout=30)
    assert len(Hwpcreport("true.*.xml").root.find("hwpceventdata")) == 2


@pytest.fixture
def unmarked():
    program = linked("unmarked.c")
    run(PSRUN, "-o", "trial", program)
    source = Hwpcreport("trial.*").root.find(".//hwpcevent").get("source")
    only("trial.*").unlink()
    if source != "exact":
        pytest.skip("psrun takes this machine's PMU")
    return program


def test_psrun(unmarked):
    Path("events").write_text(CLEAN)
    result = run(PSRUN, "-c", "events", "-a", "a & b", "--md5", unmarked)
    assert (result.returncode, result.stdout, result.stderr) == (9, "", "")
    report = Hwpcreport("unmarked.*.xml")
    assert (report.counts["PAPI_FP_OPS"], len(report.counts)) == (120, 2)
    assert report.text("annotation") == "a & b"
    checksum = hashlib.md5(unmarked.read_bytes()).hexdigest()
    assert report.root.find(".//command").get("md5sum") == checksum


@pytest.mark.parametrize(
    "options, expected", [(["-f"], [3, 120]), (["-p"], [20, 100]), (["-f", "-p"], [3, 20, 100])]
)
def test_psrun_by_process_and_thread(unmarked, options, expected):
    run(PSRUN, *options, "-o", "mine", unmarked)
    assert sorted(flops(path.name) for path in Path().glob("mine.*.xml")) == expected


def test_psrun_after_a_signal(unmarked):
    assert run(PSRUN, unmarked, "dies").returncode == -15
    assert flops("*.xml") == 120


def test_psrun_shows_no_user_counts_as_the_kernels(unmarked):
    run(PSRUN, "-d", "kernel", unmarked)
    report = Hwpcreport("*.xml")
    assert "user domain only" in report.absent["PAPI_FP_OPS"] and not report.counts


def test_psrun_failures():
    assert run(PSRUN, "./missing").returncode == 127
    result = run(PSRUN, "-o", "no/such", "touch", "ran")
    assert (result.returncode, files()) == (125, []) and "cannot write no/such" in result.stderr
