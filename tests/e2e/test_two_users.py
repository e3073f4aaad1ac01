"""Users cannot read or disturb each other's ledgers, and a planted link does not mislead root."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, fathom, report, run
from running import flops, needs_translator, read_number, started, steps, words

pytestmark = [needs_translator, pytest.mark.unsanitized,
              pytest.mark.skipif(os.geteuid() != 0, reason="only root can become other users")]

OWNER, STRANGER = 61001, 61002


def as_user(number):
    return {"user": number, "group": number, "extra_groups": []}


@pytest.fixture
def machine(monkeypatch):
    """A folder like /dev/shm for ledgers and outputs, and a fathom that all can run."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o1777)
        assert run("cmake", "--install", BUILD, "--prefix", f"{name}/fathom").returncode == 0
        monkeypatch.setenv("FATHOM_LEDGER_DIR", name)
        monkeypatch.chdir(name)
        yield Path(name)


def owners_run(machine):
    return started([machine / "fathom/bin/fathom", "run", "-q", "--counters=exact", "-o",
                    "run.fathom", *words(steps(), "add 5 pid wait add 6")], **as_user(OWNER))


def test_a_stranger_can_neither_read_nor_disturb(machine):
    with owners_run(machine) as launcher:
        read_number(launcher)
        (folder,) = machine.glob(f"fathom-{OWNER}-*")
        (ledger,) = folder.glob("*.ledger")
        for command in (["head", "-c1", ledger], ["ls", folder], ["touch", folder / "1.ledger"],
                        ["mv", folder, "taken"], ["fathom/bin/fathom", "recover", folder]):
            assert run(*command, **as_user(STRANGER)).returncode != 0, command
        launcher.stdin.close()
        assert launcher.wait() == 0
    assert flops(report("run.fathom")) == 11


def test_root_takes_no_folder_that_a_user_has_planted(machine):
    Path("precious").mkdir(mode=0o700)
    Path("precious/journal").write_text("root's own")
    planting = "ln -s precious fathom-0-link; mkdir -m700 fathom-0-dir; id >fathom-0-dir/journal"
    assert run("sh", "-ec", planting, **as_user(STRANGER)).returncode == 0
    for name in "fathom-0-link", "fathom-0-dir":
        os.utime(name, (0, 0), follow_symlinks=False)
        assert fathom("recover", name).returncode == 1
    assert "nothing to recover" in fathom("recover").stderr
    assert Path("precious/journal").read_text() == "root's own"


@pytest.mark.parametrize("flags, name", [((), "true.fathom"), (("-o", "a.fathom"), "a.fathom")])
@pytest.mark.parametrize("exists", [True, False])
def test_root_writes_through_no_link_that_a_user_has_planted(machine, flags, name, exists):
    Path("precious").mkdir(mode=0o700)
    if exists:
        Path("precious/file").write_text("root's own")
    assert run("ln", "-s", "precious/file", name, **as_user(STRANGER)).returncode == 0
    fathom("run", *flags, shutil.which("true"))
    assert [path.read_text() for path in Path("precious").iterdir()] == ["root's own"] * exists
