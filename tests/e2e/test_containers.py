"""Programs are followed into bubblewrap's containers and into a chroot, as an ordinary user."""

import functools
import os
import platform
import shutil
import struct
from pathlib import Path

import pytest

from container_tools import (
    AS_IF_BUILT_INSIDE,
    WORK,
    assert_adding_is_counted,
    assert_ranks_are_measured,
    notes_of,
    own_counts,
    sampled_file_of,
)
from harness import PROGRAMS, ROOT, build, run
from launchers import ENVIRONMENT, LAUNCHERS, job, needs, ranks_program
from running import needs_translator

exact = pytest.param("exact", marks=needs_translator)
in_both_modes = pytest.mark.parametrize("mode", [exact, "off"])

CLOSED = ["bwrap", "--unshare-all", "--clearenv", "--ro-bind", "root", "/", "--dev", "/dev",
          "--tmpfs", "/tmp"]
STARTERS = {
    "bwrap": [*CLOSED, "--proc", "/proc"],
    "no /proc": CLOSED,
    "chroot": ["unshare", "--map-root-user", "/usr/sbin/chroot", "root"],
}
BWRAP = STARTERS["bwrap"]
SOCKET_CALLS = range(41, 56) if platform.machine() == "x86_64" else range(198, 213)


@functools.cache
def work(kind="glibc"):
    flags = {"static": ["-static"], "no build id": ["-Wl,--build-id=none"]}.get(kind, [])
    if kind != "musl":
        return build(WORK, AS_IF_BUILT_INSIDE, "-pthread", *flags)
    program = build(WORK, "-E")  # for a folder of its own
    run("musl-gcc", "-O2", "-g", AS_IF_BUILT_INSIDE, PROGRAMS / WORK, "-o", program, check=True)
    return program


def add_work(home, kind="glibc"):
    home.add(work(kind))
    home.add_work_source()
    for loader in Path("/lib").glob("ld-musl-*") if kind == "musl" else []:
        (home.root / "lib").mkdir(exist_ok=True)
        shutil.copy(loader, home.root / "lib")


def look():
    return build("containers/look.c", "-D_GNU_SOURCE", f"-I{ROOT}/src")


@needs_translator
@pytest.mark.parametrize("starter, kind", [
    ("bwrap", "glibc"), ("bwrap", "musl"), ("no /proc", "static"), ("chroot", "no build id")])
def test_counts_are_those_of_a_run_outside(home, starter, kind):
    add_work(home, kind)
    outside = own_counts(home.measure("exact", "root/work", "family")[1])
    result, report = home.measure("exact", *STARTERS[starter], "/work", "family")
    assert (result.returncode, result.stderr) == (0, "")
    assert report["complete"], notes_of(report)
    assert own_counts(report) == outside and len(outside) == 2
    assert_adding_is_counted(report, calls=3)
    assert home.sources()["/src/work.c"] == (PROGRAMS / WORK).read_bytes()
    assert "lacks names" not in notes_of(report)


def test_the_agent_follows_a_child_that_closes_its_descriptors(home):
    add_work(home)
    result, report = home.measure("off", *BWRAP, "/work", "family")
    assert (result.returncode, result.stderr) == (0, "")
    assert report["complete"] and "watched only" not in notes_of(report)
    parent, child = home.query("SELECT pid, parent_pid, exit_status FROM processes "
                               "WHERE program = '/work' ORDER BY process_id")
    assert child[1:] == (parent[0], 0)


@in_both_modes
def test_a_kernel_like_that_of_rhel_8(home, mode):
    """It takes unshare, since a recent bubblewrap needs a newer kernel itself."""
    add_work(home)
    confine = shutil.copy(build("confine.c"), home.path)
    result = home.run(confine, "linux_4.18", *home.fathom(mode, "-q"), "unshare", "--map-root-user",
                      "--pid", "--fork", "--root=root", "--mount-proc", "/work", "family")
    assert (result.returncode, result.stderr) == (0, "")
    report = home.report()
    assert report["complete"] and "watched only" not in notes_of(report), notes_of(report)
    assert home.query("SELECT count(*) FROM processes WHERE program = '/work'") == [(2,)]
    if mode == "exact":
        assert_adding_is_counted(report, calls=3)


@in_both_modes
def test_samples_have_names_and_sources_after_the_container_has_gone(home, mode):
    add_work(home)
    script = '"$@" /work spin 0.15 && rm -r root'
    result, report = home.measure(mode, "sh", "-c", script, "sh", *BWRAP)
    assert result.returncode == 0 and report["complete"]
    assert sampled_file_of(report, "spin") == "/src/work.c"
    assert home.sources()["/src/work.c"] == (PROGRAMS / WORK).read_bytes()
    assert "lacks names" not in notes_of(report)


@needs_translator
def test_a_program_that_is_killed_keeps_its_counts(home):
    add_work(home)
    result, report = home.measure("exact", *BWRAP, "/work", "die")
    assert result.returncode == 128 + 9
    assert_adding_is_counted(report, calls=1)


