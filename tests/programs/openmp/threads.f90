! Two threads, through Fortran's entry points.
program threads
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: lock
  integer :: total
  total = 0
  call omp_init_lock(lock)
  !$omp parallel num_threads(2) ! region
  call omp_set_lock(lock) ! lock
  total = total + 1
  call omp_unset_lock(lock)
  !$omp end parallel
  if (total /= 2) stop 1
end program
