! A history is shifted by one place for each new value. The fix keeps it as a ring.
! build: gfortran -O2 -cpp
! kinds: copying
include '../innocent.f90'

module delay_line
  implicit none
  type history
    real(8), allocatable :: values(:)
    integer :: oldest = 1
  end type
contains
  subroutine exchange(past, newest, oldest)
    type(history), intent(inout) :: past
    real(8), intent(in) :: newest
    real(8), intent(out) :: oldest
    integer :: n
    n = size(past%values)
    oldest = past%values(past%oldest)
#ifdef FIXED
    past%values(past%oldest) = newest
    past%oldest = merge(1, past%oldest + 1, past%oldest == n)
#else
    past%values(1:n - 1) = past%values(2:n) ! HERE
    past%values(n) = newest
#endif
  end subroutine
end module

program main
  use delay_line
  use innocent
  implicit none
  integer, parameter :: delay = 12000, steps = 1200000
  type(history) :: past
  real(8) :: population, earlier
  integer :: step
  allocate(past%values(delay))
  past%values = 0.5d0
  population = 0.5d0
  do step = 1, steps
    call exchange(past, population, earlier)
    population = population + 1d-4 * population * (1 - earlier)
  end do
  print *, population, diffuse(430)
end program
