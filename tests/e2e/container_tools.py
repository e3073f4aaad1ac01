"""Makes root folders that hold none of fathom's files, and runs fathom as an ordinary user."""

import json
import os
import re
import resource
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, commented_line, run

AS_USER = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
WORK = "containers/work.c"
STEPS = 100_000  # of each call of its add_up


def usual_descriptor_limit():
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))


@pytest.fixture(scope="session")
def installation():
    """A copy of fathom that the user can reach, wherever the build is."""
    probe = run("unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc", "true",
                cwd="/", **AS_USER)
    if probe.returncode:
        pytest.skip(f"an ordinary user cannot make namespaces here: {probe.stderr.strip()}")
    with tempfile.TemporaryDirectory(prefix="fathom-installed-") as name:
        prefix = Path(name)
        prefix.chmod(0o755)
        for folder in "libexec/fathom", "share/fathom/data":
            shutil.copytree(BUILD / folder, prefix / folder)
        for file in "bin/fathom", "lib/libfathom.so.1":
            (prefix / file).parent.mkdir()
            shutil.copy(BUILD / file, prefix / file)
        yield prefix


class Home:
    """The user's working folder, with a container's root folder in it."""

    def __init__(self, path, prefix, cache):
        self.path, self.prefix, self.root = path, prefix, path / "root"
        self.user = AS_USER
        for folder in "proc", "dev", "tmp", "src":
            (self.root / folder).mkdir(parents=True)
        for folder in "ledgers", "shared":
            (path / folder).mkdir()
        shutil.copytree(cache, path / "cache")
        self.environment = dict(os.environ, HOME=str(path), TMPDIR=str(path / "shared"),
                                FATHOM_LEDGER_DIR=str(path / "ledgers"),
                                FATHOM_CACHE_DIR=str(path / "cache"))
        self.hand_over()

    def hand_over(self):
        if AS_USER:
            run("chown", "-hR", "nobody:nogroup", self.path, check=True)

    def add(self, program):
        """Copies a program to the root folder, and its libraries to their usual paths."""
        shutil.copy(program, self.root)
        for library in re.findall(r"(/\S+) \(0x", run("ldd", program).stdout):
            target = self.root / library[1:]
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, target)
        self.hand_over()

    def run(self, *command):
        return run(*command, cwd=self.path, env=self.environment,
                   preexec_fn=usual_descriptor_limit, **self.user)

    def fathom(self, mode, *flags):
        return [self.prefix / "bin/fathom", "run", f"--counters={mode}", "-o", "run.fathom", *flags,
                "--"]

    def measure(self, mode, *command, flags=("-q",)):
        result = self.run(*self.fathom(mode, *flags), *command)
        return result, self.report()

    def report(self):
        result = self.run(self.prefix / "bin/fathom", "report", "run.fathom", "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def query(self, statement):
        address = f"file:{self.path}/run.fathom?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as profile:
            return profile.execute(statement).fetchall()

    def sources(self):
        return dict(self.query("SELECT path, text FROM file JOIN file_text ON file = file.id"))

    def add_work_source(self):
        """Where a build with AS_IF_BUILT_INSIDE looks for it."""
        shutil.copy2(PROGRAMS / WORK, self.root / "src")


AS_IF_BUILT_INSIDE = f"-fdebug-prefix-map={PROGRAMS / 'containers'}=/src"


@pytest.fixture
def home(installation, machine_cache):
    with tempfile.TemporaryDirectory(prefix="fathom-home-") as name:
        os.chmod(name, 0o755)
        yield Home(Path(name), installation, machine_cache)


def own_counts(report):
    """The exact counts of the functions of work.c."""
    return {function["name"]: {quantity: function["counts"][quantity]["value"]
                               for quantity in ("instructions", "flops", "loads", "stores")}
            for function in report["functions"]
            if function["name"] in ("add_up", "main") and function["file"] == "/src/work.c"}


def assert_adding_is_counted(report, calls):
    (line,) = [line for line in report["lines"]
               if (line["file"], line["line"]) == ("/src/work.c", commented_line(WORK, "adding"))]
    assert line["counts"]["flops"]["value"] == calls * STEPS


def sampled_file_of(report, name):
    (function,) = [function for function in report["functions"] if function["name"] == name]
    assert function["self_seconds"] > 0
    return function["file"]


def notes_of(report):
    return " ".join(f"{note['message']}; {note.get('remedy')}" for note in report["notes"])


def assert_ranks_are_measured(home, mode):
    """After a run of `ranks 1000` on two ranks."""
    report = home.report()
    assert report["complete"], notes_of(report)
    assert home.query("SELECT rank FROM processes WHERE rank >= 0 AND program LIKE '%/ranks' "
                      "ORDER BY 1") == [(0,), (1,)]
    barriers = home.query("SELECT sum(calls) FROM sites WHERE operation = 'MPI_Barrier'")
    assert barriers == [(4,)], (barriers, notes_of(report))
    assert "lacks names" not in notes_of(report)
    if mode == "exact":
        (add,) = [function for function in report["functions"] if function["name"] == "add"]
        assert add["counts"]["flops"]["value"] == 3000
