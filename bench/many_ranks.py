"""What merging and reporting a job of thousands of ranks takes, on generated parts."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.estimate import geometric_mean
from bench.results import Bench, Row
from bench.runner import MEGABYTE, Failure

RANKS = 4096
TENTH = 416
RANKS_PER_NODE = 32
SITES = 500
PEERS = 6
ROUNDS = 3

# One node's ranks. 50 functions of 10 sites each lie under main; a fifth of the sites are
# collectives, and another fifth send to six neighbours. Each line before a site has samples.
NODE = f"""
CREATE TEMP TABLE numbers AS
WITH RECURSIVE all_of(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM all_of WHERE n < {SITES})
SELECT n FROM all_of;
INSERT INTO run(fathom_version, job, start_ns, wall_ns, exit_status, complete, counters,
                sample_period_ns) VALUES('0', 'job', 1e9, 100e9, 0, 1, 'exact', 5e6);
INSERT INTO argument(text) VALUES('./solver');
INSERT INTO host(name) VALUES('node');
INSERT INTO setting SELECT 1, 'environment', 'SETTING_' || n, n FROM numbers WHERE n <= 50;
INSERT INTO process(host, pid, rank, program, translated, start_ns, end_ns, exit_status, complete,
                    init_end_ns, finalize_start_ns)
SELECT 1, 1000 + n, n - 1, './solver', 1, 1e9, 101e9, 0, 1, 1e9, 101e9
FROM numbers WHERE n <= {RANKS_PER_NODE};
INSERT INTO thread(process, tid, start_ns, end_ns, cpu_ns)
SELECT id, pid, start_ns, end_ns, 100e9 FROM process;
INSERT INTO note SELECT id, 'slowdown', 'translation', NULL FROM process;
INSERT INTO process_placement(process, partial, peak_bytes) SELECT id, 0, 1e9 FROM process;
INSERT INTO thread_placement SELECT id, id, id, 0, 0 FROM thread;
INSERT INTO quantity(name) VALUES('instructions'), ('flops'), ('loads'), ('stores');
INSERT INTO quantity(name) SELECT 'count_' || n FROM numbers WHERE n <= 36;
INSERT INTO source(name) VALUES('exact');
INSERT INTO reading(host, process, thread, quantity, value, source, estimate, partial)
SELECT 1, t.id, t.id, q.id, 1000000000000, 1, 0, 0 FROM thread t, quantity q;

INSERT INTO module(path) VALUES('/home/user/solver');
INSERT INTO file(path) VALUES('/home/user/solver.c');
INSERT INTO function(module, name, file) SELECT 1, 'step_' || n, 1 FROM numbers WHERE n <= 50;
INSERT INTO function(module, name, file) VALUES(1, 'main', 1);
INSERT INTO location(function, file, line, spinning)
SELECT (n + 9) / 10, 1, 10 * n, 0 FROM numbers UNION ALL
SELECT (n + 9) / 10, 1, 10 * n - 1, 0 FROM numbers UNION ALL
SELECT 51, 1, 10000 + n, 0 FROM numbers WHERE n <= 50;
INSERT INTO location_count(location, quantity, source, value)
SELECT l.id, q.id, 1, 1000 FROM location l, quantity q WHERE q.id <= 4;
INSERT INTO context(location) SELECT id FROM location WHERE function = 51;
INSERT INTO context(parent, location) SELECT function, id FROM location WHERE function < 51;
INSERT INTO context_time(thread, context, samples, cpu_ns, off_cpu_ns, preempted_ns)
SELECT t.id, 50 + {SITES} + n, 22, 110e6, 0, 0 FROM thread t, numbers;

INSERT INTO site(operation, class, location)
SELECT CASE n % 5 WHEN 0 THEN 'MPI_Allreduce' WHEN 1 THEN 'MPI_Isend' ELSE 'MPI_Wait' END,
       CASE n % 5 WHEN 0 THEN 'collective' WHEN 1 THEN 'send' ELSE 'wait' END, n FROM numbers;
INSERT INTO communicator(members) VALUES('0');
INSERT INTO site_time(site, thread, context, communicator, calls, sent_bytes, received_bytes,
                      total_ns, min_ns, max_ns)
