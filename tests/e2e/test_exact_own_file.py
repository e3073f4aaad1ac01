"""To the kernel, a translated process runs the program's own file, as in a bare run."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from exact_checks import assert_translated, scenarios
from harness import BUILD, build, report, run
from running import needs_translator, run_prefix, started
from soak import SOAK

pytestmark = needs_translator

STEPS_OF_OTHERS = {"greet", "stand_by", "rest", "show_inheritance"}
SCENARIOS = [name for _, name, _ in scenarios("own_file.c") if name not in STEPS_OF_OTHERS]
# Each of these makes the translator take another way; see exact/start/executable.h.
SYSTEMS = ["as_it_is", "incapable", "no_namespaces"]
ON_EACH_SYSTEM = {"replaced", "written", "no_stray_children", "own_child_is_kept"}


def confined(system):
    return [] if system == "as_it_is" else [build("confine.c"), system]


def run_fresh_copy(prefix, scenario, *flags, **options):
    shutil.rmtree("place", ignore_errors=True)
    Path("place").mkdir()
    Path("place").chmod(0o777)
    shutil.copy(build("exact/own_file.c", *flags), "place/program")
    if "user" in options:
        shutil.chown("place/program", options["user"])
    result = run(*prefix, "./program", scenario, cwd="place", **options)
    return result.returncode, result.stdout, result.stderr


def assert_as_bare(system, scenario, *flags):
    bare = run_fresh_copy(confined(system), scenario, *flags)
    assert bare[0] == 0, bare
    assert run_fresh_copy(confined(system) + run_prefix("exact"), scenario, *flags) == bare
    assert report("place/run.fathom")["processes"][0]["translated"]
    if scenario != "written_as_soon_as_it_has_started":  # which kills its children at birth
        assert_translated(report("place/run.fathom"))


@pytest.mark.parametrize("system, scenario", [
    (system, scenario) for system in SYSTEMS for scenario in SCENARIOS
    if SOAK or system == "incapable" or scenario in ON_EACH_SYSTEM])
def test_scenario(system, scenario):
    assert_as_bare(system, scenario)


@pytest.mark.parametrize("linking", ["-static", "-static-pie", "-no-pie"])
def test_other_kinds_of_program(linking):
    assert_as_bare("no_namespaces", "unlinked", linking)


def test_exec_of_open_files_on_a_kernel_that_cannot_be_asked():
    local = {"ext2/ext3", "xfs", "btrfs", "tmpfs", "overlayfs"}
    if run("stat", "-f", "-c%T", ".").stdout.strip() not in local:
        pytest.skip("leases tell nothing on this file system")
    assert_as_bare("old_exec", "exec_of_open_files")


def test_the_usual_name_works_where_the_kernel_allows_nothing():
    assert_as_bare("no_tracing", "greet")


@pytest.mark.unsanitized
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_an_ordinary_user(monkeypatch):
    user = {"user": 61003, "group": 61003, "extra_groups": []}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        assert run("cmake", "--install", BUILD, "--prefix", f"{folder}/fathom").returncode == 0
        monkeypatch.chdir(folder)
        prefix = [f"{folder}/fathom/bin/fathom", *run_prefix("exact")[1:]]
        for system in "as_it_is", "no_namespaces":
            bare = run_fresh_copy(confined(system), "renamed", **user)
            assert bare[0] == 0, bare
            assert run_fresh_copy(confined(system) + prefix, "renamed", **user) == bare
            assert_translated(report("place/run.fathom"))


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_copy_from_outside_is_refused(system):
    program = shutil.copy(build("exact/own_file.c"), "./program")
    with started([*confined(system), *run_prefix("exact"), program, "stand_by"]) as launcher:
        assert launcher.stdout.readline() == b"ready\n"
        assert "Text file busy" in run("cp", build("exact/own_file.c"), program).stderr
        assert launcher.communicate() == (b"finished\n", b"")
    assert launcher.returncode == 0


@pytest.mark.parametrize("busy", ["program", "loader"])
def test_the_first_program_does_not_start_while_it_is_written(busy):
    loader = Path(shutil.copy("/lib64/ld-linux-x86-64.so.2", "loader")).resolve()
    shutil.copy(build("exact/own_file.c", f"-Wl,-dynamic-linker,{loader}"), "program")
    with open(busy, "ab"):
        with pytest.raises(OSError, match="Text file busy"):
            subprocess.run(["./program", "greet"])
        result = run(*run_prefix("exact"), "./program", "greet")
    assert (result.returncode, result.stdout) == (126, "")
    assert "Text file busy" in result.stderr


def test_a_new_pid_namespace_is_left_to_the_program():
    command = ["unshare", "--user", "--pid", "sh", "-c", "sh -c 'echo $$'; exit"]
    bare = run(*command)
    if bare.returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    assert run(*run_prefix("exact"), *command).stdout == bare.stdout == "1\n"
