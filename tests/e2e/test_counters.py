"""-s and -e on this machine, and on others whose sysfs trees are replayed."""

import json
import os
import platform
import resource
from pathlib import Path

import pytest

from harness import FATHOM, build, fathom, measure, report, run

PAGES = 2000
SOFTWARE_PMU, TASK_CLOCK, PAGE_FAULTS, ALIGNMENT_FAULTS = 1, "r1", "r2", "r7"
ZEN3 = "cpu:type:x86,ven0002fam0019mod0001:feature:,0000"

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the translator")


@pytest.fixture
def perf_events():
    check = json.loads(fathom("doctor", "--json").stdout)["checks"]["software_events"]
    if not check["available"]:
        pytest.skip(check["reason"])


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text + "\n")


def replay(modalias=ZEN3, **pmus):
    """The environment of a machine whose core PMUs are `name=cpus`, played by software events."""
    write("sys/devices/system/cpu/modalias", modalias)
    write("sys/bus/event_source/devices/software/type", "1")
    for name, cpus in pmus.items():
        folder = f"sys/bus/event_source/devices/{name}"
        write(f"{folder}/type", str(SOFTWARE_PMU))
        write(f"{folder}/format/event", "config:1,0,32-35")
        write(f"{folder}/events/faults", "event=0x1")
        if cpus:
            write(f"{folder}/cpus", cpus)
    os.makedirs("mine", exist_ok=True)
    return {**os.environ, "FATHOM_SYSFS_ROOT": "sys", "FATHOM_DATA_PATH": "mine"}


def add_mapping(flops, more=""):
    write(
        "mine/cpus/play.ini",
        f"[cpu play]\nmatch = amd-19-*\nevent instructions = {TASK_CLOCK}\nevent work = {flops}\n"
        f"instructions = instructions\nflops = 8 * work\n{more}",
    )


def work(threads=0, children=0, pages=PAGES):
    return build("known_work.c", "-pthread"), 1, pages, threads, children


def count(result, name):
    return result["counts"][name]["value"]


@pytest.mark.parametrize("counters", ["off", pytest.param("exact", marks=x86_only)])
def test_software_events_need_no_pmu(perf_events, counters):
    # Samples and bursts touch pages of their own, and only a slow run would have any.
    flags = (f"--counters={counters}", "-e", "page-faults,task-clock", "--sample-rate=0",
             "--simulate=off")
    _, idle = measure(*work(2, 1, pages=0), flags=flags, env=replay())
    _, busy = measure(*work(2, 1), flags=flags, env=replay())
    extra = count(busy, "page-faults") - count(idle, "page-faults")
    assert extra == pytest.approx(4 * PAGES, abs=100)
    assert busy["counts"]["page-faults"]["source"] == "kernel"
    assert count(busy, "task-clock") > 0


def test_a_lone_thread_has_the_whole_count(perf_events):
    _, result = measure(*work(), flags=("--counters=off", "-e", "page-faults"))
    (process,) = result["processes"]
    assert process["threads"][0]["counts"]["page-faults"] == result["counts"]["page-faults"]
    assert process["counts"]["page-faults"] == result["counts"]["page-faults"]


@x86_only
@pytest.mark.parametrize("event", [
    "l1i_misses", "cache-misses", "r01c7", "cpu/event=0x3c,umask=0/"])
def test_without_a_pmu_the_event_is_absent_and_the_run_goes_on(event):
    process, result = measure(*work(), flags=("-e", event), env=replay())
    assert process.returncode == 0
    assert "no PMU" in result["counts"][event]["reason"]
    assert "no PMU" in result["metrics"]["l1i_mpki"]["reason"]
    assert result["counts"]["instructions"]["source"] == "exact"


