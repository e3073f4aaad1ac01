! Each element allocates three small work arrays. The fix gives them a fixed size.
! build: gfortran -O2 -cpp
! kinds: allocation
include '../innocent.f90'

module elements
  implicit none
contains
  real(8) function strain_energy(nodes, u, stiffness)
    integer, intent(in) :: nodes
    real(8), intent(in) :: u(nodes), stiffness
    integer :: i
#ifdef FIXED
    real(8) :: local(8), strain(8), stress(8)
#else
    real(8), allocatable :: local(:), strain(:), stress(:)
    allocate(local(nodes), strain(nodes), stress(nodes)) ! HERE
#endif
    do i = 1, nodes
      local(i) = u(i) - u(1)
    end do
    strain_energy = 0
    do i = 2, nodes
      strain(i) = local(i) - local(i - 1)
      stress(i) = stiffness * strain(i)
    end do
    do i = 2, nodes
      strain_energy = strain_energy + stress(i) * strain(i)
    end do
#ifndef FIXED
    deallocate(local, strain, stress) ! HERE
#endif
  end function
end module

program main
  use elements
  use innocent
  implicit none
  integer, parameter :: n = 3000, steps = 17000
  real(8) :: u(n + 8), total
  integer :: e, nodes, step
  do e = 1, size(u)
    u(e) = noise(e)
  end do
  nodes = 3 + int(noise(1))
  total = 0
  do step = 1, steps
    do e = 1, n
      total = total + strain_energy(nodes, u(e:), 1d0 + step)
    end do
  end do
  print *, total, oscillate(180)
end program
