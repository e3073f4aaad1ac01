"""The page of `fathom view`, in Chromium. The walks through it are in web/tests."""

import base64
import ctypes
import json
import os
import re
import shutil
import struct
import sys
import zlib
from pathlib import Path

import pytest
from harness import BUILD, ROOT, build, fathom, report
from launchers import LAUNCHERS, job, job_environment, measuring, needs  # noqa: F401
from made_job import MadeJob
from made_profile import SECOND, MadeProfile, Text, table, text
from made_roofline import add_traffic, made, work
from older_tools import linked, needs_exact_counts, only, run_well
from public_names import unpack
from running import query
from soak import SOAK, only_in_soak
from tracing import compiled, trace_job

TOURS = BUILD / "web/work/tests/tours.js"
needs_browser = pytest.mark.skipif(not TOURS.exists() or not shutil.which("chromium"),
                                   reason="the tours need npm and Chromium")
MARKUP = '</script><img id=planted src=x onerror="console.error(1)">'


def view(*arguments):
    result = fathom("view", *arguments, "-o", "page.html")
    assert result.returncode == 0, result.stderr


def data_of(page):
    packed = re.search('id="data".*?>(.*?)<', Path(page).read_text())[1]
    return json.loads(zlib.decompress(base64.b64decode(packed + "==")))


def walk(tour, profile, page="page.html"):
    Path("report.json").write_text(json.dumps(report(profile)))
    run_well("node", TOURS, tour, page, "report.json", timeout=600)


@needs_browser
@needs("openmpi")
@pytest.mark.unsanitized
def test_the_ppw_tour():
    run_well("mpicc.openmpi", "-O2", "-g", ROOT / "examples/sort/sort_mpi.c", "-o", "sort")
    run_well(*job("around", [*LAUNCHERS["openmpi"], "-n", 32], measuring(), "./sort"), timeout=600)
    view("run.fathom")
    assert os.path.getsize("page.html") < 10**6
    walk("ppw", "run.fathom")


@needs_browser
@needs_exact_counts
def test_the_hpmviz_tour():
    run_well(linked("free_form.F90", '-DHEADER="f_hpm.h"', "-lhpm"))
    viz = only("*.viz")
    browser = {"BROWSER": "printf '%s\\n'"}
    opened = run_well(BUILD / "bin/hpmviz", viz, env=os.environ | browser).stdout
    assert opened == f"{viz.with_suffix('.html').resolve()}\n"
    walk("hpmviz", viz, opened.strip())


@needs_browser
@needs_exact_counts
def test_hpmviz_joins_the_files_of_several_tasks():
    for _ in range(2):
        run_well(linked("free_form.F90", '-DHEADER="f_hpm.h"', "-lhpm"))
    run_well(BUILD / "bin/hpmviz", *Path().glob("*.viz"), env={})
    assert not list(Path().glob(".hpmviz*"))
    (work_region,) = [row for row in data_of(only("*.html"))["report"]["regions"]
                      if row["label"] == "work"]
    assert work_region["calls"] == 2


@needs_browser
@needs("openmpi")
def test_a_finding_leads_to_its_wait_in_the_timeline():
    trace_job([*LAUNCHERS["openmpi"], "-n", 3], compiled("mpicc.openmpi", "delays"))
    view("run.fathom")
    walk("timeline", "run.fathom")


@needs_browser
def test_the_roofline_and_the_channels():
    profile = made({"dense": (1, work(40, 20)), "stream": (1, work(2, 18, data_in="memory"))})
    add_traffic(profile, [4, 10, 6])
    view(profile.path)
    walk("machine", profile.path)


@needs_browser
def test_runs_are_compared_and_scaled():
    for ranks, seconds in (1, 8), (2, 4), (4, 4):
        made_job = MadeJob(ranks, seconds=seconds, path=f"{ranks}.fathom")
        for rank in range(ranks):
            made_job.compute(rank, [("main", 1)], cpu=seconds)
            made_job.call(rank, [("main", 2)], "MPI_Barrier", "barrier", 1e-6)
    view("1.fathom", "2.fathom", "4.fathom")
    walk("scaling", "4.fathom")


