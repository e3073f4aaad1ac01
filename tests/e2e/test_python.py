"""Python's frames, and figures and findings by the line of a script."""

import collections
import functools
import importlib.util
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from calling_contexts import CUT, Trees
from harness import FATHOM, PROGRAMS, build, commented_line, fathom, measure, report, run
from launchers import job_environment, needs  # noqa: F401
from mpi_tools import measure_job
from running import needs_translator, query, wait_until
from sampling_modes import NATIVE, SOURCES, TRANSLATED, launcher, sample
from soak import needs_conda, only_in_soak
from watching import stepped, worker

SCRIPTS = PROGRAMS / "python"
needs_soak = needs_conda("Python")


def versions(*others):
    return pytest.mark.parametrize("version", [
        "system", *(pytest.param(version, marks=needs_soak) for version in others)])


every_version = versions("3.10", "3.12", "3.13", "3.14")
in_each_mode = pytest.mark.parametrize("mode", SOURCES)


@functools.cache
def installed(version):
    folder = tempfile.TemporaryDirectory(prefix="fathom-python-")
    packages = ["numpy", "py-spy"] if version == "3.13" else []
    run("micromamba", "create", "-y", "--no-pyc", "-p", f"{folder.name}/env", "-c", "conda-forge",
        f"python={version}", *packages, timeout=900, check=True)
    return folder


def program(version, name="python"):
    if version == "system" and name == "python":
        return sys.executable
    ready = os.environ.get("FATHOM_PYTHONS")
    return Path(f"{ready}/{version}" if ready else f"{installed(version).name}/env", "bin", name)


@pytest.fixture(autouse=True)
def one_blas_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")


def line(script, comment):
    return commented_line(f"python/{script}", comment)


def total_seconds(data, script, comment, key="total_seconds"):
    (row,) = [row for row in data["lines"]
              if row["file"] == str(SCRIPTS / script) and row["line"] == line(script, comment)]
    return row[key]


def unqualified(path):
    """3.10 has no qualified names."""
    return tuple(name.rpartition(".")[2] for name in path)


@every_version
@in_each_mode
def test_one_tree_has_the_frames_of_threads_generators_children_and_waits(mode, version):
    _, trees = sample(mode, program(version), SCRIPTS / "frames.py", flags=["--simulate=off"])
    paths = {unqualified(time.path) for time in trees.times}
    for callers in ("produce",), ("coroutine",), ("__init__",):
        assert ("<module>", "main", *callers, "burn") in paths
    for ending in (("_bootstrap_inner", "run", "in_thread", "burn"), ("run", "in_child", "burn"),
                   ("run", "in_new_interpreter", "burn")):
        assert any(path[-len(ending):] == ending for path in paths)
    called_back = [" ".join(path) for path in paths if path[-2:] == ("compare", "burn")]
    assert called_back and all(
        re.fullmatch("<module> main sort_natively .*ffi_call.* compare burn", path)
        for path in called_back)
    assert not any("PyEval_" in name for path in paths if "burn" in path for name in path)

    data = report("run.fathom")
    for comment in ("in a generator", "in a coroutine", "in a constructor", "called back",
                    "calls back", "in a thread", "in a child", "in a new interpreter"):
        assert total_seconds(data, "frames.py", comment) > 0, comment
    (asleep,) = [row for row in data["script_lines"] if row["function"] == "rest"]
    assert asleep["text"].endswith("# asleep") and asleep["waiting_seconds"] > 0
    assert [row["file"] for row in data["script_lines"] if row["kind"] == "imports"] == [None]


