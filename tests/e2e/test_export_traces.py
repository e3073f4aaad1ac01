"""Timelines of tests/programs/export/exchange.c: OTF2, Perfetto and the page's."""

import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from exporting import RANKS, ROUNDS, traced_exchange
from harness import BUILD, FATHOM, fathom, run
from launchers import needs
from running import query
from test_recover import with_small_disk
from test_view import data_of, needs_browser, view

pytestmark = needs("openmpi")
needs_otf2 = pytest.mark.skipif(
    not (BUILD / "libexec/fathom-otf2").exists() or not shutil.which("otf2-print"),
    reason="it needs the OTF2 library and otf2-print",
)

# Sender, receiver, tag and bytes.
MESSAGES = Counter([(rank, (rank + 1) % RANKS, 7, 100 + rank) for rank in range(RANKS)] * ROUNDS
                   + [(2, 0, 8, 5), (3, 1, 8, 5)] * ROUNDS)


def export(profile, form, output):
    result = fathom("export", profile, f"--format={form}", "-o", output)
    assert result.returncode == 0, result.stderr


def short(name):
    return "round" if name.startswith("round") else name


def calls_in(profile):
    """By rank and name, from the sums that the run kept apart from its trace."""
    rows = query("SELECT rank, operation, sum(calls) FROM site_times GROUP BY 1, 2", profile)
    return Counter({row[:2]: row[2] for row in rows}) + Counter(
        {(rank, "round"): ROUNDS for rank in range(RANKS)})


def otf2_events(anchor):
    result = run("otf2-print", "-A", "--warnings-as-errors", anchor)
    assert (result.returncode, result.stderr) == (0, "") and "INVALID" not in result.stdout
    ranks = {int(location): int(rank) for location, rank in re.findall(
        r'^LOCATION +(\d+) .*Group: "rank (\d+)"', result.stdout, re.M)}
    events = re.findall(r"^([A-Z_]+) +(\d+) +\d+ *(.*)", result.stdout.split("=== Events")[1], re.M)
    return ranks, [(kind, ranks[int(location)], rest) for kind, location, rest in events]


@needs_otf2
def test_otf2_has_the_profiles_calls_and_the_programs_messages():
    export(traced_exchange(), "otf2", "archive")
    ranks, events = otf2_events("archive/traces.otf2")
    for wanted in "ENTER", "LEAVE":
        assert calls_in(traced_exchange()) == Counter(
            (rank, short(rest.split('"')[1])) for kind, rank, rest in events if kind == wanted)

    def others(wanted, tail):
        """The reader itself turns a place in a communicator into a location."""
        for kind, rank, rest in events:
            if kind == wanted and (match := re.search(rf'\("main thread" <(\d+)>\){tail}', rest)):
                yield rank, ranks[int(match[1])], *map(int, match.groups()[1:])

    envelope = r".*Tag: (\d+), Length: (\d+)"
    assert Counter(others("MPI_SEND", envelope)) == MESSAGES
    assert Counter((b, a, *rest) for a, b, *rest in others("MPI_RECV", envelope)) == MESSAGES
    assert Counter(others("MPI_COLLECTIVE_END", "")) == {(r, r % 2): ROUNDS for r in range(RANKS)}
    assert set(others("RMA_PUT", r", Bytes: (\d+)")) == {
        (rank, (rank + 1) % RANKS, 32) for rank in range(RANKS)}
    assert any(kind == "METRIC" and "busy CPUs" in rest for kind, _, rest in events)


@needs_otf2
def test_an_archive_is_never_written_over():
    export(traced_exchange(), "otf2", "job.otf2")
    result = fathom("export", traced_exchange(), "--format=otf2", "-o", "job.otf2")
    assert result.returncode == 1 and "job.otf2, which is taken" in result.stderr
    assert sorted(os.listdir()) == ["job", "job.def", "job.otf2"]
    otf2_events("job.otf2")


@pytest.mark.unsanitized
@pytest.mark.parametrize("form", [pytest.param("otf2", marks=needs_otf2), "perfetto"])
def test_a_full_disk_is_named_and_left_clean(form):
    command = f'"{FATHOM}" export "{traced_exchange()}" -f {form} -o disk/out'
    result = with_small_disk("16k", f"{command}; echo $?; ls -A disk")
    assert result.stdout == "1\n" and "disk/out: No space left" in result.stderr


@needs_otf2
def test_a_job_with_a_dead_rank_is_exported_as_far_as_it_got():
    export(traced_exchange(ROUNDS, "kill"), "otf2", "archive")
    kinds = Counter((kind, rank) for kind, rank, _ in otf2_events("archive/traces.otf2")[1])
    assert kinds["ENTER", 1] == kinds["LEAVE", 1] and kinds["MPI_SEND", 1] == ROUNDS
    export(traced_exchange(ROUNDS, "kill"), "perfetto", "trace.json")
    assert '"unfinished":true' in Path("trace.json").read_text()


