"""A sampled program does what it does in a bare run."""

import os
import platform
import shutil

import pytest
from calling_contexts import Trees
from harness import BUILD, build, run
from pytest import approx
from sampling_modes import ALL_MODES, NATIVE, SOURCES, launcher, sample

FAST = ("--sample-rate=10000",)


def unharmed(*flags):
    return build("sampling/unharmed.c", "-pthread", *flags)


def assert_same_as_bare(mode, *command, **options):
    bare = run(*command, **options)
    sampled = run(*launcher(mode, *FAST), *command, **options)
    assert bare.returncode == 0, bare.stderr
    assert (sampled.returncode, sampled.stdout, sampled.stderr) == (0, bare.stdout, bare.stderr)


@pytest.mark.parametrize("mode", ALL_MODES)
def test_no_call_fails_with_eintr(mode):
    _, trees = sample(mode, unharmed(), "no_eintr", flags=FAST)
    assert trees.cpu("wait_often") > 0.3, "the calls were sampled"


@pytest.mark.parametrize("mode", SOURCES)
@pytest.mark.parametrize(
    "scenario", ["small_stacks", "setuid_and_cancel", "many_threads", "pending_tick"]
)
def test_scenario(mode, scenario):
    program = unharmed()
    assert_same_as_bare(mode, program, scenario, env=os.environ | {"SELF": str(program)})
    assert Trees("run.fathom").threads


def test_a_sandbox_ends_the_agents_system_calls():
    assert_same_as_bare(NATIVE, unharmed(), "strict_seccomp")


@pytest.mark.parametrize(
    "preload",
    [{}, pytest.param({"LD_PRELOAD": "libm.so.6"}, marks=pytest.mark.unsanitized)],
    ids=["plain", "preload"],
)
@pytest.mark.parametrize("through", [(), ("env",), ("env", "-i")], ids=["first", "exec", "cleared"])
def test_the_agent_is_not_seen(preload, through):
    environment = {"A": "1", **preload, "PATH": os.environ["PATH"]}
    assert_same_as_bare(NATIVE, *through, unharmed(), "surroundings", env=environment)


def test_a_large_environment():
    environment = {f"VARIABLE_{i}": "x" for i in range(5000)}
    script = f"import os; os.system('{unharmed()} surroundings')"
    assert_same_as_bare(NATIVE, "/usr/bin/python3", "-c", script, env=environment)


@pytest.mark.parametrize(
    "flags",
    [
        ("-static",),
        ("-fsanitize=address",),
        ("-fsanitize=address", "-static-libasan"),
        ("-fsanitize=undefined",),
    ],
    ids=" ".join,
)
def test_children_of_other_kinds(flags):
    script = f"{unharmed(*flags)} setuid_and_cancel && {unharmed(*flags)} surroundings"
    assert_same_as_bare(NATIVE, "sh", "-c", script + " | grep -a -v '^alternate'")


@pytest.mark.parametrize("flags", [(), ("-static-libtsan",)], ids=["shared", "static"])
def test_a_child_with_thread_sanitizer(flags):
    # It refuses some randomised layouts.
    command = ["setarch", "-R", build("sampling/times.c", "-fsanitize=thread", *flags), "started"]
    if run(*command).returncode != 0:
        pytest.skip("ThreadSanitizer does not run here")
    assert_same_as_bare(NATIVE, *command)


def test_a_preloaded_sanitizer():
    runtime = run("gcc", "-print-file-name=libasan.so").stdout.strip()
    assert_same_as_bare(NATIVE, "env", f"LD_PRELOAD={runtime}", unharmed(), "setuid_and_cancel")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86 assembly")
def test_a_32_bit_child():
    program = build("sampling/exit32.S", "-m32", "-nostdlib", "-static")
    assert_same_as_bare(NATIVE, "sh", "-c", f"{program}; echo $?")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_set_uid_child(tmp_path):
    program = shutil.copy(shutil.which("env"), tmp_path)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    assert_same_as_bare(NATIVE, "sh", "-c", f"{program}; true")


def test_an_installation_path_that_ld_preload_cannot_hold(tmp_path):
    prefix = tmp_path / "my tools: fathom"
    for folder in ("bin", "libexec", "share"):
        shutil.copytree(BUILD / folder, prefix / folder)
    command = [prefix / "bin/fathom", *launcher(NATIVE)[1:]]
    result = run(*command, build("sampling/times.c", "-pthread"), "started")
    assert (result.returncode, result.stderr) == (0, "")
    assert Trees("run.fathom").cpu("started") == approx(0.15, abs=0.06)