@needs_translator
@pytest.mark.parametrize("starter", ["bwrap", "no /proc"])
def test_the_program_sees_what_it_would_in_a_bare_run(home, starter):
    home.add(look())
    result, report = home.measure("exact", *STARTERS[starter], "/look")
    assert result.stdout == home.run(*STARTERS[starter], "/look").stdout != ""
    assert report["complete"], notes_of(report)
    assert home.query("SELECT count(*) FROM processes WHERE program = '/look'") == [(2,)]


def test_the_channel_gives_only_sealed_copies_of_fathoms_own_files(home):
    home.add(look())
    allowed = ["fathom-agent.so", "runtimes.txt"]
    others = ["journal", "requests", ".", "..", "../bin/fathom", "adapter-/../fathom-agent.so"]
    result, report = home.measure("off", *BWRAP, "/look", "ask", *allowed, *others)
    assert result.stdout.splitlines() == [f"{name} sealed" for name in allowed] + [
        f"{name} refused" for name in others]
    assert report["complete"]


@needs_translator
def test_a_link_in_the_container_does_not_lead_to_the_hosts_files(home):
    home.add(work())
    source = home.root / "src/work.c"
    source.symlink_to("../../../../../../../.." + str(home.path / "work.c"))
    shutil.copy2(PROGRAMS / WORK, home.path)
    command = ["bwrap", "--ro-bind", "root", "/", "/work"]
    home.measure("exact", *command)
    assert "/src/work.c" not in home.sources()
    # The same link is followed where it stays inside.
    inside = home.root / home.path.relative_to("/")
    inside.mkdir(parents=True)
    shutil.copy2(PROGRAMS / WORK, inside)
    home.measure("exact", *command)
    assert "/src/work.c" in home.sources()


@pytest.mark.parametrize("cause", ["has no /proc", "C library is older"])
def test_a_program_that_cannot_take_the_agent_runs_and_is_named(home, cause):
    add_work(home)
    if "older" in cause:
        (loader,) = home.root.glob("lib*/ld-linux*")
        loader.symlink_to(loader.rename(loader.with_name("ld-2.17.so")).name)
    result, report = home.measure("off", *(BWRAP if "older" in cause else CLOSED), "/work")
    assert (result.returncode, result.stderr) == (0, "")
    assert "/work" in [process["program"] for process in report["processes"]]
    assert cause in notes_of(report)


def filter_that_kills(calls):
    load_number, jump_if_equal, give = 0x20, 0x15, 0x06
    allow, kill = 0x7FFF0000, 0x80000000
    jumps = [(jump_if_equal, len(calls) - i, 0, call) for i, call in enumerate(calls)]
    return b"".join(struct.pack("HBBI", *step) for step in [
        (load_number, 0, 0, 0), *jumps, (give, 0, 0, allow), (give, 0, 0, kill)])


@in_both_modes
def test_a_filter_that_forbids_sockets_kills_nothing_and_is_named(home, mode):
    add_work(home)
    (home.path / "filter").write_bytes(filter_that_kills(SOCKET_CALLS))
    result, report = home.measure(mode, "sh", "-c", 'exec "$@" --seccomp 5 /work 5<filter', "sh",
                                  *BWRAP)
    assert (result.returncode, result.stderr) == (0, "")
    assert "run fathom inside the container" in notes_of(report)
    assert mode == "off" or not report["complete"]


@in_both_modes
@pytest.mark.parametrize("name, permissions, remedy", [
    ("docker", 0o755, "docker run -v"), ("starter-suid", 0o4755, "apptainer exec --userns")])
def test_a_container_out_of_reach_is_named_in_the_summary(home, mode, name, permissions, remedy):
    starter = shutil.copy("/bin/true", home.path / name)
    home.hand_over()
    os.chmod(starter, permissions)
    result, report = home.measure(mode, "env", starter, "run", "image", flags=())
    assert result.returncode == 0 and not report["complete"]
    assert remedy in " ".join(result.stderr.split())


def test_a_command_of_an_engine_that_starts_nothing_is_an_ordinary_program(home):
    assert home.measure("off", shutil.copy("/bin/true", home.path / "docker"), "ps")[1]["complete"]


@needs("openmpi")
@pytest.mark.parametrize("form, mode", [
    pytest.param("around", "exact", marks=needs_translator), ("before", "off")])
def test_ranks_in_containers_of_their_own(home, form, mode):
    """They have the same process id, which Open MPI's shared memory does not bear."""
    shutil.copy(ranks_program("openmpi"), home.root)
    shared = home.path / "shared"
    home.environment |= ENVIRONMENT | {"OMPI_MCA_btl": "self,tcp",
                                       "OMPI_MCA_btl_tcp_if_include": "lo"}
    system = [word for folder in ("/usr", "/etc", "/sys", "/lib", "/lib64")
              for word in ("--ro-bind-try", folder, folder)]
    result = home.run(*job(form, [*LAUNCHERS["openmpi"], "-n", 2], home.fathom(mode, "-q"),
                           "bwrap", "--unshare-pid", *system, "--proc", "/proc", "--dev", "/dev",
                           "--bind", shared, shared, "--ro-bind", "root/ranks", "/ranks",
                           "/ranks", 1000))
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr
    assert_ranks_are_measured(home, mode)
