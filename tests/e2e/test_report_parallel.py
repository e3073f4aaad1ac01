"""The analyses of parallel runs, on profiles whose times are known."""

import random
import sqlite3

import pytest
from harness import BUILD, fathom, report
from made_job import MadeJob
from made_profile import assert_fits_one_screen, named, table, text
from pytest import approx

WORK = [("main", 10), ("work", 30)]
EXTRA = [("main", 11), ("edges", 40)]
SUM = [("main", 12), ("total", 50)]
FETCH = [("main", 9), ("fetch", 20)]
PARALLEL_TABLES = (
    "sites site_times workers classes operations activities operation_tree uneven_lines transfers"
).split()


def tour(ranks=32, late=(0, 31), **extra):
    """Of two seconds, all work for 0.5 and get for 0.4; the late ones spend 1 that others wait."""
    job = MadeJob(ranks)
    for rank in range(ranks):
        job.compute(rank, WORK, cpu=0.5)
        site = job.call(rank, FETCH, "MPI_Get", "get", 0.4, calls=ranks, received=100 * ranks)
        for peer in range(ranks):
            job.transfer(rank, peer, site, 100 + peer)
        if rank in late:
            job.compute(rank, EXTRA, **(extra or dict(cpu=1.0)))
        job.call(rank, SUM, "MPI_Allreduce", "collective", 0.1 if rank in late else 1.1, 10, 8, 8)
    return job


def imbalances(path):
    return [each for each in report(path)["findings"] if each["kind"] == "load_imbalance"]


def test_the_tour_reaches_its_conclusion():
    path = tour().path
    first, second = report(path)["findings"]
    assert (first["kind"], first["ranks"]) == ("load_imbalance", [0, 31])
    assert (first["file"], first["line"], first["seconds"]) == ("/src/a.c", 50, approx(30))
    assert (first["cause_function"], first["cause_line"]) == ("edges", 40)
    # Even work would take a 32nd of the waits off each rank's two seconds.
    assert (first["at_stake_seconds"], first["speedup"]) == approx((33.2, 2 / (2 - 30 / 32)))
    assert (second["kind"], second["line"]) == ("all_to_all", 20)
    assert (second["at_stake_seconds"], second["seconds"]) == approx((12.8, 6.4))
    summary = text(path, "--summary")
    assert_fits_one_screen(summary)
    assert "efficiency 28%: load balance 38%, communication efficiency 75%" in summary
    assert "ranks 0 and 31 are late" in summary and "a.c:40" in summary


def exchanging(calls, size, preempted=0.0):
    """Two ranks that each spend 1.2 of their 2 seconds in one send."""
    job = MadeJob(2)
    for rank in 0, 1:
        job.compute(rank, WORK, cpu=0.8 - preempted, preempted=preempted)
        job.compute(rank, FETCH, asleep=1.2)
        job.call(rank, FETCH, "MPI_Send", "send", 1.2, calls=calls, sent=calls * size)
    return report(job.path)["findings"]


@pytest.mark.parametrize("calls, size, advice", [
    (200000, 8, "pack the data"), (1000, 4 << 20, "Move less data"),
    (100, 8, "wait for each other"),
])
def test_balanced_communication_has_a_finding(calls, size, advice):
    (finding,) = exchanging(calls, size)
    assert (finding["kind"], finding["line"]) == ("communication", 20)
    assert finding["at_stake_seconds"] == approx(2.4, rel=0.02)
    assert finding["speedup"] == approx(2 / (2 - finding["seconds"] / 2))
    assert f"{2 * calls} calls of MPI_Send" in finding["message"] and advice in finding["advice"]


def test_waiting_for_a_rank_that_has_no_cpu_is_no_finding():
    assert exchanging(100, 8, preempted=0.7) == []


def test_each_table_divides_all_of_the_time():
    result = report(tour().path)
    classes = {row["name"]: row["seconds"] for row in result["classes"]}
    assert classes == approx(dict(collective=33.2, computation=18, get=12.8))
    for key in "classes", "activities":
        assert sum(row["share"] for row in result[key]) == approx(1)
    assert named(result["activities"], "edges")["seconds_by_rank"] == [1] + [0] * 30 + [1]
    assert result["metrics"]["load_balance"]["value"] == approx(18 / 32 / 1.5)
    assert result["metrics"]["communication_efficiency"]["value"] == approx(1.5 / 2)
    assert result["metrics"]["parallel_efficiency"]["value"] == approx(18 / 64)
    assert [(row["depth"], row["name"], row["seconds"]) for row in result["operation_tree"]] == [
        (0, "main", approx(64)),
        (1, "total", approx(33.2)),
        (2, "MPI_Allreduce", approx(33.2)),
        (1, "work", approx(16)),
        (1, "fetch", approx(12.8)),
        (2, "MPI_Get", approx(12.8)),
        (1, "edges", approx(2)),
    ]
    lines = [(row["line"], row["gain_seconds"], row["late"]) for row in result["uneven_lines"]]
    assert sorted(lines) == [(40, approx(30 / 32), [0, 31]), (50, approx(30 / 32), [0, 31])]