@x86_only
@pytest.mark.parametrize("flags, source", [
    ((), "exact"), (("-s", "flops"), "exact"), (("-e", "page-faults,loads"), "exact"),
    (("-e", "itlb_misses"), "exact"), (("-s", "tlb"), "exact"),
    (("-e", "cycles"), "hardware"), (("-s", "cache"), "hardware"),
    (("-e", "cpu/faults/"), "hardware"), (("--trace",), "hardware"),
])
def test_auto_takes_the_pmu_only_for_what_is_named_and_needs_it(perf_events, flags, source):
    """This PMU counts cycles and L1 misses, and nothing of the TLB."""
    environment = replay(cpu=None)
    add_mapping(flops=TASK_CLOCK, more="cycles = work\nl1d_misses = work")
    _, result = measure(*work(), flags=flags, env=environment)
    assert result["counts"]["instructions"]["source"] == source
    if source == "hardware":
        assert "--counters=exact" in result["counts"]["load_bytes"]["remedy"]
    else:
        assert result["counts"]["l1i_misses"]["remedy"] == "run with --counters=hardware"


@x86_only
def test_a_trace_leaves_a_pmu_whose_flop_event_stays_at_zero(perf_events):
    environment = replay(cpu=None)
    add_mapping(flops=ALIGNMENT_FAULTS)
    _, result = measure(*work(), flags=("--trace",), env=environment)
    assert result["counters"] == "off"


def test_the_first_process_is_not_charged_for_its_children(perf_events):
    script = " ".join(map(str, work())) + "; :"
    _, result = measure("sh", "-c", script, flags=("--counters=off", "-e", "page-faults"))
    assert count(result, "page-faults") > PAGES
    shell = next(p for p in result["processes"] if "known_work" not in p["program"])
    assert 0 < count(shell, "page-faults") < PAGES / 4


@x86_only
def test_cores_that_cannot_count_flops_are_not_taken_for_zero(perf_events):
    here = min(os.sched_getaffinity(0))
    environment = replay(cpu_core="1000", cpu_atom=str(here))
    add_mapping(flops=TASK_CLOCK)
    write(
        "mine/cpus/small.ini",
        f"[cpu small]\nmatch = *\npmu = cpu_atom\nevent instructions = {TASK_CLOCK}\n"
        "instructions = instructions",
    )
    _, result = measure(*work(), flags=("--counters=hardware",), env=environment)
    assert count(result, "instructions") > 0
    assert "cpu_atom" in result["counts"]["flops"]["reason"]
    assert "taskset -c 1000" in result["metrics"]["mflops"]["remedy"]
    _, result = measure(*work(), flags=(), env=environment)
    assert result["counts"]["flops"]["source"] == "exact"


def test_terms_and_aliases_follow_the_pmus_format(perf_events):
    """The replayed format swaps two bits, so event 1 is the page-fault event."""
    events = ["page-faults", PAGE_FAULTS, "cpu/event=1/", "cpu/faults/u", "cpu/config=0x2/"]
    flags = ("--counters=hardware", "-e", ",".join(events))
    _, result = measure(*work(), flags=flags, env=replay(cpu=None))
    assert {count(result, event) for event in events} == {count(result, "page-faults")}
    assert count(result, "page-faults") >= PAGES


def test_events_that_cannot_be_counted_are_not_also_reported_as_not_sampled():
    busy = "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done"
    result = run(build("deny_perf.c"), FATHOM, "run", "--counters=hardware", "sh", "-c", busy)
    assert "not sampled by function" not in result.stderr and "n/a" in result.stderr


def test_seccomp_is_named_as_the_cause():
    process = run(build("deny_perf.c"), FATHOM, "run", "-o", "p", "-e", "page-faults", *work())
    assert process.returncode == 0
    assert "seccomp" in report("p")["counts"]["page-faults"]["reason"]


