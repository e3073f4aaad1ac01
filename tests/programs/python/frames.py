"""Spends CPU time, and waits, in each kind of Python frame. It needs no package."""

import ctypes
import multiprocessing
import threading
import time


def burn(seconds=0.06):
    """A thread that reads its clock often may be preempted before each tick, and get no sample."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(600_000):
            pass


def produce():
    for step in range(2):
        burn(0.03)  # in a generator
        yield step


async def coroutine():
    burn()  # in a coroutine


class Grid:
    def __init__(self):
        burn()  # in a constructor


def compare(first, second):
    burn()  # called back
    return 0


def sort_natively():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)  # calls back


def in_thread():
    burn()  # in a thread


def in_child():
    burn()  # in a child


def in_new_interpreter():
    burn()  # in a new interpreter


def rest():
    time.sleep(0.4)  # asleep


def main():
    list(produce())
    for _ in coroutine().__await__():
        pass
    Grid()
    sort_natively()
    for method, target in ("fork", in_child), ("spawn", in_new_interpreter):
        child = multiprocessing.get_context(method).Process(target=target)
        child.start()
        child.join()
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    rest()


if __name__ == "__main__":
    main()
