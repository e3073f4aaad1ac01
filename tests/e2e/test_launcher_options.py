"""fathom finds the program among a launcher's options, and never changes what runs."""

import configparser
import os
import random
import re
from pathlib import Path

import pytest

from harness import FATHOM, ROOT, report, run
from launchers import LAUNCHERS, files_here, job_environment, measuring, needs  # noqa: F401
from running import query
from soak import SOAK, needs_conda

VALUES = {"no_value": 0, "rank_file": 0, "optional_value": 0, "one_value": 1, "command_file": 1,
          "directory": 1, "search_path": 1, "container": 1, "two_values": 2}


def table_of(launcher):
    """How many values each option takes."""
    data = configparser.ConfigParser(interpolation=None)
    data.read(ROOT.glob("data/launchers/*.ini"))
    section = data[f"launcher {launcher}"]
    counts = dict.fromkeys(section.get("ships_program", "").split(), 0)
    return counts | {name: count for key, count in VALUES.items()
                     for name in section.get(key, "").split()}


def script(path, text='echo "$(basename "$0")" "$@"'):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)


def programs_by_rank(profile="run.fathom"):
    rows = query("SELECT program FROM processes WHERE rank >= 0 ORDER BY rank", profile)
    return [os.path.basename(program) for (program,) in rows]


@needs("openmpi")
def test_the_table_has_every_option_in_open_mpis_help():
    text = run("orterun", "--help", "all").stdout
    found = re.findall(r"^ {0,3}(-\S+)((?: <arg\d>)*)", text, re.M)
    helped = {name.lstrip("-"): len(values.split()) for names, values in found
              for name in names.split("|")}
    assert len(helped) > 90 and helped.items() <= table_of("open_mpi_4").items()


@needs("mpich")
def test_the_table_has_every_option_in_hydras_help():
    found = re.findall(r"^ +(-[\w/-]+)((?: \{.*?\})*)", run("mpirun.mpich", "-h").stdout, re.M)
    table = table_of("mpich")
    assert len(found) > 30
    for names, values in found:
        for name in names.split("/"):
            assert table[name[1:]] >= values.count("{")


def test_srun_takes_a_value_just_where_the_table_says(slurm):
    """getopt tells what it knows of an option that stands last, and --help names them."""
    table = table_of("srun")
    helped = set(re.findall(r"^ +(?:-\w,? +)?--([\w-]+)", slurm.run("srun", "--help").stdout, re.M))
    helped |= {name for name in table if len(name) == 1}
    options = [f"{'-' if len(name) == 1 else '--'}{name}" for name in sorted(helped)]
    ask = 'for option; do echo "@$option"; srun "$option" 2>&1; done'
    said = slurm.run("sh", "-c", ask, "sh", *options).stdout
    answers = dict(re.findall(r"^@-+(\S+)\n([^@]*)", said, re.M))
    real = {name: int("requires an argument" in answer) for name, answer in answers.items()
            if "unrecognized option" not in answer}
    assert len(real) > 120 and real == {name: table.get(name) for name in real}


def test_srun_runs_what_it_would_without_fathom(slurm):
    """Each value is the name of a program."""
    options = ("-n2 --wckey test --part all -lJ test -K -Qu --comm echo --job-name=true "
               "--exclusive -I60 --mail-user true -D. --open-mode append")
    command = ["srun", *options.split(), "echo", "-n", "true"]
    bare, measured = slurm.run(*command), slurm.run(*measuring("-q"), *command)
    assert bare.returncode == 0 and "true" in bare.stdout
    assert (measured.returncode, measured.stderr) == (0, bare.stderr)
    assert sorted(measured.stdout.split()) == sorted(bare.stdout.split())
    assert programs_by_rank() == ["echo", "echo"]


def test_the_job_is_still_named_after_its_program(slurm):
    slurm.run(*measuring("-q"), "srun", "-o", "%x.out", "printenv", "SLURM_JOB_NAME", check=True)
    assert Path("printenv.out").read_text() == "printenv\n"


