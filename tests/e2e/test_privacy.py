"""Who can read what fathom writes, and that no secret is in it."""

import base64
import contextlib
import os
import re
import shutil
import struct
import zlib
from pathlib import Path

import pytest

from harness import BUILD, FATHOM, fathom, report, run
from launchers import (LAUNCHERS, job_environment, measuring, needs, needs_hosts,  # noqa: F401
                       over_two_hosts)
from public_names import unpack
from running import (in_each_mode, needs_translator, query, read_number, run_prefix, started, steps,
                     wait_until, words)
from watching import OTHER_USER, USER, intervals, needs_root, worker

SECRET = "hunter2"
ARGUMENTS = [f"--password={SECRET}", "-token", SECRET, f"API_KEY={SECRET}", "--keyframes", "5",
             f"postgres://me:{SECRET}@host/db", f"a --secret '{SECRET} {SECRET}' b",
             "--monkey", "c"]
RECORDED = ["--password=***", "-token", "***", "API_KEY=***", "--keyframes", "5",
            "postgres://me:***@host/db", "a --secret *** b", "--monkey", "c"]
ACL = "system.posix_acl_access"


@pytest.fixture(autouse=True)
def open_umask():
    mask = os.umask(0o022)
    yield
    os.umask(mask)


def mode_of(path):
    return os.stat(path).st_mode & 0o7777


def files_with_the_secret(*folders):
    return [path for folder in folders for path in Path(folder).rglob("*")
            if path.is_file() and SECRET.encode() in head(path)]


def head(path):
    """Ledgers are sparse, and huge, and the collector deletes those of ended processes."""
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read(16 << 20)
    return b""


def measure(output="run.fathom"):
    run(*run_prefix("off", output), "true", check=True)


@pytest.mark.parametrize("mask", [0, 0o022, 0o777])
def test_profiles_and_checkpoints_are_private(mask, monkeypatch):
    monkeypatch.setenv("FATHOM_CHECKPOINT_SECONDS", "0.05")
    command = words(FATHOM, "run -q --counters=off", steps(), "pid wait")
    with started(command, umask=mask) as process:
        read_number(process)
        (checkpoint,) = wait_until(lambda: list(Path().glob("[!.]*.fathom")))
        assert mode_of(checkpoint) == 0o600
        process.communicate(timeout=60)
    assert mode_of("steps.fathom") == 0o600


@needs("mpich")
@needs_hosts
def test_a_jobs_parts_and_its_merged_profile_are_private(monkeypatch):
    monkeypatch.setenv("FATHOM_CHECKPOINT_SECONDS", "0.05")
    script = "until [ -e go ]; do sleep 0.05; done"
    with started(words(*measuring("-q"), *over_two_hosts(2)) + ["sh", "-c", script]) as process:
        parts = wait_until(lambda: list(Path().glob("*.parts/*/[!.]*.fathom")))
        assert {mode_of(part) for part in parts} == {0o600}
        Path("go").touch()
        assert process.wait(60) == 0
    assert mode_of("run.fathom") == 0o600
    os.chmod("run.fathom", 0o644)
    fathom("merge", "run.fathom", check=True)
    assert mode_of("merged.fathom") == 0o600


def record(output):
    with worker() as busy:
        intervals("1 -d 0.05 -p", busy.pid, "-o", output)


def merge(output):
    fathom("merge", "-o", output, unpack(), check=True)


@pytest.mark.parametrize("write", [measure, merge, record])
def test_a_new_profile_is_private_and_a_replaced_one_keeps_its_mode(write):
    write("out")
    assert mode_of("out") == 0o600
    for mode in 0o600, 0o664:
        Path("out").write_text("old")
        os.chmod("out", mode)
        write("out")
        assert mode_of("out") == mode and report("out")["processes"] is not None


