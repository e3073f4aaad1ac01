"""Calls MPI from several lines, directly and through a function of its own."""

from mpi4py import MPI  # import

world = MPI.COMM_WORLD
data = bytearray(800)


def meet():
    world.Barrier()  # in a function


for _ in range(7):
    world.Bcast(data)  # first
for _ in range(3):
    world.Bcast(data)  # second
meet()  # one caller
meet()  # another
for number in range(4):
    exec(compile("\n" * number + "world.Barrier()", f"<made {number}>", "exec"))
