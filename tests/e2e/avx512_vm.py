"""Runs commands on an emulated Skylake-X under Debian's kernel, for hosts without AVX-512.

The emulator is Bochs. The kernel is downloaded once with apt, into the user's cache folder.
"""

import os
import pty
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import run

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "fathom-tests"
BOOT_LOADER = [Path("/usr/lib/ISOLINUX/isolinux.bin"),
               Path("/usr/lib/syslinux/modules/bios/ldlinux.c32")]
BOCHS_FILES = [Path("/usr/share/bochs/BIOS-bochs-latest"),
               Path("/usr/lib/x86_64-linux-gnu/bochs/plugins/libbx_term_gui.so")]

# Bochs 2.7 misreports the size of the compacted save area, and Linux would then turn AVX off.
KERNEL_OPTIONS = ("console=ttyS0 quiet panic=-1 mitigations=off nokaslr cryptomgr.notests "
                  "clearcpuid=xsaves,xsavec")

# A low `ips` makes the serial port fast for the guest, whose own clock counts instructions.
CONFIGURATION = """\
cpu: model=corei7_skylake_x, ips=10000000, reset_on_triple_fault=0
megs: 1024
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/bochs/VGABIOS-lgpl-latest
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console.txt
com2: enabled=1, mode=file, dev=results.tar.gz
display_library: term
sound: driver=dummy
speaker: enabled=0
clock: sync=none
log: bochs.log
panic: action=fatal
"""

INIT = """\
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /proc /sys /dev /tmp /work
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/shm
mount -t tmpfs tmpfs /dev/shm
cd /work
sh /script
stty -F /dev/ttyS1 raw 115200
tar -c . | gzip -1 >/dev/ttyS1
poweroff -f
"""


def missing():
    """What the emulator needs and this machine lacks."""
    tools = [tool for tool in ("bochs", "busybox", "cpio", "xorriso") if not shutil.which(tool)]
    return tools + [str(path) for path in BOOT_LOADER + BOCHS_FILES if not path.exists()]


def _checked(*command, **options):
    result = run(*command, timeout=600, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def _kernel(scratch):
    kernel = CACHE / "vmlinuz-amd64"
    if not kernel.exists():
        depends = _checked("apt-cache", "depends", "linux-image-cloud-amd64")
        _checked("apt-get", "download", re.search(r"Depends: (\S+)", depends)[1], cwd=scratch)
        _checked("dpkg-deb", "-x", next(scratch.glob("*.deb")), scratch / "kernel")
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = kernel.with_suffix(f".{os.getpid()}")
        shutil.copy(next(scratch.glob("kernel/boot/vmlinuz-*")), partial)
        partial.rename(kernel)
    return kernel


def _install(path, root):
    """Copies a file or folder to the same place under `root`, with the libraries that it needs."""
    if path.is_dir():
        for child in path.iterdir():
            _install(child, root)
        return
    for needed in [path, *re.findall(r"(/\S+) \(0x", run("ldd", path).stdout)]:
        copy = root / Path(needed).relative_to("/")
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(needed, copy)


def _make_disc(scratch, script, paths):
    root, disc = scratch / "root", scratch / "disc"
    disc.mkdir()
    for path in [Path("/bin/busybox"), *paths]:
        _install(path, root)
    (root / "script").write_text(script)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    archive = shlex.quote(str(disc / "initrd"))
    _checked("sh", "-c", f"find . | cpio --quiet -o -H newc -R 0:0 >{archive}", cwd=root)
    shutil.copy(_kernel(scratch), disc / "linux")
    for path in BOOT_LOADER:
        shutil.copy(path, disc)
    (disc / "isolinux.cfg").write_text(f"default linux initrd=initrd {KERNEL_OPTIONS}\n")
    _checked("xorriso", "-as", "mkisofs", "-o", scratch / "boot.iso", "-b", "isolinux.bin",
             "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table", disc)


def run_script(scratch, script, paths, timeout=3600):
    """Runs a shell script in a guest that has `paths` where the host has them.

    Gives a copy of the folder that the script ran in.
    """
    _make_disc(scratch, script, paths)
    (scratch / "bochsrc").write_text(CONFIGURATION)
    (scratch / "debugger").write_text("continue\nquit\n")
    # Debian's Bochs has no display that needs neither a terminal, a window nor a socket.
    terminal, screen = pty.openpty()
    try:
        subprocess.run(["bochs", "-q", "-f", "bochsrc", "-rc", "debugger"], cwd=scratch,
                       stdin=screen, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                       env={**os.environ, "TERM": "vt100"}, timeout=timeout)
    finally:
        os.close(terminal)
        os.close(screen)
    for log in "bochs.log", "console.txt":
        print((scratch / log).read_text(errors="replace")[-2000:])
    results = scratch / "results"
    results.mkdir()
    _checked("tar", "-xzf", scratch / "results.tar.gz", cwd=results)
    return results
