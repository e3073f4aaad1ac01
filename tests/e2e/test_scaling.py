"""`fathom scaling`, on profiles that follow Amdahl's law."""

import json

import pytest
from harness import fathom
from made_job import MadeJob
from made_profile import named
from pytest import approx


def amdahl(ranks, grows=False):
    """Rank 0 reads for 0.1 s while the others wait; then all share 3.2 s of work."""
    work = 3.2 if grows else 3.2 / ranks
    job = MadeJob(ranks, seconds=0.1 + work, path=f"{ranks}.fathom")
    job.compute(0, [("main", 1), ("read_input", 10)], cpu=0.1)
    for rank in range(ranks):
        job.compute(rank, [("main", 3), ("solve", 20)], cpu=work)
        job.call(rank, [("main", 2)], "MPI_Bcast", "collective", 0.1 if rank else 0.0)
    return job


def scaling(*arguments):
    result = fathom("scaling", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_speed_up_follows_the_law_and_the_serial_part_is_named():
    paths = [amdahl(ranks).path for ranks in (32, 1, 8, 2)]
    result = scaling(*paths)
    counts = [1, 2, 8, 32]
    speedups = [3.3 / (0.1 + 3.2 / count) for count in counts]
    assert [run["workers"] for run in result["runs"]] == counts
    assert [run["speedup"] for run in result["runs"]] == approx(speedups)
    assert result["runs"][-1]["efficiency"] == approx(speedups[-1] / 32)
    serial = result["functions"][0]
    assert (serial["name"], serial["stops_at"]) == ("read_input", 2)
    assert serial["lost_seconds"] == approx(0.1 - 0.1 / 32)
    assert named(result["functions"], "solve")["stops_at"] is None
    assert (result["sites"][0]["operation"], result["sites"][0]["stops_at"]) == ("MPI_Bcast", 2)
    for flags in [], ["--markdown"]:
        shown = fathom("scaling", *paths, *flags).stdout
        assert "16.50" in shown and "read_input" in shown and "solve" not in shown


def test_weak_scaling_expects_a_constant_time():
    result = scaling("--weak", amdahl(2, grows=True).path, amdahl(8, grows=True).path)
    assert (result["runs"][1]["efficiency"], result["runs"][1]["speedup"]) == approx((1, 4))
    assert [row["stops_at"] for row in result["functions"] + result["sites"]] == [None] * 4


def test_unlike_runs_bring_warnings():
    first, second = amdahl(1), amdahl(4)
    second.db.executescript("UPDATE host SET cpus = 2; UPDATE process SET program = 'other'")
    warnings = " ".join(scaling(first.path, second.path)["warnings"])
    assert all(words in warnings for words in ("machines", "shared 2 CPUs", "programs differ"))


@pytest.mark.parametrize(
    "paths, status, mistake",
    [
        (["1.fathom"], 2, "two profiles or more"),
        (["1.fathom", "1.fathom"], 1, "the same number of ranks"),
        (["1.fathom", "missing"], 1, "cannot read missing"),
        (["1.fathom", "2.fathom"], 1, "2.fathom is incomplete"),
    ],
)
def test_runs_that_show_no_scaling_are_refused(paths, status, mistake):
    amdahl(1)
    amdahl(2).db.execute("UPDATE run SET complete = 0")
    result = fathom("scaling", *paths)
    assert (result.returncode, result.stdout) == (status, "") and mistake in result.stderr
