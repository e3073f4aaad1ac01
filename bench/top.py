"""What `fathom top` costs the tasks that it watches, and the machine."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from bench import programs
from bench.estimate import geometric_mean, mean
from bench.results import Bench, Row
from bench.runner import Failure, Runner

TASKS = 1000
TASK_SECONDS = 1.2
DELAY_SECONDS = 2  # the default


def cpu_seconds_at_end(process: subprocess.Popen[bytes]) -> float:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise Failure(f"the watched program ended with {process.returncode}")
    return float(usage.ru_utime + usage.ru_stime)


def watched_over_unwatched(runner: Runner, command: Sequence[str], sources: set[str]) -> float:
    """Both share a CPU, so that they meet the same changes in its speed; `top` may have another."""
    pin = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    watched, unwatched = (
        subprocess.Popen([*pin, *command], env=runner.environment, stdout=subprocess.DEVNULL)
        for _ in range(2)
    )
    with open("intervals", "w+") as output, subprocess.Popen(
        [runner.fathom, "top", "--json", "-d", "0.5", "--children", "-p", str(watched.pid)],
        stdout=output, stderr=subprocess.DEVNULL,
    ) as top:
        try:
            ratio = cpu_seconds_at_end(watched) / cpu_seconds_at_end(unwatched)
        finally:
            top.terminate()
        top.wait()
        output.seek(0)
        tasks = [task for line in output for task in json.loads(line)["tasks"]]
    if not any(task["source"] in sources and task["function"] for task in tasks):
        raise Failure(f"top did not have the source {' or '.join(sources)}")
    return ratio


def slowdown(bench: Bench) -> list[Row]:
    bare = programs.DGEMM.lasting(bench.runner, TASK_SECONDS)
    wrapped = [str(bench.runner.fathom), "run", "-q", "-o", "/dev/null", "--counters=exact", *bare]
    rows = []
    for title, command, sources in (
        ("Watched by top, unwrapped", bare, {"sampled", "pmu"}),
        ("Watched by top, under fathom run", wrapped, {"ledger"}),
    ):
        ratios = [
            watched_over_unwatched(bench.runner, command, sources) for _ in range(bench.repeats)
        ]
        rows.append(Row(title, geometric_mean(ratios), 1.01))
    return rows


def own_share(bench: Bench, processes: int, threads: int, form: str) -> list[float]:
    """The percentage of a core in each interval but the first."""
    program = programs.compiled(bench.runner, "sleepers", "-pthread")
    sleepers = [program, str(processes), str(threads)]
    with subprocess.Popen(sleepers, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tasks:
        assert tasks.stdout
        if not tasks.stdout.readline():
            raise Failure(f"{TASKS} tasks cannot be started")
        with open("intervals", "w") as output, subprocess.Popen(
            [bench.runner.fathom, "top", form, "--children", "-p", str(tasks.pid)], stdout=output
        ) as top:
            time.sleep(DELAY_SECONDS / 2)
            readings = []
            for _ in range(bench.repeats + 1):
                time.sleep(DELAY_SECONDS)
                readings.append(int(Path(f"/proc/{top.pid}/schedstat").read_text().split()[0]))
            top.terminate()
    if Path("intervals").read_text().count("./sleepers") < TASKS * bench.repeats:
        raise Failure("top did not list every task")
    return [100 * (b - a) / 1e9 / DELAY_SECONDS for a, b in zip(readings, readings[1:])]


def own_cost(bench: Bench) -> list[Row]:
    return [
        Row(f"top itself, 1,000 {title}", mean(own_share(bench, *case)), 1, "%")
        for title, case in (
            ("processes", (TASKS, 1, "--plain")),
            ("processes, as JSON", (TASKS, 1, "--json")),
            ("threads", (1, TASKS, "--plain")),
        )
    ]
