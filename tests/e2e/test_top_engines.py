"""Vector engines, through a stand-in for libveosinfo that replays registers."""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from pytest import approx

from harness import FATHOM, build, run
from running import started
from watching import VEPERF, value

# As published with veperf, by Erich Focht.
HEADINGS = ("pid          USRSEC  EFFTIME     MOPS    MFLOPS  AVGVL    VOPRAT  VTIMERATIO  L1CMISS"
            "  PORTCONF   VLLCHIT  comm")
EXAMPLE = (Path(__file__).parent / "veperf_example.txt").read_text()
# What its two decimals leave out of each task's first USRSEC.
UNSEEN_SECONDS = {376872: 0.0049, 376964: -0.004}
HERTZ = 1400e6
PMMR = 24
(USRCC, EX, VX, FPEC, VE, VECC, L1MCC, PCCC, STRC, VLEC, VLCME, FMAEC) = (
    0, 1, 2, 3, 4, 5, 6, 10, 11, 12, 13, 14
)


def gains(efftime, mops, mflops, avgvl, voprat, vtimeratio, l1cmiss, portconf, vllchit):
    """The registers of two seconds with these figures: veperf's formulas, solved for them."""
    registers = [0] * 25
    seconds = 2 * efftime
    registers[USRCC] = cycles = seconds * HERTZ
    registers[FPEC] = mflops * 1e6 * seconds
    registers[FMAEC] = registers[FPEC] / 4
    operations = mops * 1e6 * seconds - registers[FMAEC]
    registers[VE] = operations * voprat / 100
    registers[VX] = registers[VE] / avgvl if avgvl else 0
    registers[EX] = operations - registers[VE] + registers[VX]
    for register, percent in (VECC, vtimeratio), (L1MCC, l1cmiss), (PCCC, portconf):
        registers[register] = cycles * percent / 100
    registers[VLEC] = registers[VE] / 3
    registers[VLCME] = registers[VLEC] * (1 - vllchit / 100)
    return [round(register) for register in registers]


def plus(registers, more):
    return [a + b for a, b in zip(registers, more)]


class Engines:
    def __init__(self, version):
        self.lines = []
        self.tasks = {0: set(), 2: set()}
        nodes = {1: 8, 3: 32}[version]
        name = f"libveosinfo.so.{version}"
        flags = ("-shared", "-fPIC", f"-DNODES={nodes}", f"-Wl,-soname,{name}")
        shutil.copy(build("top/veosinfo.c", *flags), name)
        self.environment = {
            **os.environ, "REPLAY": os.getcwd(), "LD_PRELOAD": os.path.abspath(name),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def add(self, frame, tid, registers, node=0):
        self.tasks[node].add(tid)
        self.lines.append(f"{frame} {node} {tid} {' '.join(map(str, registers))}\n")

    def run(self, *command):
        Path("registers").write_text("".join(self.lines))
        for node, tids in self.tasks.items():
            Path(str(node)).mkdir(exist_ok=True)
            Path(f"{node}/task_id_all").write_text(" ".join(map(str, tids)) + "\n")
        return run(*command, env=self.environment)

    def intervals(self, count, *options):
        result = self.run(FATHOM, "top", "--json", "-n", 0, "-n", "ve2", count, *options)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]


def example_frames():
    """For each interval, the figures of each task, with the fractions that its sums imply."""
    for block in EXAMPLE.split(HEADINGS)[1:]:
        *lines, total = block.strip().splitlines()[1:]
        rows = [[float(word.rstrip("s%")) for word in line.split()[:-1]] for line in lines]
        for column, printed in zip((3, 4), re.findall(r"=(\d+)", total)):
            excess = int(printed) - sum(row[column] for row in rows)
            busy = [row for row in rows if row[4]]
            for row in busy:
                row[column] += excess / len(busy)
        yield rows


@pytest.mark.parametrize("version", [1, 3])
def test_veperf_prints_its_published_example(version):
    engines, totals, expected = Engines(version), {}, EXAMPLE
    programs = dict(re.findall(r"^(\d+) .* (\S+)$", EXAMPLE, re.M))
    with contextlib.ExitStack() as stack:
        # The host's side of a task is `ve_exec OPTION... -- PROGRAM`.
        hosts = [
            stack.enter_context(started(["sh", "-c", "read line", "ve_exec", "--", program]))
            for program in programs.values()
        ]
        if [host.pid for host in hosts] != sorted(host.pid for host in hosts):
            pytest.skip("pids have just wrapped around")
        pids = {int(pid): host.pid for pid, host in zip(programs, hosts)}
        for frame, rows in enumerate(example_frames(), 1):
            for pid, usrsec, efftime, *figures in rows:
                more = gains(efftime + 0.0001 * (efftime == 1), *figures)
                if pid not in totals:
                    cycles = round((usrsec + UNSEEN_SECONDS.get(pid, 0)) * HERTZ)
                    totals[pid] = [cycles - more[USRCC], *[10**15] * 16, *[0] * 8]
                    engines.add(0, pids[pid], totals[pid])
                totals[pid] = plus(totals[pid], more)
                engines.add(frame, pids[pid], totals[pid])
        result = engines.run(VEPERF, "-d", 2, "-n", 0, 3)
    expected = re.sub(r"^(\d+)  ", lambda row: f"{pids[int(row[1])]:<8}", expected, flags=re.M)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.rstrip() for line in result.stdout.splitlines()] == expected.splitlines()


