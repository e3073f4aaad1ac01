"""Users' own metrics and event sets."""

import json
import os
from pathlib import Path

import pytest

from harness import fathom, measure, report

METRIC = """\
# Mine.
[metric wall_ms]
title = Wall time in ms
unit = ms
formula = wall_seconds
    * 1000   # a second has that many

[set mine]
events = instructions, cycles
metrics = wall_ms
"""


def with_file(text, name="mine.ini"):
    Path("data", name).parent.mkdir(parents=True, exist_ok=True)
    Path("data", name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return {**os.environ, "FATHOM_DATA_PATH": "data"}


def test_a_metric_travels_with_the_profile():
    measure("true", flags=("--counters=off", "-s", "mine"), env=with_file(METRIC))
    elsewhere = report("run.fathom")
    assert elsewhere["metrics"]["wall_ms"]["value"] == pytest.approx(
        1000 * elsewhere["wall_seconds"]
    )


def test_a_metric_applies_to_an_earlier_profile():
    measure("true", flags=("--counters=off",))
    result = fathom("report", "run.fathom", "--json", env=with_file(METRIC))
    assert json.loads(result.stdout)["metrics"]["wall_ms"]["value"] > 0


def formulas(environment):
    result = fathom("list", "metrics", "--json", env=environment)
    assert result.returncode == 0, result.stderr
    return {metric["name"]: metric["formula"] for metric in json.loads(result.stdout)["metrics"]}


def test_the_personal_folder_overrides_fathoms_own():
    with_file("[metric mips]\nformula = 2 * wall_seconds", name=".config/fathom/a.ini")
    environment = {**os.environ, "HOME": "data", "XDG_CONFIG_HOME": ""}
    assert formulas(environment)["mips"] == "2 * wall_seconds"


@pytest.mark.parametrize(
    "text",
    [
        METRIC.replace("\n", "\r\n"),
        METRIC.replace(" ", "\N{NO-BREAK SPACE}"),
        METRIC.replace("\n", "\r"),
        "\ufeff" + METRIC.rstrip(),
        METRIC.replace("    ", "\t").replace(" = ", "\t=\t"),
        METRIC.replace("\n", " \n  "),
        METRIC.replace("= wall_ms", '= "wall_ms"'),
    ],
    ids=["crlf", "nbsp", "cr", "bom", "tabs", "indented", "quoted"],
)
def test_files_as_editors_save_them(text):
    assert formulas(with_file(text))["wall_ms"] == "wall_seconds * 1000"


def chain(length, step):
    links = [f"[metric m{i}]\nformula = {step.format(f'm{i + 1}')}\n" for i in range(length)]
    return "".join(links) + f"[metric m{length}]\nformula = 1\n"


@pytest.mark.parametrize(
    "text, place, message",
    [
        ("[metric a]\n\nformula = flops +\n", 3, "at the end of the formula"),
        ("[metric a]\r\n\r\nformula = flop / 2\r\n", 3, "nearest: flops"),
        ("[metric a]\nformla = 1\n", 2, "nearest: formula"),
        ("[metric a]\nunit = %\n", 1, "has no formula"),
        ("[metric a]\nformula = 1\nformula = 2\n", 3, "already given on line 2"),
        ("[metric a]\nformula = 1\n[metric a]\nformula = 2\n", 3, "already defined"),
        ("[metric flops]\nformula = 1\n", 1, "choose another name"),
        ("[metric a-b]\nformula = 1\n", 1, "is not a name"),
        ("[metrics a]\n", 1, "unknown kind"),
        ("[metric a\n", 1, "a heading is"),
        ("formula = 1\n", 1, "expected a heading"),
        ("[metric a]\ntitle = \x1b[2J\n", 2, "control character"),
        ("[metric a]\nformula = b\n[metric b]\nformula = a\n", 2, "a -> b -> a"),
        ("[set s]\nmetrics = mflop\n", 2, "nearest: mflops"),
        (chain(100, "{}"), 2, "formulas in a row"),
        (chain(30, "{0} + {0}"), 38, "written out"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_names_its_file_and_line(text, place, message):
    result = fathom("list", env=with_file(text))
    assert result.returncode == 1
    assert f"data/mine.ini:{place}: " in result.stderr and message in result.stderr


@pytest.mark.parametrize(
    "text, name, place",
    [
        ("[metric a]\nformula = (1\n", "mine.ini", 2),
        ("[set default]\nevents = page-fault\n", "mine.ini", 1),
        ("[cpu c]\nmatch = *\nevent e = r1\nflops = 2 * f\n", "cpus/mine.ini", 4),
    ],
)
def test_a_mistake_stops_a_run_before_it_starts(text, name, place):
    result = fathom("run", "--counters=hardware", "touch", "started", env=with_file(text, name))
    assert result.returncode == 125 and f"data/{name}:{place}: " in result.stderr
    assert not Path("started").exists()


def test_what_is_not_a_data_file_is_refused():
    assert "save it as UTF-8" in fathom("list", env=with_file(METRIC.encode("utf-16"))).stderr
    assert "at most 256 KiB" in fathom("list", env=with_file("#" * 300_000)).stderr
    missing = fathom("list", env={**os.environ, "FATHOM_DATA_PATH": "nowhere"})
    assert "FATHOM_DATA_PATH names nowhere" in missing.stderr