def test_sites_agree_in_json_csv_and_sql():
    job = tour(4, late=[2])
    job.call(1, [("main", 13), ("total", 50)], "MPI_Allreduce", "collective", 0.001, sent=5)
    site = report(job.path)["sites"][0]
    assert (site["operation"], site["class"], site["line"]) == ("MPI_Allreduce", "collective", 50)
    assert (site["calls"], site["bytes"], site["seconds"]) == (41, 69, approx(3.401))
    assert (site["min_seconds"], site["max_seconds"]) == approx((0.001, 0.11))
    assert site["seconds_by_rank"] == approx([1.1, 1.101, 0.1, 1.1])
    assert (site["calls_by_rank"], site["bytes_by_rank"]) == ([10, 11, 10, 10], [16, 21, 16, 16])
    assert table(job.path, "sites")[0]["calls"] == "41"
    assert [row["calls"] for row in table(job.path, "site_times")[:4]] == ["10", "11", "10", "10"]

    job.db.executescript((BUILD / "src/profile/views.sql").read_text())
    query = job.db.execute
    row = query("SELECT calls, bytes, seconds FROM sites WHERE line = 50").fetchall()
    assert row == [(41, 69, approx(3.401))]
    assert query("SELECT sum(bytes) FROM transfers WHERE from_rank = 3").fetchone() == (4 * 103,)


def test_the_bytes_of_a_get_flow_to_its_caller():
    job = MadeJob(3)
    job.transfer(0, 1, job.call(0, FETCH, "MPI_Get", "get", 0.1), 7)
    job.transfer(1, 0, job.call(1, SUM, "MPI_Send", "send", 0.1), 10)
    job.transfer(1, 2, job.call(1, SUM, "MPI_Send", "send", 0.1), 0)
    assert report(job.path)["matrix"]["bytes"] == [[None] * 3, [17, None, 0], [None] * 3]
    assert "17" in text(job.path, "--matrix")


def test_a_site_is_under_each_of_its_callers():
    job = MadeJob(2)
    for caller, seconds in ("first", 0.25), ("second", 0.5):
        job.call(0, [("main", 1), (caller, 2), ("total", 50)], "MPI_Barrier", "barrier", seconds)
    tree = report(job.path)["operation_tree"]
    barriers = [row for row in tree if row["name"] == "MPI_Barrier"]
    callers = [tree[tree[row["parent"]]["parent"]]["name"] for row in barriers]
    assert (callers, [row["seconds"] for row in barriers]) == (["second", "first"], [0.5, 0.25])
    assert "most 0.250 s" in text(job.path, "--by-rank", "first/total/MPI_Barrier")


@pytest.mark.parametrize(
    "row, least, most",
    [
        ("collective", 0.1, 1.1),
        ("computation", 0.5, 1.5),
        ("MPI_Get", 0.4, 0.4),
        ("a.c:50", 0.1, 1.1),
        ("/src/a.c:40", 0, 1),
        ("edges", 0, 1),
        ("main/total", 0.1, 1.1),
    ],
)
def test_any_row_is_broken_down(row, least, most):
    lines = text(tour(4, late=[1]).path, "--by-rank", row).splitlines()
    assert [line.split()[0] for line in lines[1:6]] == ["rank", "0", "1", "2", "3"]
    assert f"least {least:.3f} s" in lines[6] and f"most {most:.3f} s" in lines[6]


def test_an_unknown_row_is_named():
    result = fathom("report", tour(4).path, "--by-rank", "MPI_Alreduce")
    assert result.returncode == 1 and "nearest: MPI_Allreduce" in result.stderr


def test_a_rank_that_sleeps_is_late():
    (finding,) = imbalances(tour(8, late=[3], asleep=1.0).path)
    assert (finding["ranks"], finding["cause_line"]) == ([3], 40)
    assert "asleep" in finding["message"]


