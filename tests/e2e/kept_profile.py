"""Usage: kept_profile.py FILE.xz. Makes the profile that tests/compatibility keeps of a format.

It needs root, for the replayed memory controllers and a host name that is nobody's.
"""

import contextlib
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD, PROGRAMS
from launchers import ENVIRONMENT
from replayed_machines import haswell

FOLDER = Path("/tmp/example")
COMMANDS = f"""
cmake --install {BUILD} --prefix {FOLDER}/fathom --strip >/dev/null
cp {PROGRAMS}/manual/kept.c .
lib=$PWD/fathom/lib
mpicc.openmpi -O2 -g kept.c -Ifathom/include -L$lib -Wl,-rpath,$lib -lfathom -o kept
fathom peak -d 2 >/dev/null
export FATHOM_SYSFS_ROOT=$PWD/sys
fathom mem --background >/dev/null
unshare --uts sh -c 'hostname example &&
    fathom run --counters=exact --trace -o kept.fathom mpirun.openmpi -n 2 ./kept'
"""


def make(path):
    FOLDER.mkdir()
    try:
        with contextlib.chdir(FOLDER):
            haswell(sockets=1)
            variables = {"PATH": f"{FOLDER}/fathom/bin:/usr/bin:/bin", "HOME": str(FOLDER),
                         "OMPI_MCA_rmaps_base_oversubscribe": "1"}
            subprocess.run(["sh", "-ec", COMMANDS], env=ENVIRONMENT | variables, check=True)
            Path(path).write_bytes(lzma.compress(Path("kept.fathom").read_bytes()))
    finally:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    make(os.path.abspath(sys.argv[1]))
