! Tuned: one pass at memory's speed, whose result decides the next, so nothing can be fused.
! build: gfortran -O3 -march=native -ffast-math
! kinds: none
include '../innocent.f90'

module assimilation
  implicit none
contains
  real(8) function nudge(n, state, observed, weight) result(misfit)
    integer, intent(in) :: n
    real(8), intent(inout) :: state(n)
    real(8), intent(in) :: observed(n), weight
    integer :: i
    misfit = 0
    do i = 1, n
      state(i) = state(i) + weight * (observed(i) - state(i))
      misfit = misfit + (observed(i) - state(i))**2
    end do
  end function
end module

program main
  use assimilation
  use innocent
  implicit none
  integer, parameter :: n = 10000000, steps = 92
  real(8), allocatable :: state(:), observed(:)
  real(8) :: misfit
  integer :: step
  allocate(state(n), observed(n))
  state = 0
  observed = 2
  misfit = n
  do step = 1, steps
    misfit = nudge(n, state, observed, 0.01d0 / (1 + misfit / n))
  end do
  print *, misfit, oscillate(270)
end program
