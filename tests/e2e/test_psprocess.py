"""psprocess, on reports in PerfSuite's layout."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import BUILD, run
from older_tools import needs_perfsuite, only, run_well

pytestmark = needs_perfsuite

PSPROCESS = BUILD / "bin" / "psprocess"
COUNTS = {
    "TOT_CYC": 4_000_000_000, "TOT_INS": 6_000_000_000, "FP_INS": 1_000_000_000,
    "LST_INS": 2_000_000_000, "L1_DCM": 100_000_000, "L2_DCM": 20_000_000, "STL_ICY": 400_000_000,
}
EXECUTION = """<executioninfo>
  <date>Fri Nov 22 15:08:41 2013</date><hostname>node1</hostname><pid>12</pid>
  <command>solver</command><unheard-of><deep>1</deep></unheard-of>
  <wallclock units="ticks">5000000000</wallclock>
  <cputime units="seconds"><usertime>0.0002</usertime><systemtime>0</systemtime></cputime>
  <machineinfo><cpucount>8</cpucount><cpuinfo><clockspeed units="MHz">2000.000</clockspeed>
    <cacheinfo><levels>1</levels>
      <cache type="instruction" level="1"><linesize units="B">32</linesize></cache>
      <cache type="data" level="1"><size units="KB">32</size><linesize>64</linesize></cache>
  </cacheinfo></cpuinfo></machineinfo>
</executioninfo>"""
PROFILE = f"""<hwpcprofilereport>{EXECUTION}<hwpcprofile>
<hwpcevent name="PAPI_TOT_CYC"/><period>1000</period>
<module name="solver"><file name="a.c">
  <function name="hot"><line lineno="3">60</line><line lineno="4">30</line></function>
  <function name="cold"><line lineno="9">10</line></function>
