"""What the profile says of the run, its processes and their threads."""

import os
import platform
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import BUILD, build, measure, report, run
from running import (
    flops,
    in_each_mode,
    needs_translator,
    query,
    read_number,
    run_prefix,
    started,
    state_of,
    steps,
    wait_until,
    words,
)

NOBODY = 65534


def settings(section):
    return dict(query(f"SELECT name, value FROM settings WHERE section = '{section}'"))


@pytest.fixture
def sanitized(monkeypatch):
    """A program that the translator leaves alone. Its leak check would be one more process."""
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    return build("steps.c", "-pthread", "-fsanitize=address")


@in_each_mode
def test_a_process_is_one_entry_across_its_execs(mode):
    result = run(
        *run_prefix(mode),
        *words(steps(), "pid add 1 thread 20 fork 5 pid add 300 exit 7"),
        *words("spawn 4", steps(), "pid add 4000 exec", steps(), "add 50000"),
    )
    pids = [int(line) for line in result.stdout.split()]
    profile = report("run.fathom")
    assert [process["pid"] for process in profile["processes"]] == pids
    assert [len(process["threads"]) for process in profile["processes"]] == [2, 1, 1]
    assert query("SELECT parent_pid, exit_status FROM processes")[1:] == [
        (pids[0], 7),
        (pids[0], 0),
    ]
    assert profile["complete"]
    if mode == "exact":
        assert [flops(process) for process in profile["processes"]] == [50021, 300, 4000]
        assert [flops(thread) for thread in profile["processes"][0]["threads"]] == [50001, 20]
        assert flops(profile) == 54321
    if mode == "off":
        assert flops(profile) is None
        assert "off" in profile["counts"]["flops"]["reason"]


@needs_translator
def test_ended_ledgers_are_freed_during_the_run(ledger_root):
    loop = f'for i in $(seq 100); do "{steps()}" add $i; done; echo 1; read line'
    with started(run_prefix("exact") + ["sh", "-c", loop]) as launcher:
        read_number(launcher)
        wait_until(lambda: len(list(ledger_root.glob("*/*.ledger"))) == 1)
        launcher.stdin.write(b"\n")
        assert launcher.wait() == 0
    workers = query("SELECT pid FROM processes WHERE program LIKE '%/steps'")
    by_pid = {process["pid"]: flops(process) for process in report("run.fathom")["processes"]}
    assert [by_pid[pid] for (pid,) in workers] == list(range(1, 101))


@in_each_mode
def test_a_daemon_is_named_and_not_waited_for(mode, ledger_root):
    daemon = words("add 700 pid wait exec", steps(), "pid")
    command = words(steps(), "daemon", len(daemon)) + daemon + ["spawn", "2", "/bin/cat", "gate"]
    os.mkfifo("gate")
    with started(run_prefix(mode) + command) as launcher:
        pid = read_number(launcher)
        Path("gate").write_text("")
        assert launcher.wait() == 0
        assert state_of(pid) != "Z"
        named = query("SELECT pid FROM notes JOIN processes USING (process_id) WHERE kind='daemon'")
        assert named == [(pid,)]
        assert mode != "exact" or flops(report("run.fathom")) == 700
        launcher.stdin.close()
        assert read_number(launcher) == pid
    wait_until(lambda: state_of(pid) == "Z")
    assert not os.listdir(ledger_root)


@needs_translator
def test_a_process_that_was_never_counted_is_not_zero(sanitized):
    _, profile = measure(*words(sanitized, "add 100 exit 0"))
    for scope in (profile, profile["processes"][0]):
        assert flops(scope) is None
        assert "sanitizer" in scope["counts"]["flops"]["reason"]
    assert not profile["complete"]


@needs_translator
@pytest.mark.parametrize("how", ["spawn 3", "fork 4 exec"])
def test_a_process_that_was_partly_counted_does_not_pass_for_whole(how, sanitized):
    _, profile = measure(*words(steps(), "add 30", how, sanitized, "add 100"))
    parent, child = profile["processes"]
    assert flops(parent) == flops(profile) == 30
    assert not parent["counts"]["flops"].get("partial")
    assert child["counts"]["flops"]["partial"] and profile["counts"]["flops"]["partial"]
    assert not profile["complete"]
    ((pid, program, message),) = query(
        "SELECT pid, program, message FROM notes JOIN processes USING (process_id)"
        " WHERE kind = 'native'"
    )
    assert (pid, program) == (child["pid"], str(sanitized))
    assert "sanitizer" in message


