"""Damaged input that once got past the readers."""

import shutil
import sqlite3

from exporting import RANKS, traced_exchange
from harness import fathom, report
from launchers import needs

pytestmark = needs("openmpi")


def damaged(sql):
    shutil.copy(traced_exchange(), "damaged.fathom")
    with sqlite3.connect("damaged.fathom") as database:
        assert database.execute(sql).rowcount
    return "damaged.fathom"


def test_one_huge_rank_does_not_stretch_every_table():
    profile = damaged("UPDATE process SET rank = 4000000 WHERE rank = 0")
    assert {len(site["seconds_by_rank"]) for site in report(profile)["sites"]} == {RANKS}
    result = fathom("export", profile, "--format=otf2", "-o", "archive")
    assert result.returncode == 1
    assert "the limit is 1048576" in result.stderr or "lacks OTF2" in result.stderr
