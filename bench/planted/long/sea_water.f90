! At -O2 the compiler leaves a loop of unknown length scalar, though it is all arithmetic.
! build: gfortran -O2
! fix: -O3 -march=native
! kinds: scalar_loop
include '../innocent.f90'

module ocean
  implicit none
contains
  subroutine equation_of_state(n, t, s, depth, rho)
    integer, intent(in) :: n
    real(8), intent(in) :: t(n), s(n), depth
    real(8), intent(out) :: rho(n)
    real(8) :: fresh, salt, squeeze
    integer :: i
    do i = 1, n ! HERE
      fresh = 999.8d0 + t(i) * (6.8d-2 + t(i) * (-9.1d-3 + t(i) * (1d-4 - t(i) * 1.1d-6))) ! HERE
      salt = 0.82d0 + t(i) * (-4.1d-3 + t(i) * (7.6d-5 - t(i) * 8.2d-7)) + 4.8d-4 * s(i) ! HERE
      squeeze = depth * (4.5d-3 + t(i) * (-3d-5 + t(i) * 4d-7) - 1d-5 * s(i)) ! HERE
      rho(i) = fresh + s(i) * salt + squeeze ! HERE
    end do
  end subroutine
end module

program main
  use innocent
  use ocean
  implicit none
  integer, parameter :: steps = 520000
  real(8), allocatable :: t(:), s(:), rho(:)
  real(8) :: weight
  integer :: i, n, step
  n = 900 + nint(100 * noise(5))
  allocate(t(n), s(n), rho(n))
  do i = 1, n
    t(i) = 25 * noise(i)
    s(i) = 30 + 5 * noise(i + n)
  end do
  weight = 0
  do step = 1, steps
    call equation_of_state(n, t, s, 1d-2 * step, rho)
    weight = weight + rho(1 + mod(step, n))
  end do
  print *, weight, oscillate(180)
end program