SELECT n, t.id, 50 + n, 1, 100000, 8000000, 8000000, 50e6, 200, 90000 FROM thread t, numbers;
INSERT INTO transfer(process, peer_rank, site, operations, bytes)
SELECT p.id, p.rank + peer.n, site.id, 100000, 8000000 FROM process p, site, numbers peer
WHERE class = 'send' AND peer.n <= {PEERS};
"""

# Times vary, and the job's first and last ranks keep the others waiting at line 50.
OWN = """
UPDATE run SET ranks = {ranks};
UPDATE host SET name = 'node{first}';
UPDATE communicator SET members = '0-' || ({ranks} - 1);
UPDATE process SET rank = rank + {first};
UPDATE transfer SET peer_rank = (peer_rank + {first}) % {ranks};
UPDATE site_time SET total_ns = total_ns + (rowid * 7919 + {first}) % 100000;
CREATE TEMP TABLE late AS SELECT id FROM process WHERE rank IN (0, {ranks} - 1);
UPDATE site_time SET total_ns = 20e9 WHERE site = 5 AND thread NOT IN late;
UPDATE context_time SET cpu_ns = 20e9, samples = 4000 WHERE context = {line} AND thread IN late;
"""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    memory: float


def execute(path: Path, script: str) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;" + script)


def make_empty_profile(bench: Bench, path: Path) -> None:
    cost_of([bench.runner.fathom, "run", "-q", "--counters=off", "-o", path, "true"])
    with contextlib.closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
    execute(path, "".join(f"DELETE FROM {name};" for (name,) in tables))


def generate(bench: Bench, ranks: int) -> Path:
    folder = Path(f"{ranks}.fathom.parts/job")
    folder.mkdir(parents=True)
    node = folder.parent / "node.fathom"
    make_empty_profile(bench, node)
    execute(node, NODE)
    for first in range(0, ranks, RANKS_PER_NODE):
        part = folder / f"rank{first}-0.{RANKS_PER_NODE}.fathom"
        shutil.copy(node, part)
        execute(part, OWN.format(ranks=ranks, first=first, line=50 + SITES + 5))
    return folder


def cost_of(command: Sequence[str | Path]) -> Cost:
    start = time.perf_counter()
    with open("output", "w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if status:
        raise Failure(f"{command[1]} failed: {Path('output').read_text()[-200:]}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime,
                usage.ru_maxrss * 1024 / MEGABYTE)


def check_finding(ranks: int) -> None:
    """The findings come first in the report's many lines of JSON, one on each."""
    with open("output") as output:
        line = next((line for line in output if line.startswith('{"kind": "load_imb')), "{}")
    finding, _ = json.JSONDecoder().raw_decode(line)
    if (finding.get("ranks"), finding.get("line")) != ([0, ranks - 1], 50):
        raise Failure(f"the late ranks of {ranks} were not found")


def merge_and_report(bench: Bench, parts: Path, ranks: int) -> list[Cost]:
    fathom = bench.runner.fathom
    costs = [cost_of([fathom, "merge", "--keep", "-o", "job.fathom", parts]),
             cost_of([fathom, "report", "job.fathom"]),
             cost_of([fathom, "report", "job.fathom", "--json"])]
    check_finding(ranks)
    return costs


def measure(bench: Bench) -> list[Row]:
    few, many = generate(bench, TENTH), generate(bench, RANKS)
    small, large = [], []
    for _ in range(ROUNDS):
        small.append(merge_and_report(bench, few, TENTH))
        large.append(merge_and_report(bench, many, RANKS))
    size = Path("job.fathom").stat().st_size / MEGABYTE
    for folder in few, many:
        shutil.rmtree(folder.parent)

    def cpu(costs: Sequence[Cost]) -> float:
        return sum(cost.cpu for cost in costs)

    steps = ["Merging", "Their report", "Their report as JSON"]
    return [
        Row(f"Merging {RANKS:,} ranks of {SITES} sites, and both reports",
            geometric_mean([sum(cost.wall for cost in costs) for costs in large]), 30, "s",
            native=f"{size:.0f} MB of profile"),
        *(Row(f"{step}, CPU time", geometric_mean([costs[i].cpu for costs in large]), None, "s",
              collector=f"{large[0][i].memory:.0f} MB") for i, step in enumerate(steps)),
        Row("Their peak memory",
            geometric_mean([max(cost.memory for cost in costs) for costs in large]), 1000, "MB"),
        Row("Their CPU time over that of a tenth of the ranks",
            geometric_mean([cpu(after) / cpu(before) * 10 * TENTH / RANKS
                            for before, after in zip(small, large)]), 12),
    ]
