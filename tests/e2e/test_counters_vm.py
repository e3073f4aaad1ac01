"""Hardware counts on a real kernel with an emulated PMU, against `perf stat` and a known loop."""

import json

import pytest

import vm
from harness import ROOT

pytestmark = pytest.mark.unsanitized  # the guest has a build of its own

TURNS = 20_000_000
LOOP = 2 * TURNS
SERIAL = f"./known_work {3 * TURNS} 0 0 0"
# Start-up is mostly the kernel's work and falls into one group's turn, which must weigh little.
LONG_LOOPS = 36
LONG = f"./known_work {LONG_LOOPS * TURNS} 0 0 0"
FAMILY = f"./known_work {TURNS} 0 2 1"
# The PMU ignores config2, so these are twelve ways to count instructions on seven counters.
CLONES = [f"armv8_pmuv3/event=8,config2={number}/" for number in range(1, 13)]

SCRIPT = f"""
stat() {{ name=$1; shift; perf stat -x ';' -o "$name.perf" "$@"; }}
stat serial -e instructions:u,cycles:u {SERIAL}
measure serial -e branch-misses,armv8_pmuv3/inst_retired/,r11,INST_RETIRED {SERIAL}
stat family -e instructions:u,cycles:u {FAMILY}
measure family {FAMILY}
stat multiplexed -e {",".join(f"{clone}u" for clone in CLONES)} {LONG}
measure multiplexed -e {",".join(CLONES)} {LONG}
perf stat -a -o /dev/null -e {",".join(["r08:D"] * 6)},cycles:D \\
    sh -c '. ./prelude.sh; measure busy ./known_work 1000 0 0 0'
fathom doctor --json >doctor.json
hpmcount {SERIAL} >hpmcount.txt

for level in 2 3; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    su nobody -c ". ./prelude.sh; measure paranoid$level -e context-switches ./known_work 1 0 0 0
                  fathom doctor --json >doctor$level.json"
done
./test_mappings fathom/share/fathom/data
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    machine = vm.Guest(tmp_path_factory.mktemp("guest"))
    machine.build("known_work.c", "-pthread")
    libraries = [
        vm.CROSS_BUILD / "src" / name / f"libfathom_{name}.a"
        for name in ("sources", "catalog", "base")
    ]
    machine.build(
        "../unit/sources/test_mappings.c", f"-I{ROOT / 'src'}", "-D_GNU_SOURCE",
        '-DFATHOM_SOURCE_DIR=""', *libraries, "-lcmocka", "-lm",
    )
    machine.run(SCRIPT)
    return machine


def load(guest, name):
    return json.loads((guest.folder / f"{name}.json").read_text())


def perf_counts(guest, name):
    rows = [line.split(";") for line in (guest.folder / f"{name}.perf").read_text().splitlines()]
    return {row[2].removesuffix("u").removesuffix(":"): int(row[0]) for row in rows if len(row) > 2}


@pytest.mark.parametrize("name, loops", [("serial", 3), ("family", 4)])
def test_counts_agree_with_perf_stat(guest, name, loops):
    report, theirs = load(guest, name), perf_counts(guest, name)
    assert theirs["instructions"] == pytest.approx(loops * LOOP, rel=0.005)
    for quantity in ("instructions", "cycles"):
        reading = report["counts"][quantity]
        assert reading["value"] == pytest.approx(theirs[quantity], rel=0.005)
        assert reading["source"] == "hardware" and not reading.get("estimate")
    assert report["metrics"]["ipc"]["value"] == pytest.approx(0.5, rel=0.001)


def test_named_and_raw_events(guest):
    counts = load(guest, "serial")["counts"]
    assert counts["armv8_pmuv3/inst_retired/"]["value"] == counts["instructions"]["value"]
    assert counts["r11"]["value"] == counts["cycles"]["value"]
    assert counts["INST_RETIRED"]["value"] == counts["instructions"]["value"]


def test_what_the_cpu_lacks_is_absent(guest):
    report = load(guest, "serial")
    assert "does not support" in report["counts"]["branch-misses"]["reason"]
    assert "no event" in report["counts"]["flops"]["reason"]
    assert report["metrics"]["mflops"]["reason"] == report["counts"]["flops"]["reason"]


def test_each_thread_and_process_has_its_share(guest):
    parent, child = sorted(load(guest, "family")["processes"], key=lambda p: -len(p["threads"]))
    assert parent["counts"]["instructions"]["value"] == pytest.approx(3 * LOOP, rel=0.01)
    assert child["counts"]["instructions"]["value"] == pytest.approx(LOOP, rel=0.01)
    shares = [thread["counts"]["instructions"]["value"] for thread in parent["threads"]]
    assert child["counts"]["instructions"]["partial"]
    assert shares == pytest.approx([LOOP] * 3, rel=0.02)


def test_multiplexed_counts_are_estimates_that_agree(guest):
    counts, theirs = load(guest, "multiplexed")["counts"], perf_counts(guest, "multiplexed")
    for clone in CLONES:
        assert counts[clone]["estimate"]
        assert counts[clone]["value"] == pytest.approx(theirs[clone], rel=0.02)
        assert counts[clone]["value"] == pytest.approx(LONG_LOOPS * LOOP, rel=0.02)


def test_busy_counters_are_named_as_the_cause(guest):
    reading = load(guest, "busy")["counts"]["instructions"]
    assert reading["value"] is None and "busy" in reading["reason"]


def test_an_ordinary_user_counts_user_mode_at_paranoid_2(guest):
    counts = load(guest, "paranoid2")["counts"]
    assert counts["instructions"]["value"] > 0
    assert "perf_event_paranoid=1" in counts["context-switches"]["remedy"]


def test_an_ordinary_user_is_refused_at_paranoid_3(guest):
    report = load(guest, "paranoid3")
    assert report["exit_status"] == 0
    check = load(guest, "doctor3")["checks"]["hardware_counters"]
    for absent in (report["counts"]["instructions"], report["metrics"]["ipc"], check):
        assert "perf_event_paranoid" in absent["reason"]
        assert absent["remedy"] == "sudo sysctl kernel.perf_event_paranoid=2"


def test_doctor_on_arm(guest):
    doctor = load(guest, "doctor")
    available = {name for name, check in doctor["checks"].items() if check["available"]}
    assert {"hardware_counters", "sampling"} <= available
    assert not {"exact_counts", "hardware_flops"} & available
    assert [(core["identity"], core["mapping"]) for core in doctor["cores"]] == [
        ("arm-41-d07", "generic")
    ]
    assert "translator" in doctor["build_lacks"][0]


def test_hpmcount_uses_the_pmu(guest):
    lines = (guest.folder / "hpmcount.txt").read_text().splitlines()
    assert [line.split()[-1] for line in lines if "Instructions per cycle" in line] == ["0.500"]


@vm.only_in_soak
def test_an_event_that_opens_but_never_counts_is_not_zero(guest):
    """QEMU's Neoverse N1 implements neither LD_SPEC nor ST_SPEC."""
    guest.run("measure n1 ./known_work 1000 0 0 0", cpu="neoverse-n1")
    counts = load(guest, "n1")["counts"]
    assert counts["instructions"]["value"] > 2000
    assert "does not count it" in counts["loads"]["reason"]