@pytest.mark.parametrize("mode", [0, 1])
def test_hits_come_from_missed_elements_and_not_from_filled_lines(mode):
    engines = Engines(3)
    for frame in 0, 1:
        registers = [frame * register for register in gains(1, 4380, 1318, 222, 95, 20, 71, 2, 75)]
        registers[PMMR] = mode << 60 - 4 * 12
        engines.add(frame, TID, registers)
    ((task,),) = (interval["tasks"] for interval in engines.intervals(1))
    hits = task["metrics"]["vllchit"]
    assert hits["value"] == approx(75) if mode else "filled lines" in hits["reason"]
    assert "75%" in engines.run(VEPERF, "-n", 0, 1).stdout


USUAL = gains(1, 4380, 1318, 222, 95.3, 20.8, 71, 2, 100)
TID = 2**22 + 5  # no task of the host has it


def test_engines_that_are_online_are_the_nodes():
    engines = Engines(3)
    for frame in 0, 1:
        engines.add(frame, TID, [frame * register for register in USUAL], node=2)
    lines = engines.run(VEPERF, 1).stdout.splitlines()
    assert [line for line in lines if line.startswith("->")] == ["-> VE0", "-> VE2"]
    assert lines[2].split() == ["SUM", "VE0:", "MOPS=0", "MFLOPS=0"]
    # This engine's clock is 1600 MHz.
    assert lines[4].split()[1:5] == ["1.75s", "0.875", "5006", "1506"]
    assert "unknown node '1'; this machine has VE0, VE2" in engines.run(VEPERF, "-n", 1).stderr


@pytest.mark.parametrize("mode", [1, 8])
def test_a_counter_in_another_mode_is_not_misread(mode):
    engines = Engines(1)
    for frame in 0, 1:
        registers = [frame * register for register in USUAL]
        registers[PMMR] = mode << 60 - 4 * 9 | mode << 60 - 4 * 10
        registers[STRC] = frame * 1000
        engines.add(frame, TID, registers)
    ((task,),) = (interval["tasks"] for interval in engines.intervals(1))
    assert task["source"] == "ve"
    assert task["metrics"]["mflops"] == {"value": approx(1318), "source": "hardware"}
    assert "PMMR" in task["metrics"]["portconf"]["reason"]
    moved = {name: count["value"] for name, count in task["counts"].items() if "bytes" in name}
    assert moved == ({"load_bytes": 4 * USUAL[PCCC], "store_bytes": 4000} if mode == 1 else {})


@pytest.mark.parametrize("register, start", [(FPEC, 2**56), (USRCC, 2**56), (USRCC, 2**64)])
def test_a_counter_that_wraps_gives_no_spike(register, start):
    engines, registers = Engines(3), [0] * 25
    registers[register] = start - 1000 * USUAL[register] // 1001
    for frame in range(3):
        engines.add(frame, TID, [each % start for each in registers])
        registers = plus(registers, USUAL)
    first, second = (interval["tasks"][0] for interval in engines.intervals(2))
    assert value(first, "mflops") == (approx(1318) if start == 2**64 else None)
    assert value(second, "mflops") == approx(1318)


def test_a_library_that_aborts_costs_only_that_interval():
    engines = Engines(1)
    for frame in range(4):
        engines.add(frame, TID, [] if frame == 1 else [frame * register for register in USUAL])
    found = engines.intervals(3)
    assert [len(interval["tasks"]) for interval in found] == [0, 0, 1]
    assert "libveosinfo crashed" in found[0]["notices"][0]


def test_the_examples_slow_task_is_marked_as_its_author_explains():
    engines, registers = Engines(3), [0] * 25
    engines.add(0, TID, registers)
    for frame, rows in enumerate(example_frames(), 1):
        registers = plus(registers, gains(*rows[3][2:]))
        engines.add(frame, TID, registers)
    found = engines.intervals(3, "--slow-mflops", 10000, "--slow-for", 1)
    assert [each["tasks"][0]["slow"] for each in found] == ["system_calls"] * 2 + ["memory"]
