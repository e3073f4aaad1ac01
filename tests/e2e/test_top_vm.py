"""`fathom top` attaches to running processes on a real kernel with an emulated PMU."""

import json
import re

import pytest
from pytest import approx

import vm
from watching import WORK_FLAGS, counted, value

pytestmark = vm.only_in_soak

# `ask` has the program work; `step` ends an interval.
SCRIPT = """
mkfifo /tmp/ask /tmp/answer /tmp/step /tmp/interval
./work </tmp/ask >/tmp/answer &
exec 3>/tmp/ask 4</tmp/answer
read pid <&4
fathom top --json --step -d 0.1 -p $pid </tmp/step >/tmp/interval 3>&- &
exec 5>/tmp/step 6</tmp/interval
ask() { echo "$1" >&3; read answer <&4; }
step() { echo >&5; head -n 1 <&6; }
step >/dev/null
ask doubles=0.1; step >first.json; echo $answer >first.txt
ask threads=2; step >/dev/null
ask floats=0.1; step >later.json; echo $answer >later.txt
exec 3>&- 5>&-
wait

echo doubles=0.1 | perf stat -x ';' -o peer.perf -e instructions:u ./work >peer.txt

for words in "" "a" "a b"; do
    ./arm_loops $words &
    fathom top --json -d 0.15 -p $! 1
    kill $!
done >loops.json

measure run ./work doubles=0.15 sleep=0.2

echo 3 >/proc/sys/kernel/perf_event_paranoid
su nobody -c '. ./prelude.sh; ./work doubles=2 >/dev/null & fathom top --json -d 0.05 -p $! 1' \\
    >denied.json 2>denied.txt
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    machine = vm.Guest(tmp_path_factory.mktemp("guest"))
    machine.build("top/work.c", *WORK_FLAGS)
    machine.build("top/arm_loops.S")
    machine.run(SCRIPT, cpu="max,sve256=on,pauth-impdef=on")
    return machine.folder


def flops_in(path):
    return float(path.read_text().split()[-2])


def tasks_in(path):
    return [task for line in path.read_text().splitlines() for task in json.loads(line)["tasks"]]


@pytest.mark.parametrize("name, threads, lanes", [("first", 1, 2), ("later", 2, 4)])
def test_the_pmu_counts_a_running_process_and_its_later_threads(guest, name, threads, lanes):
    busy = [task for task in tasks_in(guest / f"{name}.json") if value(task, "efftime") > 0.05]
    # The two loops differ only in their lanes.
    peer = int(re.search(r"^\d+", (guest / "peer.perf").read_text(), re.M)[0])
    expected = peer * (flops_in(guest / f"{name}.txt") / lanes) / (flops_in(guest / "peer.txt") / 2)
    assert [task["source"] for task in busy] == ["pmu"] * threads
    assert sum(counted(task, "instructions") for task in busy) == approx(expected, rel=0.01)
    for task in busy:
        assert task["metrics"]["mops"] == {
            "value": approx(counted(task, "instructions") / counted(task, "user_seconds") / 1e6),
            "source": "hardware", "partial": True,
        }
        assert task["metrics"]["avgvl"] == {"value": approx(lanes), "source": "sampled"}
        assert task["metrics"]["mflops"]["reason"]


def test_neon_and_sve_are_decoded(guest):
    neon, sve, scalar = tasks_in(guest / "loops.json")
    assert (value(neon, "avgvl"), value(neon, "voprat")) == approx((64 / 18, 6400 / 66), rel=0.02)
    assert (value(sve, "avgvl"), value(sve, "voprat")) == approx((4, 3600 / 39), rel=0.02)
    assert (value(scalar, "avgvl"), value(scalar, "voprat")) == (None, 0)


def test_a_run_has_a_series_of_hardware_counts(guest):
    profile = json.loads((guest / "run.json").read_text())
    assert profile["phase_basis"] == "instructions"
    assert [phase["kind"] for phase in profile["phases"]][-2:] == ["fast", "slow"]
    assert sum(counted(part, "instructions") for part in profile["series"]) == approx(
        counted(profile, "instructions"), rel=0.001
    )


def test_a_paranoid_kernel_is_named(guest):
    (task,) = tasks_in(guest / "denied.json")
    assert task["source"] == "kernel" and value(task, "efftime") > 0
    assert "sysctl kernel.perf_event_paranoid=2" in (guest / "denied.txt").read_text()
