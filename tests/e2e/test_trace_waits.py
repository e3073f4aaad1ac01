"""Planted delays are found at their lines and with their sizes, whatever the clocks say."""

import shutil

import pytest

from harness import BUILD, report, run
from launchers import (LAUNCHERS, SCRIPTS, job_environment, needs, needs_hosts,  # noqa: F401
                       notes_in, over_two_hosts, with_each_mpi)
from running import query
from tracing import (SOURCES, alter, assert_found, assert_requests_are_matched, calls_in_profile,
                     compiled, line_marked, planted, trace_job, unmatched)

DELAYS = {
    "recv": "late_sender",
    "wait": "late_sender",
    "probe": "late_sender",
    "ssend": "late_receiver",
    "issend": "late_receiver",
    "barrier": "wait_at_barrier",
    "allreduce": "wait_at_collective",
    "ibcast": "wait_at_collective",
}
UNSAMPLED = "--trace", "--sample-rate=0"
# Clocks are aligned no better than the quickest message, which may wait for a CPU for some 10 ms.
LONG_DELAYS = "-DDELAY_MS=300"


def assert_all_delays_are_found(output, profile, late):
    for name, kind in DELAYS.items():
        assert_found(profile, kind, planted(output, name), ranks=[late])
    assert unmatched(profile) == [0, 0, 0]
    assert (profile["trace"]["messages"], profile["trace"]["misaligned_messages"]) == (5, 0)
    assert profile["trace"]["calls"] == calls_in_profile()


def skew(rank, seconds, drift):
    """Sets the clock of a rank's host wrong, with no hint of that in its time of day."""
    there = f"SELECT id FROM process WHERE host = (SELECT host FROM process WHERE rank = {rank})"
    ns = int(seconds * 1e9)
    alter(f"UPDATE trace SET origin_ns = origin_ns + {ns}, end_ns = end_ns + {ns},"
          f" ns_per_tick = ns_per_tick * {1 + drift} WHERE process IN ({there})",
          f"UPDATE process SET init_end_ns = init_end_ns + {ns} WHERE id IN ({there})")


def exchange(mpi, way, **options):
    return trace_job([*LAUNCHERS[mpi], "-n", 2], compiled(f"mpicc.{mpi}", "messages"), way,
                     **options)


@pytest.mark.parametrize("mpi, form", [pytest.param("openmpi", "around", marks=needs("openmpi")),
                                       pytest.param("mpich", "before", marks=needs("mpich"))])
def test_delays_in_mpi(mpi, form):
    output, profile = trace_job([*LAUNCHERS[mpi], "-n", 3], compiled(f"mpicc.{mpi}", "delays"),
                                form=form, flags=UNSAMPLED)
    assert_all_delays_are_found(output, profile, late=2)


@needs_hosts
@needs("mpich")
def test_delays_across_hosts_with_skewed_clocks():
    program = compiled("mpicc.mpich", "delays", LONG_DELAYS)
    output, profile = trace_job(over_two_hosts(), program, flags=UNSAMPLED)
    assert query("SELECT count(DISTINCT host) FROM process WHERE rank >= 0") == [(2,)]
    assert_all_delays_are_found(output, profile, late=3)
    shutil.copy("run.fathom", "true.fathom")
    for seconds, drift in (3600, 0), (-2.5, 2e-4), (0.09, 0), (-0.09, -1e-4):
        shutil.copy("true.fathom", "run.fathom")
        skew(3, seconds, drift)
        assert_all_delays_are_found(output, report("run.fathom"), late=3)


@needs_hosts
@needs("mpich")
@pytest.mark.skipif(run("unshare", "-rTf", "true").returncode != 0, reason="no time namespaces")
def test_delays_across_hosts_that_booted_at_different_times():
    launcher = [SOURCES / "ssh" if word == SCRIPTS / "ssh" else word for word in over_two_hosts()]
    output, profile = trace_job(launcher, compiled("mpicc.mpich", "delays"), flags=UNSAMPLED)
    assert query("SELECT max(origin_ns) - min(origin_ns) FROM trace WHERE process")[0][0] > 900e9
    assert_all_delays_are_found(output, profile, late=3)


@needs_hosts
@needs("mpich")
@pytest.mark.parametrize("way, kind, seconds", [
    ("bcast", "wait_at_collective", 0.008), ("ssend", "late_receiver", 0.008),
    ("probe", "late_sender", 0.08),
])
def test_a_wait_is_found_where_little_bounds_the_clocks(way, kind, seconds):
    output, _ = trace_job(over_two_hosts(2), compiled("mpicc.mpich", "messages", LONG_DELAYS), way,
                          flags=UNSAMPLED)
    skew(1, seconds, 0)
    assert_found(report("run.fathom"), kind, planted(output, way), ranks=[1])


