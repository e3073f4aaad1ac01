"""Other machines' sysfs trees, whose memory controllers are the kernel's software PMU.

Its event 0, cpu-clock, counts 10^9 a second whatever config1 holds, and its event 9 counts nothing.
"""

import functools
import json
import os
from pathlib import Path

import pytest
from harness import fathom

LINE_RATE = 64e9
MEBIBYTES_OF_A_LINE = "6.103515625e-5"
NEVER = "event=9"
CPUS = sorted(os.sched_getaffinity(0))


@functools.cache
def _may_count_the_machine():
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    privileged = int(status["CapEff"], 16) & (1 << 21 | 1 << 38)  # SYS_ADMIN, PERFMON
    return privileged or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 0


needs_permission = pytest.mark.skipif(
    not _may_count_the_machine(), reason="whole-machine events need root or paranoid level 0"
)
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="each socket needs a CPU")


class Machine:
    def __init__(self, vendor, family, model, sockets=1):
        self.root = Path("sys").resolve()
        self.cpus = CPUS[:sockets]
        self.environment = os.environ | {"FATHOM_SYSFS_ROOT": str(self.root)}
        identity = f"cpu:type:x86,ven{vendor:04X}fam{family:04X}mod{model:04X}:feature:,0000"
        self.put("devices/system/cpu/modalias", identity)
        self.put("devices/system/cpu/online", ",".join(map(str, CPUS)))
        for number, cpu in enumerate(CPUS):
            self.put(f"devices/system/cpu/cpu{cpu}/topology/physical_package_id", number % sockets)

    def put(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def set(self, pmu, file, text):
        self.put(f"bus/event_source/devices/{pmu}/{file}", text)

    def pmu(self, name, formats=None, aliases=(), scale=MEBIBYTES_OF_A_LINE):
        self.set(name, "type", 1)
        self.set(name, "cpumask", ",".join(map(str, self.cpus)))
        for term, bits in (formats or {"event": "config:0-7", "umask": "config:8-15"}).items():
            self.set(name, f"format/{term}", bits)
        for alias in aliases:
            self.set(name, f"events/{alias}", "event=0x00,umask=0x00")
            self.set(name, f"events/{alias}.scale", scale)
            self.set(name, f"events/{alias}.unit", "MiB")

    def fathom(self, *arguments, **options):
        return fathom(*arguments, env=self.environment, **options)

    def interval(self, background="--no-background"):
        result = self.fathom("mem", *background.split(), "--json", "-d", "0.1", "1")
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout)


CAS = ("cas_count_read", "cas_count_write")


def haswell(sockets=2):
    machine = Machine(0, 6, 0x3F, sockets)
    for number in 0, 1, 4, 5:
        machine.pmu(f"uncore_imc_{number}", aliases=CAS)
    return machine


def sapphire_rapids():
    """As an early kernel shows it: with no aliases, and with free-running counters beside."""
    machine = Machine(0, 6, 0x8F)
    for number in range(12):
        machine.pmu(f"uncore_imc_{number}", {"event": "config1:0-7", "umask": "config1:8-15"})
    machine.pmu("uncore_imc_free_running_0", aliases=("read", "write"))
    return machine


def clearwater_forest():
    machine = Machine(0, 6, 0xDD)
    for number in range(3):
        machine.pmu(f"uncore_imc_{number}", {"event": "config1:0-7", "umask": "config1:8-15"})
    return machine


def xeon_max(name):
    machine = sapphire_rapids()
    for number in range(4):
        machine.pmu(f"{name}_{number}", {"event": "config1:0-7", "umask": "config1:8-15"})
    return machine


def old_client():
    machine = Machine(0, 6, 0x9E)
    machine.pmu("uncore_imc", aliases=("data_reads", "data_writes"))
    return machine


def tiger_lake(scale=MEBIBYTES_OF_A_LINE):
    machine = Machine(0, 6, 0x8C)
    for number in range(2):
        aliases = ("data_read", "data_write", "data_total")
        machine.pmu(f"uncore_imc_free_running_{number}", aliases=aliases, scale=scale)
    return machine


def zen2():
    machine = Machine(2, 0x17, 0x31)
    machine.pmu("amd_df", {"event": "config1:0-7,32-35,59-60", "umask": "config1:8-15"})
    return machine


def zen4():
    machine = Machine(2, 0x19, 0x11)
    machine.pmu("amd_df", {"event": "config1:0-7,32-37", "umask": "config1:8-15,24-27"})
    return machine


def zen4_with_umc():
    machine = zen4()
    for number in range(4):
        machine.pmu(f"amd_umc_{number}", {"event": "config1:0-7", "rdwrmask": "config1:8-9"})
    return machine
