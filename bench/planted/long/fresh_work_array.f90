! A work array of 36 MB is allocated at each step, and so faulted in. The fix keeps it.
! build: gfortran -O2 -cpp
! kinds: page_faults
include '../innocent.f90'

module advection
  implicit none
contains
  subroutine advance(u, courant)
    real(8), intent(inout), contiguous :: u(:)
    real(8), intent(in) :: courant
    integer :: i
#ifdef FIXED
    real(8), allocatable, save :: flux(:)
    if (.not. allocated(flux)) allocate(flux(size(u)))
#else
    real(8), allocatable :: flux(:)
    allocate(flux(size(u))) ! HERE
#endif
    do i = 1, size(u)
      flux(i) = 0.5d0 * u(i)**2
    end do
    do i = 2, size(u)
      u(i) = u(i) - courant * (flux(i) - flux(i - 1))
    end do
#ifndef FIXED
    deallocate(flux) ! HERE
#endif
  end subroutine
end module

program main
  use advection
  use innocent
  implicit none
  integer, parameter :: cells = 4500000, steps = 45
  real(8), allocatable :: u(:)
  integer :: i, step
  allocate(u(cells))
  do i = 1, cells
    u(i) = 1 + 0.01d0 * mod(i, 50)
  end do
  do step = 1, steps
    call advance(u, 0.2d0)
  end do
  print *, u(999), oscillate(190)
end program
