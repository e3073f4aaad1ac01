"""Prints its pid, and then stays on one line until it is ended."""

import os


def spin():
    print(os.getpid(), flush=True)
    while True: pass  # noqa: E701  # spins


spin()