def test_a_rank_that_was_only_preempted_is_not_blamed():
    assert imbalances(tour(8, late=[3], preempted=1.0).path) == []


def test_a_rank_with_few_samples_is_named_beside_one_that_has_enough_there():
    job = MadeJob(4, seconds=1)
    for rank, cpu in (0, 0.1), (3, 0.03):
        job.compute(rank, EXTRA, cpu, preempted=0.9 - cpu)
    for rank, wait in enumerate([0.1, 1, 1, 0.1]):
        job.call(rank, SUM, "MPI_Barrier", "barrier", wait)
    assert [finding["ranks"] for finding in imbalances(job.path)] == [[0, 3]]


@pytest.mark.parametrize("preempted", [0.1, 0.5, 0.7])
def test_a_rank_with_the_same_extra_work_is_named_though_it_had_more_of_a_cpu(preempted):
    job = MadeJob(32, seconds=4)
    for rank in range(32):
        cpu, lost = {0: (0.45, 3.4), 31: (0.45, preempted)}.get(rank, (0.025, 0.1))
        job.compute(rank, EXTRA, cpu, preempted=lost)
        job.call(rank, SUM, "MPI_Barrier", "barrier", 4 - cpu - lost)
    assert [finding["ranks"] for finding in imbalances(job.path)] == [[0, 31]]


@pytest.mark.parametrize("seed", range(5))
def test_the_noise_of_sampling_blames_nobody(seed):
    chance = random.Random(seed)
    job = MadeJob(16)
    for rank in range(16):
        wait = chance.uniform(0.1, 0.9)
        for line in range(30, 40):
            cpu = 0.01 * sum(chance.random() < 0.1 for _ in range(100))
            job.compute(rank, [("main", 10), ("work", line)], cpu, preempted=(1 - wait) / 10)
        job.call(rank, SUM, "MPI_Barrier", "barrier", wait)
    assert imbalances(job.path) == []


@pytest.mark.parametrize("lines, is_found", [(2, True), (8, False)])
def test_one_line_among_many_must_stand_out_further_than_one_among_few(lines, is_found):
    """28 samples against 9 are 3.2 standard errors, which one line in 1,400 has by chance."""
    job = MadeJob(2, seconds=3)
    work = [[first] + [0.14] * (lines - 1) for first in (0.09, 0.28)]
    for rank, wait in enumerate([0.4, 0.1]):
        for line, cpu in enumerate(work[rank], 30):
            job.compute(rank, [("main", 10), ("work", line)], cpu,
                        preempted=(3 - wait - sum(work[rank])) / lines)
        job.call(rank, SUM, "MPI_Barrier", "barrier", wait)
    assert bool(imbalances(job.path)) == is_found


def test_a_root_that_calls_from_another_line_is_found():
    job = MadeJob(4)
    job.compute(0, EXTRA, cpu=1.9)
    job.call(0, [("main", 20)], "MPI_Bcast", "collective", 0.1)
    for rank in 1, 2, 3:
        job.call(rank, [("main", 22)], "MPI_Bcast", "collective", 2.0)
    (finding,) = imbalances(job.path)
    assert (finding["ranks"], finding["line"], finding["cause_line"]) == ([0], 22, 40)


def test_a_sender_that_never_waits_is_found():
    job = MadeJob(2)
    job.compute(0, EXTRA, cpu=1.9)
    job.call(0, [("main", 20)], "MPI_Send", "send", 0.1)
    job.call(1, [("main", 22)], "MPI_Recv", "receive", 2.0)
    (finding,) = imbalances(job.path)
    assert (finding["ranks"], finding["line"], finding["cause_line"]) == ([0], 22, 40)


def test_a_late_thread_is_named_and_idle_time_is_no_computation():
    job = MadeJob(ranks=0, threads=4)
    job.compute(0, [("main", 5)], cpu=0.5)
    for thread, seconds in enumerate([0.25, 0.25, 1.5, 0.25]):
        job.compute(thread, WORK, cpu=seconds)
        job.call(thread, [("main", 10)], "omp parallel", "parallel", 1.5)
        job.call(thread, [("main", 10)], "omp barrier", "barrier", 1.5 - seconds)
    result = report(job.path)
    (finding,) = result["findings"]
    assert (finding["threads"], finding["ranks"], finding["cause_line"]) == ([2], [], 30)
    assert named(result["classes"], "idle")["seconds_by_thread"] == [0, 0.5, 0.5, 0.5]
    assert result["metrics"]["parallel_efficiency"]["value"] == approx(2.75 / 8)


