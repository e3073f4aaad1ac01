"""The translator's own masks, mappings and lock do not show in the program."""

import re
import struct
from pathlib import Path

import pytest

from exact_checks import (BROKEN, assert_counts, assert_same_as_native, assert_translated,
                          needs_cpu, scenarios)
from harness import FATHOM, build, report, run
from running import needs_translator

pytestmark = needs_translator


def run_scenario(source, name):
    program = build(f"exact/{source}", "-pthread", "-Wl,-z,execstack")
    native, measured = assert_same_as_native(program, name, timeout=60)
    assert native.returncode != BROKEN, native.stdout
    return measured


@pytest.mark.parametrize("source, name, work", scenarios("kernel_edges.c"))
def test_stays_translated(source, name, work):
    measured = run_scenario(source, name)
    assert_translated(measured)
    assert_counts(measured, {"flops_x87": work})


@pytest.mark.parametrize("source, name, _", scenarios("leaving.c"))
def test_goes_native(source, name, _):
    measured = run_scenario(source, name)
    assert any(process["native_reason"] for process in measured["processes"])


def test_heap_of_a_program_at_a_fixed_address():
    program = build("exact/kernel_edges.c", "-pthread", "-no-pie")
    native, measured = assert_same_as_native(program, "heap_follows_the_program")
    assert native.stdout == "1\n"
    assert_translated(measured)


def write_decoder_that_uses_avx(path, copy):
    """Copies Zydis, with one function started early, at a vzeroupper put into its padding."""
    symbols = run("nm", "-DS", path).stdout
    start, size = (int(field, 16) for field in
                   re.search(r"(\w+) (\w+) T ZydisDecoderDecodeInstruction\b", symbols).groups())
    library = bytearray(Path(path).read_bytes())
    long_nop, vzeroupper = b"\x0f\x1f", b"\xc5\xf8\x77"
    if long_nop not in library[start - 10:start - 2]:
        pytest.skip("this build of Zydis has no padding to patch")
    library[start - 3:start] = vzeroupper
    patched = library.replace(struct.pack("QQ", start, size), struct.pack("QQ", start - 3, size))
    assert patched != library
    Path(copy).write_bytes(patched)


@needs_cpu("avx")
def test_decoder_built_for_avx():
    if run("unshare", "-rm", "true").returncode != 0:
        pytest.skip("no mount namespace can be made here, to replace a library in")
    path = re.search(r"libZydis\S+ => (\S+)", run("ldd", FATHOM).stdout)[1]
    write_decoder_that_uses_avx(path, "copy.so")
    result = run("unshare", "-rm", "sh", "-c", 'mount --bind copy.so "$0" && "$@"', path, FATHOM,
                 "run", "-q", "-o", "run.fathom", "--counters=exact",
                 build("exact/kernel_edges.c", "-pthread", "-no-pie"),
                 "upper_lanes_survive_decoding")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert_translated(report("run.fathom"))


def test_core_of_an_abort_shows_the_programs_stack():
    if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        pytest.skip("cores are not written to the working folder here")
    program = build("exact/signals.c", "-pie", "-pthread", "-lm")
    run("bash", "-c", 'ulimit -c hard; exec "$@"', "bash", FATHOM, "run", "-q", "-o", "run.fathom",
        "--counters=exact", program, "abort_kills")
    cores = list(Path().glob("core*"))
    if not cores:
        pytest.skip("the limit on cores is zero")
    assert "abort_kills" in run("gdb", "-q", "-batch", "-ex", "backtrace", program,
                                cores[0]).stdout.partition("#1")[2]
