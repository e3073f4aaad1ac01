"""What `fathom top` finds on the CPUs, against what the programs say of themselves."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from harness import BUILD, FATHOM, build, fathom, measure, run
from marking import WITH_LIBRARY
from running import needs_translator, run_prefix, wait_until
from watching import (
    VEPERF, WORK_FLAGS, counted, intervals, skip_without_sampling, stepped, value, work, worker,
)

pytestmark = pytest.mark.usefixtures("ledger_root")

COLUMNS = "USRSEC EFFTIME MOPS MFLOPS AVGVL VOPRAT VTIMERATIO L1CMISS PORTCONF VLLCHIT".split()


@needs_translator
def test_a_job_under_fathom_run_has_its_own_mflops_region_and_function():
    program = build("top/work.c", *WORK_FLAGS, "-DWITH_REGIONS", *WITH_LIBRARY)
    with worker(*run_prefix("exact"), program) as job, stepped("-p", job.pid) as top:
        flops, seconds = job.do("region=outer region=solve doubles=1 sleep=0.1")
        task = top.task(job.pid)
    assert list(task["metrics"]) == [column.lower() for column in COLUMNS]
    assert (task["source"], task["region"], task["function"]) == ("ledger", "solve", "add_doubles")
    assert counted(task, "flops") == approx(flops, rel=0.001)
    assert task["metrics"]["mflops"] == {
        "value": approx(flops / seconds / 1e6, rel=0.05), "source": "exact"
    }
    assert value(task, "avgvl") == 2
    assert task["metrics"]["vtimeratio"] == {"value": approx(100, abs=15), "source": "sampled"}


@needs_translator
def test_threads_that_start_later_add_up_to_their_process():
    with worker(*run_prefix("exact"), work()) as job:
        with stepped("-p", job.pid) as threads, stepped("--processes -p", job.pid) as whole:
            flops, _ = job.do("threads=2 floats=0.15")
            by_thread, by_process = threads.step(), whole.step()
    busy = [task for task in by_thread["tasks"] if task["tid"] != job.pid]
    (process,) = by_process["tasks"]
    assert [value(task, "avgvl") for task in busy] == [4, 4]
    assert sum(counted(task, "flops") for task in busy) == approx(flops, rel=0.001)
    assert (process["threads"], counted(process, "flops")) == (3, approx(flops, rel=0.001))
    rate = sum(value(task, "mflops") for task in busy)
    assert value(process, "mflops") == approx(rate, rel=0.01)
    assert sum(node["mflops"]["value"] or 0 for node in by_thread["nodes"]) == approx(rate)


@needs_translator
def test_the_pid_of_fathom_run_stands_for_its_program():
    with worker(*run_prefix("exact"), work()) as job, stepped("-p", job.process.pid) as top:
        job.do("doubles=0.05")
        assert top.task(job.pid)["source"] == "ledger"


@needs_translator
def test_a_job_in_a_pid_namespace_is_found_in_its_ledger():
    namespace = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if run(*namespace, "true").returncode:
        pytest.skip("no PID namespace can be made here")
    with worker(*namespace, *run_prefix("exact"), work()) as job:
        with stepped("--children -p", job.process.pid) as top:
            flops, _ = job.do("doubles=0.05")
            (task,) = (task for task in top.step()["tasks"] if task["source"] == "ledger")
    assert counted(task, "flops") == approx(flops, rel=0.001)


@pytest.mark.parametrize("kind, lanes", [("doubles", 2), ("floats", 4), ("scalars", None)])
def test_an_unwrapped_loop_has_the_vector_use_that_exact_counting_finds(kind, lanes):
    skip_without_sampling()
    with worker() as job, stepped("-p", job.pid) as top:
        job.do(f"{kind}=0.2")
        task = top.task(job.pid)
    assert task["function"] == f"add_{kind}"
    assert value(task, "avgvl") == (lanes and approx(lanes, rel=0.2))
    assert value(task, "vtimeratio") == approx(100 if lanes else 0, abs=15)
    assert task["metrics"]["vtimeratio"]["source"] == "sampled"
    if os.uname().machine == "x86_64":
        _, exact = measure(work(), f"{kind}=0.05")
        truth = exact["metrics"]["vector_op_percent"]["value"]
        assert value(task, "voprat") == approx(truth, abs=10)


def test_vector_time_is_the_share_of_vector_code():
    skip_without_sampling()
    with worker() as job, stepped("-p", job.pid) as top:
        job.do("floats=0.1 scalars=0.3")
        task = top.task(job.pid)
    assert (task["function"], value(task, "vtimeratio")) == ("add_scalars", approx(25, abs=10))


def test_a_program_that_a_build_has_replaced_is_still_decoded():
    skip_without_sampling()
    shutil.copy(work(), "solver")
    with worker("./solver") as job:
        os.unlink("solver")
        shutil.copy("/bin/true", "solver")
        with stepped("-p", job.pid) as top:
            job.do("floats=0.1")
            task = top.task(job.pid)
    assert (task["function"], value(task, "avgvl")) == ("add_floats", 4)


def test_without_perf_events_the_setting_is_named_and_times_remain():
    denied = (build("deny_perf.c"), FATHOM)
    with worker() as job, stepped("-p", job.pid, program=denied) as top:
        _, seconds = job.do("doubles=0.1")
        task = top.task(job.pid)
        assert top.finish().count("tasks cannot be sampled: a seccomp filter") == 1
    assert task["source"] == "kernel"
    assert "seccomp" in task["metrics"]["avgvl"]["reason"]
    assert counted(task, "user_seconds") == approx(seconds, rel=0.25)


def test_a_native_job_is_sampled_through_its_ledger_without_perf_events():
    denied = (build("deny_perf.c"), FATHOM)
    with worker(*run_prefix("off"), work()) as job, stepped("-p", job.pid, program=denied) as top:
        job.do("floats=0.2 sleep=0.3")
        task = top.task(job.pid)
    assert (task["source"], task["function"], value(task, "avgvl")) == ("sampled", "add_floats", 4)


def test_input_and_output_show_in_efftime():
    with worker() as job, stepped("-p", job.pid) as top:
        shares = []
        for steps in "doubles=0.4", "calls=0.4", "sleep=0.4":
            job.do(steps)
            interval = top.step()
            shares.append(value(interval["tasks"][0], "efftime") * interval["seconds"] / 0.4)
    # The kernel tells user time from system time by ticks, of which these have few.
    assert shares == approx([1, 0, 0], abs=0.35)


@needs_translator
@pytest.mark.parametrize(
    "kind, cause", [("calls", "system_calls"), ("scalars", "scalar"), ("chase", "memory")]
)
def test_a_task_that_stays_slow_is_marked_with_its_cause(kind, cause):
    with worker(*run_prefix("exact"), work(), "loop", f"{kind}=0.01") as job:
        with stepped("--slow-mflops 1e6 --slow-for 3 -p", job.pid) as top:
            marks = []

            def is_marked():
                run("sleep", 0.3)
                marks.append(top.task(job.pid)["slow"])
                return marks[-1] == cause

            wait_until(is_marked)
    assert marks[0] is None, "it is only the second interval"


def test_a_vector_threshold_marks_the_scalar_task_alone():
    skip_without_sampling()
    with worker(work(), "loop", "scalars=1") as slow, worker(work(), "loop", "floats=1") as fast:
        with worker() as idle, stepped(
            "--slow-voprat 50 --slow-for 1 -p", f"{slow.pid},{fast.pid},{idle.pid}"
        ) as top:
            def judged():
                run("sleep", 0.3)
                tasks = {task["pid"]: task for task in top.step()["tasks"]}
                return tasks[slow.pid]["slow"] and value(tasks[fast.pid], "voprat") and tasks

            tasks = wait_until(judged)
    assert [tasks[job.pid]["slow"] for job in (slow, fast, idle)] == ["scalar", None, None]


def test_the_table_has_dashes_and_says_why():
    with worker() as job:
        lines = fathom("top", "--why", "-d", "0.05", "-p", job.pid, 2).stdout.splitlines()
    assert lines[0].split() == ["pid", *COLUMNS, "SOURCE", "comm"]
    assert [line.split()[0] for line in lines].count("pid") == 2
    (row, _) = (line.split() for line in lines if line.startswith(f"{job.pid} "))
    assert (row[2:5], row[-1]) == (["0.000", "-", "-"], str(work()))
    explained = {word.strip(",:") for line in lines if line[0] == "#" for word in line.split()}
    assert explained >= set(COLUMNS[2:])


def test_tasks_are_listed_under_their_numa_nodes(monkeypatch):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("it needs two CPUs")
    nodes = Path("sys/devices/system/node")
    for number, listed in (0, cpus[0]), (1, ""), (4, cpus[1]):
        (nodes / f"node{number}").mkdir(parents=True)
        (nodes / f"node{number}/cpulist").write_text(f"{listed}\n")
    (nodes / "online").write_text("0-1,4\n")
    monkeypatch.setenv("FATHOM_SYSFS_ROOT", "sys")
    first, second = (worker("taskset", "-c", cpu, work()) for cpu in cpus[:2])
    with first as a, second as b:
        def listed(*options):
            (interval,) = intervals(f"-d 0.01 -p {a.pid} -p {b.pid} 1", *options)
            return [(task["node"], task["pid"]) for task in interval["tasks"]]

        assert listed() == listed("-n numa4 -n 0") == [("NUMA0", a.pid), ("NUMA4", b.pid)]
        assert listed("-n 4") == [("NUMA4", b.pid)]
    assert "unknown node '1'; this machine has NUMA0, NUMA4" in run(VEPERF, "-n", 1).stderr


@needs_translator
def test_python_reads_another_pid():
    script = """if True:
        import sys
        from fathom.watch import Watch, WatchError
        with Watch(int(sys.argv[1])) as watch:
            print("ready", flush=True)
            input()
            (task,) = watch.read()
            print(task.counts["flops"].value, task.metrics["avgvl"].value,
                  task.metrics["portconf"].value, task.script_line, flush=True)
            input()
            for attempt in watch.read, watch.read, lambda: Watch(2**22 + 1):
                try:
                    attempt()
                except WatchError as error:
                    print(error)
    """
    with worker(*run_prefix("exact"), work()) as job, subprocess.Popen(
        ["/usr/bin/python3", "-c", script, str(job.pid)], text=True, bufsize=1,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(BUILD / "lib/python")},
    ) as python:
        assert python.stdout.readline() == "ready\n"
        flops, _ = job.do("floats=0.05")
        python.stdin.write("\n")
        count, length, *absent = python.stdout.readline().split()
        job.process.communicate()
        errors = python.communicate("\n")[0].splitlines()
    assert (float(count), length, absent) == (approx(flops, rel=0.001), "4", ["None", "None"])
    assert errors == [
        "what was being watched has ended", "the watch is closed", "there is no process 4194305"
    ]
