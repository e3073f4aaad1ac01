"""Hardware counts of regions, on a real kernel with an emulated PMU."""

import json

import pytest

import vm
from marking import by_label, count

pytestmark = pytest.mark.unsanitized  # the guest has a build of its own

CALLS, TURNS = 200, 50_000
LOOP = 2 * TURNS
PROGRAM = f"./counted {CALLS} {TURNS}"


def clones(number):
    """The PMU ignores config2, so these are more ways to count instructions."""
    return [f"armv8_pmuv3/event=8,config2={each}/" for each in range(1, number + 1)]


SCRIPT = f"""
echo 0 >/proc/sys/kernel/perf_user_access
measure by_call {PROGRAM} >by_call.txt
echo 1 >/proc/sys/kernel/perf_user_access
measure in_place {PROGRAM} >in_place.txt
measure crowded -e {",".join(clones(3))} {PROGRAM}
measure shared -e {",".join(clones(10))} ./counted {CALLS} {25 * TURNS} >shared.txt
perf stat -a -o /dev/null -e {",".join(["r08:D"] * 6)},cycles:D \\
    sh -c '. ./prelude.sh; measure busy ./counted 2 10 >busy.txt'
{PROGRAM} >linked.txt 2>/dev/null
fathom report counted.fathom --json >linked.json
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    machine = vm.Guest(tmp_path_factory.mktemp("guest"))
    prefix = machine.folder / "fathom"
    machine.build("regions/counted.c", "-pthread", f"-I{prefix}/include", f"-L{prefix}/lib",
                  f"-Wl,-rpath,{prefix}/lib", "-lfathom")
    machine.run(SCRIPT)
    return machine


def regions_of(guest, name):
    return by_label(json.loads((guest.folder / f"{name}.json").read_text()))


def printed(guest, name):
    return [int(word) for word in (guest.folder / f"{name}.txt").read_text().split()]


@pytest.mark.parametrize("name", ["by_call", "in_place", "crowded", "linked"])
def test_counts_are_the_loops_and_a_little_of_ours(guest, name):
    regions = regions_of(guest, name)
    most_of_ours = 300 + 50 * (5 if name == "crowded" else 2)  # by the number of events
    for label in "main", "thread":
        region = regions[label]
        assert region["counts"]["instructions"]["source"] == "hardware"
        assert not region["counts"]["instructions"].get("estimate")
        assert LOOP <= count(region, "instructions") / CALLS < LOOP + most_of_ours
        assert region["cpu_seconds"] <= region["wall_seconds"]
    assert 0 < count(regions["empty"], "instructions") / (2 * CALLS) < most_of_ours


def test_counters_are_read_in_user_space_where_that_is_allowed(guest):
    (by_call, many_reads), (in_place, few_reads) = (
        printed(guest, name) for name in ("by_call", "in_place"))
    # A sample may be taken between the readings.
    assert all(LOOP < counted < LOOP * 1.02 for counted in (in_place, by_call))
    assert few_reads < 100 and many_reads > 8 * CALLS


def test_events_that_take_turns_are_estimates(guest):
    for name in clones(10):
        regions = regions_of(guest, "shared")
        readings = [regions[label]["counts"][name] for label in ("main", "thread")]
        assert all(reading["estimate"] for reading in readings)
        total = sum(reading["value"] for reading in readings)
        assert total == pytest.approx(2 * 25 * LOOP * CALLS, rel=0.15)
    # Six events or more wait at each of 8 * CALLS readings, and not each needs a call of read.
    assert printed(guest, "shared")[1] < 6 * 8 * CALLS


def test_busy_counters_give_a_reason(guest):
    regions = regions_of(guest, "busy")
    assert regions["main"]["calls"] == 2 and printed(guest, "busy")[0] == -1
    for region in regions.values():
        reading = region["counts"]["instructions"]
        assert reading["value"] is None and "counters" in reading["reason"]