@every_version
@in_each_mode
def test_awkward_code_and_a_crash_give_no_wrong_line(mode, version):
    script = Path(shutil.copy(SCRIPTS / "awkward.py", ".")).resolve()
    result = run(*launcher(mode, "--simulate=off"), program(version), script)
    assert result.returncode in (-signal.SIGSEGV, 128 + signal.SIGSEGV), result.stderr
    found = collections.defaultdict(set)
    for function, file, number in query("SELECT function, CAST(file AS BLOB), line FROM locations"
                                        " WHERE module = '[python]'"):
        found[function, os.fsdecode(file)].add(number)
    made = {int(file[6:-1]): numbers for (function, file), numbers in found.items()
            if function == "made"}
    assert len(made) > 5
    assert all(numbers <= {blank + 1, blank + 2, blank + 3} for blank, numbers in made.items())
    for name in "größe.py", "解.py", "𝔽.py", os.fsdecode(b"\xff.py"):
        numbers = found["größe_解", os.path.abspath(name)]
        assert numbers and numbers <= {4, 5, 6}, name
    assert found["descend", str(script)] >= {line("awkward.py", comment)
                                             for comment in ("odd", "even", "bottom")}

    trees = Trees("run.fathom")
    assert "<module>" in {time.path[0] for time in trees.under("descend", "run", "deep")}
    assert {time.path[0] for time in trees.under("descend", "run", "deeper")} == {CUT}
    texts = {(row["file"], row["line"]): row["text"] for row in report("run.fathom")["lines"]}
    assert {text for (file, _), text in texts.items() if file.endswith("edited.py")} == {None}
    # The collector reads the script at its first sample, which may come after the deletion.
    bottom = texts[str(script), line("awkward.py", "bottom")]
    assert bottom is None or bottom.endswith("# bottom")


@every_version
@in_each_mode
def test_a_program_that_loads_libpython_keeps_its_own_frames(mode, version):
    python = program(version)
    library = Path(run(python, "-c", "import sysconfig as s; print('%s/libpython%s.so.1.0' % tuple("
                       "s.get_config_vars('LIBDIR', 'VERSION')))").stdout.strip())
    if not library.exists():
        pytest.skip(f"{library} is not installed")
    code = "import time\ndef spin():\n while time.thread_time() < 0.3: sum(range(999_999))\nspin()"
    _, trees = sample(mode, build("python/embedder.c"), library, python, "-Sc", code,
                      flags=["--simulate=off"])
    assert trees.cpu("main", "<module>", "spin") > 0


def test_a_thread_keeps_its_frames_after_the_main_thread_has_ended():
    code = """if True:
        import ctypes, os, threading, time
        def spin():
            while time.thread_time() < 0.2: sum(range(99_999))
        def outlive():
            while ") Z " not in open("/proc/self/stat").read(): time.sleep(0.01)
            spin()
            os._exit(0)
        threading.Thread(target=outlive).start()
        ctypes.CDLL(None).pthread_exit(None)"""
    _, trees = sample(NATIVE, sys.executable, "-Sc", code, flags=["--simulate=off"])
    assert any(time.path[-2:] == ("outlive", "spin") for time in trees.times)


@pytest.mark.parametrize("mode, version, note", [
    (NATIVE, "0x030b02f0", None),
    pytest.param(TRANSLATED, "0x030b02f0", None, marks=needs_translator),
    (NATIVE, "0x036300f0", "does not know Python 3.99"),
    (NATIVE, "0x030e00a1", "Python 3.14 before its release"),
])
def test_wild_pointers_do_no_harm_and_an_unknown_version_says_so(mode, version, note):
    impostor = build("python/impostor.c", "-rdynamic", f"-DVERSION={version}")
    result, trees = sample(mode, impostor, flags=["--simulate=off"])
    assert result.stdout == "unharmed\n" and trees.total_cpu() > trees.unsampled_cpu()
    assert [note in text for text in trees.notes if "Python" in text] == [True] * bool(note)


def planted_lines(python, seconds):
    result, data = measure(python, SCRIPTS / "lines.py", seconds, flags=["--simulate=off"])
    assert result.returncode == 0, result.stderr
    truth = {name: (int(flops), float(cpu))
             for name, flops, cpu in map(str.split, result.stdout.splitlines())}
    return truth, data


@needs_translator
@versions("3.13")
def test_lines_get_their_flops(version):
    truth, data = planted_lines(program(version), 0.4)
    functions = {row["name"]: row for row in data["functions"] if row["module"] == "[python]"}
    for name, (flops, _) in truth.items():
        reading = total_seconds(data, "lines.py", name, "total_counts")["flops"]
        assert reading["source"] == "sampled" and reading["estimate"]
        assert reading["value"] == pytest.approx(flops, rel=0.1, abs=truth["interpreted"][0] / 10)
        assert functions[name]["total_counts"]["flops"]["value"] >= reading["value"]
        assert functions[name]["counts"]["flops"]["value"] is None
    rows = {row["line"]: row for row in data["script_lines"]}
    product, loop = rows[line("lines.py", "product")], rows[line("lines.py", "interpreted")]
    assert product["native_seconds"] > product["interpreter_seconds"]
    assert loop["interpreter_seconds"] > loop["native_seconds"]
    assert sum(row["counts"]["flops"]["value"] or 0 for row in data["script_lines"]) == (
        pytest.approx(data["counts"]["flops"]["value"], rel=0.05))
    flat = fathom("report", "run.fathom", "--flat").stdout
    assert flat.startswith("Lines of the script") and flat.count("[imports]") == 1
    assert "a @ a  # product" in fathom("report", "run.fathom", "--source").stdout


