"""Where threads ran and what processes took, against what the program was told to do."""

import os
import signal
from pathlib import Path

import pytest

from harness import build, fathom, report, run
from running import (collector_of, in_each_mode, query, read_number, run_prefix, started, state_of,
                     wait_until, words)

MB = 1 << 20
CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="it needs two CPUs")
needs_mounts = pytest.mark.skipif(run("unshare", "-rm", "true").returncode != 0,
                                  reason="it needs user namespaces")


def observe(*steps, mode="off", until=None, prefix=(), kill=False):
    """Takes the steps, stays until a checkpoint meets the condition, and gives the report."""
    program = build("jobs/placed.c", "-pthread")
    with started([*prefix, *run_prefix(mode), program, *map(str, steps), "wait"],
                 env=os.environ | {"FATHOM_CHECKPOINT_SECONDS": "0.3"}) as process:
        pid = read_number(process)
        checkpoint = Path(f"run.checkpoint-{pid}.fathom")
        wait_until(lambda: not until or checkpoint.exists() and until(report(checkpoint)), 0.1)
        if kill:
            os.kill(pid, signal.SIGKILL)
        process.communicate(timeout=60)
    return report("run.fathom")


def seen(profile, key):
    """Of the process, and then of each thread that has been looked at."""
    return [row[key] for row in profile["placement"] if row.get(key) is not None]


def crowded_share(profile):
    return sum(finding["seconds"] for finding in profile["findings"]
               if finding["kind"] == "shared_core") / profile["wall_seconds"]


def kinds(profile):
    """Those of placement. The program's own work may earn others, as the machine's speed has it."""
    return [finding["kind"] for finding in profile["findings"]
            if finding["kind"] in ("shared_core", "remote_memory")]


def replay(monkeypatch, cores, nodes):
    """A machine whose first two CPUs are on these cores and nodes."""
    root = Path("sys").resolve()
    files = {"node/has_cpu": "0-1"}
    for node in 0, 1:
        on_node = [str(cpu) for cpu, its in zip(CPUS, nodes) if its == node]
        files[f"node/node{node}/cpulist"] = ",".join(on_node)
    for cpu, core in zip(CPUS, cores):
        files[f"cpu/cpu{cpu}/topology/thread_siblings_list"] = str(CPUS[core])
    for name, text in files.items():
        path = root / "devices/system" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    monkeypatch.setenv("FATHOM_SYSFS_ROOT", str(root))


@in_each_mode
def test_peak_memory_and_io_are_those_at_the_exit(mode):
    process = observe("touch", 40, "write", 8, mode=mode)["placement"][0]
    assert 40 * MB <= process["peak_memory_bytes"] < 60 * MB and not process["partial"]
    assert 8 * MB <= process["written_bytes"] < 8 * MB + 10, "its pid is printed"
    assert 4 * MB <= process["read_bytes"] < 4.2 * MB, "the loader reads a little too"


@in_each_mode
def test_the_ledgers_of_a_script_are_not_among_its_writes(mode):
    run(*run_prefix(mode), "sh", "-c", "(/bin/echo 123; /bin/true); /bin/true", check=True)
    assert report("run.fathom")["placement"][0]["written_bytes"] == 4


def test_a_killed_process_keeps_its_last_figures_marked_as_partial():
    process = observe("touch", 40, "write", 8, kill=True,
                      until=lambda run: sum(seen(run, "written_bytes")) > 8 * MB)["placement"][0]
    assert process["partial"] and process["peak_memory_bytes"] >= 40 * MB
    assert process["written_bytes"] >= 8 * MB
    assert "+" in fathom("report", "run.fathom", "--placement").stdout


@needs_two_cpus
def test_each_thread_has_its_binding_and_migrations():
    # A look that finds the new thread bound comes after the last hop.
    process, first, second = observe(
        "hop", 50, "spin", CPUS[1],
        until=lambda run: seen(run, "binding")[1:] == [str(CPUS[0]), str(CPUS[1])])["placement"]
    assert (first["binding"], second["binding"]) == (str(CPUS[0]), str(CPUS[1]))
    assert process["binding"] in (f"{CPUS[0]}-{CPUS[1]}", f"{CPUS[0]},{CPUS[1]}")
    if first["migrations"] is None:
        pytest.skip(first["reason"])
    assert 50 <= first["migrations"] < 70 and second["migrations"] < 10
    assert query("SELECT sum(migrations) FROM thread_placements") == [(process["migrations"],)]


def test_what_was_not_seen_is_absent_with_its_cause():
    with started(run_prefix("off") + words(build("steps.c", "-pthread"),
                                           "pid wait thread 1 pid")) as launcher:
        read_number(launcher)
        collector = collector_of(launcher)
        os.kill(collector, signal.SIGSTOP)
        try:
            wait_until(lambda: state_of(collector) == "T")
            launcher.stdin.close()
            read_number(launcher)
        finally:
            os.kill(collector, signal.SIGCONT)
        assert launcher.wait() == 0
    brief = report("run.fathom")["placement"][-1]
    assert (brief["binding"], brief["migrations"], brief["crowded_seconds"]) == (None,) * 3
    assert brief["reason"] == "it ended before fathom had looked at it"


def with_still_cpu_times():
    """Whatever else runs here, a /proc/stat that stands still says that it leaves all CPUs idle."""
    Path("stat").write_text(Path("/proc/stat").read_text())
    return ["unshare", "-rm", "sh", "-c", 'mount --bind stat /proc/stat && exec "$@"', "sh"]


@needs_two_cpus
@needs_mounts
@pytest.mark.parametrize("cpus, crowded", [((0, 0), True), ((0, 1), False)])
def test_threads_on_one_core_are_found_while_another_idles(cpus, crowded, monkeypatch):
    replay(monkeypatch, cores=(0, 1), nodes=(0, 0))
    steps = [word for cpu in cpus for word in ("spin", CPUS[cpu])]
    profile = observe(*steps, prefix=with_still_cpu_times(), until=lambda run: (
        crowded_share(run) > 0.7 if crowded else run["wall_seconds"] > 1))
    assert kinds(profile) == ["shared_core"] * crowded
    if crowded:
        # A second core would have given each thread the half that it lost.
        assert 0.4 < crowded_share(profile) <= 1
        assert f"may use CPUs {CPUS[0]} " in profile["findings"][0]["message"]
        assert "Threads share a core" in fathom("report", "run.fathom", "--summary").stdout


@needs_two_cpus
@pytest.mark.skipif(not Path("/proc/self/numa_maps").exists(), reason="this kernel lacks NUMA")
@pytest.mark.skipif(Path("/sys/devices/system/node/node1").exists(),
                    reason="the replayed nodes need all real memory to be on node 0")
@pytest.mark.parametrize("node", [0, 1])
def test_memory_on_another_node_than_the_threads_is_found(node, monkeypatch):
    replay(monkeypatch, cores=(0, 1), nodes=(0, 1))
    bound = ["taskset", "-c", str(CPUS[node])]
    profile = observe("touch", 100, "spin", CPUS[node], prefix=bound, until=lambda run: (
        sum(seen(run, "remote_bytes")) >= 100 * MB and kinds(run) if node else
        seen(run, "memory_nodes") and run["wall_seconds"] > 1))
    process = profile["placement"][0]
    assert (process["cpu_nodes"], process["memory_nodes"]) == (str(node), "0")
    assert process["remote_bytes"] == pytest.approx(node * 100 * MB, abs=5 * MB)
    assert kinds(profile) == ["remote_memory"] * node