def acl_for(user):
    """The owner may read and write, and that user may read, but not the file's group."""
    entries = [(1, 6, -1), (2, 4, user), (4, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@needs_root
def test_a_replaced_profile_keeps_its_readers():
    Path("run.fathom").touch(0o640)
    os.chown("run.fathom", USER, OTHER_USER)
    measure()
    status = os.stat("run.fathom")
    assert (status.st_uid, status.st_gid, mode_of("run.fathom")) == (USER, OTHER_USER, 0o640)
    try:
        os.setxattr("run.fathom", ACL, acl_for(USER + 1))
    except OSError as error:
        pytest.skip(f"there are no access control lists here: {error}")
    measure()
    assert os.getxattr("run.fathom", ACL) == acl_for(USER + 1)


@needs_root
def test_another_users_file_in_a_shared_folder_passes_on_no_mode():
    os.chmod(".", 0o1777)
    Path("run.fathom").touch(0o644)
    os.chown("run.fathom", USER, USER)
    measure()
    assert (os.stat("run.fathom").st_uid, mode_of("run.fathom")) == (0, 0o600)


@pytest.mark.parametrize("command", ["view", "export --format=folded", "export --format=perfetto"])
def test_a_page_or_export_is_no_more_readable_than_its_profile(command):
    profile = unpack()
    for of_profile, before, expected in [(0o600, None, 0o600), (0o666, None, 0o644),
                                         (0o440, None, 0o640), (0o644, 0o600, 0o600),
                                         (0o600, 0o644, 0o600)]:
        os.chmod(profile, of_profile)
        Path("out").unlink(missing_ok=True)
        if before:
            Path("out").touch(before)
        fathom(*command.split(), profile, "-o", "out", check=True)
        assert mode_of("out") == expected


@pytest.mark.parametrize("mode, of_folders", [(0o600, 0o700), (0o640, 0o750)])
def test_an_otf2_archive_is_no_more_readable_than_its_profile(mode, of_folders):
    os.chmod(profile := unpack(), mode)
    fathom("export", "--format=otf2", profile, "-o", "archive", check=True)
    paths = [Path("archive"), *Path("archive").rglob("*")]
    assert {(path.is_dir(), mode_of(path)) for path in paths} == {(True, of_folders), (False, mode)}


@needs_root
def test_a_page_is_for_those_who_can_read_all_its_profiles():
    os.chmod(first := unpack(), 0o640)
    shutil.copy(first, "second")
    os.chown(first, 0, USER)
    fathom("view", first, "-o", "one", check=True)
    assert (os.stat("one").st_gid, mode_of("one")) == (USER, 0o640)
    fathom("view", first, "second", "-o", "both", check=True)
    assert mode_of("both") == 0o600


def test_view_says_whether_the_page_holds_source_text():
    profile = unpack()
    for options in [], ["--no-source"], [profile, "--no-source"]:
        has_text = not options
        lines = fathom("view", profile, *options, "-o", "page", check=True).stderr.splitlines()
        (data,) = re.findall(r'<script id="data".*?>(.*?)<', Path("page").read_text())
        assert (b"cells[i] = " in zlib.decompress(base64.b64decode(data + "=="))) == has_text
        assert sum("source text" in line for line in lines) == has_text


@in_each_mode
def test_no_secret_is_recorded_and_the_program_gets_them_all(mode, ledger_root, monkeypatch):
    for name, value in [("OMP_API_KEY", SECRET), ("UCX_SERVER", f"tcp://me:{SECRET}@host"),
                        ("I_MPI_OPTIONS", f"--token {SECRET}"), ("OMP_NUM_THREADS", "1")]:
        monkeypatch.setenv(name, value)
    script = f'env TOKEN={SECRET} printf "%s\\n" "$@"; read -r line'
    command = [str(FATHOM), "run", f"--counters={mode}", "sh", "-c", script, "sh", *ARGUMENTS]
    with started(command) as process:
        assert [process.stdout.readline().decode()[:-1] for _ in ARGUMENTS] == ARGUMENTS
        assert files_with_the_secret(ledger_root) == []
        summary = process.communicate(b"\n", timeout=60)[1].decode()
    assert files_with_the_secret(".") == [] and SECRET not in summary
    recorded = report("sh.fathom")
    assert recorded["command"] == ["sh", "-c", script.replace(SECRET, "***"), "sh", *RECORDED]
    settings = {row["name"]: row["value"] for row in recorded["settings"]}
    assert (settings["OMP_NUM_THREADS"], settings["UCX_SERVER"]) == ("1", "tcp://me:***@host")


@needs_translator
def test_a_secret_in_a_threads_name_is_not_recorded():
    run(*run_prefix("exact"), "perl", "-e", "$0 = $ENV{NAME}; 1 while (times)[0] < 0.1",
        env=dict(os.environ, NAME=f"a --key {SECRET}"), check=True)
    assert query("SELECT name FROM threads") == [("a --key ***",)]


@needs("mpich")
def test_a_launchers_secrets_are_not_recorded():
    command = [*LAUNCHERS["mpich"], "-genv", "MPICH_TOKEN", SECRET, "-n", 2, "true", *ARGUMENTS]
    run(*measuring("-q"), *command, check=True)
    assert files_with_the_secret(".") == []
    assert report("run.fathom")["command"][-len(RECORDED):] == RECORDED


@pytest.mark.parametrize("tool", ["hpmcount -o counts", "psrun", "ppwrun --output=run.par"])
def test_the_older_tools_record_no_secret(tool):
    name, *options = tool.split()
    result = run(BUILD / "bin" / name, *options, "true", *ARGUMENTS, check=True)
    assert os.listdir() and files_with_the_secret(".") == []
    assert SECRET not in result.stdout + result.stderr


@pytest.mark.parametrize("title", [
    ["work", *ARGUMENTS],
    [f"work --token {SECRET} db://me:{SECRET}@host"],  # as setproctitle leaves it
    ["work", "x" * 4038, f"db://me:{SECRET}{'x' * 50}@host"],  # longer than top reads
], ids=["arguments", "title", "long"])
def test_top_shows_and_records_no_secret(title):
    busy = [title[0], "-c", "echo $$; while :; do :; done", *title[1:]]
    with started(busy, executable="/bin/sh") as process:
        pid = read_number(process)
        shown = intervals("2 -d 0.2 -p", pid, "-o top.fathom --textfile top.prom")
    (task,) = shown[-1]["tasks"]
    assert task["command"].startswith("work ") and SECRET not in str(shown)
    assert "fathom_user_seconds_total{" in Path("top.prom").read_text()
    assert report("top.fathom")["processes"] and files_with_the_secret(".") == []
