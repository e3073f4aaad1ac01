"""`fathom top` among tasks that end, change and misbehave, and with too little of everything."""

import contextlib
import fcntl
import json
import mmap
import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
from pytest import approx

from harness import FATHOM, fathom, run
from running import needs_translator, run_prefix, started, state_of, wait_until, words
from soak import SOAK
from watching import (
    OTHER_USER, as_user, assert_sane, counted, needs_root, public, read_line,
    skip_without_sampling, stepped, value, work, worker,
)

pytestmark = pytest.mark.usefixtures("ledger_root")


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("-d 0", 2, "the delay must be more than zero"),
        ("-d -1", 2, "the delay cannot be negative"),
        ("-d 1,5", 2, "the delay must be a number, not '1,5'"),
        ("-d nan", 2, "the delay must be a number"),
        ("-d 1e-9", 2, "the delay must be at least 0.01"),
        ("-d inf", 2, "the delay must be at most"),
        ("-n 999", 1, "unknown node '999'; this machine has NUMA"),
        ("0", 2, "the number of intervals must be more than zero"),
        ("1.5", 2, "the number of intervals must be a whole number"),
        ("1 2", 2, "unexpected '2'"),
        ("-p 4194305", 1, "there is no process 4194305"),
        ("-p solver", 2, "a pid must be a number, not 'solver'"),
        ("-p ,", 2, "the list of pids is empty"),
        ("--slow-voprat 101", 2, "--slow-voprat must be at most 100"),
        ("--json --plain", 2, "give only one of"),
        ("-q", 2, "--quiet leaves no output"),
        ("--max-series 5", 2, "--max-series must be at least"),
        ("-o missing/top.fathom", 1, "missing/top.fathom: No such file"),
        ("--textfile /dev/null", 1, "/dev/null: it is not a regular file"),
        ("--listen 70000", 1, "cannot listen on '70000': it must be [HOST:]PORT"),
    ],
)
def test_each_mistake_has_its_own_message(arguments, status, message):
    result = fathom("top", "-p", os.getpid(), *arguments.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr and result.stderr.count("\n") == 1


@needs_root
def test_a_user_sees_only_their_own_tasks():
    with worker(**as_user()) as own, worker(**as_user(OTHER_USER)) as other:
        refusal = run(public("fathom"), "top", "-p", other.pid, **as_user())
        with started([public("veperf"), "-d", "0.05", "1"], **as_user()) as veperf:
            lines = veperf.communicate()[0].decode().splitlines()
    assert refusal.returncode == 1
    assert f"process {other.pid} belongs to another user" in refusal.stderr
    rows = {int(line.split()[0]): line.split() for line in lines if line[0].isdigit()}
    assert set(rows) == {own.pid, veperf.pid}
    assert rows[own.pid][2:] == ["0.000", *["n/a"] * 8, str(work())]
    assert lines[1] == "-> VE0"


NAMES = ["a b) R 1 2 (c", "line\nend", "\x1b[2J\x1b]0;x\x07", "é\udcff\"\\%s"]


@pytest.mark.parametrize("name", NAMES, ids=["brackets", "newline", "escapes", "bytes"])
def test_an_odd_name_is_whole_and_harmless_and_leaves_the_figures_right(name):
    program = f"./{name} and a tail longer than the kernel keeps"
    shutil.copy(work(), program)
    with worker(program) as job, stepped("-p", job.pid) as top:
        _, seconds = job.do("doubles=0.1")
        task = top.task(job.pid)
        table = fathom("top", "-d", "0.01", "-p", job.pid, 1).stdout
    assert task["command"] == os.fsencode(program).decode(errors="replace")
    assert task["comm"] == os.fsencode(program)[2:17].decode(errors="replace")
    assert counted(task, "user_seconds") == approx(seconds, rel=0.25)
    assert task["function"] in ("add_doubles", None)
    (row,) = (line for line in table.split("\n") if line.startswith(f"{job.pid} "))
    shown = "".join(c if c.isprintable() else f"\\x{os.fsencode(c).hex()}" for c in program)
    assert row.endswith(f"  {shown}")


@pytest.mark.parametrize("mode", [None, pytest.param("exact", marks=needs_translator)])
@pytest.mark.parametrize("threads", ["", "threads=1"])
def test_an_exec_gives_no_spike_and_the_new_program_is_measured(mode, threads):
    shutil.copy(work(), "successor")
    with worker(*(run_prefix(mode) if mode else []), work()) as job:
        job.do(f"{threads} doubles=0.2")
        with stepped("-p", job.pid) as top:
            assert job.do("exec=./successor") == [job.pid]
            during = top.task(job.pid)
            flops, _ = job.do("floats=0.1")
            after = top.task(job.pid)
    assert_sane(during)
    assert "started another program" in during["metrics"]["mflops"]["reason"]
    assert after["command"] == "./successor"
    if mode:
        assert counted(after, "flops") == approx(flops, rel=0.001)
    if after["source"] != "kernel":
        assert value(after, "avgvl") == 4


def test_tasks_that_come_and_go_give_no_spike():
    script = f"echo $$; while :; do '{work()}' doubles=0.003 >/dev/null; sleep 0.01; done"
    with worker("sh", "-c", script) as shell, stepped("--children -p", shell.pid) as top:
        seen = set()

        def has_seen_many():
            for task in top.step()["tasks"]:
                assert task["metrics"]["efftime"]["value"] <= 1
                seen.add(task["pid"])
            return len(seen) > 10

        wait_until(has_seen_many)


def test_the_end_of_what_was_chosen_ends_top():
    with worker() as job, stepped("-p", job.pid) as top:
        job.process.stdin.close()
        wait_until(lambda: state_of(job.pid) == "Z")
        top.process.stdin.write(b"\n")
        assert top.process.wait(60) == 0
        assert b"has ended" in top.process.stderr.read()


def test_a_reused_pid_starts_afresh():
    namespace = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if run(*namespace, "sh", "-c", "echo 9 >/proc/sys/kernel/ns_last_pid").returncode:
        pytest.skip("pids cannot be chosen here")
    script = f"""
        start() {{ echo 99 >/proc/sys/kernel/ns_last_pid; '{work()}' $1 sleep=60 >/dev/null & }}
        rest() {{ until grep -q nanosleep /proc/100/wchan; do sleep 0.02; done; }}
        step() {{ echo >&3; head -n 1 <&4; }}
        mkfifo in out
        '{FATHOM}' top --json --step <in >out &
        exec 3>in 4<out
        start doubles=0.3; rest; step >/dev/null
        kill 100; wait 100; start scalars=0.1; rest; step
        kill 100; wait 100; start scalars=0.2; rest; step
    """
    lines = run(*namespace, "sh", "-c", script).stdout.splitlines()
    tasks = [task for line in lines for task in json.loads(line)["tasks"] if task["pid"] == 100]
    assert [task["command"].split()[1] for task in tasks] == ["scalars=0.1", "scalars=0.2"]
    assert [counted(task, "user_seconds") for task in tasks] == approx([0.1, 0.2], abs=0.04)


def data_extents(fd):
    offset = 0
    with contextlib.suppress(OSError):
        while True:
            start = os.lseek(fd, offset, os.SEEK_DATA)
            offset = os.lseek(fd, start, os.SEEK_HOLE)
            yield start, offset


@needs_translator
def test_a_corrupt_ledger_cannot_crash_top(ledger_root):
    """A plain process maps a damaged copy of a real ledger, under the name of its own."""
    with worker(*run_prefix("exact"), work()) as job:
        job.do("doubles=0.05")
        (ledger,) = ledger_root.glob("*/*.ledger")
        with open(ledger, "rb") as file:
            size = ledger.stat().st_size
            parts = [(a, os.pread(file.fileno(), b - a, a)) for a, b in data_extents(file.fileno())]
    old, own = (pid.to_bytes(4, "little") for pid in (job.pid, os.getpid()))
    # Only in the header and in the main thread's record: any other number may equal the pid.
    parts = [(at, data.replace(old, own, at == 0).replace(2 * old, 2 * own)) for at, data in parts]
    chance, outcomes = random.Random(6), set()
    with stepped("-p", os.getpid()) as top:
        for turn in range(2000 if SOAK else 60):
            with open(f"{os.getpid()}-1-{turn}.ledger", "wb+", buffering=0) as file:
                file.truncate(size)
                for at, data in parts:
                    os.pwrite(file.fileno(), data, at)
                fcntl.flock(file, fcntl.LOCK_EX)
                with mmap.mmap(file.fileno(), 4096 * (1 + turn % 2)):
                    for moment in range(2):
                        if turn and moment == turn % 2:
                            damage(file, parts, chance)
                        spin(0.002)
                        task = top.task(os.getpid())
                        assert_sane(task)
                    outcomes.add(task["metrics"]["mflops"].get("reason"))
                    outcomes.add(task["source"])
        top.finish()
    assert {"ledger", "its ledger is damaged"} <= outcomes


def damage(file, parts, chance):
    at, data = chance.choice([parts[0], chance.choice(parts)])
    if chance.random() < 0.1:
        file.truncate(at + chance.randrange(len(data)))
    for _ in range(chance.choice([1, 4, 200])):
        offset = chance.randrange(chance.choice([min(1400, len(data)), len(data)]))
        os.pwrite(file.fileno(), chance.randbytes(chance.choice([1, 8])), at + offset)


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def limited(kind, limit):
    return dict(preexec_fn=lambda: resource.setrlimit(kind, (limit, limit)))


@pytest.mark.parametrize("output", [[], ["-o", "top.fathom"]])
def test_with_hardly_any_descriptors_it_shows_the_task_or_fails_and_says_why(output):
    with worker() as job:
        for limit in range(4, 10):
            result = fathom("top", "--plain", "-p", job.pid, "-d", 0.01, *output, 1,
                            **limited(resource.RLIMIT_NOFILE, limit))
            if result.returncode == 0:
                assert str(job.pid) in result.stdout.split(), limit
            else:
                assert "Too many open files" in result.stderr, limit
        assert result.returncode == 0


@needs_translator
def test_with_few_descriptors_the_busiest_job_keeps_its_ledger():
    with contextlib.ExitStack() as stack:
        jobs = [
            stack.enter_context(worker(*run_prefix("exact", f"{number}.fathom"), work()))
            for number in range(6)
        ]
        pids = ",".join(str(job.pid) for job in jobs)
        top = stack.enter_context(stepped("-p", pids, **limited(resource.RLIMIT_NOFILE, 14)))
        first = top.step()
        assert "too few file descriptors" in first["notices"][0]
        unserved = [task["pid"] for task in first["tasks"] if task["source"] != "ledger"]
        assert 0 < len(unserved) < len(jobs)
        (busy,) = (job for job in jobs if job.pid == unserved[-1])
        for _ in range(2):
            flops, _ = busy.do("doubles=0.1")
            task = top.task(busy.pid)
        assert "ulimit" in top.finish()
    assert counted(task, "flops") == approx(flops, rel=0.001)


@needs_root
def test_with_little_locked_memory_the_busiest_task_is_sampled():
    skip_without_sampling()
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    budget = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) * os.cpu_count()
    sleepers = budget // 8 + 10
    if not 0 <= level <= 2 or sleepers > 2000:
        pytest.skip(f"perf_event_paranoid is {level}, and users may lock {budget} KB")
    crowd = f"""import threading, os
for _ in range({sleepers}):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print(os.getpid(), flush=True)
input()"""
    with worker("/usr/bin/python3", "-c", crowd, **as_user()) as idle:
        with worker(**as_user()) as job, stepped(
            f"-p {idle.pid},{job.pid}", program=[public("fathom")], **as_user(),
            **limited(resource.RLIMIT_MEMLOCK, 0),
        ) as top:
            job.do("threads=1")
            for _ in range(2):
                job.do("floats=0.1")
                interval = top.step()
    (busy,) = (task for task in interval["tasks"] if task["tid"] != task["pid"] == job.pid)
    assert "too little locked memory" in interval["notices"][0]
    assert value(busy, "avgvl") == 4
    assert any("locked memory" in str(task["metrics"]["avgvl"]) for task in interval["tasks"])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE])
def test_a_recording_outlasts_the_way_that_top_is_stopped(stop):
    with worker() as job, started(words(FATHOM, "top -d 0.05 -o top.fathom -p", job.pid)) as top:
        read_line(top)
        if stop == signal.SIGPIPE:
            top.stdout.close()
        else:
            top.send_signal(stop)
        assert top.wait(60) == 0
    assert fathom("report", "top.fathom").returncode == 0


def test_an_output_that_is_full_is_an_error():
    with worker() as job:
        result = run("sh", "-c", f"'{FATHOM}' top -d 0.01 -p {job.pid} >/dev/full")
    assert (result.returncode, "No space left" in result.stderr) == (1, True)
