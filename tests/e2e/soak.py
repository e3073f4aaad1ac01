"""What only `make soak` runs."""

import os
import shutil

import pytest

SOAK = os.environ.get("FATHOM_SOAK") == "1"


def only_in_soak(reason):
    return pytest.mark.skipif(not SOAK, reason=f"{reason}; `make soak` runs it")


def thinned(cases, one_in, first=0):
    """All of the cases for the soak, and otherwise an even sample of them."""
    return cases if SOAK else cases[first::one_in]


def needs_conda(packages):
    return pytest.mark.skipif(not SOAK or not shutil.which("micromamba"),
                              reason=f"it needs `make soak`, and micromamba to install {packages}")
