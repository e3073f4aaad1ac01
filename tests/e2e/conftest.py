"""Fixtures for every end-to-end test. FATHOM_BUILD names the build tree under test."""

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
