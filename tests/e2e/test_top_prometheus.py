"""The endpoint and the textfile, as Prometheus's own programs read them. All is on loopback."""

import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import urllib.parse
from pathlib import Path

import pytest
from pytest import approx

from harness import fathom, run
from running import needs_translator, run_prefix, started, wait_until
from watching import stepped, work, worker

pytestmark = [
    pytest.mark.usefixtures("ledger_root"),
    pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed"),
]

ODD_NAME = 'so"lv\\er\n\udcff'
ODD_LABEL = 'so"lv\\er\\x0a\\xff'


def request(port, path, method="GET"):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as link:
        link.request(method, path)
        response = link.getresponse()
        return response.status, response.read().decode()


def port_of(top):
    line = top.process.stderr.readline().decode()
    return int(re.fullmatch(r"Serving http://127\.0\.0\.1:(\d+)/metrics\n", line)[1])


def checked(text):
    """The samples, once promtool has found no fault."""
    result = run("promtool", "check", "metrics", input=text)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    return dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")


@contextlib.contextmanager
def prometheus(target_port):
    """Gives a function that answers a query, or gives nothing yet."""
    Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "fathom", "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}],
    }]}))
    # A socket that is bound and does not listen keeps the port from all who do not ask for it.
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]

    def query(expression):
        with contextlib.suppress(ConnectionError):
            status, text = request(port, f"/api/v1/query?query={urllib.parse.quote(expression)}")
            return status == 200 and json.loads(text)["data"]["result"]

    with holder, started([
        "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=database",
        f"--web.listen-address=127.0.0.1:{port}", "--log.level=error",
    ]):
        yield query


@needs_translator
def test_prometheus_scrapes_a_jobs_flops_by_user_command_and_job():
    shutil.copy(work(), ODD_NAME)
    environment = {**os.environ, "SLURM_JOB_ID": "4711"}
    with worker(*run_prefix("exact"), f"./{ODD_NAME}", env=environment) as job, stepped(
        "--listen 0 --textfile fathom.prom --slow-mflops 1e9 --slow-for 1 -p", job.pid
    ) as top:
        port, flops = port_of(top), 0
        for _ in range(2):
            flops += job.do("floats=0.1")[0]
            task = top.task(job.pid)
        status, text = request(port, "/metrics")
        assert (status, text) == (200, Path("fathom.prom").read_text())
        with prometheus(port) as query:
            (total,) = wait_until(lambda: query("fathom_flops_total"))
            (rate,) = query("fathom_flop_rate")
        assert request(port, "/")[0] == 404
        assert request(port, "/metrics", "DELETE")[0] == 405
        taken = fathom("top", "-p", job.pid, "--listen", f"127.0.0.1:{port}")
    assert taken.returncode == 1 and "Address already in use" in taken.stderr
    assert total["metric"].items() >= dict(
        user=task["user"], command=ODD_LABEL, slurm_job="4711"
    ).items()
    assert float(total["value"][1]) == approx(flops, rel=0.001)
    assert float(rate["value"][1]) == approx(1e6 * task["metrics"]["mflops"]["value"])
    assert rate["metric"]["source"] == "exact"
    assert any(name.startswith("fathom_vector_length{") for name in checked(text))


def test_series_are_bounded_and_no_time_is_lost_to_the_bound():
    with contextlib.ExitStack() as stack:
        jobs = [
            stack.enter_context(worker(shutil.copy(work(), f"./job{number}")))
            for number in range(6)
        ]
        pids = ",".join(str(job.pid) for job in jobs)
        top = stack.enter_context(stepped("--textfile fathom.prom --max-series 46 -p", pids))
        seconds = sum(job.do(f"scalars={0.05 + 0.05 * (job is jobs[3])}")[1] for job in jobs)
        tasks = top.step()["tasks"]
        crowded = checked(Path("fathom.prom").read_text())
        jobs[5].do("scalars=0.1")
        top.step()
        later = Path("fathom.prom").read_text()
    times = {
        re.search('command="(.*?)"', name)[1]: float(number)
        for name, number in crowded.items() if name.startswith("fathom_user_seconds_total")
    }
    assert len(crowded) <= 46 and len(tasks) == 6
    assert len(times) == 3 and {"[other]", "job3"} < set(times)
    assert sum(times.values()) == approx(seconds, rel=0.2)
    assert 'command="job5"' in later
    assert not list(Path().glob(".fathom-draft*"))
    assert os.stat("fathom.prom").st_mode & 0o777 == 0o666 & ~current_umask()


def current_umask():
    os.umask(mask := os.umask(0))
    return mask
