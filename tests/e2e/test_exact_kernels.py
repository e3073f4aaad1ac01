"""Counted FLOPs and bytes against analytic ones."""

import math

import pytest

from analytic_kernels import KERNELS, build_kernels, check_kernel
from exact_checks import assert_translated, needs_cpu, values
from harness import build, measure
from running import needs_translator
from soak import SOAK

pytestmark = needs_translator


@pytest.mark.parametrize("width", ["scalar", "128",
                                   pytest.param("256", marks=needs_cpu("avx2", "fma")),
                                   pytest.param("512", marks=needs_cpu("avx512f"))])
@pytest.mark.parametrize("language, precision",
                         [("c", "sp"), ("c", "dp"), ("f90", "dp"), *[("f90", "sp")] * SOAK])
def test_kernels(language, width, precision):
    program = build_kernels(language, width, precision)
    for kernel in KERNELS:
        for threads in (1, 8):
            result, report = measure(program, kernel, threads)
            assert result.returncode == 0
            check_kernel(report, kernel, width, precision, threads)


def test_openblas_dgemm():
    n = 4000 if SOAK else 2000
    result, report = measure(build("exact/dgemm.c", "-lopenblas"), n, timeout=600)
    assert result.stdout == f"{n}\n"
    assert_translated(report)
    # OpenBLAS really does more than 2n^3: it adds alpha times its partial sums to C after each
    # panel of 256 or more terms, which is one or two FLOPs for each element and panel.
    passes_over_c, rest = divmod(values(report)["flops_dp"] - 2 * n**3, n**2)
    assert 0 <= passes_over_c <= 2 * math.ceil(n / 256)
    assert rest < n
