"""`fathom mem` on replayed machines. No real memory controller is read."""

import json
import os
import shutil
import signal
import subprocess

import pytest
import replayed_machines as machines
from harness import BUILD, FATHOM, fathom, run
from pytest import approx
from replayed_machines import CPUS, LINE_RATE, NEVER, Machine, needs_permission, needs_two_cpus

pytestmark = needs_permission


def places(interval):
    return [(channel["socket"], channel["channel"]) for channel in interval["channels"]]


def rate(value):
    return approx(value, rel=0.05)


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "replay, channels",
    [
        pytest.param(
            machines.haswell, [(s, c) for s in (0, 1) for c in (0, 1, 4, 5)], marks=needs_two_cpus
        ),
        (machines.sapphire_rapids, [(0, c) for c in range(12)]),
        (machines.clearwater_forest, [(0, c) for c in range(6)]),
        (machines.old_client, [(0, 0)]),
        (machines.tiger_lake, [(0, 0), (0, 1)]),
        (machines.zen4, [(0, c) for c in range(12)]),
        (machines.zen4_with_umc, [(0, c) for c in range(4)]),
    ],
)
def test_each_channel_is_found_once_and_scaled(replay, channels):
    interval = replay().interval()
    assert places(interval) == channels
    for channel in interval["channels"]:
        assert channel["read_bytes_per_second"] == rate(LINE_RATE)
        assert channel["write_bytes_per_second"] == rate(LINE_RATE)
    assert interval["total"]["total_bytes_per_second"] == rate(2 * LINE_RATE * len(channels))
    assert sum(socket["read_bytes"] for socket in interval["sockets"]) == approx(
        sum(channel["read_bytes"] for channel in interval["channels"])
    )


@pytest.mark.parametrize("name", ["uncore_hbm", "uncore_type_14"])
def test_xeon_max_has_hbm_beside_ddr_in_counts_of_32_bytes(name):
    machine = machines.xeon_max(name)
    interval = machine.interval()
    assert [(channel.get("memory"), channel["read_bytes_per_second"])
            for channel in interval["channels"]] == (
        [(None, rate(LINE_RATE))] * 12 + [("HBM", rate(LINE_RATE / 2))] * 4)
    assert interval["total"]["read_bytes_per_second"] == rate(14 * LINE_RATE)
    assert "HBM" in interval["notes"][0]

    assert machine.fathom("run", "-q", "-o", "run", "sleep", "0.1").returncode == 0
    assert "HBM 12" in machine.fathom("report", "run", "--memory").stdout


def test_zen2_does_not_pretend_to_tell_reads_from_writes():
    machine = machines.zen2()
    interval = machine.interval()
    assert places(interval) == [(0, channel) for channel in range(8)]
    for channel in interval["channels"]:
        assert channel["total_bytes_per_second"] == rate(LINE_RATE)
        assert channel["read_bytes_per_second"] is channel["write_bytes_per_second"] is None
    assert "read and written" in machine.fathom("mem", "--no-background", "-d.01", "1").stdout


def test_intervals_come_one_to_a_line_or_as_tables_with_bars():
    machine = machines.haswell(1)
    lines = machine.fathom("mem", "3", "--json", "--no-background", "-d.05").stdout.splitlines()
    assert [len(json.loads(line)["channels"]) for line in lines] == [4, 4, 4]
    text = machine.fathom("mem", "--no-background", "-d", "0.1", "2").stdout
    assert text.count("of the whole machine") == 2 and text.count("#########") == 8
    assert max(map(len, text.splitlines())) <= 80


def test_traffic_that_is_always_there_is_noise():
    interval = machines.old_client().interval(background="")
    assert interval["verdict"] == "noise"
    assert interval["background"]["least_bytes_per_second"] == rate(2 * LINE_RATE)


def test_the_background_is_kept_and_traffic_above_it_is_signal(machine_cache):
    machine = machines.haswell(1)
    points = json.loads(machine.fathom("mem", "--background", "--json").stdout)["background"]
    assert {point["cpus"] for point in points} >= {0, 1, len(CPUS)}
    assert len({point["seconds"] for point in points}) == 3
    assert machine.interval()["verdict"] == "noise"

    (file,) = machine_cache.rglob("background-*")
    file.write_text(
        "[background load]\ncpus=1\nseconds=1\nleast=1e6\nmost=2e6\nmost_in_a_channel=1e6\nbusy=0\n"
    )
    assert machine.interval()["verdict"] == "signal"
    text = words(machine.fathom("mem", "-d.01", "1").stdout)
    assert "signal: above the background of 1.00 MB/s to 2.00 MB/s" in text
    file.write_text("[background load]\ncpus = many\n")
    assert machine.interval()["verdict"] is None


def test_a_program_keeps_its_output_and_status():
    machine = machines.old_client()
    program = ("sh", "-c", "cat; sleep 0.2; exit 3")
    result = machine.fathom("mem", "--no-background", "--", *program, input="its own\n")
    assert (result.returncode, result.stdout) == (3, "its own\n")
    assert "read rate" in result.stderr

    flags = ("--no-background", "--json", "-d", "0.05", "-o", "lines")
    assert machine.fathom("mem", *flags, "--", *program, input="").stdout == ""
    *intervals, whole = map(json.loads, open("lines"))
    assert {interval["period"] for interval in intervals} == {"interval"}
    assert whole["period"] == "program" and whole["seconds"] >= 0.2
    assert whole["total"]["read_bytes"] == rate(LINE_RATE * whole["seconds"])


