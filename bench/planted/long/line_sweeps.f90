! An implicit solver sweeps one line at a time along an array's second index.
! build: gfortran -O2 -cpp
! kinds: strided_access
include '../innocent.f90'

module solver
  implicit none
contains
  subroutine sweep(u, lower, source)
    real(8), intent(inout), contiguous :: u(:, :)
    real(8), intent(in), contiguous :: lower(:, :), source(:, :)
    integer :: i, j
#ifdef FIXED
    do j = 2, size(u, 2)
      do i = 1, size(u, 1)
        u(i, j) = 0.5d0 * (u(i, j) + source(i, j)) + lower(i, j) * u(i, j - 1)
      end do
    end do
#else
    do i = 1, size(u, 1)
      do j = 2, size(u, 2)
        u(i, j) = 0.5d0 * (u(i, j) + source(i, j)) + lower(i, j) * u(i, j - 1) ! HERE
      end do
    end do
#endif
  end subroutine
end module

program main
  use innocent
  use solver
  implicit none
  integer, parameter :: nx = 900, ny = 2500, steps = 56
  real(8), allocatable :: u(:, :), lower(:, :), source(:, :)
  integer :: i, j, step
  allocate(u(nx, ny), lower(nx, ny), source(nx, ny))
  do j = 1, ny
    do i = 1, nx
      u(i, j) = 1
      lower(i, j) = 0.2d0 + 1d-5 * i
      source(i, j) = mod(i + j, 7)
    end do
  end do
  do step = 1, steps
    call sweep(u, lower, source)
  end do
  print *, u(50, 60), oscillate(190)
end program
