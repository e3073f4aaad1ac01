"""A disk that fails is named as the cause, and a sound profile is not called damaged."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from harness import FATHOM, build, fathom, measure, report, run
from launchers import notes_in
from made_job import MadeJob
from marking import WITH_LIBRARY
from running import query

pytestmark = pytest.mark.unsanitized  # ASan lets nothing be preloaded before it


def failing(name, number, offset=-1):
    library = build("failing_disk.c", "-shared", "-fPIC")
    return dict(os.environ, LD_PRELOAD=str(library), FAILING_NAME=name,
                FAILING_ERROR=str(number), FAILING_OFFSET=str(offset))


def make_job(path="job.fathom"):
    made = MadeJob(1, path=path, job="one")
    made.compute(0, [("main", 1)], cpu=1)
    return made


def offset_of(made, table):
    """Of the table's first page, or -1 for None."""
    sql = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = ?"
    return made.db.execute(sql, [table]).fetchone()[0] if table else -1


@pytest.mark.parametrize("number", [errno.EIO, errno.ESTALE])
@pytest.mark.parametrize("table", [None, "run", "context_time"])
@pytest.mark.parametrize("command", [["report"], ["merge", "-o", "merged"]])
def test_a_read_that_fails_gives_the_systems_cause(command, table, number):
    made = make_job()
    result = fathom(*command, made.path, env=failing(made.path, number, offset_of(made, table)))
    assert result.returncode == 1
    assert result.stderr == f"fathom: cannot read {made.path}: {os.strerror(number)}\n"


@pytest.mark.parametrize("number", [errno.EIO, errno.ESTALE])
def test_a_trace_that_cannot_be_read_is_neither_damaged_nor_exported(number):
    measure(build("trace/marks.c", *WITH_LIBRARY), 20000, flags=["--trace"])
    ((offset,),) = query("SELECT min(pgoffset) FROM dbstat"
                         " WHERE name = 'trace_chunk' AND pagetype = 'overflow'")
    env = failing("run.fathom", number, offset)
    cause = f"cannot read the trace of run.fathom: {os.strerror(number)}"
    notes = notes_in(json.loads(fathom("report", "--json", "run.fathom", env=env).stdout))
    assert [note for note in notes if "trace" in note] == [cause]
    result = fathom("export", "run.fathom", "--format=perfetto", "-o", "trace.json", env=env)
    assert (result.returncode, result.stderr) == (1, f"fathom: {cause}\n")
    assert os.listdir() == ["run.fathom"]


def test_a_full_temporary_folder_is_named():
    made = make_job()
    for _ in range(18):  # more than SQLite sorts in memory
        made.db.execute("INSERT INTO context_time SELECT * FROM context_time")
    last = made.thread(made.processes[0], tid=1001)
    made.db.execute("UPDATE context_time SET thread = ? WHERE rowid = 1", [last])  # out of order
    os.mkdir("full")
    full = dict(failing("/full/", errno.ENOSPC), TMPDIR=os.path.abspath("full"))
    result = fathom("report", made.path, env=full)
    assert result.returncode == 1 and "damaged" not in result.stderr
    assert os.strerror(errno.ENOSPC) in result.stderr and "TMPDIR" in result.stderr
    assert report(made.path)["complete"]


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT, errno.EIO])
@pytest.mark.parametrize("table", [None, "run"])
def test_a_merge_that_cannot_write_says_why_and_leaves_nothing(table, number):
    made = make_job()
    env = failing("/.fathom-", number, offset_of(made, table))
    result = fathom("merge", "-o", "merged", made.path, env=env)
    assert result.returncode == 1
    assert result.stderr == f"fathom: cannot write {Path.cwd()}/merged: {os.strerror(number)}\n"
    assert os.listdir() == [made.path]


def test_a_profile_is_read_below_a_folder_that_may_not_be_searched():
    locked = Path("locked").absolute()
    (locked / "work").mkdir(parents=True)
    os.chdir(locked / "work")
    part = make_job().path
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root searches any folder")
    user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    locked.chmod(0)
    try:
        assert run(*user, "cat", locked / "work" / part).returncode != 0
        result = run(*user, FATHOM, "report", part)
    finally:
        locked.chmod(0o700)
    assert (result.returncode, result.stderr) == (0, "")