def test_a_descriptor_limit_is_not_a_permission(perf_events):
    events = [f"cpu/config=2,config1={number}/" for number in range(80)]
    _, result = measure(
        *work(), flags=("--counters=hardware", "-e", ",".join(events)), env=replay(cpu=None),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert count(result, events[0]) >= PAGES
    assert "descriptors" in result["counts"][events[-1]]["reason"]
    assert "ulimit -n" in result["counts"][events[-1]]["remedy"]


@pytest.mark.parametrize(
    "flags, message",
    [
        (("-e", "page-fault"), "nearest: page-faults"),
        (("-e", "cycles,instrucions"), "nearest: instructions"),
        (("-e", "PM_CYCC"), "nearest: PM_CYC"),
        (("-e", "RETIRED_SSE_AVX_FLOP:ANY"), "nearest: RETIRED_SSE_AVX_FLOPS:ANY"),
        (("-e", "cpu/evnt=1/"), "nearest: event"),
        (("-e", "cpo/event=1/"), "nearest: cpu"),
        (("-e", "cpu/event=0x40/"), "too large"),
        (("-e", "cpu/event=1"), "expected PMU/"),
        (("-e", "r" + "1" * 17), "16 hexadecimal digits"),
        (("-e", ","), "empty"),
        (("-s", "cahce"), "nearest: cache"),
    ],
)
def test_a_wrong_name_stops_the_run_before_it_starts(flags, message):
    result = fathom("run", *flags, "touch", "started", env=replay(cpu=None))
    assert result.returncode == 125 and message in result.stderr
    assert not Path("started").exists()


def cores_of(environment):
    return json.loads(fathom("doctor", "--json", env=environment).stdout)["cores"]


@pytest.mark.parametrize(
    "vendor, family, model, mapping",
    [
        (0, 6, 94, "skylake"),
        (0, 6, 85, "skylake-server"),
        (0, 6, 140, "icelake"),
        (0, 6, 106, "icelake-server"),
        (0, 6, 143, "sapphire-rapids"),
        (0, 6, 173, "granite-rapids"),
        (0, 6, 175, "sierra-forest"),
        (0, 6, 221, "clearwater-forest"),
        (0, 6, 63, "generic"),
        (2, 23, 1, "generic"),
        (2, 23, 49, "zen2"),
        (2, 25, 33, "zen3"),
        (2, 25, 17, "zen4"),
        (2, 25, 160, "zen4"),
        (2, 26, 68, "zen5"),
        (2, 26, 0xD7, "zen5"),
        (2, 26, 0xD8, "zen6"),
        (2, 26, 0x50, "zen6"),
    ],
)
def test_x86_models_get_their_mapping(vendor, family, model, mapping):
    modalias = f"cpu:type:x86,ven{vendor:04X}fam{family:04X}mod{model:04X}:feature:,0000"
    assert [core["mapping"] for core in cores_of(replay(modalias, cpu=None))] == [mapping]


@pytest.mark.parametrize("model, mappings", [
    (0x97, {"cpu_core": "alder-lake-p", "cpu_atom": "alder-lake-e"}),
    (0xAA, {"cpu_core": "meteor-lake-p", "cpu_atom": "meteor-lake-e"}),
    (0xBD, {"cpu_core": "lunar-lake-p", "cpu_atom": "lunar-lake-e"}),
    (0xC5, {"cpu_core": "lunar-lake-p", "cpu_atom": "lunar-lake-e",
            "cpu_lowpower": "arrow-lake-low-power"}),
])
def test_each_kind_of_core_gets_its_mapping(model, mappings):
    cpus = {pmu: str(number) for number, pmu in enumerate(mappings)}
    environment = replay(f"cpu:type:x86,ven0000fam0006mod{model:04X}:", **cpus)
    assert {core["pmu"]: core["mapping"] for core in cores_of(environment)} == mappings


@pytest.mark.parametrize("midr, mapping", [
    ("413fd0c1", "neoverse-n1"), ("410fd490", "neoverse-n2"), ("410fd8e0", "neoverse-n3"),
    ("411fd401", "neoverse-v1"), ("410fd4f1", "neoverse-v2"), ("410fd841", "neoverse-v3"),
    ("461f0010", "a64fx"),
])
def test_arm_cores_get_their_mapping(midr, mapping):
    environment = replay("cpu:type:aarch64:feature:,0000", armv8_pmuv3_0="0-63")
    write("sys/devices/system/cpu/cpu0/regs/identification/midr_el1", f"0x00000000{midr}")
    assert [kind["mapping"] for kind in cores_of(environment)] == [mapping]


def test_what_intel_s_flops_include_is_marked_and_told(perf_events):
    environment = replay("cpu:type:x86,ven0000fam0006mod00AD:", cpu=None)
    labels = "scalar dp_128 four_lanes eight_lanes sp_512".split()
    write("mine/cpus/play.ini", "[cpu play]\nmatch = *\nextends = granite-rapids\n"
          + "".join(f"event {label} = {PAGE_FAULTS}\n" for label in labels))
    flags = ("--counters=hardware", "-s", "times", "-e", "flops,page-faults")
    _, result = measure(*work(), flags=flags, env=environment)
    assert count(result, "flops") == (1 + 2 + 4 + 8 + 16) * count(result, "page-faults")
    assert result["counts"]["flops"]["estimate"]
    assert any("minimums" in note["message"] and "AMX" in note["message"]
               for note in result["notes"])


@pytest.mark.parametrize("line, message", [
    ("merged loads = work", "a formula for 'loads' must come first"),
    ("merged flops = 2 * wrok", "nearest: work"),
    ("merged flops = 2", "uses no event"),
])
def test_a_wrong_merged_formula_is_named_with_its_place(line, message):
    environment = replay(cpu=None)
    add_mapping(flops=TASK_CLOCK, more=line)
    result = fathom("run", "--counters=hardware", "true", env=environment)
    assert result.returncode == 125 and "play.ini:7" in result.stderr and message in result.stderr


def offers(*arguments, **options):
    groups = json.loads(fathom("list", "--json", *arguments, **options).stdout)
    return {offer["name"]: offer for group in groups.values() for offer in group}


@x86_only
def test_list_promises_what_a_run_delivers():
    listed = offers(env=replay())
    _, result = measure("awk", "BEGIN { print 1.5 * 2.5 }", flags=(), env=replay())
    assert set(result["counts"]) | set(result["metrics"]) <= set(listed)
    for name, reading in {**result["counts"], **result["metrics"]}.items():
        # These reasons are about the program, and not about the machine.
        works = reading["value"] is not None or any(
            words in reading["reason"] for words in ("is zero", "no call of MPI", "bursts"))
        assert listed[name]["available"] == works, name
    assert {"1", "2", "3", "4", "default", "flops", "cache", "branch", "tlb"} <= set(listed)


def test_list_keeps_what_matches():
    assert set(offers("sets", "tlb")) == {"tlb", "1", "2"}
    text = fathom("list", "metrics", "mflops", "-v").stdout
    assert "flops / wall_seconds / 1e6" in text and "ipc" not in text
    assert fathom("list", "no such thing").returncode == 1


@x86_only
def test_doctor_with_perf_event_open_denied():
    result = run(build("deny_perf.c"), FATHOM, "doctor", "--json", env=replay(cpu=None))
    doctor = json.loads(result.stdout)
    assert doctor["checks"]["exact_counts"]["available"]
    assert doctor["checks"]["sampling"]["available"]
    assert "seccomp" in doctor["checks"]["hardware_counters"]["reason"]
    assert doctor["default_counters"] == "exact" and doctor["build_lacks"] == []


def test_doctor_names_an_unusable_ledger_folder():
    result = fathom("doctor", env={**os.environ, "FATHOM_LEDGER_DIR": "missing"})
    assert result.returncode == 0
    assert "cannot write to missing" in result.stdout and "FATHOM_LEDGER_DIR" in result.stdout