def test_threads_do_the_same_work_though_their_callers_differ():
    job = MadeJob(ranks=0, threads=2)
    job.compute(0, [("main", 10), ("body", 11)], cpu=1, preempted=1)
    job.compute(1, [("body", 11)], cpu=1)
    for thread in 0, 1:
        job.call(thread, [("body", 10)], "omp parallel", "parallel", 2.0)
        job.call(thread, [("body", 10)], "omp barrier", "barrier", thread)
    result = report(job.path)
    assert result["findings"] == []
    tree = [(row["depth"], row["name"], row["seconds"]) for row in result["operation_tree"]]
    assert tree == [(0, "main", 4), (1, "body", 4), (2, "omp barrier", 1)]


def test_a_missing_rank_is_absent_and_not_idle():
    job = MadeJob(3)
    job.db.execute("UPDATE process SET rank = 3 WHERE rank = 2")
    for worker in range(3):
        job.call(worker, SUM, "MPI_Barrier", "barrier", 1.0)
    result = report(job.path)
    assert result["sites"][0]["seconds_by_rank"] == [1, 1, None, 1]
    assert result["sites"][0]["calls_by_rank"] == [1, 1, None, 1]
    assert result["metrics"]["load_balance"] == dict(value=1, source="kernel", partial=True)


def test_a_serial_run_says_why_it_has_none_of_this():
    path = MadeJob(0).path
    assert "no call of MPI" in report(path)["metrics"]["load_balance"]["reason"]
    shown = text(path, "--operations", "--balance", "--matrix")
    assert all(words in shown for words in ("No operations", "No uneven lines", "No matrix"))
    assert "No operations" not in text(path)


def test_a_large_job_keeps_lists_for_the_rows_that_matter():
    job = MadeJob(300)
    for rank in range(300):
        job.call(rank, SUM, "MPI_Barrier", "barrier", 1.0)
        job.transfer(rank, (rank + 1) % 300, job.call(rank, FETCH, "MPI_Send", "send", 1e-6), 8)
    result = report(job.path)
    assert [len(site["seconds_by_rank"]) for site in result["sites"]] == [300, 300]
    assert len(named(result["operation_tree"], "MPI_Barrier")["seconds_by_rank"]) == 300
    assert named(result["operation_tree"], "MPI_Send")["seconds_by_rank"] is None
    assert "flops" in result["counts"] and "flops" not in result["processes"][0]["counts"]
    assert result["matrix"]["ranks_per_block"] == 3
    assert sum(filter(None, sum(result["matrix"]["bytes"], []))) == 300 * 8
    assert len(text(job.path, "--by-rank", "barrier").splitlines()) < 20


def test_names_stay_text():
    name = "=1+\x1b[2J\n"
    job = tour(8, late=[0])
    job.db.executescript("UPDATE site SET class = 'barrier'")
    for change in "site SET operation", "function SET name", "file SET path":
        job.db.execute(f"UPDATE {change} = ?", [name])
    for flags in ["--all"], ["--summary"], ["--by-thread", name]:
        assert text(job.path, *flags).replace("\n", "").isprintable()
    for each in PARALLEL_TABLES:
        rows = table(job.path, each)
        assert rows and not any(cell.startswith("=") for row in rows for cell in row.values())


def test_random_values_never_crash_the_analyses():
    values = [None, -1, 0, 1, 2, 5000, 2**31 - 1, 2**63 - 1, -(2**63), "text"]
    chance = random.Random(5)
    original = tour(8, late=[0])
    columns = original.db.execute(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.name IN"
        " ('site', 'site_time', 'transfer', 'process', 'thread', 'context_time') AND c.name != 'id'"
    ).fetchall()
    for _ in range(25):
        copy = sqlite3.connect("changed.fathom", isolation_level=None)
        copy.execute("PRAGMA synchronous = OFF")
        original.db.backup(copy)
        for name, column in chance.sample(columns, 3):
            change = f"UPDATE OR IGNORE {name} SET {column} = ? WHERE rowid % ? = 0"
            copy.execute(change, [chance.choice(values), chance.choice([1, 3])])
        copy.close()
        for flags in [], ["--json"], ["--by-rank", "get"]:
            result = fathom("report", "changed.fathom", *flags, timeout=30)
            assert (result.returncode, len(result.stderr.splitlines())) in [(0, 0), (1, 1)]
