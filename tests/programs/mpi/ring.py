"""Two ranks exchange five messages, and meet in three collectives."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
sent, received = array("d", [1] * 10), array("d", [0] * 100)
for _ in range(5):
    MPI.Request.Waitall([world.Irecv(received, 1 - world.rank), world.Isend(sent, 1 - world.rank)])
world.Allreduce(MPI.IN_PLACE, [sent, 3, MPI.DOUBLE])
world.Allgather(MPI.IN_PLACE, [received, 2, MPI.DOUBLE])
world.Barrier()
assert sent[0] == 2
