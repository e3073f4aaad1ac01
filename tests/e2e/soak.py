"""What only `make soak` runs."""

import os
import shutil

import pytest

SOAK = os.environ.get("FATHOM_SOAK") == "1"


def only_in_soak(reason):
    return pytest.mark.skipif(not SOAK, reason=f"{reason}; `make soak` runs it")


def needs_conda(packages):
    return pytest.mark.skipif(not SOAK or not shutil.which("micromamba"),
                              reason=f"it needs `make soak`, and micromamba to install {packages}")