@needs_hosts
@needs("mpich")
def test_no_message_arrives_before_it_is_sent():
    trace_job(over_two_hosts(2), compiled("mpicc.mpich", "messages"), "play")
    shutil.copy("run.fathom", "true.fathom")
    # The last is more drift than any line is fitted to.
    for drift in 5e-4, -5e-4, 0.02:
        shutil.copy("true.fathom", "run.fathom")
        skew(1, 17, drift)
        trace = report("run.fathom")["trace"]
        assert (trace["messages"], trace["misaligned_messages"]) == (200, 0)


@with_each_mpi
def test_every_form_of_message_is_matched(mpi):
    _, profile = exchange(mpi, "forms")
    assert (profile["trace"]["messages"], unmatched(profile)) == (16, [0, 0, 0])


@needs("mpich")
@pytest.mark.parametrize("way", ["order", "copy"])
def test_messages_match_by_posting_order_and_communicator(way):
    output, profile = exchange("mpich", way)
    assert_found(profile, "late_sender", planted(output, way), ranks=[0])


@with_each_mpi
def test_messages_match_however_requests_end_and_communicators_are_made(mpi):
    program = compiled(f"mpicc.{mpi}", "requests")
    assert_requests_are_matched(*trace_job([*LAUNCHERS[mpi], "-n", 2], program, flags=UNSAMPLED))


@needs("openmpi")
def test_ranks_that_are_late_on_different_lines_each_get_their_own():
    _, profile = trace_job([*LAUNCHERS["openmpi"], "-n", 4], compiled("mpicc.openmpi", "two_late"))
    causes = [([rank], line_marked("two_late.c", f"rank {rank}")) for rank in (1, 2)]
    line = line_marked("two_late.c", "all meet")
    assert sorted((f["ranks"], f["cause_line"]) for f in profile["findings"]
                  if (f["kind"], f["line"]) == ("wait_at_barrier", line)) == causes


@needs("mpich")
def test_a_pause_on_one_side_leaves_a_gap_and_no_false_match():
    output, profile = exchange("mpich", "pause")
    assert (profile["trace"]["messages"], unmatched(profile)) == (1, [0, 3, 0])
    assert_found(profile, "late_sender", planted(output, "pause"), ranks=[0])


@needs("mpich")
def test_a_dead_rank_leaves_a_trace_up_to_there():
    _, profile = exchange("mpich", "die", fails=True)
    assert not profile["complete"]
    assert (profile["trace"]["messages"], unmatched(profile)) == (20, [1, 0, 0])
    assert profile["trace"]["calls"] == calls_in_profile()
    assert any("(sends: 1, receives: 0" in note for note in notes_in(profile))


@pytest.mark.parametrize("compiler", ["gcc", "clang-14"])
def test_delays_among_threads(compiler, monkeypatch):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    output, profile = trace_job([], compiled(compiler, "threads", "-fopenmp"), flags=UNSAMPLED)
    line, _, seconds = planted(output, "lock")
    assert_found(profile, "lock_contention", (line, line_marked("threads.c", "taken"), seconds),
                 threads=[1])
    assert_found(profile, "wait_at_barrier", planted(output, "barrier"), threads=[1])
    line, seconds = line_marked("threads.c", "ends late"), planted(output, "end")[2]
    assert_found(profile, "wait_at_barrier", (line, None, seconds), threads=[1])
    assert (profile["trace"]["calls"], unmatched(profile)) == (calls_in_profile(), [0, 0, 0])


@pytest.mark.skipif(not shutil.which("oshcc"), reason="OpenSHMEM is not installed")
def test_delays_among_pes(monkeypatch):
    monkeypatch.setenv("OMPI_MCA_osc", "^rdma")
    output, profile = trace_job(["oshrun", "--oversubscribe", "-n", 2], compiled("oshcc", "pes"),
                                flags=UNSAMPLED)
    assert_found(profile, "wait_at_barrier", planted(output, "barrier"), ranks=[1])
    line, _, seconds = planted(output, "lock")
    assert_found(profile, "lock_contention", (line, line_marked("pes.c", "taken"), seconds),
                 ranks=[1])


@needs("mpich")
def test_ppwrun_traces():
    program = compiled("mpicc.mpich", "messages")
    result = run(BUILD / "bin/ppwrun", "--trace", "--output=run.fathom", *LAUNCHERS["mpich"], "-n",
                 2, program, "order")
    assert result.returncode == 0, result.stderr
    assert "Late sender" in result.stderr


@with_each_mpi
def test_waits_on_a_window(mpi):
    output, profile = trace_job([*LAUNCHERS[mpi], "-n", 2], compiled(f"mpicc.{mpi}", "windows"),
                                flags=UNSAMPLED)
    assert_found(profile, "wait_at_barrier", planted(output, "fence"), ranks=[1])
    line, _, seconds = planted(output, "lock")
    assert_found(profile, "lock_contention", (line, line_marked("windows.c", "taken"), seconds),
                 ranks=[1])
