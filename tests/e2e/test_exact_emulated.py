"""AVX-512 on a machine without it: the same checks as on a real CPU, inside an emulator."""

import json
import shlex
from pathlib import Path

import pytest

import avx512_vm
from analytic_kernels import ELEMENT_BYTES, KERNELS, build_kernels, check_kernel
from exact_checks import HOT_PATHS, assert_counts, assert_translated, cpu_has, stepper
from harness import BUILD, FATHOM, report
from random_programs import build_random
from running import needs_translator
from signal_injection import build_target, check_injections, tracer_commands
from soak import only_in_soak

pytestmark = [
    needs_translator,
    pytest.mark.skipif(cpu_has("avx512bw"), reason="this CPU has AVX-512, and runs these itself"),
    only_in_soak("emulating AVX-512 takes minutes"),
    pytest.mark.skipif(bool(avx512_vm.missing()), reason=f"missing: {avx512_vm.missing()}"),
]

MEASURE = [FATHOM, "run", "-q", "-o", "run.fathom", "--counters=exact"]
SEEDS = (0, 2, 3, 4, 5)  # whose programs do arithmetic on 512 bits
BUILDS = [(language, precision) for language in ("c", "f90") for precision in ELEMENT_BYTES]


def kernel_runs(language, precision):
    return [(f"{language}-{precision}-{kernel}", kernel, threads)
            for kernel, threads in zip(KERNELS, (8, 1, 1, 8))]


def guest_commands():
    """By name. Each runs in a folder of that name, where its output and status are kept."""
    commands = {}
    for seed in SEEDS:
        on_hot_paths = seed in SEEDS[2:]
        program = build_random(seed, avx512=True, blocks=15, passes=4 if on_hot_paths else 2)
        variables = [f"{name}={value}" for name, value in HOT_PATHS.items() if on_hot_paths]
        commands[f"native-{seed}"] = [program]
        commands[f"stepped-{seed}"] = [stepper(), "stepped.json", program]
        commands[f"translated-{seed}"] = ["env", *variables, *MEASURE, program]
    for language, precision in BUILDS:
        for name, kernel, threads in kernel_runs(language, precision):
            commands[name] = [*MEASURE, build_kernels(language, "512", precision), kernel, threads]
    target = build_target("high", "-mavx512bw", "-DONLY_AVX512")
    commands["states"], commands["injected"] = tracer_commands(FATHOM, target, 1000)
    return commands


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    """The folder that the guest has left its results in."""
    scratch = tmp_path_factory.mktemp("guest")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(scratch)
        commands = guest_commands()
    script = "".join(f"(mkdir {name}; cd {name}; {shlex.join(map(str, command))} >out 2>err;"
                     f"echo $? >status; echo {name})\n"
                     for name, command in commands.items())
    programs = {word for command in commands.values() for word in command if isinstance(word, Path)}
    installed = [BUILD / "libexec", BUILD / "share", *BUILD.glob("lib/**/*.so"),
                 *Path("/usr/lib/x86_64-linux-gnu").glob("libZy*.so*")]
    results = avx512_vm.run_script(scratch, script, [*programs, *installed])
    for name in commands:
        folder = results / name
        assert (folder / "status").read_text() == "0\n", (name, (folder / "err").read_bytes())
    return results


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(guest, seed):
    translated = guest / f"translated-{seed}"
    assert (translated / "out").read_bytes() == (guest / f"native-{seed}/out").read_bytes()
    expected = json.loads((guest / f"stepped-{seed}/stepped.json").read_text())
    assert expected["flops_512"] > 0
    measured = report(translated / "run.fathom")
    assert_translated(measured)
    assert_counts(measured, expected)


@pytest.mark.parametrize("language, precision", BUILDS)
def test_kernels(guest, language, precision):
    for name, kernel, threads in kernel_runs(language, precision):
        check_kernel(report(guest / name / "run.fathom"), kernel, "512", precision, threads)


def test_signal_at_every_instruction(guest):
    check_injections((guest / "states/out").read_text(), (guest / "injected/out").read_text(),
                     report(guest / "injected/run.fathom"))
