"""Judges what signal_tracer prints."""

import collections
import json

from exact_checks import values
from harness import build
from random_programs import LAYOUTS

NAMES = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip flags".split()
LISTED = 1 + len(NAMES) + 15  # the record's word for what the list of changed counters adds up to
TRAP_FLAG, RESUME_FLAG = 0x100, 0x10000
ARITHMETIC_FLAGS, ENTERING_ALLOCATOR = 0x8d5, 0xa110c
RET = 0xc3
EARLY_CHECK = 0xa148  # the first two bytes of its load, `mov rax, [address]`

# signal_target's handler, with its return.
HANDLER = {"instructions": 8, "loads": 20, "stores": 19, "load_bytes": 160, "store_bytes": 152,
           "branches": 1}


def build_target(layout, *flags):
    return build("exact/signal_target.S", "-nostdlib", *LAYOUTS[layout], *flags)


def tracer_commands(fathom, target, stride, every=1, flags=("--simulate=off",)):
    """The command that steps the bare target, and the one that interrupts the translated one."""
    tracer = build("exact/signal_tracer.c")
    return ([tracer, "states", target],
            [tracer, "inject", stride, every, fathom, "run", "-q", "-o", "run.fathom",
             "--counters=exact", "--sample-rate=0", *flags, target])


def state_of(words):
    """Without the flags that tracing sets, which `syscall` also copies to R11."""
    state = dict(zip(NAMES, words))
    state["flags"] &= ~(TRAP_FLAG | RESUME_FLAG)
    state["r11"] &= ~(TRAP_FLAG | RESUME_FLAG)
    if state["rax"] == ENTERING_ALLOCATOR:
        state["flags"] &= ~ARITHMETIC_FLAGS
    return tuple(state.values())


def fault_of(child, states, results, process, expected):
    if child["status"] or not child["record"]:
        return f"status {child['status']:#x}"
    if child["record"][0] != 1:
        return f"{child['record'][0]} signals were handled"
    context = state_of(child["record"][1:])
    where = f"rip {context[NAMES.index('rip')]:#x}"
    if context not in states:
        differences = min(([name for name, a, b in zip(NAMES, context, state) if a != b]
                           for state in states), key=len)
        return f"{where}: no native state has this {differences}"
    if child["record"][1 + len(NAMES):] != results:
        return f"{where}: the results differ"
    counts = values(process)
    wrong = {name: counts[name] and counts[name] - expected[name] for name in expected
             if counts[name] != expected[name]}
    return f"{where}: counts are off by {wrong}" if wrong else None


def check_lists(undisturbed, children, tracked):
    """Takes that word out of the records, since a native run has no list."""
    expected = undisturbed["record"].pop(LISTED)
    assert bool(expected) == tracked
    expected += HANDLER["instructions"] if tracked else 0
    wrong = [f"{child['at']:#x}" for child in children
             if child["record"] and child["record"].pop(LISTED) != expected]
    assert not wrong, "the list of changed counters is incomplete"


def check_injections(native_output, injected_output, report, tracked=False, every=1,
                     real_calls=False, hot_paths=False):
    *steps, native = map(json.loads, native_output.splitlines())
    undisturbed, counting, *children = map(json.loads, injected_output.splitlines())
    del native["record"][LISTED]
    check_lists(undisturbed, children, tracked)
    states = {state_of(step["state"]) for step in steps}
    # On a busy machine pids wrap around during the run, so one may name several children in turn.
    processes = collections.defaultdict(list)
    for process in report["processes"]:
        processes[process["pid"]].append(process)
    first = processes[undisturbed["pid"]].pop(0)
    processes[counting["pid"]].pop(0)
    assert undisturbed["record"] == native["record"]

    results = native["record"][1 + len(NAMES):]
    expected = {name: reading["value"] + HANDLER.get(name, 0)
                for name, reading in first["counts"].items()
                if reading.get("source") == "exact"}
    assert expected["flops"] > 0
    faults = [f"{child['at']:#x} {child['role']}: {fault}" for child in children
              if (fault := fault_of(child, states, results, processes[child["pid"]].pop(0),
                                    expected))]
    assert not faults, f"{len(faults)} of {len(children)}:\n" + "\n".join(faults[:40])

    opcodes = {child["opcode"] for child in children if child["role"] == "in generated code"}
    assert real_calls == any(opcode & 0xff == RET for opcode in opcodes)
    assert hot_paths == (EARLY_CHECK in opcodes)
    roles = [child["role"] for child in children]
    print({role: roles.count(role) for role in set(roles)})
    assert roles.count("in generated code") > len(steps) / every
    assert roles.count("in a file") > 50 / every
