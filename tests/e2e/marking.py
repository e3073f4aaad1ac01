"""Builds and measures programs that mark regions."""

import pytest

from harness import BUILD, build, commented_line, measure
from running import needs_translator

WITH_LIBRARY = (f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lfathom")

in_both_modes = pytest.mark.parametrize(
    "mode", [pytest.param("exact", marks=needs_translator), "off"]
)


def marked():
    return build("regions/marked.c", "-pthread", "-fopenmp", *WITH_LIBRARY)


def by_label(profile):
    return {region["label"]: region for region in profile["regions"]}


def scenario(mode, *words, flags=(), status=0, **options):
    """Gives the output, the regions by label, and the whole report."""
    result, profile = measure(marked(), *words, flags=(f"--counters={mode}", *flags), **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout, by_label(profile), profile


def count(scope, name="flops"):
    return scope["counts"][name]["value"]


def threads_of(region):
    return [thread for process in region["processes"] for thread in process["threads"]]


def warnings(profile):
    return [note["message"] for note in profile["notes"] if note["kind"] == "warning"]


def line_of(comment, source="marked.c"):
    return commented_line(f"regions/{source}", comment)
