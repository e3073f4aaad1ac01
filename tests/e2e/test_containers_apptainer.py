"""Programs are followed into Apptainer's containers. Apptainer comes from conda-forge."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from container_tools import (
    AS_IF_BUILT_INSIDE,
    WORK,
    assert_adding_is_counted,
    assert_ranks_are_measured,
    notes_of,
    own_counts,
    sampled_file_of,
)
from harness import PROGRAMS, build, run
from launchers import ENVIRONMENT, LAUNCHERS, job, needs, ranks_program
from running import needs_translator
from soak import needs_conda

pytestmark = [needs_conda("Apptainer"), needs_translator]
EXEC = ["apptainer", "--silent", "exec", "--userns"]


@pytest.fixture(scope="module")
def apptainer():
    """The folder of its commands, where an ordinary user can reach it."""
    with tempfile.TemporaryDirectory(prefix="fathom-apptainer-") as name:
        os.chmod(name, 0o755)
        prefix = Path(name) / "environment"
        run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "apptainer",
            timeout=900, check=True)
        yield prefix / "bin"


@pytest.fixture
def sandbox(home, apptainer):
    """The root folder gets what Apptainer asks of an image, and work.c."""
    home.environment["PATH"] = f"{apptainer}:{home.environment['PATH']}"
    for folder in "bin", "etc", "sys", "usr", "var/tmp":
        (home.root / folder).mkdir(parents=True)
    for file in "passwd", "group":
        (home.root / "etc" / file).touch()
    shutil.copy(shutil.which("busybox"), home.root / "bin/sh")
    home.add_work_source()
    home.add(build(WORK, AS_IF_BUILT_INSIDE, "-pthread"))
    return home


def allow_mounting_images(sandbox):
    """That takes FUSE, which some machines leave to root."""
    if sandbox.run("test", "-w", "/dev/fuse").returncode:
        sandbox.user = {}
    if sandbox.run("test", "-w", "/dev/fuse").returncode:
        pytest.skip("mounting an image file needs /dev/fuse")


def make_image(sandbox):
    result = sandbox.run("apptainer", "--silent", "build", "image.sif", "root")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("words", [
    "root", "--unsquash image.sif", "--containall image.sif",
    "--underlay image.sif"])
def test_counts_samples_and_sources(sandbox, words):
    if "image.sif" in words and "--unsquash" not in words:
        allow_mounting_images(sandbox)
    if "image.sif" in words:
        make_image(sandbox)
    outside = own_counts(sandbox.measure("exact", "root/work", "family")[1])
    result, report = sandbox.measure("exact", *EXEC, *words.split(), "/work", "family")
    assert result.returncode == 0, result.stderr
    assert own_counts(report) == outside
    assert_adding_is_counted(report, calls=3)
    assert sandbox.sources()["/src/work.c"] == (PROGRAMS / WORK).read_bytes()
    assert report["complete"], notes_of(report)

    result, report = sandbox.measure("off", *EXEC, *words.split(), "/work", "spin", 1)
    assert result.returncode == 0, result.stderr
    assert sampled_file_of(report, "spin") == "/src/work.c"
    assert sandbox.sources()["/src/work.c"] == (PROGRAMS / WORK).read_bytes()
    assert not sandbox.query("SELECT * FROM readings WHERE source = 'exact'")
    assert report["complete"] and "lacks names" not in notes_of(report), notes_of(report)


@needs("openmpi")
@pytest.mark.parametrize("form, mode", [
    ("around", "exact"), ("around", "off"), ("before", "exact"), ("before", "off")])
def test_ranks(sandbox, form, mode):
    shutil.copy(ranks_program("openmpi"), sandbox.root)
    sandbox.environment |= ENVIRONMENT | {"OMPI_MCA_btl_vader_single_copy_mechanism": "none"}
    binds = f"/usr,/lib,/etc/alternatives,/etc/openmpi,{sandbox.path / 'shared'}"
    result = sandbox.run(*job(form, [*LAUNCHERS["openmpi"], "-n", 2], sandbox.fathom(mode, "-q"),
                              *EXEC, "--no-mount", "tmp,home,cwd", "--bind", binds, "root",
                              "/ranks", 1000))
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr
    assert_ranks_are_measured(sandbox, mode)
