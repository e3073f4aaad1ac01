"""`fathom run --repeatable`, and when `diff` suggests it."""

import json
import os
import sys
from pathlib import Path

import pytest
from harness import FATHOM, fathom, report, run
from launchers import job_environment  # noqa: F401
from launchers import LAUNCHERS, in_each_form, job, measuring, needs
from made_profile import MadeProfile
from marking import in_both_modes
from running import needs_translator

can_be_repeatable = pytest.mark.skipif(
    run("setarch", "-R", "true").returncode != 0, reason="the personality call is forbidden here")
SHOWS_CHANCE = sys.executable, "-Sc", "import os; os.write(1, b'%d %d\\n' % (hash('a'), id(os)))"
STATE = "sh", "-c", "echo $PYTHONHASHSEED $PERL_HASH_SEED $(cat /proc/self/personality)"
FIXED = "0 0 00040000"


@pytest.fixture(autouse=True)
def no_seeds(monkeypatch):
    for name in "PYTHONHASHSEED", "PERL_HASH_SEED":
        monkeypatch.delenv(name, raising=False)


def output_of(*flags, command, **options):
    result = fathom("run", "-q", "-o", "run.fathom", *flags, *command, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@can_be_repeatable
@in_both_modes
def test_hashes_and_addresses_repeat(mode):
    flags = f"--counters={mode}", "--repeatable"
    first, second = (output_of(*flags, command=SHOWS_CHANCE) for _ in range(2))
    assert first == second
    settings = {row["name"]: row["value"] for row in report("run.fathom")["settings"]}
    assert (settings["address_randomization"], settings["PYTHONHASHSEED"]) == ("off", "0")
    assert output_of(flags[0], command=SHOWS_CHANCE).split()[0] != first.split()[0]


@can_be_repeatable
@pytest.mark.parametrize("given, used", [("42", "42"), ("random", "0"), ("", "0")])
def test_a_seed_that_the_user_has_chosen_stays(given, used):
    environment = os.environ | {"PYTHONHASHSEED": given}
    shown = output_of("--counters=off", "--repeatable", command=STATE, env=environment)
    assert shown.split() == [used, "0", "00040000"]


@can_be_repeatable
def test_a_run_inside_another_is_repeatable_too():
    inner = "sh", "-c", '"$@"', "sh", FATHOM, "run", "--repeatable", *STATE
    assert output_of("--counters=off", command=inner).strip() == FIXED


@can_be_repeatable
@needs("mpich")
@in_each_form
def test_ranks_are_repeatable(form):
    result = run(*job(form, [*LAUNCHERS["mpich"], "-n", 2], measuring("--repeatable"), *STATE))
    assert result.stdout.splitlines() == [FIXED] * 2, result.stderr


@can_be_repeatable
@needs("mpich")
def test_ranks_that_inherit_nothing_are_repeatable():
    # It stands for a launcher's daemon on another node.
    Path("mpiexec").write_text("""#!/bin/sh
shift 2
exec env -u PYTHONHASHSEED -u PERL_HASH_SEED setarch "$(uname -m)" mpiexec.mpich -n 1 "$@"
""")
    Path("mpiexec").chmod(0o755)
    result = run(*measuring("--repeatable"), "./mpiexec", "-n", "1", *STATE)
    assert result.stdout.strip() == FIXED, result.stderr


@can_be_repeatable
@needs_translator
def test_an_unchanged_script_passes_a_tight_gate():
    Path("sets.py").write_text("""
class Node: pass
nodes = {Node() for _ in range(20000)} | {str(n) for n in range(20000)}
sorted(nodes, key=id)
""")
    for path in "abc":
        fathom("run", "-q", "--repeatable", "-o", path, sys.executable, "-S", "sets.py")
    rules = "--fail-if=instructions>+0.01%", "--fail-if=instructions<-0.01%"
    for path in "bc":
        result = fathom("diff", "a", path, *rules)
        assert result.returncode == 0 and "--repeatable" not in result.stdout, result.stdout


def counted(path, instructions, randomization, build_id):
    made = MadeProfile(path)
    process = made.process()
    made.reading("instructions", instructions, process=process, thread=made.thread(process))
    made.db.execute("UPDATE module SET build_id = ?", [build_id])
    made.add("setting", section="system", name="address_randomization", value=randomization)
    if randomization == "off":
        made.add("setting", section="environment", name="PYTHONHASHSEED", value="0")


@pytest.mark.parametrize(
    "instructions, randomization, build_id, rule, is_suggested",
    [
        (1010, "on", "aa", None, True),
        (1010, "on", "bb", "instructions>+0.5%", True),
        (1010, "on", "bb", "instructions>+5%", False),
        (1010, "on", "bb", "wall_seconds>=+0", False),
        (1010, "off", "aa", "instructions>+0.5%", False),
        (1000, "on", "aa", None, False),
    ],
)
def test_diff_suggests_it_where_chance_may_be_the_cause(
        instructions, randomization, build_id, rule, is_suggested):
    counted("a", 1000, "off", "aa")
    counted("b", instructions, randomization, build_id)
    command = "diff", "a", "b", *(["--fail-if", rule] if rule else [])
    result = fathom(*command)
    assert ("--repeatable" in result.stdout) == is_suggested
    assert ("--repeatable" in result.stderr) == (is_suggested and bool(rule))
    assert bool(json.loads(fathom(*command, "--json").stdout)["suggestion"]) == is_suggested