@needs_translator
def test_a_killed_child_keeps_its_counts():
    with started(run_prefix("exact") + words(steps(), "fork 4 add 900 pid wait")) as launcher:
        os.kill(read_number(launcher), signal.SIGKILL)
        assert launcher.wait() == 0
    assert flops(report("run.fathom")) == 900
    assert query("SELECT complete FROM processes") == [(1,), (0,)]


@needs_translator
def test_a_damaged_ledger_is_named(ledger_root):
    with started(run_prefix("exact") + words(steps(), "add 5 pid wait")) as launcher:
        read_number(launcher)
        (folder,) = ledger_root.iterdir()
        (folder / "1-2-0.ledger").write_bytes(b"junk" * 1000)
        launcher.stdin.close()
        assert launcher.wait() == 0
    profile = report("run.fathom")
    assert flops(profile) == 5 and not profile["complete"]
    assert query("SELECT message FROM notes WHERE kind = 'partial'") == [("it is not a ledger",)]


@in_each_mode
def test_kernel_figures_agree_with_the_parents(mode):
    program = words(steps(), "fork 2 touch 64 spawn 2 /bin/sleep 0.2")
    before = time.monotonic()
    launcher = subprocess.Popen(run_prefix(mode) + program)
    _, launcher.returncode, usage = os.wait4(launcher.pid, 0)
    elapsed = time.monotonic() - before
    profile = report("run.fathom")
    found = {name: reading["value"] for name, reading in profile["resources"].items()}
    assert 0.2 <= profile["wall_seconds"] <= elapsed
    assert 64 << 10 <= found["max_rss_kb"] <= min(usage.ru_maxrss, 96 << 10)
    assert 0 < found["minor_faults"] <= usage.ru_minflt
    cpu_seconds = found["user_seconds"] + found["system_seconds"]
    assert 0 < cpu_seconds <= usage.ru_utime + usage.ru_stime
    assert found["swaps"] is None


@in_each_mode
def test_the_context_is_recorded_without_secrets(mode):
    recorded = {"OMP_NUM_THREADS": "3", "OMPI_MCA_btl": "self"}
    secrets = {"API_TOKEN": "hunter2", "OMPI_MCA_orte_precondition_transports": "hunter2"}
    run(*run_prefix(mode), *words(steps(), "add 1"), env={**recorded, **secrets})
    assert settings("environment") == recorded
    assert b"hunter2" not in Path("run.fathom").read_bytes()
    assert settings("system")["kernel"] == platform.release()
    assert "libc.so.6" in settings("libraries")
    assert "-O2" in settings("compilers")[str(steps())]
    assert float(settings("fathom")["collector_cpu_seconds"]) > 0


@pytest.mark.parametrize("rate, expected", [(0, []), (50, [("sampling at 50 Hz",)])])
def test_the_sample_rate_can_be_chosen(rate, expected):
    measure(*words(steps(), "add 100000000"), flags=("--counters=off", f"--sample-rate={rate}"))
    assert query("SELECT message FROM notes WHERE kind = 'slowdown'") == expected
    assert bool(query("SELECT * FROM times WHERE samples")) == bool(rate)


@needs_translator
def test_more_live_processes_than_descriptors():
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    nest = ["add", "1", "spawn", "2", "/bin/sleep", "0.1"]
    for _ in range(39):
        nest = ["add", "1", "fork", str(len(nest)), *nest]
    result, profile = measure(steps(), *nest, preexec_fn=few_descriptors)
    assert result.returncode == 0 and profile["complete"]
    assert [flops(process) for process in profile["processes"][:40]] == [1] * 40


@needs_translator
def test_the_main_job_as_an_ordinary_user_without_perf():
    with tempfile.TemporaryDirectory() as folder:
        for part in ("bin", "libexec", "share"):
            shutil.copytree(BUILD / part, Path(folder, "moved prefix", part))
        user = {}
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            user = dict(user=NOBODY, group=NOBODY, extra_groups=[])
        moved = Path(folder, "moved prefix/bin/fathom")
        command = words(build("deny_perf.c"), moved, "run", steps(), "add 12345678 thread 1000")
        result = run(*command, cwd=folder, env={}, **user)
        assert result.returncode == 0, result.stderr
        assert "MFLOP/s" in result.stderr
        profile = report(Path(folder, "steps.fathom"))
        assert profile["counts"]["flops"] == {"value": 12346678, "source": "exact"}
        assert profile["counts"]["cycles"]["estimate"], "no PMU has counted them"
        assert profile["metrics"]["mflops"]["value"] > 0

        refused = run(moved, "run", "-o", "/run.fathom", "true", **user)
        assert refused.returncode == 125 and "Permission denied" in refused.stderr
