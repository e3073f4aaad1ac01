"""libhpm and PerfSuite on hardware counters, under pmu-vm. With -s it prints the cost of a read."""

import pytest

from older_tools import Hwpcreport, Perfhpm, event_list, only
from vm import Guest, only_in_soak

pytestmark = only_in_soak

PRESETS = ["PAPI_TOT_INS", "PAPI_TOT_CYC"]
ASKS_TWICE = pytest.mark.xfail(
    reason="without user access, each event takes two system calls; PAPI makes one for all",
    strict=True,
)
SCRIPT = """
export LD_LIBRARY_PATH=$PWD/fathom/lib
echo 2 >/proc/sys/kernel/perf_event_paranoid
compare() {
    echo $1 >/proc/sys/kernel/perf_user_access
    export PS_HWPC_DOMAIN=$2
    PS_HWPC_CONFIG=list1 ./read_cost PAPI_TOT_INS >>ours-$1
    PS_HWPC_CONFIG=list2 ./read_cost PAPI_TOT_INS PAPI_TOT_CYC >>ours-$1
    ./papi_cost PAPI_TOT_INS >>papi-$1
    ./papi_cost PAPI_TOT_INS PAPI_TOT_CYC >>papi-$1
    unset PS_HWPC_DOMAIN
}
compare 0 all
compare 1 user
PS_HWPC_CONFIG=list2 ./counting tiny
mv out.*.xml tiny.xml
PS_HWPC_CONFIG=list2 ./counting simple >simple.out
mv out.*.xml simple.xml
./sections nested
psrun -c list2 -o user ./unmarked || true
psrun -c list2 -o all -d all ./unmarked || true
mkdir busy && cd busy
perf stat -a -o /dev/null -e r08:D,r08:D,r08:D,r08:D,r08:D,r08:D,cycles:D \\
    sh -ec '../counting simple >simple.out; ../sections simple'
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest"))
    folder = guest.folder
    ours = "-pthread", f"-I{folder}/fathom/include", f"-L{folder}/fathom/lib"
    linking = f"-Wl,-rpath-link,{folder}/fathom/lib"
    guest.build("older/read_cost.c", "-DWITH_PAPI", "-lpapi", "-lpfm")
    (folder / "read_cost").rename(folder / "papi_cost")
    for source, library in ("read_cost", "pshwpc"), ("counting", "pshwpc"), ("sections", "hpm"):
        guest.build(f"older/{source}.c", *ours, linking, f"-l{library}")
    guest.build("older/unmarked.c", "-pthread")
    for count in 1, 2:
        (folder / f"list{count}").write_text(event_list(*PRESETS[:count]))
    guest.run(SCRIPT)
    return folder


@pytest.fixture(autouse=True)
def among_results(results, in_scratch_folder, monkeypatch):
    monkeypatch.chdir(results)


# With user access, only PAPI's instructions in user mode count against it, though it has others.
@pytest.mark.parametrize("user_access", [1, pytest.param(0, marks=ASKS_TWICE)])
def test_a_read_takes_no_more_instructions_than_papis(results, user_access):
    ours, papi = (
        [int(word) for word in (results / f"{name}-{user_access}").read_text().split()]
        for name in ("ours", "papi")
    )
    print(f"\n{user_access=}, one and two counters: ps_hwpc_read {ours}, PAPI_read {papi}")
    assert ours[0] <= papi[0] and ours[1] <= papi[1]


def test_perfsuite_counts(results):
    report = Hwpcreport("simple.xml")
    read = (results / "simple.out").read_text().splitlines()[1]
    assert read.split() == [f"{name}={count}" for name, count in report.counts.items()]
    # The emulated core takes two cycles for an instruction, and a turn of the loop has six or so.
    assert 4 * 3000 < report.counts["PAPI_TOT_INS"] < 8 * 3000
    assert report.counts["PAPI_TOT_CYC"] == pytest.approx(2 * report.counts["PAPI_TOT_INS"], 0.02)


def test_cpu_time_of_tiny_intervals_is_within_wall_time():
    report = Hwpcreport("tiny.xml")
    assert 0 < report.cpu_seconds() <= float(report.text("wallclock"))
    # A cycle of the emulated core is a nanosecond.
    assert report.counts["PAPI_TOT_CYC"] <= 1e9 * float(report.text("wallclock"))


def test_libhpm_counts():
    text = Perfhpm()
    assert 4 * 10000 < text.number(2, "PM_INST_CMPL") < 8 * 10000
    assert text.number(2, "Instructions per cycle") == pytest.approx(0.5, 0.02)
    assert text.sections[2]["PM_FPU0_CMPL"] == "n/a"


def test_busy_counters_give_a_reason(monkeypatch):
    monkeypatch.chdir("busy")
    assert "counters" in Hwpcreport("out.*.xml").absent["PAPI_TOT_INS"]
    assert "PAPI_TOT_INS=-1" in only("simple.out").read_text()
    text = Perfhpm()
    assert text.sections[1]["PM_INST_CMPL"] == "n/a" and "counters" in text.head


def test_psrun_domains():
    user, everything = (Hwpcreport(f"{name}.*.xml").counts for name in ("user", "all"))
    assert everything["PAPI_TOT_INS"] > 2 * user["PAPI_TOT_INS"] > 0
