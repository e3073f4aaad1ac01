"""An installed tree works from wherever it is moved to, and the set-up names what is missing."""

import json
import os
import platform
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run

INNER_POINTS = 510 * 510


def install(prefix, component):
    result = run("cmake", "--install", BUILD, "--prefix", prefix, "--component", component)
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def folder():
    """One that other users can enter."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def moved(folder):
    for component in "main", "older_tools", "libraries":
        install(folder / "first", component)
    return (folder / "first").rename(folder / "préfixe déplacé")


@pytest.mark.unsanitized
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


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
@pytest.mark.unsanitized
def test_an_ordinary_user_with_no_home(moved, folder):
    work = folder / "données d'essai"
    work.mkdir()
    shutil.chown(work, "nobody")
    as_user = {"user": "nobody", "group": "nogroup", "extra_groups": [], "cwd": work,
               "env": {"HOME": "/nonexistent", "PATH": f"{moved}/bin:/usr/bin"}}
    result = run("fathom", "run", "awk", "BEGIN { for (; i < 1e5; i++) x += i / 3 }", **as_user)
    assert result.returncode == 0, result.stderr
    report = json.loads(run("fathom", "report", "awk.fathom", "--json", **as_user).stdout)
    assert report["complete"]
    if platform.machine() == "x86_64":
        assert report["counts"]["flops"]["value"] >= 2e5


@pytest.mark.unsanitized
def test_only_glibc_is_taken_from_the_system(moved):
    loaded = run("ldd", *moved.glob("bin/*"), *moved.glob("libexec/fathom-*")).stdout
    outside = re.findall(r"(lib\w+)\.so\S* => /(?:usr/)?lib", loaded)
    assert set(outside) == {"libc", "libm"}


def test_the_older_names_can_be_left_out(tmp_path):
    install(tmp_path, "main")
    assert [path.name for path in (tmp_path / "bin").iterdir()] == ["fathom"]
    names = [path.name for part in ("lib", "include") for path in (tmp_path / part).glob("*.*")]
    assert [name for name in names if not re.match("(lib)?fathom|pupc|gasp|python", name)] == []


def commands_of(moved):
    return re.findall(r"^  (\w+) ", run(moved / "bin/fathom", "--help").stdout, re.MULTILINE)


def test_each_command_has_examples_and_a_man_page_with_its_options(moved):
    for command in commands_of(moved):
        help_text = run(moved / "bin/fathom", command, "--help").stdout
        assert re.search(rf"^Examples?:\n(.*\n)*?.*fathom {command}", help_text, re.MULTILINE)
        page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0",
                   moved / f"share/man/man1/fathom-{command}.1")
        assert (page.returncode, page.stderr) == (0, "")
        assert all(option in page.stdout for option in re.findall(r"--\w[\w-]*", help_text))


@pytest.mark.parametrize("typed, offered", [
    ("fathom rep", ["report"]),
    ("fathom run --co", ["--counters"]),
    ("fathom run --counters = e", ["exact"]),
    ("fathom run ./a", []),
])
def test_completion(moved, typed, offered):
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _fathom; '
              'echo "${COMPREPLY[@]}"')
    result = run("bash", "-c", script, moved / "share/bash-completion/completions/fathom",
                 *typed.split(), env={"PATH": f"{moved}/bin:/usr/bin"})
    assert result.stdout.split() == offered


def test_the_modulefile_finds_the_moved_tree(moved):
    script = '. /usr/share/modules/init/bash; module use "$0"; module load fathom; which fathom'
    result = run("bash", "-c", script, moved / "share/modulefiles",
                 env={"PATH": "/usr/bin", "LANG": "C.UTF-8"})
    assert result.stdout == f"{moved}/bin/fathom\n", result.stderr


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