def prepare(check, *profiles):
    view(*profiles)
    os.rename("page.html", f"{check}.html")
    Path(f"{check}.json").write_text(json.dumps(report(profiles[-1])))


def prepare_texts(check, profile, *options):
    """What the report prints for those options, or for every view that its help lists."""
    views = fathom("report", "--help").stdout.split("\n\n")[1]
    whole = json.loads(Path(f"{check}.json").read_text())
    texts = {}
    for option in options or re.findall(r"--([a-z-]+)", views):
        rows = [row["name"] for row in whole["activities"][:1] if option.startswith("by-")]
        # The page has a rank's calls, but only the time of a thread.
        if option == "by-thread" and rows:
            rows *= whole["activities"][0]["sampled"] and len(whole["workers"]) > 1
        if rows or not option.startswith("by-"):
            texts[option] = text(profile, f"--{option}", *rows)
    Path(f"{check}.texts.json").write_text(json.dumps(texts))


def prepare_changed(check, like, change):
    """A page whose data no profile gives as cheaply."""
    data = data_of(f"{like}.html")
    change(data)
    packed = base64.b64encode(zlib.compress(json.dumps(data).encode())).decode()
    page = Path(f"{like}.html").read_text()
    Path(f"{check}.html").write_text(re.sub('(?<=type="text/plain">)[^<]*', packed, page, 1))
    shutil.copy(f"{like}.json", f"{check}.json")


def run_checks(*checks):
    run_well("node", TOURS.with_name("checks.js"), *checks, timeout=600)


@needs_browser
@needs_exact_counts
def test_a_finding_leads_to_its_loop_its_assembly_and_its_data():
    run_well(*measuring("-q", mode="exact"), build("causes.c", "-g"), "column")
    prepare("diagnosis", "run.fathom")
    if SOAK:
        prepare_texts("diagnosis", "run.fathom", "loops", "data")
    run_checks("diagnosis")


def job_with_many_uneven_lines(ranks=260):
    made_job = MadeJob(ranks, seconds=100, source="\n" * 60)
    made_job.db.execute("BEGIN")
    for rank in range(ranks):
        made_job.compute(rank, [("main", 1), ("hot", 2)], cpu=10)
        made_job.compute(rank, [("main", 1), ("hot", 2), ("tiny", 3)], cpu=0.1)
        for line in range(4, 60):
            seconds = 0.01 if rank == line else 1 + line / 100
            made_job.call(rank, [("main", line)], "MPI_Allreduce", "collective", seconds)
    made_job.db.execute("COMMIT")
    return made_job.path


def templates_on_one_line(path, third):
    profile = made({"scale<float>": (1, work(40, 20)), "scale<double>": (0.6, work(2, 18)),
                    third: (0.4, work(1, 1))})
    file = profile.add("file", path="/src/scale.h")
    profile.db.execute("UPDATE function SET file = ?, line = 7 WHERE name LIKE 'scale%'", [file])
    profile.db.execute("UPDATE roof SET busy = 1")
    os.rename(profile.path, path)
    return path


@needs_browser
def test_rows_keep_their_identity_the_url_its_choices_and_a_failing_view_to_itself():
    prepare("job", job_with_many_uneven_lines())
    prepare("templates", templates_on_one_line("a.fathom", "removed"),
            templates_on_one_line("b.fathom", "added"))
    prepare_changed("damaged", "templates", lambda data: data["report"].update(phases=None))
    run_checks("job", "templates", "damaged")


def script_that_waits():
    source = "x = 1\ndef load_input():\n    read()  # it's slow\nmesh = read()\n"
    profile = MadeJob(0, seconds=4, path="script.fathom", source=source)
    profile.db.execute("UPDATE file SET path = '/src/a.py'")
    profile.compute(0, [("solve", 1)], cpu=2)
    profile.compute(0, [("load_input", 3), ("read", 0)], asleep=1.5)
    read = profile.add("function", module=profile.module, name="read")

    def add_series(name, values, first_second=1, **more):
        series = profile.add("series", host=1, quantity=profile.quantity(name), **more)
        for second, value in enumerate(values, first_second):
            times = dict(start_ns=second * SECOND, end_ns=(second + 1) * SECOND)
            profile.add("series_point", series=series, value=value, **times)

    add_series("cpu_seconds", [1, 1, 0, 0], source="kernel")
    add_series("flops", [1e9, 1e9, 0, 0], source="exact")
    for caller, seconds in (("load_input", 3), [1, 0.5]), (("load_mesh", 4), [0, 0.05]):
        add_series("blocked_seconds", seconds, first_second=3, source="sampled", function=read,
                   caller=profile.place(*caller))
    return profile.path


