! Each harmonic calls the sine again. The fix gets it from the two before.
! build: gfortran -O2 -cpp
! kinds: math_calls
include '../innocent.f90'

module tides
  implicit none
contains
  real(8) function height(amplitude, phase)
    real(8), intent(in) :: amplitude(:), phase
    integer :: k
#ifdef FIXED
    real(8) :: before, now, next, twice_cosine
    before = 0
    now = sin(phase)
    twice_cosine = 2 * cos(phase)
#endif
    height = 0
    do k = 1, size(amplitude)
#ifdef FIXED
      height = height + amplitude(k) * now
      next = twice_cosine * now - before
      before = now
      now = next
#else
      height = height + amplitude(k) * sin(k * phase) ! HERE
#endif
    end do
  end function
end module

program main
  use innocent
  use tides
  implicit none
  integer, parameter :: harmonics = 60, steps = 1900000
  real(8), allocatable :: amplitude(:)
  real(8) :: energy, bed
  integer :: k, step
  allocate(amplitude(harmonics))
  do k = 1, harmonics
    amplitude(k) = noise(k) / k
  end do
  bed = diffuse(450)
  energy = 0
  do step = 1, steps
    energy = energy + height(amplitude, 0.1d0 + 2d-6 * step)**2
  end do
  print *, energy, bed
end program
