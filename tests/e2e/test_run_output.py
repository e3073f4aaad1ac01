"""Where the profile goes."""

import os
import resource
import stat
import subprocess
from pathlib import Path

import pytest

from harness import FATHOM, fathom, report, run
from running import read_number, run_prefix, started, steps, wait_until, words


def test_the_default_name_never_overwrites():
    Path("true.fathom").write_text("earlier")
    Path("true.2.fathom").symlink_to("elsewhere")
    launchers = [subprocess.Popen([FATHOM, "run", "-q", "true"]) for _ in range(3)]
    assert [launcher.wait() for launcher in launchers] == [0, 0, 0]
    assert Path("true.fathom").read_text() == "earlier"
    assert len(os.listdir()) == 5
    assert all(report(f"true.{number}.fathom")["complete"] for number in (3, 4, 5))


def test_a_named_file_is_replaced_only_at_the_end():
    Path("run.fathom").write_text("earlier")
    result = run(*run_prefix("off"), "sh", "-c", "cat run.fathom; ls -A")
    assert result.stdout == "earlierrun.fathom\n"
    assert report("run.fathom")["complete"]
    assert os.listdir() == ["run.fathom"]


def test_a_link_is_followed_and_kept():
    Path("results").mkdir()
    Path("results/latest").symlink_to("new name é.fathom")
    assert run(*run_prefix("off", "results/latest"), "true").returncode == 0
    assert Path("results/latest").is_symlink()
    assert report("results/new name é.fathom")["complete"]


def test_a_pipe_gets_the_profile_and_stays_a_pipe(ledger_root):
    os.mkfifo("pipe")
    with open("copy.fathom", "wb") as copy, subprocess.Popen(["cat", "pipe"], stdout=copy):
        result = fathom("run", "-o", "pipe", "true")
    assert result.returncode == 0 and "true" in result.stderr
    assert stat.S_ISFIFO(os.stat("pipe").st_mode)
    assert report("copy.fathom")["complete"]
    assert not os.listdir(ledger_root)


@pytest.mark.parametrize(
    "output, cause",
    [
        ("missing/run.fathom", "No such file"),
        (".", "Is a directory"),
        ("new/", "Is a directory"),
        ("", "empty"),
        ("x" * 300, "too long"),
        ("loop", "symbolic links"),
    ],
    ids=lambda text: text[:20],
)
def test_an_unwritable_output_fails_before_the_program_starts(output, cause):
    Path("loop").symlink_to("loop")
    result = run(*run_prefix("off", output), "touch", "ran")
    assert result.returncode == 125
    assert cause in result.stderr
    assert os.listdir() == ["loop"]


def test_a_limit_on_file_size_fails_before_the_program_starts():
    def forbid_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    result = run(*run_prefix("off"), "echo", "ran", preexec_fn=forbid_files)
    assert (result.returncode, result.stdout) == (125, "")
    assert "File too large" in result.stderr


def test_a_missing_ledger_folder_names_the_setting(monkeypatch):
    monkeypatch.setenv("FATHOM_LEDGER_DIR", "missing")
    result = run(*run_prefix("off"), "touch", "ran")
    assert result.returncode == 125
    assert "FATHOM_LEDGER_DIR" in result.stderr
    assert not os.listdir()


def test_the_ledger_folder_is_private_and_removed(ledger_root):
    with started(run_prefix("off") + words(steps(), "pid wait"), umask=0) as launcher:
        read_number(launcher)
        (folder,) = ledger_root.iterdir()
        assert folder.stat().st_mode & 0o777 == 0o700
        assert wait_until(lambda: list(folder.glob("*.ledger")))
        launcher.stdin.close()
        assert launcher.wait() == 0
    assert not os.listdir(ledger_root)


def test_the_output_never_replaces_the_program():
    program = Path("solver")
    program.write_text("#!/bin/sh\ntouch ran\n")
    program.chmod(0o755)
    result = fathom("run", "-o", "solver", "./solver")
    assert result.returncode == 125 and "it is the program" in result.stderr
    assert program.read_text().startswith("#!") and not Path("ran").exists()


def test_a_folder_deeper_than_sqlite_expects(monkeypatch):
    folder = Path(*["x" * 200] * 4)
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    assert fathom("run", "-q", "--counters=off", "true").returncode == 0
    assert fathom("merge", "-o", "merged.fathom", "true.fathom").returncode == 0
    assert report("merged.fathom")["command"] == ["true"]
