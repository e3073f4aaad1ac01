"""Nothing measured is lost when the disk fills or fathom's own processes are killed."""

import os
import shlex
import signal
import time
from pathlib import Path

import pytest

from harness import FATHOM, fathom, report, run
from running import (
    flops,
    in_each_mode,
    kill_collector,
    last_look,
    needs_translator,
    read_number,
    run_prefix,
    started,
    state_of,
    steps,
    wait_until,
    words,
)

pytestmark = pytest.mark.usefixtures("ledger_root")

WORK = "add 1000 fork 2 add 200 pid wait add 30"


def abandon_run(ledger_root, output="run.fathom"):
    with started(run_prefix("exact", output) + words(steps(), WORK)) as launcher:
        program = read_number(launcher)
        kill_collector(launcher, ledger_root)
        os.killpg(launcher.pid, signal.SIGKILL)
    wait_until(lambda: state_of(program) == "Z")


def with_small_disk(size, script):
    """Runs a shell script that has a file system of its own at ./disk."""
    Path("disk").mkdir()
    namespace = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={size} none disk"
    if run(*namespace, mount).returncode != 0:
        pytest.skip("this user cannot mount a file system in a namespace")
    return run(*namespace, f"{mount}; {script}")


@in_each_mode
def test_a_disk_that_fills_during_the_run(mode, ledger_root):
    fill = f'"{steps()}" add 444; cat /dev/zero > disk/filler 2> /dev/null; true'
    command = shlex.join(run_prefix(mode, "disk/run.fathom") + ["sh", "-c", fill])
    result = with_small_disk("1m", f"{command}; echo $?; ls -A disk")
    assert result.stdout.split() == ["125", "filler"]
    assert "No space left" in result.stderr
    advice = shlex.split(result.stderr.split("`")[1].replace("FILE", "saved.fathom"))
    assert advice[:2] == ["fathom", "recover"]
    assert fathom(*advice[1:]).returncode == 0
    profile = report("saved.fathom")
    assert profile["complete"] and (mode != "exact" or flops(profile) == 444)
    assert not os.listdir(ledger_root)


@in_each_mode
@pytest.mark.parametrize("size", ["4k", "100k"])
def test_a_full_ledger_folder_does_not_harm_the_program(mode, size):
    command = shlex.join(run_prefix(mode) + words(steps(), "fork 2 add 5 add 7 exit 3"))
    result = with_small_disk(size, f"FATHOM_LEDGER_DIR=disk {command}; echo $?; ls -A disk")
    assert (result.stdout, result.stderr) == ("3\n", "")
    profile = report("run.fathom")
    assert profile["exit_status"] == 3
    assert mode != "exact" or not profile["complete"]


def test_an_output_folder_that_vanishes():
    Path("results").mkdir()
    result = run(*run_prefix("off", "results/run.fathom"), "sh", "-c", "rmdir results; exit 4")
    assert result.returncode == 4 and "fathom recover" in result.stderr
    assert fathom("recover").returncode == 1
    Path("results").mkdir()
    assert fathom("recover").returncode == 0
    assert report("results/run.fathom")["exit_status"] == 4


@in_each_mode
def test_the_launcher_takes_over_from_a_killed_collector(mode, ledger_root):
    with started(run_prefix(mode) + words(steps(), WORK)) as launcher:
        read_number(launcher)
        kill_collector(launcher, ledger_root)
        launcher.stdin.close()
        assert launcher.wait() == 0
    profile = report("run.fathom")
    assert (profile["exit_status"], len(profile["processes"])) == (0, 2)
    assert mode != "exact" or flops(profile) == 1230
    assert not os.listdir(ledger_root)


@needs_translator
def test_orphaned_ledgers_are_recovered_under_a_new_name(ledger_root):
    Path("run.fathom").write_text("earlier")
    abandon_run(ledger_root)
    result = fathom("recover")
    assert result.returncode == 0 and "run.2.fathom" in result.stderr
    assert Path("run.fathom").read_text() == "earlier"
    profile = report("run.2.fathom")
    assert [flops(process) for process in profile["processes"]] == [1000, 200]
    assert not profile["complete"] and profile["exit_status"] is None
    assert not os.listdir(ledger_root)