def test_a_signal_reaches_the_program_and_the_figures_still_come():
    command = [FATHOM, "mem", "--no-background", "--json", "--", "sh", "-c", "echo; exec sleep 60"]
    environment = machines.old_client().environment
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert json.loads(process.stdout.read())["period"] == "program"
    assert process.returncode == -signal.SIGTERM


@pytest.mark.parametrize("program, status", [("./absent", 127), ("/etc/passwd", 126)])
def test_a_program_that_cannot_start(program, status):
    result = machines.old_client().fathom("mem", "--no-background", "--", program)
    assert result.returncode == status and program in result.stderr


def assert_refuses(result, cause, status=1):
    assert (result.returncode, result.stdout) == (status, "")
    for part in cause, "Remedy:", "Instead:":
        assert part in words(result.stderr)


def test_with_no_controllers_it_says_why():
    machine = Machine(0, 6, 0x3F)
    assert_refuses(machine.fathom("mem", "--json", "1"), "shows no memory controllers")


@pytest.mark.skipif(os.geteuid() != 0, reason="it gives up root's capabilities")
def test_with_no_permission_it_says_why():
    if int(open("/proc/sys/kernel/perf_event_paranoid").read()) <= 0:
        pytest.skip("everyone may count here")
    plain = ("setpriv", "--bounding-set=-perfmon,-sys_admin", "--inh-caps=-all")
    result = run(*plain, FATHOM, "mem", "1", env=machines.haswell(1).environment)
    assert_refuses(result, "perf_event_paranoid")


def test_an_empty_channel_is_named_and_counters_that_all_stand_still_are_refused():
    machine = machines.haswell(1)
    for alias in machines.CAS:
        machine.set("uncore_imc_4", f"events/{alias}", NEVER)
    assert [c["empty"] for c in machine.interval()["channels"]] == [False, False, True, False]
    assert "0 4 empty" in words(machine.fathom("mem", "--no-background", "-d.01", "1").stdout)
    for number in 0, 1, 5:
        for alias in machines.CAS:
            machine.set(f"uncore_imc_{number}", f"events/{alias}", NEVER)
    result = machine.fathom("mem", "--no-background", "-d.01", "1")
    assert (result.returncode, result.stdout) == (1, "") and "count nothing" in result.stderr


@needs_two_cpus
def test_an_offline_cpu_is_replaced_or_its_socket_is_absent():
    machine = machines.haswell(1)
    machine.put(f"devices/system/cpu/cpu{CPUS[0]}/online", 0)
    assert machine.interval()["total"]["read_bytes_per_second"] == rate(4 * LINE_RATE)

    machine = machines.haswell(2)
    machine.put("devices/system/cpu/online", CPUS[1])
    interval = machine.interval()
    assert "offline" in interval["sockets"][0]["reason"] and interval["total"]["partial"]
    assert [c["read_bytes"] is None for c in interval["channels"]] == 4 * [True] + 4 * [False]


@pytest.mark.parametrize(
    "file, text, cause",
    [
        ("type", "uncore", "type"),
        ("type", "", "type"),
        ("cpumask", "", "cpumask"),
        ("cpumask", "0-99999999", "cpumask"),
        ("cpumask", "0;1", "cpumask"),
        ("format/umask", "config:9-3", "umask"),
        ("events/cas_count_read", "event=zero", "cas_count_read"),
        ("events/cas_count_write", "", "cas_count_write"),
    ],
)
def test_a_malformed_controller_is_named_and_the_sum_is_partial(file, text, cause):
    machine = machines.haswell(1)
    machine.set("uncore_imc_1", file, text)
    interval = machine.interval()
    assert places(interval) == [(0, 0), (0, 4), (0, 5)] and interval["total"]["partial"]
    (note,) = interval["notes"]
    assert "uncore_imc_1" in note and cause in note

    shutil.rmtree(machine.root)
    machine = machines.old_client()
    machine.set("uncore_imc", "type", "x")
    assert_refuses(machine.fathom("mem", "1"), "uncore_imc: its type")


@pytest.mark.parametrize("scale, why", [("3.814697266e-6", "known mistake"), ("nan", "malformed")])
def test_a_wrong_scale_is_corrected_and_told(scale, why):
    interval = machines.tiger_lake(scale).interval()
    assert interval["channels"][0]["read_bytes_per_second"] == rate(LINE_RATE)
    assert why in interval["notes"][0]


@pytest.mark.parametrize(
    "arguments, mistake",
    [
        ("-d 0", "-d takes seconds"),
        ("-d 0,5", "-d takes seconds"),
        ("0", "1 or more"),
        ("./solver", "put -- before"),
        ("2 -- true", "not both"),
        ("--", "name a program"),
        ("--check 2", "take no program"),
        ("--counters=exact", "goes with --check"),
    ],
)
def test_mistakes_are_named(arguments, mistake):
    result = fathom("mem", *arguments.split())
    assert result.returncode == 2 and mistake in result.stderr


@pytest.mark.skipif(not (BUILD / "libexec/fathom-machine").exists(), reason="built without hwloc")
def test_the_self_check_fails_controllers_that_count_time():
    result = machines.old_client().fathom("mem", "--check", "--json")
    checks = [c for c in json.loads(result.stdout)["checks"] if c["of"] == "controllers"]
    assert result.returncode == 1
    array = checks[1]["expected"] / 4
    assert [c["expected"] / array for c in checks] == [6, 4, 10, 4]
    assert any(check["passed"] is False and check["cause"] for check in checks)