</file></module></hwpcprofile></hwpcprofilereport>"""


def counting_report(**changes):
    events = "\n".join(
        f'<hwpcevent name="PAPI_{name}" type="preset" derived="no"> {value} </hwpcevent>'
        for name, value in {**COUNTS, **changes}.items()
    )
    return (
        f'<?xml version="1.0"?>\n<hwpcreport version="1.0" generator="libpshwpc">{EXECUTION}\n'
        f'<hwpceventdata class="PAPI" domain="user" multiplexed="yes"><other/>\n{events}\n'
        "</hwpceventdata></hwpcreport>\n"
    )


def shown(text, *options):
    Path("a.xml").write_text(text)
    return run_well(PSPROCESS, *options, "a.xml").stdout


def figures(output):
    return dict(re.findall(r"^(?: +\d+ )?(.*?)\.{2,} +(\S+)$", output, re.M))


def test_metrics_follow_perfsuites_formulas():
    output = shown(counting_report())
    values = figures(output)
    expected = {
        "Total cycles": 4e9,
        "Graduated instructions per cycle": 1.5,
        "Graduated floating point instructions per cycle": 0.25,
        "Graduated loads & stores per floating point instruction": 2,
        "% cycles with no instruction issue": 10,
        "L1 data cache hit rate": 0.95,
        "L1 data cache line reuse": 19,
        "L2 data cache hit rate": 0.8,
        "L2 data cache line reuse": 4,
        "Bandwidth used to level 1 cache (MB/s)": 3200,
        "MFLOPS (cycles)": 500,
        "MFLOPS (wall clock)": 400,
        "CPU time (seconds)": 2,
        "Wall clock time (seconds)": 2.5,
        "% CPU utilization": 80,
    }
    assert {name: float(values[name]) for name in expected} == expected
    assert values["Multiplexed"] == "yes" and "L3" not in output
    assert re.search(r"^Host +: node1$", output, re.M) and "Cache Information" in output
    assert "Cache Information" not in shown(counting_report(), "-b")


def test_no_figure_from_a_division_by_zero():
    assert figures(shown(counting_report(L2_DCM=0)))["L2 data cache line reuse"] == "n/a"


def test_reads_what_psrun_writes():
    run_well(BUILD / "bin" / "psrun", "sleep", "0.05")
    report = ElementTree.parse(only("sleep.*.xml"))
    output = run_well(PSPROCESS, only("sleep.*.xml")).stdout
    values = figures(output)
    assert float(values["Wall clock time (seconds)"]) >= 0.05
    assert float(values["% CPU utilization"]) < 100
    instructions = report.findtext(".//*[@name='PAPI_TOT_INS']")
    assert values["Instructions completed"] == (instructions or "n/a")
    for event in report.iter("absentevent"):
        assert f"n/a {event.get('name')}: " in output


def test_combine_show_and_extract():
    for number, instructions in enumerate([10, 20, 60]):
        Path(f"rank{number}.xml").write_text(counting_report(TOT_INS=instructions))
    run_well(PSPROCESS, "-c", "-o", "all.xml", "--glob=rank*.xml")
    output = run_well(PSPROCESS, "-", input=Path("all.xml").read_text()).stdout
    row = re.search(r"^PAPI_TOT_INS\n(.*)", output, re.M)[1].split()
    assert [float(cell) for cell in row] == pytest.approx([3, 10, 60, 20, 30, 21.6025, 90])
    run_well(PSPROCESS, "--extract", "all.xml")
    assert figures(run_well(PSPROCESS, "all.2.xml").stdout)["Instructions completed"] == "60"


def test_xml_with_metrics():
    once = shown(counting_report(), "-x")
    metric = ElementTree.fromstring(once).find("metrics/*[@name='MFLOPS (cycles)']")
    assert metric.text == "500" and shown(once, "-x") == once


def test_metric_file():
    Path("mine.xml").write_text(
        """<psmetrics><metric><name>M</name><description lang="en_US">Mine</description>
        <definition><apply><divide/>
          <apply><abs/><apply><minus/><ci>PAPI_FP_INS</ci><ci>PAPI_TOT_INS</ci></apply></apply>
          <apply><times/><ci>WALLSECS</ci><cn>1e9</cn></apply>
        </apply></definition></metric></psmetrics>"""
    )
    values = figures(shown(counting_report(), "-m", "mine.xml"))
    assert values["Mine"] == "2.000" and "MFLOPS (cycles)" not in values


def test_profile():
    output = shown(PROFILE, "-t", "20")
    assert re.search(r"90 +90.00% +90.00%  hot$", output, re.M)
    assert re.search(r"30 +30.00% +90.00%  hot:a.c:4$", output, re.M) and "cold" not in output


def test_loads_no_external_entity_and_shows_no_control_code():
    os.mkfifo("blocks")
    Path("private").write_text("private text")
    declarations = (
        '<!DOCTYPE hwpcreport SYSTEM "blocks" [<!ENTITY a SYSTEM "private">\n'
        '<!ENTITY % b SYSTEM "blocks"> %b;]><hwpcreport'
    )
    text = counting_report().replace("<hwpcreport", declarations).replace("solver", "s&a;\x9b2J")
    assert re.search(r"^Command +: s\\xc2\\x9b2J$", shown(text), re.M)
    assert ElementTree.fromstring(shown(text, "-c")).findtext(".//command") == "s\x9b2J"


@pytest.mark.parametrize(
    "text, message",
    [
        (counting_report()[:400], "not well-formed XML"),
        (counting_report(TOT_CYC="1,000"), "a.xml:14: hwpcevent holds '1,000'"),
        ("<hwpcreport/>", "has no hwpceventdata"),
        ("<multihwpcreport/>", "holds none"),
        ('<hwpcreport mode="profile"/>', "not mapped to source lines"),
    ],
)
def test_wrong_report(text, message):
    Path("a.xml").write_text(text)
    result = run(PSPROCESS, "-o", "out", "a.xml")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and message in result.stderr
    assert not Path("out").exists()


def test_does_not_replace_its_input():
    Path("a.xml").write_text(counting_report())
    assert run(PSPROCESS, "-o", "a.xml", "a.xml").returncode == 2
    assert Path("a.xml").read_text() == counting_report()
