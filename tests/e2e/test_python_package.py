"""The Python package: installing it with pip, fathom.load, and the magic %%fathom."""

import importlib.util
import json
import lzma
import os
import re
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

from harness import BUILD, FATHOM, ROOT, build, fathom, measure, report, run
from running import needs_translator, query
from soak import only_in_soak

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(BUILD / "lib/python"),
               "PYTHONDONTWRITEBYTECODE": "1"}
WITHOUT_PANDAS = "import sys; sys.modules['pandas'] = None\n"


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module),
                              reason=f"{module} is not installed")


def python(code, env=ENVIRONMENT, prefix=()):
    result = run(*prefix, sys.executable, "-c", code, env=env, timeout=600)
    assert result.returncode == 0, result.stderr
    return result


@needs("pip")
def test_pip_installs_a_package_that_finds_fathom_on_the_path():
    shutil.copytree(ROOT / "python", "tree/python")
    for name in "pyproject.toml", "setup.cfg", "VERSION":
        shutil.copy(ROOT / name, "tree")
    Path("tree/build/lib").mkdir(parents=True)
    Path("tree/build/lib/libfathom.so").touch()
    result = run(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation",
                 "--no-compile", "--target", "site", "./tree", timeout=600)
    assert result.returncode == 0, result.stderr
    version = fathom("--version").stdout.split()[1]
    assert sorted(os.listdir("site")) == ["fathom", f"fathom-{version}.dist-info"]
    assert Path("site/fathom/py.typed").exists()

    Path("links").mkdir()
    Path("links/fathom").symlink_to(FATHOM)
    code = "import fathom\nwith fathom.region('solve'): pass"
    environment = {**os.environ, "PYTHONPATH": "site", "FATHOM_OUTPUT": "run.fathom",
                   "FATHOM_COUNTERS": "off"}
    python(code, {**environment, "PATH": os.path.abspath("links")})
    assert [region["label"] for region in report("run.fathom")["regions"]] == ["solve"]
    lost = run(sys.executable, "-c", "import fathom; fathom.load('run.fathom')",
               env={**environment, "PATH": "/nowhere"})
    assert "put its bin folder on the PATH" in lost.stderr


@needs_translator
@pytest.mark.parametrize("prelude, to_rows", [
    pytest.param(WITHOUT_PANDAS, "list(table)", id="lists"),
    pytest.param("import json\n", "json.loads(table.to_json(orient='records'))", id="frames",
                 marks=needs("pandas")),
])
def test_load_gives_the_reports_tables_and_the_views(prelude, to_rows):
    kernels = build("generated/kernels.c", "-c")
    measure(build("generated/compiler.c"), kernels, "gdb", "kernels", 1000)
    name = "a b?#%é.fathom"
    shutil.copy("run.fathom", name)
    result = python(prelude + textwrap.dedent(f"""
        import fathom, json
        profile = fathom.load({name!r})
        tables = (profile.functions, profile["run"], profile.line_counts,
                  profile.query("SELECT count(*) AS n FROM locations WHERE line > ?", 0))
        assert all(profile[name] is not None for name in profile)
        print(json.dumps([{to_rows} for table in tables]))"""))
    functions, (whole,), line_counts, (located,) = json.loads(result.stdout)
    assert {(row["name"], row["flops"], row["flops_source"]) for row in functions
            if row["flops"]} == {("multiply", 2000, "exact"), ("divide", 2000, "exact")}
    assert whole["flops"] == 4000
    assert [(len(line_counts), located["n"])] == query(
        "SELECT (SELECT count(*) FROM line_counts), count(*) FROM locations WHERE line > 0")


def test_load_opens_older_profiles_and_names_what_is_wrong():
    Path("text.fathom").write_text("not a profile")
    packed = ROOT / "tests/compatibility/format-1.fathom.xz"
    Path("old.fathom").write_bytes(lzma.decompress(packed.read_bytes()))
    result = python(WITHOUT_PANDAS + textwrap.dedent("""
        import fathom
        old = fathom.load("old.fathom")
        assert old.processes[0]["pid"] > 0 and old.line_counts
        for attempt in (lambda: fathom.load("absent.fathom"), lambda: fathom.load("text.fathom"),
                        lambda: old.query("DROP VIEW runs"), lambda: old.function):
            try:
                attempt()
            except (fathom.ProfileError, AttributeError) as error:
                print(error)"""))
    absent, text, written, misspelt = result.stdout.splitlines()
    assert "absent.fathom" in absent and "text.fathom" in text
    assert "readonly" in written and "functions" in misspelt


SESSION = """
import os, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell("%load_ext fathom")
shell.run_cell('''import ctypes, subprocess
library = ctypes.CDLL({library!r})
multiply = lambda steps: library.multiply(ctypes.c_long(steps), ctypes.c_double(1))
divide = lambda steps: library.divide(ctypes.c_long(steps), ctypes.c_double(1))''')
shell.run_cell("%%fathom -o first.fathom\\nmultiply(120_000_000); kept = 7")
shell.run_cell("multiply(1000)")
second = shell.run_cell("%%fathom -o second.fathom\\n"
                        "multiply(3000); divide(500); subprocess.run({child!r})\\nkept * 6")
failed = shell.run_cell("%%fathom\\nraise KeyError")
refused = shell.run_cell("%%fathom -o /nowhere/x\\nkept = 8")
print("results", second.result, repr(failed.error_in_exec), shell.user_ns["kept"],
      "FATHOM_OUTPUT" in os.environ)
"""


