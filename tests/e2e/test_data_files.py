"""wrappers.txt and waiting.txt, as editors and accidents leave them."""

import shutil

import pytest
from harness import BUILD, build, report, run
from launchers import LAUNCHERS, job_environment, needs, notes_in  # noqa: F401
from mpi_tools import line_of, mpi_program
from running import needs_translator, query


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for part in "bin", "lib", "libexec", "share/fathom/data":
        shutil.copytree(BUILD / part, root / part, symlinks=True)
    return root


def notes_on(tree, name, text, *command):
    """Measures with that text in the file, and gives the notes that name it."""
    path = tree / "share/fathom/data" / name
    path.write_bytes(text.encode())
    result = run(tree / "bin/fathom", "run", "-q", "-o", "run.fathom", *command)
    shutil.copy(BUILD / "share/fathom/data" / name, path)
    assert result.returncode == 0, result.stderr
    return [note for note in notes_in(report("run.fathom")) if name in note]


with_each_ending = pytest.mark.parametrize("end, is_read", [("\r", True), ("\0\n", False)])


@needs("mpich")
@with_each_ending
def test_wrappers(tree, end, is_read):
    command = "--counters=off", *LAUNCHERS["mpich"], "-n", 1, mpi_program("mpich", "callers.c")
    notes = notes_on(tree, "wrappers.txt", f"# mine{end}inlined_barrier{end}", *command)
    assert ["is not UTF-8 text" in note for note in notes] == ([] if is_read else [True])
    site = line_of("callers.c", "in the outer wrapper" if is_read else "in the inlined wrapper")
    assert query("SELECT line FROM sites WHERE operation = 'MPI_Barrier'") == [(site,)]


@needs_translator
@with_each_ending
def test_waiting(tree, end, is_read):
    command = "--counters=exact", build("exact/sorting.c", "-lm")
    notes = notes_on(tree, "waiting.txt", f"# mine{end}polls function main{end}", *command)
    assert ["is not UTF-8 text" in note for note in notes] == ([] if is_read else [True])
    assert query("SELECT max(spinning) FROM locations WHERE function = 'main'") == [(is_read,)]
