"""A run that loads a GPU's runtime is told that the GPU's work is not counted."""

from pathlib import Path

import pytest

from harness import fathom, report, run
from running import in_each_mode

WARNING = "GPU work is not counted"
OPENER = """#include <dlfcn.h>
int main(int count, char **words) { return !dlopen(words[count - 1], RTLD_NOW); }
"""


def summary_after_loading(library, mode="off"):
    """The library is an empty stand-in, which the program opens itself, as CUDA's runtime does."""
    Path("opener.c").write_text(OPENER)
    assert run("gcc", "opener.c", "-o", "opener").returncode == 0
    assert run("gcc", "-shared", "-xc", "/dev/null", "-o", library).returncode == 0
    result = fathom("run", f"--counters={mode}", "-o", "run.fathom", "./opener", f"./{library}")
    assert result.returncode == 0, result.stderr
    return result.stderr


@in_each_mode
def test_the_summary_and_the_json_say_it(mode):
    assert f"{WARNING}: CUDA" in summary_after_loading("libcuda.so.550.54", mode)
    profile = report("run.fathom")
    assert [note["kind"] for note in profile["notes"] if WARNING in note["message"]] == ["warning"]
    assert profile["complete"]


@pytest.mark.parametrize("library, runtime", [
    ("libcudart-9335f6a2.so.12", "CUDA"), ("libamdhip64.so.6", "ROCm"),
    ("libze_intel_gpu.so.1", "oneAPI"), ("libRusticlOpenCL.so.1", "OpenCL"),
])
def test_each_runtime_is_named(library, runtime):
    assert f"{WARNING}: {runtime}" in summary_after_loading(library)


@pytest.mark.parametrize("library", ["libOpenCL.so.1", "libbarracuda.so"])
def test_other_libraries_are_no_cause(library):
    assert "GPU" not in summary_after_loading(library)
