"""An installed tree works from wherever it is moved to, and the set-up names what is missing."""

import json
import os
import platform
import shutil

import pytest
from harness import BUILD, ROOT, run

INNER_POINTS = 510 * 510


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    result = run("cmake", "--install", BUILD, "--prefix", folder / "first")
    assert result.returncode == 0, result.stderr
    return (folder / "first").rename(folder / "moved prefix")


def test_nothing_leads_out_of_the_tree(moved):
    for path in moved.rglob("*"):
        assert path.resolve().is_relative_to(moved)
        if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
            dynamic = run("readelf", "--dynamic", path).stdout
            assert str(BUILD) not in dynamic and "/first/" not in dynamic


@pytest.mark.parametrize("counters", ["exact", "off"])
def test_the_example_is_measured_from_a_moved_tree(moved, counters):
    if counters == "exact" and platform.machine() != "x86_64":
        pytest.skip("exact counts need x86-64")
    assert run("gcc", "-O2", "-g", ROOT / "examples/heat.c", "-o", "heat", "-lm").returncode == 0
    fathom = moved / "bin/fathom"
    result = run(fathom, "run", f"--counters={counters}", "./heat")
    assert result.returncode == 0, result.stderr
    assert "busy-waiting may be" not in result.stderr
    report = json.loads(run(fathom, "report", "heat.fathom", "--json").stdout)
    functions = {function["name"]: function for function in report["functions"]}
    assert functions["relax"]["self_seconds"] > 0
    if counters == "exact":
        assert functions["relax"]["counts"]["flops"]["value"] == 4000 * 4 * INNER_POINTS
        assert functions["relative_change"]["counts"]["flops"]["value"] == 1000 * 4 * INNER_POINTS


def test_hpmcount_runs_from_a_moved_tree(moved):
    result = run(moved / "bin/hpmcount", "true")
    assert result.returncode == 0, result.stderr
    assert "Resource Usage" in result.stdout + result.stderr


def test_a_user_who_cannot_install_is_told_the_missing_packages(tmp_path):
    shutil.copytree(ROOT / "scripts", "scripts")
    listed = b"[a]\r\ndpkg\r\nabsent-1\r\n[b]\nabsent-2\n[c]\nabsent-3"
    (tmp_path / "packages.txt").write_bytes(listed)
    (tmp_path / "bin").mkdir()
    for name, body in {"id": "echo 1000", "sudo": "exit 1"}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    if not shutil.which("dpkg-query"):
        pytest.skip("this is not Debian")
    environment = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    result = run("scripts/install-packages", "a", "c", env=environment, input="")
    assert result.returncode == 1
    assert result.stderr.endswith("apt-get install absent-1 absent-3\n")
