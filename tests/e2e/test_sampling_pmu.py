"""Sampling on AArch64, and counts by function from a PMU, under pmu-vm."""

import json

import pytest
import vm
from calling_contexts import Trees
from pytest import approx

pytestmark = vm.only_in_soak

SCRIPT = """
measure split --counters=hardware ./times split
echo 1 >/proc/sys/kernel/yama/ptrace_scope
su nobody -c ". ./prelude.sh; measure waits --counters=off ./times waits"
measure children --counters=off ./times children
measure signalled --counters=off ./times signalled
measure static --counters=off ./static split
for name in split waits children signalled static; do cp /tmp/$name $name.fathom; done
for scenario in setuid_and_cancel no_eintr; do
    fathom run -q --counters=off -o /tmp/unharmed ./unharmed $scenario
done
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    guest = vm.Guest(tmp_path_factory.mktemp("guest"))
    guest.build("sampling/times.c", "-pthread", "-fomit-frame-pointer", "-static")
    (guest.folder / "times").rename(guest.folder / "static")
    guest.build("sampling/times.c", "-pthread", "-fomit-frame-pointer")
    guest.build("sampling/unharmed.c", "-pthread")
    guest.run(SCRIPT)
    return guest.folder


def test_cycles_by_function_are_sampled(folder):
    run = json.loads((folder / "split.json").read_text())
    cycles = {function["name"]: function["counts"]["cycles"] for function in run["functions"]}
    assert cycles["burn"]["source"] == "sampled"
    assert cycles["burn"]["value"] == approx(run["counts"]["cycles"]["value"], rel=0.15)


@pytest.mark.parametrize("name", ["split", "static"])
def test_cpu_time_splits_as_planted(folder, name):
    trees = Trees(folder / f"{name}.fathom")
    assert trees.cpu("main", "split", "middle", "heavy") == approx(0.45, abs=0.08)
    assert trees.cpu("main", "split", "light") == approx(0.15, abs=0.04)


def test_waits_of_an_ordinary_user_under_yama(folder):
    trees = Trees(folder / "waits.fathom")
    assert trees.off_cpu("main", "waits", "nap") == approx(0.4, abs=0.08)
    assert trees.off_cpu("main", "waits", "await_pipe") == approx(0.3, abs=0.08)


def test_children_are_sampled(folder):
    trees = Trees(folder / "children.fathom")
    assert trees.cpu("main", "children", "forked") == approx(0.15, abs=0.04)
    assert trees.cpu("main", "started") == approx(0.45, abs=0.08)


def test_signal_frames(folder):
    in_handler = Trees(folder / "signalled.fathom").under("handler", "burn")
    assert sum(time.cpu for time in in_handler if "signalled" in time.path) == approx(0.2, abs=0.04)
