"""Runs code whose frames are hard to name, and then crashes."""

import ctypes
import os
import sys
import time

# Its only busy lines are its second and third.
BUSY = "def {}(end):\n    while now() < end:\n        for _ in range(500_000): pass\n"
now = time.thread_time


def run(name, path, blank_lines, seconds):
    """The code is freed on return, and the next call's takes its addresses."""
    scope = {"now": now}
    exec(compile("\n" * blank_lines + BUSY.format(name), path, "exec"), scope)
    scope.pop(name)(now() + seconds)


def descend(depth, name):
    if depth % 2:
        descend(depth - 1, name)  # odd
    elif depth:
        descend(depth - 1, name)  # even
    else:
        run(name, "<deep>", 0, 0.06)  # bottom


for number in range(10, 40):
    run("made", f"<made {number}>", number, 0.001)
sys.setrecursionlimit(100_000)
descend(300, "deep")
descend(6000, "deeper")
for path in "größe.py", "解.py", "𝔽.py", os.fsdecode(b"\xff.py"):
    run("größe_解", os.path.abspath(path), 3, 0.06)
with open("edited.py", "w") as file:
    file.write("not what ran\n" * 9)
run("edited", os.path.abspath("edited.py"), 0, 0.06)
os.remove(__file__)
ctypes.string_at(8)