@needs_translator
@needs("IPython")
@pytest.mark.parametrize("prefix", [
    pytest.param((), id="alone"),
    pytest.param((FATHOM, "run", "-q", "-o", "whole.fathom", "--"), id="under-a-launcher")])
def test_each_cell_gets_a_profile_of_its_own_work_at_once(prefix):
    library = build("generated/kernels.c", "-shared", "-fPIC")
    child = [str(build("generated/compiler.c")), str(build("generated/kernels.c", "-c")),
             "gdb", "reuse_once", "100"]
    result = python(SESSION.format(library=str(library), child=child),
                    {**ENVIRONMENT, "IPYTHONDIR": os.path.abspath("ipython")}, prefix)
    assert re.findall(r"(?m)^fathom: (\S+)", result.stdout) == ["cell-1", "cell-2", "cell-3"]
    assert result.stdout.splitlines()[-1] == "results 42 KeyError() 7 False"
    assert "cannot write /nowhere/x" in result.stderr

    def flops(profile):
        return dict(query("SELECT function, sum(value) FROM line_counts WHERE quantity = 'flops' "
                          "AND function IN ('multiply', 'divide', 'early') GROUP BY 1", profile))

    assert flops("first.fathom") == {"multiply": 120_000_000}
    assert flops("second.fathom") == {"multiply": 3000, "divide": 1000, "early": 300}
    assert 0 <= report("second.fathom")["counts"]["flops"]["value"] - 4500 < 1000
    sampled = "SELECT total(samples) FROM times WHERE function = 'multiply'"
    assert query(sampled, "first.fathom")[0][0] > 1 >= query(sampled, "second.fathom")[0][0]
    others = {path.name for path in Path().glob("*.fathom")} - {"first.fathom", "second.fathom"}
    assert others == ({"whole.fathom"} if prefix else set())
    if prefix:
        assert flops("whole.fathom") == {"multiply": 120_004_000, "divide": 1000, "early": 300}


def run_cells(*cells, prefix=()):
    code = ("from IPython.core.interactiveshell import InteractiveShell\n"
            "shell = InteractiveShell.instance()\n"
            f"for cell in {('import fathom', *cells)!r}: shell.run_cell(cell).raise_error()")
    return python(code, {**ENVIRONMENT, "IPYTHONDIR": os.path.abspath("ipython"),
                         "FATHOM_SIMULATE": "off"}, prefix)


@needs_translator
@needs("IPython")
def test_a_cell_has_its_own_regions_and_the_flops_of_its_lines():
    library = build("generated/kernels.c", "-shared", "-fPIC")
    run_cells(
        f"import ctypes; library = ctypes.CDLL({str(library)!r})\n"
        "def work(label, steps):\n"
        "    with fathom.region(label): library.multiply(ctypes.c_long(steps), ctypes.c_double(1))",
        "%%fathom\nwork('both', 500); work('both', 9_000_000); work('first', 30_000_000)",
        "work('both', 70)",
        "%%fathom -o cell.fathom\nfor _ in range(3): work('both', 1000)\nwork('second', 20)\n"
        "library.divide(ctypes.c_long(50_000_000), ctypes.c_double(1))")
    cell = report("cell.fathom")
    regions = {region["label"]: region for region in cell["regions"]}
    assert {label: (region["calls"], region["counts"]["flops"]["value"])
            for label, region in regions.items()} == {"both": (3, 3000), "second": (1, 20)}
    assert regions["second"]["max_seconds"] == pytest.approx(regions["second"]["wall_seconds"])
    # Earlier cells have set the extremes, unless this one was held up for longer than they took.
    assert (regions["both"]["max_seconds"] or 0) <= regions["both"]["wall_seconds"]
    assert regions["both"]["max_seconds"] != 0
    (row,) = [row for row in cell["script_lines"] if "library.divide" in (row["text"] or "")]
    assert row["line"] == 4 and row["counts"]["flops"]["value"] == pytest.approx(1e8, rel=0.1)


@needs_translator
@needs("IPython")
@needs("mpi4py")
@only_in_soak("IPython and MPI take seconds to start")
def test_a_cell_has_its_own_calls_of_mpi():
    run_cells(
        "import os; os.environ.update(OMPI_MCA_ess_singleton_isolated='1', OMPI_MCA_btl='self',\n"
        "                             OMPI_MCA_pml='ob1')",
        "%%fathom\nfrom mpi4py import MPI\n"
        "def meet(times):\n    for _ in range(times): MPI.COMM_WORLD.Barrier()",
        "meet(5)",
        "%%fathom -o cell.fathom\nmeet(3)\nMPI.COMM_WORLD.Bcast(bytearray(8))",
        prefix=(FATHOM, "run", "-q", "-o", "whole.fathom", "--"))
    assert set(query("SELECT operation, line, calls FROM sites", "cell.fathom")) == {
        ("MPI_Barrier", 4, 3), ("MPI_Bcast", 3, 1)}
