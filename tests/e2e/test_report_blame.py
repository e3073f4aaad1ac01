"""Who is named as late, and who is not, on profiles whose times are known."""

import pytest
from harness import report
from made_job import MadeJob
from made_profile import text
from pytest import approx

WORK = [("main", 10), ("work", 30)]
RECEIVE, MEET = [("main", 15)], [("main", 17)]


def blames(result):
    return sorted((f["line"], f["ranks"], f["cause_line"]) for f in result["findings"]
                  if f["kind"] == "load_imbalance")


def late_at(result, line):
    (row,) = [row for row in result["uneven_lines"] if row["waits"] and row["line"] == line]
    return row["late"]


def send_to_next(job, rank, line):
    job.transfer(rank, rank + 1, job.call(rank, [("main", line)], "MPI_Send", "send", 1e-5), 8)


def pairs(delays, **run):
    """Each even rank sends to the next. `delays` has the line and seconds of a rank's sleep."""
    job = MadeJob(8, **run)
    for rank in range(8):
        if rank in delays and run.get("sample_period_ns", 1):
            job.compute(rank, [("main", delays[rank][0])], asleep=delays[rank][1])
        if rank % 2:
            job.call(rank, RECEIVE, "MPI_Recv", "receive", delays.get(rank - 1, (0, 1e-4))[1])
        else:
            send_to_next(job, rank, 13)
    return job


def test_only_the_partner_of_a_waiting_rank_is_late():
    """Rank 1 has as much extra time, and waits least, but nobody waits for it."""
    job = pairs({4: (12, 1.5), 1: (11, 1.5)})
    result = report(job.path)
    assert (blames(result), late_at(result, 15)) == ([(15, [4], 12)], [4])
    assert result["findings"][0]["seconds"] == approx(1.5)
    assert "waiting for: rank 4" in text(job.path, "--balance")


def test_without_samples_a_message_blames_nobody():
    job = pairs({4: (12, 1.5)}, sample_period_ns=None)
    assert late_at(report(job.path), 15) == []
    assert "waiting most: rank 5" in text(job.path, "--balance")


def test_senders_that_are_late_on_different_lines_each_get_their_own():
    result = report(pairs({0: (12, 1.0), 2: (11, 0.3), 4: (12, 1.5)}).path)
    assert blames(result) == [(15, [0, 4], 12), (15, [2], 11)]
    assert [finding["seconds"] for finding in result["findings"]] == approx([2.5, 0.3])
    assert late_at(result, 15) == [0, 2, 4]


def test_lines_with_one_caller_each_are_judged():
    job = MadeJob(4)
    for sender, line in (0, 20), (2, 30):
        job.compute(sender, [("main", line)], cpu=1.0)
        send_to_next(job, sender, line + 1)
        job.call(sender + 1, [("main", line + 2)], "MPI_Recv", "receive", 1.0)
    assert blames(report(job.path)) == [(22, [0], 20), (32, [2], 30)]


@pytest.mark.parametrize("how", ["cpu", "asleep"])
def test_ranks_that_are_late_for_one_barrier_each_get_their_own_line(how):
    job = MadeJob(8)
    causes = {1: (11, 1.0), 4: (12, 0.8), 6: (12, 0.8), 7: (14, 0.9)}
    for rank in range(8):
        line, seconds = causes.get(rank, (0, 0))
        job.compute(rank, WORK, cpu=0.5)
        if line:
            job.compute(rank, [("main", line)], **{how: seconds})
        job.call(rank, MEET, "MPI_Barrier", "barrier", 1.0 - seconds)
    result = report(job.path)
    assert blames(result) == [(17, [1], 11), (17, [4, 6], 12), (17, [7], 14)]
    assert sum(finding["seconds"] for finding in result["findings"]) == approx(4 * 1.0)
    assert late_at(result, 17) == [1, 4, 6, 7]


def test_members_of_another_communicator_are_not_late():
    job = MadeJob(4, sample_period_ns=None)
    for rank, wait in enumerate([0.001, 0.001, 1.0, 0.001]):
        job.call(rank, MEET, "MPI_Allreduce", "collective", wait)
        members = job.intern("communicator", members="2-3" if rank > 1 else "0-1")
        job.db.execute("UPDATE site_time SET communicator = ? WHERE thread = ?",
                       [members, job.workers[rank]])
    result = report(job.path)
    assert (blames(result), late_at(result, 17)) == ([(17, [3], None)], [3])


def test_those_who_give_to_a_root_are_not_all_late():
    job = MadeJob(4)
    for rank in range(4):
        job.compute(rank, WORK, cpu=0.5, preempted=1.0 * (rank == 2))
        job.call(rank, MEET, "MPI_Reduce", "collective", 0.001 if rank else 1.0)
    assert late_at(report(job.path), 17) == []


def two_threads(cpu, preempted):
    job = MadeJob(ranks=0, threads=2)
    for thread in 0, 1:
        job.compute(thread, WORK, cpu=cpu[thread], preempted=preempted[thread])
        job.call(thread, MEET, "omp parallel", "parallel", 2.0)
        job.call(thread, MEET, "omp barrier", "barrier", 2 - cpu[thread] - preempted[thread])
    return job.path


def test_being_preempted_is_not_imbalance():
    path = two_threads(cpu=(1.2, 1.2), preempted=(0.8, 0))
    result = report(path)
    assert result["metrics"]["load_balance"] == dict(value=1, source="kernel", estimate=True)
    assert result["metrics"]["communication_efficiency"]["value"] == approx(1)
    assert [worker["preempted_seconds"] for worker in result["workers"]] == approx([0.8, 0])
    assert "Preempted" in text(path, "--summary") and "were preempted" in text(path, "--balance")


def test_preemption_after_a_threads_last_sample_is_left_out_too():
    job = MadeJob(2)
    for rank, lost in enumerate([1.0, 1.5]):
        job.compute(rank, WORK, cpu=0.5, preempted=1.0)
        job.time(job.workers[rank], [], off=lost - 1.0)
        job.call(rank, MEET, "MPI_Barrier", "barrier", 1.5 - lost)
    assert report(job.path)["metrics"]["load_balance"]["value"] == approx(1)


def test_preemption_does_not_hide_imbalance():
    metrics = report(two_threads(cpu=(2, 1), preempted=(0, 1)))["metrics"]
    for name in "load_balance", "parallel_efficiency":
        assert metrics[name]["value"] == approx(0.75)


@pytest.mark.parametrize("library, workers", [
    ("libopen-pal.so.40", 2), ("libpmix.so.2", 2), ("libmpi_nvidia.so.12", 2),
    ("libopenblas.so.0", 4),
])
def test_a_runtimes_busy_helper_threads_are_no_workers(library, workers):
    job = MadeJob(2, threads=2)
    stack = []
    for path in "/lib/libc.so.6", f"/opt/lib/{library}", "/lib/libc.so.6":
        function = job.intern("function", module=job.intern("module", path=path), name="f")
        stack.append(job.intern("location", function=function, spinning=0))
    for main in 0, 2:
        job.compute(main, WORK, cpu=0.1)
        job.call(main, MEET, "MPI_Barrier", "barrier", 1.9)
        job.time(job.workers[main + 1], stack, cpu=1.0)
    assert len(report(job.path)["workers"]) == workers