@in_each_mode
@pytest.mark.parametrize("still_runs", [False, True])
def test_a_sleeping_program_keeps_its_wall_time(mode, still_runs, ledger_root):
    before_start = time.monotonic()
    with started(run_prefix(mode) + words(steps(), "pid wait")) as launcher:
        program = read_number(launcher)
        asleep = time.monotonic()
        wait_until(lambda: last_look(ledger_root) > asleep + 0.3)
        kill_collector(launcher, ledger_root)
        if still_runs:
            launcher.kill()
            launcher.wait()
            time.sleep(0.2)
        else:
            os.killpg(launcher.pid, signal.SIGKILL)
            wait_until(lambda: state_of(program) == "Z")
        over = time.monotonic()
        time.sleep(0 if still_runs else 0.2)
        wait_until(lambda: fathom("recover", "-o", "saved.fathom").returncode == 0)
        least, most = (over, time.monotonic()) if still_runs else (asleep + 0.3, over)
    assert least - asleep <= report("saved.fathom")["wall_seconds"] <= most - before_start


@needs_translator
def test_a_program_that_outlives_fathom(ledger_root):
    with started(run_prefix("exact") + words(steps(), WORK)) as launcher:
        program = read_number(launcher)
        kill_collector(launcher, ledger_root)
        launcher.kill()
        launcher.wait()
        wait_until(lambda: "still runs" in fathom("recover", "-o", "early.fathom").stderr)
        assert flops(report("early.fathom")) == 1200
    wait_until(lambda: state_of(program) == "Z")
    assert fathom("recover").returncode == 0
    profile = report("run.fathom")
    assert (flops(profile), profile["exit_status"]) == (1230, 0)


@needs_translator
def test_a_cut_journal_keeps_what_came_before(ledger_root):
    abandon_run(ledger_root)
    (journal,) = ledger_root.glob("*/journal")
    whole = journal.read_bytes()
    journal.write_bytes(whole[:10])
    result = fathom("recover")
    assert result.returncode == 1 and "damaged" in result.stderr
    journal.write_bytes(whole[:-10])
    assert fathom("recover").returncode == 0
    profile = report("run.fathom")
    assert flops(profile) == 1000 and not profile["complete"]


def test_a_running_job_is_left_alone(ledger_root):
    with started(run_prefix("off") + words(steps(), "pid wait")) as launcher:
        read_number(launcher)
        assert "nothing to recover" in fathom("recover").stderr
        assert "still being measured" in fathom("recover", *ledger_root.iterdir()).stderr
        launcher.stdin.close()
        assert launcher.wait() == 0
    assert report("run.fathom")["complete"]


def test_unstarted_folders_are_swept_once_they_are_old(ledger_root):
    old, new = (ledger_root / f"fathom-{os.geteuid()}-{name}" for name in ("old", "new"))
    old.mkdir(mode=0o700)
    new.mkdir(mode=0o700)
    (old / "journal").touch()
    os.utime(old, (0, 0))
    fathom("recover")
    assert list(ledger_root.iterdir()) == [new]


def test_only_private_ledger_folders_are_taken(ledger_root):
    Path("precious").mkdir(mode=0o700)
    Path("precious/journal").write_text("mine")
    link, shared = (ledger_root / f"fathom-{os.geteuid()}-{name}" for name in ("linked", "shared"))
    link.symlink_to(Path("precious").resolve())
    shared.mkdir()
    shared.chmod(0o777)
    (shared / "journal").write_text("")
    assert "nothing to recover" in fathom("recover").stderr
    for folder in ("precious", link, f"{link}/", shared):
        assert fathom("recover", folder).returncode == 1
    assert Path("precious/journal").read_text() == "mine"


@in_each_mode
def test_a_long_run_is_checkpointed(mode, monkeypatch):
    monkeypatch.setenv("FATHOM_CHECKPOINT_SECONDS", "0.05")
    with started(run_prefix(mode) + words(steps(), WORK)) as launcher:
        checkpoint = Path(f"run.checkpoint-{read_number(launcher)}.fathom")
        wait_until(checkpoint.exists)
        wait_until(lambda: len(report(checkpoint)["processes"]) == 2)
        wait_until(lambda: mode != "exact" or flops(report(checkpoint)) == 1200)
        assert not report(checkpoint)["complete"]
        launcher.stdin.close()
        assert launcher.wait() == 0
    assert os.listdir() == ["run.fathom"]
    assert mode != "exact" or flops(report("run.fathom")) == 1230


def test_a_wrong_checkpoint_interval_is_refused():
    result = run(FATHOM, "run", "true", env={"FATHOM_CHECKPOINT_SECONDS": "soon"})
    assert result.returncode == 125 and "FATHOM_CHECKPOINT_SECONDS" in result.stderr