@pytest.mark.parametrize("name", ["here", "below/deep"])
def test_a_rank_finds_its_program_where_srun_does(slurm, name, monkeypatch):
    script("here")
    os.mkdir("tools")
    script("tools/below/deep")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{os.getcwd()}/tools")
    bare = slurm.run("srun", "-n2", name, "a", check=True).stdout
    before = ["srun", "-n2", *measuring("-q")]
    for command in before, [*measuring("-q"), *before]:
        assert slurm.run(*command, name, "a", check=True).stdout == bare
    assert run(*measuring("-q"), name).returncode == 127


@needs("openmpi")
def test_a_program_in_the_launchers_own_search_path_is_found():
    script("tools/solver")
    command = [*LAUNCHERS["openmpi"], "-qn", 1, "--path", os.path.abspath("tools"), "solver", "a"]
    result = run(*measuring("-q"), *command)
    assert (result.returncode, result.stdout, result.stderr) == (0, "solver a\n", "")
    assert len(programs_by_rank()) == 1


def as_rewritten(command):
    """The words that a stand-in for the launcher gets, with ^ for fathom, and fathom's message."""
    launcher, *words = command.split()
    script(f"bin/{launcher}", 'printf "%s " "$@"')
    script("solver")
    Path("input").touch()
    result = run(*measuring("-q"), f"bin/{launcher}", *words)
    assert result.returncode == 0, result.stderr
    return re.sub(rf"{FATHOM} run .*? -- ", "^", result.stdout.strip()), result.stderr


@pytest.mark.parametrize("command", [
    "srun -lJ test ^true",
    "srun -lJtest ^true true",
    "srun -K ^true true",
    "srun --pty ^sh -i",
    "srun -J -n -- ^true",
    "srun -n1 : -n2 ^only-on-nodes true",
    "mpirun --prepend-env PATH[:] test ^true",
    "mpirun --runtime-opt test -n 2 ^true",
    "mpirun -vnx 2 test ^true",
    "mpirun -l -f hosts ^true true",
    "mpirun -genv=A test -env B=1 ^true true",
    "mpirun -s all -n 2 ^./solver",
    "mpirun -s all ^true",
    "mpirun -trace -n 2 ^./solver input",
    "mpiexec -d 4 --cpu-bind depth --no-transfer ^./solver input",
    # No table has --new.
    "srun --new=test ^true true",
    "srun --new -n 2 ^true true",
    "srun --new value ^echo a",
    "srun --new ^./solver input",
    "srun --new -- ^only-on-nodes",
    "mpirun --new one two ^./solver",
])
def test_fathom_goes_before_the_program(command):
    assert as_rewritten(command.replace("^", "")) == (command.partition(" ")[2], "")


@pytest.mark.parametrize("command", [
    "srun --new test ./solver",
    "srun --new test -n 2 ./solver",
    "srun --new test only-on-nodes",
    "srun --new /only/on/nodes ./solver",
    "srun --new test : -n 2 ./solver",
    "srun -D bin --new srun ../solver",
    "mpirun --new PATH test ./solver",
])
def test_a_command_in_doubt_runs_as_it_is_and_the_option_is_named(command):
    words, message = as_rewritten(command)
    assert words == command.partition(" ")[2]
    assert "will not be measured" in message and "--new" in message


@pytest.mark.parametrize("words", ["--container bundle true", "--container-image=debian true"])
def test_fathom_is_not_sent_into_a_container_that_may_lack_it(words):
    got, message = as_rewritten(f"srun {words}")
    assert got == words and "in a container" in message


def test_an_unknown_option_never_puts_fathom_in_a_wrong_place():
    generator, measured = random.Random(13), 0
    words = ["test", "true", "./solver", "input", "4", "a=b", "word", "missing/file", "/missing"]
    for _ in range(2000 if SOAK else 25):
        launcher, most = generator.choice([("srun", 1), ("mpirun", 2)])
        options = [["-n", "2"], ["-v"], ["-x", "test"]]
        options += [[f"--new{i}", *generator.choices(words, k=generator.randint(0, most))]
                    for i in range(generator.randint(1, 2))]
        generator.shuffle(options)
        start = " ".join(sum(options, []))
        rest = " ".join([generator.choice(["true", "./solver", "solver", "/missing"]),
                         *generator.choices(words, k=generator.randint(0, 2))])
        got, message = as_rewritten(f"{launcher} {start} {rest}")
        assert got == f"{start} {'' if message else '^'}{rest}"
        measured += not message
    assert measured


