! A likelihood is one long product. The fix keeps eight partial ones.
! build: gfortran -O2 -cpp
! kinds: dependency_chain
include '../innocent.f90'

module survival
  implicit none
contains
  real(8) function likelihood(n, exposure, hazard)
    integer, intent(in) :: n
    real(8), intent(in) :: exposure(n), hazard
    integer :: i
#ifdef FIXED
    real(8) :: parts(8)
    integer :: k
    parts = 1
    do i = 0, n - 8, 8
      !GCC$ unroll 8
      do k = 1, 8
        parts(k) = parts(k) * (1 - hazard * exposure(i + k))
      end do
    end do
    likelihood = product(parts)
#else
    likelihood = 1
    do i = 1, n ! HERE
      likelihood = likelihood * (1 - hazard * exposure(i)) ! HERE
    end do
#endif
  end function
end module

program main
  use innocent
  use survival
  implicit none
  integer, parameter :: steps = 360000
  real(8), allocatable :: exposure(:)
  real(8) :: evidence
  integer :: i, step
  allocate(exposure(3000 + 8 * int(noise(1))))
  do i = 1, size(exposure)
    exposure(i) = noise(i)
  end do
  evidence = 0
  do step = 1, steps
    evidence = evidence + likelihood(size(exposure), exposure, 1d-9 * step)
  end do
  print *, evidence, diffuse(450)
end program