def test_perfetto_has_arrows_waits_and_counters():
    export(traced_exchange(), "perfetto", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    ranks = {event["pid"]: int(event["args"]["name"][5:]) for event in events
             if event["name"] == "process_name" and event["args"]["name"].startswith("rank")}
    calls, starts, ends, counts, waits = ([e for e in events if e["ph"] == ph] for ph in "XsfCb")
    found = Counter((ranks[e["pid"]], short(e["name"])) for e in calls)
    assert found == calls_in(traced_exchange())

    def call_around(point):
        return min((e["dur"], e["name"]) for e in calls
                   if e["tid"] == point["tid"] and 0 < point["ts"] - e["ts"] < e["dur"])[1]

    arrows = Counter()
    for start, end in zip(starts, ends, strict=True):
        assert start["id"] == end["id"] and start["ts"] <= end["ts"]
        assert call_around(start) == "MPI_Send" and call_around(end) in ("MPI_Wait", "MPI_Recv")
        sent = start["args"]
        arrows[ranks[start["pid"]], ranks[end["pid"]], sent["tag"], sent["bytes"]] += 1
    assert arrows == MESSAGES
    assert ("late_sender", 1, "rank 0, main thread") in {
        (e["name"], ranks[e["pid"]], e["args"]["cause"]) for e in waits}

    busy = [e for e in counts if e["name"] == "busy CPUs"]
    area = sum(a["args"]["value"] * (b["ts"] - a["ts"]) / 1e6 for a, b in zip(busy, busy[1:]))
    ((seconds,),) = query("SELECT sum(value) FROM series_point JOIN series s ON s.id = series"
                          " JOIN quantity q ON q.id = quantity"
                          " WHERE q.name = 'cpu_seconds' AND function IS NULL", traced_exchange())
    assert area == pytest.approx(seconds, rel=1e-3)


@needs_browser
@pytest.mark.unsanitized
def test_chromiums_trace_engine_reads_the_perfetto_file():
    export(traced_exchange(), "perfetto", "trace.json")
    result = run("node", BUILD / "web/work/tests/read_trace.js", "trace.json", timeout=600)
    assert result.returncode == 0, result.stderr
    calls = [call for call in json.loads(result.stdout) if call[1] != "transfer"]
    assert Counter((int(process[5:]), short(name)) for process, name, _ in calls) == calls_in(
        traced_exchange())
    assert {short(caller) for _, name, caller in calls if name == "MPI_Send"} == {"round"}


def page_of(profile):
    view(profile)
    page = data_of("page.html")
    return page["timeline"], " ".join(cut for cut in page["cuts"] if "timeline" in cut)


@needs_browser
def test_the_page_has_every_call_of_a_short_trace():
    timeline, cuts = page_of(traced_exchange())
    assert cuts == "" and calls_in(traced_exchange()) == Counter(
        (int(lane["title"][5:]), short(timeline["names"][name]["name"]))
        for lane in timeline["lanes"] for name in lane["name"])
    messages = timeline["messages"]
    assert Counter(zip(messages["from"], messages["to"])) == {
        key[:2]: count for key, count in MESSAGES.items()}
    assert "late_sender" in timeline["waits"]["kind"]


@needs_browser
def test_the_page_sums_the_short_calls_of_a_long_trace():
    profile = traced_exchange(0, "alone")
    timeline, cuts = page_of(profile)
    assert "aggregates" in cuts and "of its 120000 messages: an even sample" in cuts
    messages, waits = timeline["messages"], timeline["waits"]
    assert 20_000 <= len(messages["sent"]) <= 21_000
    late = [wait for wait in zip(waits["lane"], waits["start"], waits["end"], waits["kind"])
            if wait[3] == "late_sender"]
    for lane, _, end, _ in sorted(late, key=lambda wait: wait[1] - wait[2])[:3]:
        assert any(to == lane and abs(sent - end) < 1e-6
                   for to, sent in zip(messages["to"], messages["sent"]))
    assert sum(len(lane["start"]) for lane in timeline["lanes"]) <= 200_000
    assert min(Counter(timeline["messages"]["from"]).values()) > 4000
    for rank, lane in enumerate(timeline["lanes"]):
        assert all(end <= start + 1e-8 for end, start in zip(lane["end"], lane["start"][1:]))
        blocks = zip(lane["start"], lane["end"], lane["name"])
        drawn = sum(end - start for start, end, name in blocks
                    if timeline["names"][name]["name"] == "MPI_Send")
        ((seconds,),) = query("SELECT sum(seconds) FROM site_times"
                              f" WHERE rank = {rank} AND operation = 'MPI_Send'", profile)
        assert drawn == pytest.approx(seconds, rel=0.05)