def test_a_site_can_add_an_option_to_a_launcher(monkeypatch):
    Path("data/launchers").mkdir(parents=True)
    Path("data/launchers/site.ini").write_text(
        "[launcher srun]\ncommands = srun\none_value = new\n")
    monkeypatch.setenv("FATHOM_DATA_PATH", os.path.abspath("data"))
    assert as_rewritten("srun --new test -lJ test true") == ("--new test -lJ test ^true", "")


@pytest.mark.parametrize("line", ["-n 1 --new test true", "-n 1 \\\ntrue", '-env A "b c" true'])
def test_a_file_of_commands_in_doubt_is_left_alone(line):
    Path("jobs").write_text(f"{line}\n")
    words, message = as_rewritten("mpiexec -configfile jobs")
    assert words == "-configfile jobs" and "will not be measured" in message


@needs_conda("the launcher")
@pytest.mark.parametrize("package, options", [
    ("openmpi=5", "--prepend-env PATH[:] test --pset test --overs -wdir . --path tools"),
    ("impi_rt", "-launcher fork -hosts 127.0.0.1 -iface lo -s all -genv A test -gpath tools"),
])
def test_newer_launchers_run_what_they_would_without_fathom(package, options):
    run("micromamba", "create", "-y", "-p", "./mpi", "-c", "conda-forge", package, timeout=900,
        check=True)
    script("tools/solver")
    command = ["mpi/bin/mpiexec", *options.replace("tools", os.path.abspath("tools")).split(),
               "-n", 2, "solver", "-ab", "--", "c"]
    bare, measured = run(*command, input=""), run(*measuring("-q"), *command, input="")
    assert bare.stdout == "solver -ab -- c\n" * 2
    assert (measured.returncode, measured.stdout, measured.stderr) == (0, bare.stdout, bare.stderr)
    assert len(programs_by_rank()) == 2


PATTERN = "%A_%a,%j,%J,%s,%N,%n,%t,%u,%x,%4a,%12t,%3x,%q"


def test_each_task_of_an_array_has_the_name_that_slurm_gives_its_output(slurm):
    line = " ".join(measuring("-q", output=f"{PATTERN}.fathom"))
    slurm.wait(slurm.submit(f"{line} true", "--array=3,12", "-J", "a b", "-o", f"{PATTERN}.out"))
    stems = [name.removesuffix(".out") for name in files_here() if name.endswith(".out")]
    assert len(stems) == 2 and len(files_here()) == 4
    for stem, index in zip(stems, ["12", "3"]):
        settings = {row["name"]: row["value"] for row in report(f"{stem}.fathom")["settings"]}
        assert settings["SLURM_ARRAY_TASK_ID"] == index
        assert stem.startswith(f"{settings['SLURM_ARRAY_JOB_ID']}_{index},")


@pytest.mark.parametrize("pattern, files", [(PATTERN, 3), ("%N", 2), ("%n", 2), ("%A_%a,%J", 1)])
def test_a_steps_profiles_have_the_names_that_slurm_gives_its_output(slurm, pattern, files):
    os.mkdir("met")
    meet = 'touch met/$SLURM_PROCID; until [ "$(ls met | wc -l)" = 3 ]; do sleep 0.02; done'
    result = slurm.run("srun", "-N2", "-n3", "-J7", "-o", f"{pattern}.out",
                       *measuring("-q", output=f"{pattern}.fathom"), "sh", "-c", meet)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    stems = [name.removesuffix(".out") for name in files_here() if name.endswith(".out")]
    assert len(stems) == files and len(files_here()) == 2 * files + 1
    assert sum(len(programs_by_rank(f"{stem}.fathom")) for stem in stems) == 3


def test_slurms_patterns_stay_outside_a_batch_job():
    run(*measuring("-q", output="50%active,%N"), "true", env={"PATH": os.defpath}, check=True)
    assert files_here() == ["50%active,%N"]
