"""The root file systems of other distributions, and an ordinary user inside them."""

import shutil
from pathlib import Path

from harness import run

NOBODY = 65534
# With the root moved over /, the user may make namespaces, which a plain chroot forbids.
ENTER = """
    root=$1 user=$2 shared=$3 && shift 3 && mount --bind "$root" "$root" && cd "$root" &&
    mount --bind -o ro "$shared" ".$shared" &&
    mount --rbind /dev dev && mount --rbind /proc proc && mount --rbind /sys sys &&
    mount -t tmpfs shm dev/shm && mount --move . / &&
    exec /usr/sbin/chroot --userspec="$user:$user" --groups= . /bin/sh -c 'cd /work && "$@"' - "$@"
"""


def run_well(*command, **options):
    result = run(*command, **{"timeout": 3600, **options})
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result


def conda_environment(prefix, *packages):
    if not prefix.exists():
        run_well("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *packages)
    return prefix


def fill_with_glibc(root, version, kept):
    """The real glibc of RHEL 8 or 9, as conda-forge packs it for compilers, and BusyBox."""
    prefix = conda_environment(kept / f"glibc-{version}", f"sysroot_linux-64={version}")
    shutil.copytree(prefix / "x86_64-conda-linux-gnu/sysroot", root, symlinks=True,
                    ignore=shutil.ignore_patterns("include", "locale", "*.a"))
    for folder in "bin", "etc":
        (root / folder).resolve().mkdir(exist_ok=True)
    shutil.copy("/bin/busybox", root / "bin")
    run_well("chroot", root, "/bin/busybox", "--install", "-s", "/bin")
    (root / "etc/passwd").write_text(f"nobody:x:{NOBODY}:{NOBODY}::/nonexistent:/bin/sh\n")


def fill_with_debian(root, suite, kept):
    pristine = kept / suite
    if not pristine.exists():
        run_well("debootstrap", "--variant=minbase", suite, root)
        shutil.move(root, pristine)
    run_well("cp", "-a", pristine, root)


class Root:
    """`system` is a version of glibc or a suite of Debian. Downloads stay in the folder `kept`.
    The folder `shared` can be read inside, under the path that it has outside."""

    def __init__(self, path, system, kept, shared):
        self.path, self.shared = Path(path), shared
        self.work = self.path / "work"
        self.environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/nonexistent"}
        kept.mkdir(parents=True, exist_ok=True)
        (fill_with_glibc if system[0].isdigit() else fill_with_debian)(self.path, system, kept)
        for folder in "dev", "proc", "sys", "tmp", "work", shared.relative_to("/"):
            (self.path / folder).mkdir(parents=True, exist_ok=True)
        (self.path / "tmp").chmod(0o1777)
        (self.path / "etc/hosts").write_text("127.0.0.1 localhost\n")
        shutil.chown(self.work, NOBODY, NOBODY)

    def run(self, *command, user=NOBODY, **options):
        """Runs a command in /work, which must succeed."""
        return run_well("unshare", "--mount", "sh", "-c", ENTER, "-", self.path, user, self.shared,
                        *command, env=self.environment, timeout=600, **options)