@needs_translator
def test_a_line_gets_the_flops_of_code_with_many_hot_paths():
    library = build("python/short_loops.S", "-shared")
    result, data = measure(sys.executable, SCRIPTS / "short_loops.py", library,
                           flags=["--simulate=off"])
    reading = total_seconds(data, "short_loops.py", "call", "total_counts")["flops"]
    assert reading["value"] == pytest.approx(int(result.stdout), rel=0.1)


@needs_soak
@needs_translator
@pytest.mark.parametrize("version", ["system", "3.13"])
def test_the_hottest_lines_are_those_of_py_spy(version):
    _, data = planted_lines(program(version), 1)
    ours = [row["line"] for row in data["script_lines"] if row["kind"] == "line"][:3]
    run(program("3.13", "py-spy"), "record", "-f", "raw", "-o", "spy.txt", "--",
        program(version), SCRIPTS / "lines.py", 1)
    theirs = collections.Counter()
    for stack, count in re.findall(r"(?m)^(.*) (\d+)$", Path("spy.txt").read_text()):
        if "_find_and_load" not in stack and "lines.py" in stack:
            theirs[int(re.findall(r"lines\.py:(\d+)", stack)[-1])] += int(count)
    assert set(ours) == {number for number, _ in theirs.most_common(3)}


def findings_by_function(flag, seconds, *functions):
    result = fathom("run", "-o", "run.fathom", "--counters=exact", flag, "--",
                    sys.executable, SCRIPTS / "causes.py", seconds, *functions)
    assert result.returncode == 0, result.stderr
    assert "Lines of the script" in result.stderr and "Hottest functions" not in result.stderr
    findings = [finding for finding in report("run.fathom")["findings"] if finding["file"]]
    assert {finding["file"] for finding in findings} == {str(SCRIPTS / "causes.py")}
    return {finding["function"]: finding for finding in findings}


@needs_translator
def test_the_interpreter_and_tiny_arrays_are_findings_but_a_built_in_function_is_none():
    found = findings_by_function("--simulate=off", 0.45, "interpreted", "tiny", "sorting")
    for name, words in ("interpreted", "Loop in the interpreter"), ("tiny", "tiny arrays"):
        assert found[name]["kind"] == "interpreted"
        assert found[name]["line"] == line("causes.py", name)
        assert words in found[name]["message"]
    assert "sorting" not in found


def test_tiny_calls_that_a_package_makes_are_blamed_on_its_function(monkeypatch):
    Path("site-packages").mkdir()
    Path("site-packages/forces.py").write_text(
        "import numpy as np\n"
        "def pair(x):\n"
        "    return np.outer(np.sqrt(x * 0.5 + 1), x)\n"
        "def step(x=np.ones(3)):\n"
        "    return [pair(x) for _ in range(100)]\n")
    Path("user.py").write_text(
        "import forces, time\n"
        "end = time.thread_time() + 0.5\n"
        "while time.thread_time() < end:\n"
        "    forces.step()\n")
    monkeypatch.setenv("PYTHONPATH", str(Path("site-packages").resolve()))
    fathom("run", "-o", "run.fathom", "--counters=off", sys.executable, "user.py")
    (finding,) = [one for one in report("run.fathom")["findings"] if one["kind"] == "interpreted"]
    assert (Path(finding["file"]).name, finding["line"]) == ("user.py", 4)
    assert "most of all in pair (forces.py:2)" in finding["advice"]


@needs_translator
@only_in_soak("it must run long enough for bursts of simulation")
def test_temporaries_and_a_strided_view_are_findings():
    found = findings_by_function("--caches=32K:8,256K:8,2M:16", 4, "temporaries", "strided")
    for name, kinds, words in (("temporaries", ["page_faults", "memory_bound"], "temporary arrays"),
                               ("strided", ["strided_access"], "16000 bytes apart")):
        assert found[name]["kind"] in kinds and words in found[name]["message"]
        assert found[name]["line"] == line("causes.py", name)


