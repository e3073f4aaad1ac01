! Each array statement of a time step is a pass through memory. The fix makes one pass of them.
! build: gfortran -O3 -march=native -cpp
! kinds: memory_bound
include '../innocent.f90'

module chemistry
  implicit none
contains
  subroutine advance(n, fuel, heat, rate, dt)
    integer, intent(in) :: n
    real(8), intent(inout) :: fuel(n), heat(n), rate(n)
    real(8), intent(in) :: dt
#ifdef FIXED
    integer :: i
    do i = 1, n
      rate(i) = fuel(i) * heat(i)
      fuel(i) = fuel(i) - dt * rate(i)
      heat(i) = heat(i) + dt * rate(i)
      heat(i) = heat(i) - dt * (heat(i) - 1)
      fuel(i) = fuel(i) + dt * (2 - heat(i))
    end do
#else
    rate = fuel * heat ! HERE
    fuel = fuel - dt * rate ! HERE
    heat = heat + dt * rate ! HERE
    heat = heat - dt * (heat - 1) ! HERE
    fuel = fuel + dt * (2 - heat) ! HERE
#endif
  end subroutine
end module

program main
  use chemistry
  use innocent
  implicit none
  integer, parameter :: cells = 6000000, steps = 50
  real(8), allocatable :: fuel(:), heat(:), rate(:)
  real(8) :: dt
  integer :: step
  allocate(fuel(cells), heat(cells), rate(cells))
  fuel = 1
  heat = 1.2d0
  dt = 1d-2
  do step = 1, steps
    call advance(cells, fuel, heat, rate, dt)
    dt = 1d-2 / max(1d0, rate(cells / 2))
  end do
  print *, heat(99), oscillate(270)
end program
