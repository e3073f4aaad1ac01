! The exchange of ring.py, in the binding that F08 or MODULE chooses, or else with mpif.h.
program ring
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
#elif defined(MODULE)
  use mpi
  implicit none
  integer :: requests(2)
#else
  implicit none
  include 'mpif.h'
  integer :: requests(2)
#endif
  integer :: rank, turn, error
  double precision :: sent(100), received(100)

  sent = 1
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do turn = 1, 5
    call MPI_Irecv(received, 100, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(sent, 10, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  end do
  call MPI_Allreduce(MPI_IN_PLACE, sent, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, received, 2, MPI_DOUBLE_PRECISION, MPI_COMM_WORLD, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
  if (sent(1) /= 2) error stop
end program