def long_names_lists_and_file():
    profile = MadeJob(0, seconds=9, path="long.fathom", source="\n" * 7599 + "the_end();\n")
    profile.db.execute("BEGIN")
    for end in "PairLJCut::compute", "NPairHalfBin::build":
        profile.compute(0, [("LAMMPS_NS::" + "Accelerated::" * 9 + end, 1)], cpu=2)
    for number in range(320):
        profile.compute(0, [(f"f{number}", 2)], cpu=0.02 - number / 1e5)
    profile.db.execute("COMMIT")
    return profile.path


def crowded_roofline():
    functions = {f"kernel{number}": (0.15, work(0.3, 1)) for number in range(12)}
    single = work(12, 2)
    profile = made(functions | {"single": (0.2, single | {"flops_sp": single["flops"]})})
    profile.db.execute("UPDATE roof SET (one_core, all_cores) = (SELECT one_core, all_cores"
                       " FROM roof WHERE name = 'L1') WHERE name IN ('L2', 'L3')")
    return profile.path


def dense_trace(data):
    times = [step + part for step in range(5000) for part in (0, 0.01)] + [5000]
    lane = dict(title="rank 0", start=times[:-1], end=times[1:], name=[0, 1] * 5000,
                depth=[0] * 10000)
    data["timeline"] = dict(
        seconds=5000, lanes=[lane],
        names=[{"name": "MPI_Wait", "class": "wait"}, {"name": "MPI_Send", "class": "send"}],
        messages={key: [] for key in ("from", "to", "sent", "received", "bytes")},
        waits={key: [] for key in ("lane", "start", "end", "kind", "name")})


@needs_browser
def test_the_page_says_all_that_the_report_does_and_stays_readable():
    for check, profile in ("kept", unpack()), ("script", script_that_waits()):
        prepare(check, profile)
        prepare_texts(check, profile)
    prepare("long", long_names_lists_and_file())
    prepare("crowded", crowded_roofline())
    prepare_changed("dense", "crowded", dense_trace)
    run_checks("kept", "script", "long", "crowded", "dense")


MELT = ["lmp", "-in", ROOT / "bench/workloads/melt.in", "-var", "steps", 200, "-log", "none"]


@needs_browser
@needs_exact_counts
@needs("openmpi")
@pytest.mark.skipif(not shutil.which("lmp"), reason="LAMMPS is not installed")
@only_in_soak("it measures large programs")
@pytest.mark.parametrize("command", [
    MELT, [*LAUNCHERS["openmpi"], "-n", 2, *MELT],
    [sys.executable, ROOT / "bench/workloads/scipy_solvers.py", 1],
], ids=["lammps", "lammps_on_two_ranks", "scipy"])
def test_the_page_of_a_large_program_says_all_that_its_report_does(command):
    run_well(*measuring("-q", mode="exact"), *map(str, command), timeout=600)
    prepare("large", "run.fathom")
    prepare_texts("large", "run.fathom")
    run_checks("large")


def test_the_page_has_the_warnings_of_the_report():
    made_job = MadeJob(2, seconds=4)
    for rank in range(2):
        made_job.compute(rank, [("main", 1)], cpu=1, preempted=2)
        made_job.call(rank, [("main", 2)], "MPI_Barrier", "barrier", 1)
    made_job.add("note", kind="warning", message="A long story. " * 20 + "The end")
    view(made_job.path)
    preempted, story = data_of("page.html")["passages"][0]["paragraphs"]
    assert preempted.startswith("  Preempted") and story.endswith("The end")
    said = " ".join(text(made_job.path, "--all").split())
    assert preempted.strip() in said and story.strip() in said