@needs_translator
@pytest.mark.parametrize("has_source", [True, False])
def test_an_installed_extension_gets_findings_if_its_source_is_the_users(has_source):
    Path("site-packages").mkdir()
    shutil.copy(PROGRAMS / "generated/kernels.c", ".")
    run("cc", "-O2", "-g", "-shared", "-fPIC", "kernels.c", "-o", "site-packages/own.so",
        check=True)
    if not has_source:
        Path("kernels.c").unlink()
    code = ("import ctypes as c; "
            "c.CDLL('site-packages/own.so').divide(c.c_long(50_000_000), c.c_double(1))")
    _, data = measure(sys.executable, "-IS", "-c", code, flags=["--simulate=off"])
    found = [(row["kind"], row["line"]) for row in data["findings"] if row["function"] == "divide"]
    assert found == [("division", commented_line("generated/kernels.c", "divides"))] * has_source


@needs_translator
def test_diff_has_the_time_of_a_python_function_and_no_zero_for_its_counts():
    Path("spin.py").write_text("import sys, time\ndef spin():\n"
                               " while time.thread_time() < float(sys.argv[1]): sum(range(9999))\n"
                               "spin()\n")
    for name, seconds in ("a.fathom", 0.3), ("b.fathom", 0.6):
        fathom("run", "-o", name, "--counters=exact", "--simulate=off", "--",
               sys.executable, "-IS", "spin.py", seconds)
    assert "  spin\n" in fathom("diff", "a.fathom", "b.fathom", "--all").stdout
    result = fathom("diff", "a.fathom", "b.fathom", "--fail-if", "function:spin:instructions>+1%")
    assert "Cannot judge" in result.stdout and "Python code is counted as" in result.stdout


@needs_translator
def test_an_array_is_a_data_object_of_the_line_that_made_it():
    Path("arrays.py").write_text("first = bytearray(4 << 20)\n"
                                 "if first: second = bytes(first)\nfirst.find(1), second.find(1)\n")
    _, data = measure(sys.executable, "-IS", "arrays.py", flags=["--simulate=full"])
    assert {(row["line"], row["name"].split()[0]) for row in data["data_objects"]
            if (row["bytes"] or 0) >> 20 == 4} == {(1, "first"), (2, "second")}


@needs("openmpi")
@pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="mpi4py is not installed")
def test_the_sites_of_mpi4py_are_lines_of_the_script():
    measure_job("openmpi", 2, sys.executable, SCRIPTS / "ranks.py")
    script = str(SCRIPTS / "ranks.py")
    sites = set(query("SELECT operation, file, line, calls FROM sites"))
    assert {site for site in sites if site[0] in ("MPI_Bcast", "MPI_Barrier")} == {
        ("MPI_Bcast", script, line("ranks.py", "first"), 14),
        ("MPI_Bcast", script, line("ranks.py", "second"), 6),
        ("MPI_Barrier", script, line("ranks.py", "in a function"), 4),
        *(("MPI_Barrier", f"<made {number}>", number + 1, 2) for number in range(4))}
    assert ("MPI_Init_thread", script, line("ranks.py", "import"), 2) in sites
    callers = query("SELECT DISTINCT l.line FROM site_times s JOIN contexts c USING (context_id)"
                    " JOIN contexts p ON p.context_id = c.parent_id"
                    " JOIN locations l ON l.location_id = p.location_id WHERE s.function = 'meet'")
    assert sorted(callers) == [(line("ranks.py", "one caller"),), (line("ranks.py", "another"),)]


def assert_top_shows_the_line(pid):
    with stepped("-p", pid) as top:
        wanted = ("spin", line("steered.py", "spins"))
        wait_until(lambda: [top.task(pid)[f"script_{key}"] for key in ("function", "line")]
                   == list(wanted))


@every_version
@pytest.mark.skipif(os.geteuid() != 0, reason="a kernel may let only root trace another process")
def test_top_shows_the_line_of_a_script_that_runs_by_itself(version):
    with worker(program(version), SCRIPTS / "steered.py") as script:
        assert_top_shows_the_line(script.pid)


@in_each_mode
def test_top_shows_the_line_of_a_measured_script(mode, ledger_root):
    with worker(FATHOM, "run", "-q", "-o", "run.fathom", *mode.flags, "--simulate=off", "--",
                sys.executable, SCRIPTS / "steered.py") as script:
        assert_top_shows_the_line(script.pid)
        os.kill(script.pid, signal.SIGKILL)
        script.process.wait()
