"""Programs that do awkward things behave as they do natively, and are counted exactly."""

import resource
import subprocess

import pytest

from exact_checks import (BROKEN, assert_counts, assert_same_as_native, assert_translated,
                          needs_cpu, scenarios, stepped_counts)
from harness import FATHOM, build, report
from random_programs import LAYOUTS, MUCH_CODE
from running import needs_translator
from soak import SOAK, thinned

pytestmark = needs_translator

FLAGS = {
    "changing_code.c": ("-Wl,-z,execstack",),
    "signals.c": ("-lm",),
    "processes.c": (),
    "unwinding.cpp": ("-fnon-call-exceptions",),
}


def check_scenario(source, name, work, linking, limits=(), bursts="default", flags=()):
    def set_limits():
        for limit, value in [(resource.RLIMIT_CORE, 0), *limits]:
            resource.setrlimit(limit, (value, value))

    program = build(f"exact/{source}", linking, "-pthread", *FLAGS.get(source, ()), *flags)
    plugins = [build("exact/plugin.c", "-shared", "-fPIC", f"-DANSWER={n}") for n in range(2)]
    native, measured = assert_same_as_native(program, name, *plugins, preexec_fn=set_limits,
                                             env={"PATH": "/usr/bin:/bin"}, timeout=60,
                                             bursts=bursts)
    assert native.returncode != BROKEN, native.stdout
    assert_translated(measured)
    assert_counts(measured, {"flops_x87": work})


@pytest.mark.parametrize("source, name, work", scenarios(*FLAGS))
def test_position_independent(source, name, work):
    check_scenario(source, name, work, "-pie")


@pytest.mark.parametrize("source, name, work, bursts", [
    (*scenario, bursts) for first, bursts in enumerate(["in_a_burst", "switching"])
    for scenario in thinned(scenarios(*FLAGS), 2, first)])
def test_with_bursts_forced_on(source, name, work, bursts):
    check_scenario(source, name, work, "-pie", bursts=bursts)


@pytest.mark.parametrize("source, name, work",
                         scenarios(*FLAGS if SOAK else ["signals.c", "unwinding.cpp"]))
def test_with_real_calls(source, name, work):
    check_scenario(source, name, work, "-pie", flags=MUCH_CODE)


@pytest.mark.parametrize("source, name, work", scenarios("hot_paths.c"))
@pytest.mark.parametrize("linking, bursts", [("-pie", "default"), ("-no-pie", "on_hot_paths")])
def test_hot_path_meets_the_unexpected(source, name, work, linking, bursts):
    check_scenario(source, name, work, linking, bursts=bursts)


def test_threads_go_on_while_all_code_is_translated_afresh():
    ((source, name, work),) = scenarios("phases.c")
    program = build(f"exact/{source}", "-pthread", *MUCH_CODE)
    _, measured = assert_same_as_native(program, name)
    assert_translated(measured)
    assert_counts(measured, {"flops_x87": work})


@pytest.mark.parametrize("source, name, work",
                         thinned(scenarios("processes.c"), 3) + scenarios("unwinding.cpp"))
def test_static(source, name, work):
    check_scenario(source, name, work, "-static")


@pytest.mark.parametrize("name, work", [("nothing_writable_below_the_end", 1000),
                                        ("heap_grows_by_brk", 0), ("auxiliary_vector", 0)])
def test_at_a_fixed_address(name, work):
    check_scenario("processes.c", name, work, "-no-pie")


@pytest.mark.parametrize("name, work", [("thousands_of_short_threads", 3000), ("spawning", 30)])
def test_with_little_address_space(name, work):
    check_scenario("processes.c", name, work, "-pie", [(resource.RLIMIT_AS, 512 << 20)])


@needs_cpu("avx")
@pytest.mark.parametrize("layout", ["low", "high"])
def test_faults_show_the_programs_state_and_resume(layout):
    program = build("exact/faults.S", "-nostdlib", *LAYOUTS[layout])
    native, translated = (
        subprocess.run([*prefix, program], capture_output=True, timeout=60)
        for prefix in ([], [FATHOM, "run", "-q", "-o", "run.fathom", "--counters=exact"]))
    assert (native.returncode, translated.returncode) == (0, 0)
    assert memoryview(translated.stdout).cast("Q").tolist() == \
        memoryview(native.stdout).cast("Q").tolist()
    measured = report("run.fathom")
    assert_translated(measured)
    assert_counts(measured, stepped_counts(program))


def test_fortran_internal_procedures():
    native, measured = assert_same_as_native(build("exact/trampolines.f90", "-O0"))
    assert native.stdout.split() == ["5150", "10100"]
    assert_translated(measured)
