"""Usage: warm.py NAME. Prints the CPU seconds of one piece of work, once it has warmed up."""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

Work = Callable[[], object]


def small_calls() -> Work:
    numpy = import_module("numpy")

    def work() -> None:
        values = numpy.ones(16)
        for _ in range(200_000):
            values = numpy.sqrt(values * 0.5 + 1)
    return work


def conjugate_gradients() -> Work:
    side = 300
    matrix = import_module("scipy.sparse").diags(
        [-1., -1., 4., -1., -1.], [-side, -1, 0, 1, side], (side**2, side**2), format="csr")
    ones, solve = import_module("numpy").ones(side**2), import_module("scipy.sparse.linalg").cg
    return lambda: solve(matrix, ones, maxiter=400, rtol=1e-30)


def stencil() -> Work:
    jax, arrays = import_module("jax"), import_module("jax.numpy")

    def step(_: int, grid: Any) -> Any:
        return 0.25 * (arrays.roll(grid, 1, 0) + arrays.roll(grid, -1, 0)
                       + arrays.roll(grid, 1, 1) + arrays.roll(grid, -1, 1))
    relax = jax.jit(lambda grid: jax.lax.fori_loop(0, 100, step, grid))
    start = arrays.ones((1000, 1000))
    return lambda: relax(start).block_until_ready()


def convolution() -> Work:
    """oneDNN generates the kernel in writable memory."""
    torch = import_module("torch")
    torch.set_num_threads(1)
    images, filters = torch.ones(8, 64, 58, 58), torch.ones(64, 64, 3, 3)

    def work() -> None:
        for _ in range(8):
            torch.nn.functional.conv2d(images, filters)
    return work


def seconds_of(work: Work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


WORKS = {work.__name__: work for work in (small_calls, conjugate_gradients, stencil, convolution)}
chosen = WORKS[sys.argv[1]]()
print(min(seconds_of(chosen) for _ in range(4)))