def test_a_caller_without_time_of_its_own_is_among_a_large_programs_functions():
    profile = MadeProfile()
    thread, caller = profile.thread(profile.process()), profile.location("command")
    for number in range(1001):
        profile.time(thread, [caller, profile.location(f"f{number}")], cpu=0.001)
    view(profile.path)
    assert "command" in [row["name"] for row in data_of("page.html")["report"]["functions"]]


@needs_exact_counts
def test_sections_with_one_label_stay_apart_and_find_a_source_that_was_named_relatively():
    Path("jacobi.c").write_text("""#include <libhpm.h>
        int main(void) {
            hpmInit(0, "jacobi");
            for (int i = 0; i < 3; i++) { hpmStart(1, "sweep"); hpmStop(1); }
            hpmStart(2, "sweep"); hpmStop(2);
            hpmTerminate(0);
        }""")
    run_well("gcc", "-g", "-DHPM_SOURCE_LINES", f"-I{BUILD}/include", "jacobi.c", f"-L{BUILD}/lib",
             f"-Wl,-rpath,{BUILD}/lib", "-lhpm", "-o", "jacobi")
    run_well(*measuring("-q", mode="exact"), "./jacobi")
    view("run.fathom")
    page = data_of("page.html")
    sections = [row for row in page["report"]["regions"] if "sweep" in row["label"]]
    assert {row["label"]: row["calls"] for row in sections} == {
        "sweep (section 1)": 3, "sweep (section 2)": 1}
    assert {row["file"] for row in sections} == {str(Path("jacobi.c").resolve())}
    assert {row["label"]: row["calls"] for row in table("run.fathom", "region_threads")
            if "sweep" in row["label"]} == {"sweep (section 1)": "3", "sweep (section 2)": "1"}
    assert sections[0]["file"] in [source["path"] for source in page["sources"]]


def times_opened(path, *arguments):
    in_open, in_close = 0x20, 0x18  # without the closes, the kernel would join the opens
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), path.encode(), in_open | in_close) >= 0
        view(*arguments)
        return sum(mask == in_open for _, mask, _, _ in struct.iter_unpack("iIII", events.read()))


def test_a_profile_is_read_once_however_it_is_compared():
    for ranks in 1, 2:
        MadeJob(ranks, path=f"{ranks}.fathom")
    alone = times_opened("2.fathom", "2.fathom")
    assert times_opened("2.fathom", "1.fathom", "2.fathom") == alone


def test_sites_are_matched_by_their_text_though_the_page_has_none():
    for path, lines in ("a.fathom", ["one();", "two();"]), ("b.fathom", ["two();", "one();"]):
        made_job = MadeJob(1, path=path, source="\n".join(lines))
        for line, code in enumerate(lines, 1):
            calls = 1 if code == "one();" else 2
            made_job.call(0, [("main", line)], "MPI_Send", "send", 0.5, calls=calls)
    view("a.fathom", "b.fathom", "--no-source")
    page = data_of("page.html")
    assert page["sources"] == []
    assert [site["change"]["calls"] for site in page["diff"]["sites"]] == [0, 0]


def test_a_large_program_keeps_the_reports_first_functions_and_its_busy_lines():
    profile = MadeProfile()
    process = profile.process()
    thread, file = profile.thread(process), profile.add("file", path="/a.c")
    for line in range(1, 1101):
        location = profile.location(f"f{line}", file, line)
        profile.count(location, flops=line % 2 * line, instructions=line)
        profile.time(thread, [location], cpu=0.01 * (line % 3 == 0))
    profile.reading("flops", 550**2, process=process, thread=thread)
    view(profile.path)
    page, whole = data_of("page.html"), report(profile.path)
    assert page["cuts"] == ["The page has 1000 of 1100 functions."]
    assert ([row["name"] for row in page["report"]["functions"]] ==
            [row["name"] for row in whole["functions"][:1000]])
    assert sorted((row["line"], row["self_seconds"], row["counts"]["flops"]["value"])
                  for row in page["report"]["lines"]) == [
        (line, 0.01 * (line % 3 == 0), line % 2 * line)
        for line in range(1, 1101) if line % 2 or line % 3 == 0]


