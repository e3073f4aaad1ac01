"""Each package installs where it is meant to, and an ordinary user can do the main job with it.

FATHOM_PACKAGES names a folder in which scripts/package has already run. A conda package in its
subfolder `conda` is not built again either."""

import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, ROOT, build, run
from launchers import ENVIRONMENT, LAUNCHERS
from roots import Root, conda_environment, run_well
from running import flops
from soak import needs_conda

pytestmark = [
    needs_conda("an old glibc and its compiler"),
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can enter another root"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the packages are for x86-64"),
    pytest.mark.unsanitized,
]

FOLDER = Path(os.environ.get("FATHOM_PACKAGES", BUILD)).resolve()
HEAT_FLOPS = 4000 * 4 * 510 * 510


@pytest.fixture(scope="module")
def dist():
    if "FATHOM_PACKAGES" not in os.environ:
        run_well(ROOT / "scripts/package", FOLDER)
    return FOLDER / "dist"


@pytest.fixture(scope="module")
def conda_channel():
    """The recipe has a test of its own, which must pass too."""
    channel = FOLDER / "conda"
    if "FATHOM_PACKAGES" not in os.environ or not list(channel.glob("linux-64/fathom-*.conda")):
        shutil.rmtree(channel, ignore_errors=True)
        builder = conda_environment(FOLDER / "roots/rattler-build", "rattler-build")
        run_well("micromamba", "run", "-p", builder, "rattler-build", "build", "--experimental",
                 "--recipe", ROOT / "packaging/conda", "--channel", "conda-forge",
                 "--output-dir", channel)
    return channel


@pytest.fixture(scope="module")
def mpich():
    return conda_environment(FOLDER / "roots/mpich", "mpich=4.*=h*")


@pytest.fixture(scope="module")
def programs(dist, mpich, tmp_path_factory):
    """Built against glibc 2.28, so that they run in every root."""
    folder = tmp_path_factory.mktemp("programs")
    release = FOLDER / "release"

    def compile_as(name, source, *flags):
        run_well(FOLDER / "sysroot/bin/x86_64-conda-linux-gnu-gcc", "-O2", "-g", source,
                 "-o", folder / name, "-Wl,-rpath,/work,--allow-shlib-undefined", *flags)

    compile_as("heat", ROOT / "examples/heat.c", "-lm")
    compile_as("libearly.so", PROGRAMS / "early_start.c", "-DLIBRARY", "-shared", "-fPIC",
               "-pthread")
    compile_as("early", PROGRAMS / "early_start.c", f"-L{folder}", "-learly", "-lrt")
    compile_as("marked", PROGRAMS / "older/own_collector.c", "-D_GNU_SOURCE", "-pthread",
               f"-I{release}/include", f"-L{release}/lib", "-lfathom")
    compile_as("ranks", PROGRAMS / "jobs/ranks.c", f"-I{mpich}/include", f"-L{mpich}/lib", "-lmpi",
               f"-Wl,-rpath,{mpich}/lib")
    shutil.copy(build("confine.c", "-static"), folder)
    return folder


def install_tarball(root, dist):
    for tarball in dist.glob("*-linux-*.tar.gz"):
        run_well("tar", "xf", tarball, "--strip-components=1", "-C", root.work)
    return "/work"


def install_rpm(root, dist):
    (main,) = dist.glob("fathom-[0-9]*.rpm")
    needs = run_well("rpm", "-qp", "--requires", main).stdout.splitlines()
    assert [need for need in needs if "rpmlib" not in need] == ["libc.so.6(GLIBC_2.28)(64bit)"]
    # The root has glibc's files, but no record of its package.
    run_well("rpm", "--root", root.path, "-i", "--nodeps", *dist.glob("*.rpm"))
    return "/usr"


def install_deb(root, dist):
    names = [Path(shutil.copy(package, root.work)).name for package in dist.glob("*.deb")]
    root.run("apt-get", "install", "-y", *(f"./{name}" for name in names), user=0)
    return "/usr"


def install_conda(root, channel):
    run_well("micromamba", "create", "-y", "-p", root.path / "opt/env", "--relocate-prefix",
             "/opt/env", "--always-copy", "-c", channel, "-c", "conda-forge", "fathom")
    return "/opt/env"


INSTALLERS = {"tarball": install_tarball, "rpm": install_rpm, "deb": install_deb,
              "conda": install_conda}


@pytest.fixture(scope="module", ids="-".join, params=[
    ("2.28", "tarball"), ("2.28", "rpm"), ("2.34", "tarball"), ("2.34", "rpm"),
    ("bullseye", "tarball"), ("bullseye", "deb"), ("bookworm", "deb"), ("trixie", "tarball"),
    ("trixie", "deb"), ("2.28", "conda")])
