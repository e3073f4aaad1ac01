"""The kernels of kernels.c and kernels.f90, and what they must count as."""

from exact_checks import assert_counts, assert_translated, values
from harness import build

LENGTH, SIDE = 4096, 64

# Elements computed, and for each: FLOPs, multiply-adds that can be fused, divisions.
KERNELS = {
    "triad": (LENGTH, 2, 1, 0),
    "dot": (LENGTH, 2, 1, 0),
    "stencil": (LENGTH, 3, 0, 1),
    "matrix": (SIDE**3, 2, 1, 0),
}
WIDTH_FLAGS = {
    "scalar": ("-fno-tree-vectorize",),
    "128": ("-ftree-vectorize",),
    "256": ("-ftree-vectorize", "-mavx2", "-mfma"),
    "512": ("-ftree-vectorize", "-mavx512f", "-mprefer-vector-width=512"),
}
ELEMENT_BYTES = {"sp": 4, "dp": 8}


def build_kernels(language, width, precision):
    flags = {"c": ("-pthread", f"-DREAL={'float' if precision == 'sp' else 'double'}"),
             "f90": ("-fopenmp", "-cpp", "-fno-inline", f"-DBYTES={ELEMENT_BYTES[precision]}")}
    return build(f"exact/kernels.{language}", *flags[language], *WIDTH_FLAGS[width])


def check_kernel(report, kernel, width, precision, threads):
    elements, flops, fused, divisions = KERNELS[kernel]
    elements *= threads
    fused *= width in ("256", "512")
    lanes = 1 if width == "scalar" else int(width) // 8 // ELEMENT_BYTES[precision]
    instructions = elements * (flops - fused) // lanes
    assert_translated(report)
    assert_counts(report, {
        "flops": elements * flops,
        f"flops_{precision}": elements * flops,
        f"flops_{width}": elements * flops,
        "fp_instructions": instructions,
        "fma_operations": elements * fused,
        "fma_instructions": elements * fused // lanes,
        "divide_operations": elements * divisions,
        "vector_instructions": instructions if lanes > 1 else 0,
        "vector_elements": instructions * lanes if lanes > 1 else 0,
    })
    assert [values(thread)["flops"] for thread in report["processes"][0]["threads"]] == \
        [elements * flops // threads] * threads
    if kernel == "triad":
        check_triad_traffic(report, elements, lanes, ELEMENT_BYTES[precision], threads)


def check_triad_traffic(report, elements, lanes, element_bytes, threads):
    (triad,) = (function for function in report["functions"] if "triad" in function["name"])
    assert_counts(triad, {"stores": elements // lanes, "store_bytes": elements * element_bytes})
    # Each call also loads its return address, and its constant as one element or as a vector.
    counts = values(triad)
    assert counts["loads"] == 2 * elements // lanes + 2 * threads
    assert counts["load_bytes"] - 2 * elements * element_bytes in (
        threads * (8 + element_bytes), threads * (8 + lanes * element_bytes))