def test_what_both_comparisons_leave_out_is_said_once():
    for ranks in 1, 2:
        made_job = MadeJob(ranks, path=f"{ranks}.fathom")
        for line in range(1, 302):
            made_job.compute(0, [(f"f{line}", line)], cpu=0.001)
    view("1.fathom", "2.fathom")
    page = data_of("page.html")
    assert len(page["diff"]["functions"]) == len(page["scaling"]["functions"]) == 300
    assert page["cuts"] == ["Runs are compared in 300 of 301 functions."]


@needs_browser
def test_counts_keep_their_digits_and_estimates_their_mark():
    for path, flops in ("before.fathom", 1234), ("after.fathom", 4321):
        profile = MadeProfile(path, command=["./a.out", *path], signal=9, exit_status=137)
        process = profile.process()
        thread, location = profile.thread(process), profile.location("main")
        profile.time(thread, [location], cpu=1)
        profile.count(location, source="sampled", flops=flops)
        profile.reading("flops", flops, "hardware", estimate=1, process=process, thread=thread)
    view("before.fathom", "after.fathom")
    walk("marks", "after.fathom")


@needs_browser
def test_the_lanes_of_threads_can_be_told_apart():
    run_well(*measuring("-q", "--trace"), compiled("gcc", "threads", "-fopenmp"))
    view("run.fathom")
    walk("lanes", "run.fathom")


def with_source(path, source=None, name="main"):
    profile = MadeProfile(command=[name])
    file = profile.add("file", path=path)
    if source:
        profile.add("file_text", file=file, text=source)
    profile.time(profile.thread(profile.process()), [profile.location(name, file, 1)], cpu=1)
    return profile


@needs_browser
def test_markup_stays_text():
    profile = with_source(f"/{MARKUP}.c", b"// caf\xe9\r\n" + MARKUP.encode(), MARKUP)
    profile.add("note", kind="warning", message=Text(MARKUP.encode() + b"\xff"))
    view(profile.path)
    assert "planted" not in Path("page.html").read_text()
    walk("markup", profile.path)


@needs_browser
def test_an_empty_profile_says_what_would_fill_each_view():
    profile = MadeProfile(complete=0, exit_status=None, sample_period_ns=None)
    view(profile.path)
    walk("empty", profile.path)


@needs_browser
@pytest.mark.parametrize("path, flags, is_shown", [
    ("{here}/src/a.c", [], False),
    ("/old/a.c", ["--source-map=/old=src"], True),
    ("/old/../private.c", ["--source-map=/old=src"], False),
])
def test_local_files_come_only_from_a_named_folder(path, flags, is_shown):
    Path("src").mkdir()
    for name in "src/a.c", "private.c":
        Path(name).write_text("int local_text;")
    profile = with_source(path.format(here=Path.cwd()))
    view(profile.path, *flags)
    assert ("local_text" in json.dumps(data_of("page.html"))) == is_shown


@pytest.mark.parametrize("flags, captured", [
    ([], []), (["--source-map", "/built=."], ["/built/heat.c"]),
    (["--source-map", "/built=.", "--no-source"], []),
])
@needs_exact_counts
def test_a_run_captures_moved_source_unless_told_not_to(flags, captured):
    Path("heat.c").write_text("int main(void) { return 0; }")
    run_well("gcc", "-g", f"-fdebug-prefix-map={Path.cwd()}=/built", "heat.c", "-o", "heat")
    run_well(*measuring(*flags, mode="exact"), "./heat")
    paths = query("SELECT path FROM file JOIN file_text ON file = id")
    assert [path for (path,) in paths] == captured


@pytest.mark.parametrize("arguments, status, words", [
    (["missing.fathom"], 1, "missing.fathom"),
    (["made.fathom", "-o", "made.fathom"], 1, "it is a profile"),
    (["made.fathom", "-o", "no/page.html"], 1, "cannot write"),
    (["made.fathom", "--source-map", "src"], 2, "OLD=NEW"),
    (["made.fathom", "--source-map", "a=gone"], 2, "gone"),
])
def test_mistakes(arguments, status, words):
    MadeProfile()
    result = fathom("view", *arguments)
    assert result.returncode == status and words in result.stderr
    assert os.listdir() == ["made.fathom"]
