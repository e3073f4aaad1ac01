"""Usage: python_loop.py TURNS. Arithmetic, a call and a dictionary, all in the interpreter."""

import sys


def step(total: float, turn: int) -> float:
    return total + turn % 7 * 0.5


def main(turns: int) -> None:
    total = 0.0
    last = {}
    for turn in range(turns):
        total = step(total, turn)
        last[turn & 255] = total
    print(total, len(last))


main(int(sys.argv[1]))
