"""Regions of a parallel job are summed over ranks, and kept for each."""

from harness import report, run
from launchers import job_environment  # noqa: F401
from launchers import (LAUNCHERS, in_each_form, job, measuring, needs, needs_hosts, over_two_hosts)
from marking import by_label, count, marked
from running import needs_translator

pytestmark = [needs("mpich"), needs_translator]


def check_job(form, launcher, ranks):
    fathom = measuring("-e", "page-faults", mode="exact")
    result = run(*job(form, launcher, fathom, marked(), "openmp"))
    assert result.returncode == 0, result.stderr
    profile = report("run.fathom")
    share = by_label(profile)["share"]
    assert (share["calls"], count(share)) == (3 * ranks, 600 * ranks)
    assert sorted((process["rank"], count(process)) for process in share["processes"]) == [
        (rank, 600) for rank in range(ranks)]
    assert (count(share, "page-faults") is None) == (count(profile, "page-faults") is None)


@in_each_form
def test_on_one_host(form):
    check_job(form, [*LAUNCHERS["mpich"], "-n", 2], 2)


@needs_hosts
def test_the_parts_of_two_hosts_are_merged():
    check_job("around", over_two_hosts(2), 2)