def root(request, dist, programs, mpich, tmp_path_factory):
    system, form = request.param
    root = Root(tmp_path_factory.mktemp("root") / "root", system, FOLDER / "roots", mpich)
    source = request.getfixturevalue("conda_channel") if form == "conda" else dist
    prefix = INSTALLERS[form](root, source)
    for program in programs.iterdir():
        shutil.copy(program, root.work)
    root.environment |= ENVIRONMENT | {
        "PATH": f"{prefix}/bin:{root.environment['PATH']}", "FATHOM_CACHE_DIR": "/tmp/cache"}
    root.prefix, root.form = prefix, form
    shutil.copytree(os.environ["FATHOM_CACHE_DIR"], root.path / "tmp/cache")
    run_well("chown", "-R", "65534:65534", root.path / "tmp/cache")
    yield root
    shutil.rmtree(root.path)


def measured(root, *arguments):
    """What the program printed, and the report. The kernel seems as old as RHEL 8's."""
    result = root.run("./confine", "linux_4.18", "fathom", "run", "-q", "-o", "run.fathom",
                      *arguments, input="")
    profile = json.loads(root.run("fathom", "report", "run.fathom", "--json").stdout)
    assert profile["complete"]
    return result.stdout, profile


def test_the_example_is_counted_diagnosed_and_shown(root):
    _, profile = measured(root, "./heat")
    (relax,) = [function for function in profile["functions"] if function["name"] == "relax"]
    assert flops(relax) == HEAT_FLOPS and relax["self_seconds"] > 0
    assert "heat.c:" in root.run("fathom", "report", "run.fathom").stdout
    root.run("fathom", "view", "run.fathom", "-o", "page.html")
    assert "<script" in (root.work / "page.html").read_text()


@pytest.mark.parametrize("mode", ["exact", "off"])
def test_a_thread_that_a_library_starts_is_followed(root, mode):
    printed, profile = measured(root, f"--counters={mode}", "./early")
    assert (printed, len(profile["processes"][0]["threads"])) == ("ok\n", 2)
    assert mode == "off" or flops(profile) == 1000


@pytest.mark.parametrize("mode", ["exact", "off"])
@pytest.mark.parametrize("launcher", [[], ["fathom", "run", "-o", "marked.fathom"]], ids=len)
def test_regions(root, mode, launcher):
    root.run("sh", "-c", 'rm -f marked*.fathom; "$@"; [ $? = 3 ]', "-", "env",
             f"LD_LIBRARY_PATH={root.prefix}/lib", f"FATHOM_COUNTERS={mode}", *launcher,
             "./marked", "watchful")
    (path,) = root.work.glob("marked*.fathom")
    regions = json.loads(root.run("fathom", "report", path.name, "--json").stdout)["regions"]
    assert {region["label"]: region["calls"] for region in regions} == {"work": 1, "late": 1}
    assert mode == "off" or set(map(flops, regions)) == {100}


def barriers(profile):
    return sum(sum(site["calls_by_rank"]) for site in profile["sites"]
               if site["operation"] == "MPI_Barrier")


@pytest.mark.parametrize("mode", ["exact", "off"])
def test_mpi_calls_are_counted_and_exported(root, mode, mpich, open_input):
    root.run("fathom", "run", "-q", "--trace", "-o", "job.fathom", f"--counters={mode}",
             mpich / "bin/mpiexec", *LAUNCHERS["mpich"][1:], "-n", 2, "./ranks", 1000)
    profile = json.loads(root.run("fathom", "report", "job.fathom", "--json").stdout)
    assert barriers(profile) == 4
    assert mode == "off" or [flops(function) for function in profile["functions"]
                             if function["name"] == "add"] == [3000]
    root.run("fathom", "export", "job.fathom", "--format=otf2", "-o", f"trace-{mode}")


def test_every_program_finds_its_libraries(root):
    assert "build fathom again" not in root.run("fathom", "doctor").stdout
    for command in "top", "peak":
        root.run("fathom", command, "--help")
    if root.form == "conda":
        assert not (root.path / "opt/env/bin/hpmcount").exists()
        return
    for command in "psrun", "psprocess", "veperf":
        root.run(command, "--help")
    assert "Resource Usage" in root.run("sh", "-c", "hpmcount true 2>&1").stdout


@pytest.fixture
def unpacked(dist):
    run_well("tar", "xf", *dist.glob("fathom-[0-9]*-linux-*.tar.gz"), "--strip-components=1")


def test_no_file_leads_to_the_builders_folders(unpacked):
    files = [path for path in Path().rglob("*") if path.is_file()]
    paths = re.findall(r"R(?:UN)?PATH +(\S+)", run("objdump", "-p", *files).stdout)
    assert paths and all(folder.startswith("$ORIGIN") for path in paths
                         for folder in path.split(":"))


def test_the_tarball_has_an_adapter_for_open_mpi_too(unpacked):
    run_well("mpicc.openmpi", "-O2", PROGRAMS / "jobs/ranks.c", "-o", "ranks")
    run_well("bin/fathom", "run", "-o", "job.fathom", *LAUNCHERS["openmpi"], "-n", 2, "./ranks",
             1000, env=os.environ | ENVIRONMENT)
    profile = json.loads(run_well("bin/fathom", "report", "job.fathom", "--json").stdout)
    assert barriers(profile) == 4
