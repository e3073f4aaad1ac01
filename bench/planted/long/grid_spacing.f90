! A stencil divides by the grid's spacings at every point. The fix multiplies by their reciprocals.
! build: gfortran -O3 -cpp
! kinds: division
include '../innocent.f90'

module transport
  implicit none
contains
  subroutine advance(n, new, u, dx, dy, tau)
    integer, intent(in) :: n
    real(8), intent(inout) :: new(0:n + 1, 0:n + 1)
    real(8), intent(in) :: u(0:n + 1, 0:n + 1), dx, dy, tau
    real(8) :: along, across
    integer :: i, j
    do j = 1, n
      do i = 1, n
#ifdef FIXED
        along = (u(i - 1, j) - u(i, j)) * (1 / dx)
        across = (u(i, j - 1) - u(i, j)) * (1 / dy)
        new(i, j) = u(i, j) + (along + across) * (1 / tau)
#else
        along = (u(i - 1, j) - u(i, j)) / dx ! HERE
        across = (u(i, j - 1) - u(i, j)) / dy ! HERE
        new(i, j) = u(i, j) + (along + across) / tau ! HERE
#endif
      end do
    end do
  end subroutine
end module

program main
  use innocent
  use transport
  implicit none
  integer, parameter :: n = 120, steps = 23000
  real(8), allocatable :: u(:, :), v(:, :)
  real(8) :: dx, dy
  integer :: step
  allocate(u(0:n + 1, 0:n + 1), v(0:n + 1, 0:n + 1))
  u = 1
  u(0, :) = 3
  v = u
  dx = 0.3d0 + noise(1)
  dy = 0.3d0 + noise(2)
  do step = 1, steps
    call advance(n, v, u, dx, dy, 70d0)
    call advance(n, u, v, dx, dy, 70d0)
  end do
  print *, u(20, 30), diffuse(470)
end program
