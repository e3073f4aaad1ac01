"""Usage: kept_profile.py PREFIX. Makes what tests/compatibility keeps of the release in PREFIX.

That is one profile with all that a run can hold, format-N.fathom.xz, and format-N-runs.tar.xz, with
a profile of each kind of run and what the release printed for them. A file that is there stays.
It needs root, for the replayed memory controllers and a host name that is nobody's.
"""

import contextlib
import json
import lzma
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from harness import PROGRAMS
from launchers import ENVIRONMENT
from public_names import KEPT
from replayed_machines import haswell
from running import query

FOLDER = Path("/tmp/example")
VARIABLES = ENVIRONMENT | {"PATH": f"{FOLDER}/fathom/bin:/usr/bin:/bin", "HOME": str(FOLDER),
                           "OMPI_MCA_rmaps_base_oversubscribe": "1"}
RUNS = f"""
hostname example
find fathom -type f -exec strip --strip-debug {{}} + 2>/dev/null || true
cp {PROGRAMS}/manual/kept.c {PROGRAMS}/manual/kept_threads.c .
link="-Ifathom/include -L$PWD/fathom/lib -Wl,-rpath,$PWD/fathom/lib -lfathom"
mpicc.openmpi -O2 -g kept.c $link -o kept
gcc -O2 -g kept_threads.c -o serial
gcc -O2 -g -DREGIONS kept_threads.c $link -o regions
gcc -O2 -g -DREGIONS -fopenmp kept_threads.c $link -o openmp
mkdir mine
printf '[metric flops_per_load]\\nformula = flops / loads\\n' >mine/mine.ini

FATHOM_DATA_PATH=mine fathom run -q --counters=exact -o serial.fathom ./serial
fathom run -q --counters=exact -o regions.fathom ./regions again
OMP_NUM_THREADS=2 fathom run -q --counters=exact -o openmp.fathom ./openmp
mpirun.openmpi -n 2 fathom run -q --counters=off -o rank-%r.fathom ./kept
fathom merge -o mpi.fathom rank-0.fathom rank-1.fathom
OMP_NUM_THREADS=2 fathom run -q --counters=off --trace -o traced.fathom ./openmp

fathom peak -d 2 >/dev/null
export FATHOM_SYSFS_ROOT=$PWD/sys
fathom mem --background >/dev/null
fathom run -q --counters=exact --trace -o kept.fathom mpirun.openmpi -n 2 ./kept
"""
PROFILES = [f"{name}.fathom" for name in "serial regions openmp rank-0 rank-1 mpi traced".split()]
# Each command is run with NAME standing for each profile of its list.
COMMANDS = {
    "report NAME --json": ["kept", "serial", "regions", "openmp", "rank-1", "mpi", "traced"],
    "report NAME --csv functions": ["serial", "mpi"],
    "report NAME --csv region_threads": ["regions", "openmp"],
    "report NAME --csv site_times": ["openmp", "mpi"],
    "export NAME --format=folded --time=all --by=thread": ["serial", "regions", "openmp", "mpi"],
    "export NAME --format=perfetto": ["kept", "traced"],
    "diff serial.fathom NAME --json": ["regions", "openmp"],
    "diff NAME traced.fathom --json": ["mpi"],
    "scaling regions.fathom NAME --json": ["openmp", "mpi"],
}


def printed():
    for pattern, names in COMMANDS.items():
        for command in (pattern.replace("NAME", f"{name}.fathom") for name in names):
            words = ["fathom", *command.split()]
            yield command, subprocess.check_output(words, env=VARIABLES, text=True)


def anonymous(member):
    member.uname = member.gname = ""
    member.mtime, member.mode = 0, 0o444
    return member


def keep():
    ((number,),) = query("PRAGMA user_version", "kept.fathom")
    whole, runs = KEPT / f"format-{number}.fathom.xz", KEPT / f"format-{number}-runs.tar.xz"
    if not whole.exists():
        whole.write_bytes(lzma.compress(Path("kept.fathom").read_bytes()))
    Path("kept.fathom").write_bytes(lzma.decompress(whole.read_bytes()))
    Path("printed.json").write_text(json.dumps(dict(printed())))
    with tarfile.open(runs, "x:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
        for name in *PROFILES, "printed.json":
            archive.add(name, filter=anonymous)


def make(prefix):
    FOLDER.mkdir()
    try:
        shutil.copytree(prefix, FOLDER / "fathom", symlinks=True)
        with contextlib.chdir(FOLDER):
            haswell(sockets=1)
            subprocess.run(["unshare", "--uts", "sh", "-ec", RUNS], env=VARIABLES, check=True)
            keep()
    finally:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    make(sys.argv[1])
