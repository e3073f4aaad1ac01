"""Adapters reach a runtime however it is loaded, and the program sees nothing of them."""

import json
import os
import platform
import shutil

import pytest
from harness import BUILD, PROGRAMS, ROOT, build, run

WRAPPED = "1002 1004 1006 1008\n"
BARE = "2 4 6 8\n"
MODES = ["off", "exact"] if platform.machine() == "x86_64" else ["off"]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """The linker's flags for a user of the toy runtime."""
    folder = tmp_path_factory.mktemp("toy")
    shutil.copy(build("loading/toy.c", "-shared", "-fPIC"), folder / "libtoy.so")
    return f"-L{folder}", f"-Wl,-rpath,{folder}", "-ltoy"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """An installation to which a user has added the toy's adapter."""
    root = tmp_path_factory.mktemp("tree") / "with blank"
    for part in "bin", "lib", "libexec", "share/fathom/data":
        shutil.copytree(BUILD / part, root / part, symlinks=True)
    source, adapter = PROGRAMS / "loading/toy_adapter.c", root / "libexec/fathom/adapter-toy.so"
    result = run("gcc", "-shared", "-fPIC", f"-I{ROOT}/src", source, f"-L{root}/lib", "-lfathom",
                 "-o", adapter)
    assert result.returncode == 0, result.stderr
    return root


def run_with(tree, rows, mode, *command):
    (tree / "share/fathom/data/runtimes.txt").write_bytes(rows.encode())
    result = run(tree / "bin/fathom", "run", "-q", "-o", "run.fathom", f"--counters={mode}",
                 *command)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


ROW = "toy toy_double libtoy.\n"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "flags", [(), ("-Wl,-z,now,-z,relro", "-fno-plt"), ("-no-pie", "-fno-pic"), ("-pg",)], ids=str
)
def test_a_linked_runtime_is_wrapped(tree, toy, mode, flags):
    assert run_with(tree, ROW, mode, build("loading/toy_user.c", *flags, *toy)) == WRAPPED


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("how", [os.RTLD_LAZY, os.RTLD_NOW, os.RTLD_NOW | os.RTLD_DEEPBIND])
def test_a_runtime_that_is_opened_late_and_privately_is_wrapped(tree, toy, mode, how):
    plugin = build("loading/toy_user.c", "-shared", "-fPIC", *toy)
    output = run_with(tree, ROW, mode, build("loading/opener.c"), plugin, how)
    assert output == "mapped 0\n" + 2 * WRAPPED + "visible 0\n"


@pytest.mark.parametrize("mode", MODES)
def test_rows_that_do_not_serve_are_passed_over(tree, toy, mode):
    useless = "absent toy_double libtoy\ntoy no_such_symbol libtoy\ntoy toy_double libother\ntoy\n"
    plugin = build("loading/toy_user.c", "-shared", "-fPIC", *toy)
    command = build("loading/opener.c"), plugin, os.RTLD_NOW
    assert run_with(tree, useless, mode, *command) == "mapped 0\n" + 2 * BARE + "visible 0\n"
    assert WRAPPED in run_with(tree, useless + ROW, mode, *command)


@pytest.mark.parametrize("rows", [
    "\ufefftoy\ttoy_double  libtoy.\r\n", "# mine\rtoy\xa0toy_double libx libtoy # too",
    "# mine\0\n\0" + ROW,
])
def test_the_table_is_read_as_editors_save_it(tree, toy, rows):
    assert run_with(tree, rows, "off", build("loading/toy_user.c", *toy)) == WRAPPED


def test_a_row_that_is_cut_by_the_tables_end_is_not_used(tree, toy):
    """The table has room for 8191 bytes, and these end in a prefix that would fit."""
    rows = "\ntoy toy_double lib".rjust(8191, "#") + "other\n"
    assert run_with(tree, rows, "off", build("loading/toy_user.c", *toy)) == BARE


@pytest.mark.skipif("exact" not in MODES, reason="exact counts need x86-64")
def test_loading_is_not_counted(tree, toy):
    def counts(rows):
        run_with(tree, rows, "exact", build("loading/toy_user.c", *toy))
        result = run(tree / "bin/fathom", "report", "run.fathom", "--json")
        return {name: item["value"] for name, item in json.loads(result.stdout)["counts"].items()}

    bare, adapted = counts(""), counts(ROW)
    assert adapted["flops"] == bare["flops"]
    # There are two more libraries at exit, but malloc has been set up and the calls are bound.
    assert abs(adapted["instructions"] - bare["instructions"]) < 3000
