! The wet cells of a speckled map are listed with a test for each. The fix stores always, and
! counts.
! build: gfortran -O2 -cpp
! kinds: branch_misprediction
include '../innocent.f90'

module flooding
  implicit none
contains
  subroutine list_wet(n, ground, level, wet, found)
    integer, intent(in) :: n
    real(4), intent(in) :: ground(n), level
    integer, intent(out) :: wet(n + 1), found
    integer :: i
    found = 0
    do i = 1, n
#ifdef FIXED
      wet(found + 1) = i
      found = found + merge(1, 0, ground(i) < level)
#else
      if (ground(i) < level) then ! HERE
        found = found + 1
        wet(found) = i
      end if
#endif
    end do
  end subroutine
end module

program main
  use flooding
  use innocent
  implicit none
  integer, parameter :: cells = 150000, steps = 2000
  real(4), allocatable :: ground(:)
  integer, allocatable :: wet(:)
  integer :: i, step, found
  real(8) :: middle, tide
  allocate(ground(cells), wet(cells + 1))
  do i = 1, cells
    ground(i) = real(noise(i))
  end do
  tide = oscillate(190)
  middle = 0
  do step = 1, steps
    call list_wet(cells, ground, 0.25 + 0.002 * mod(step, 100), wet, found)
    middle = middle + wet(found / 2)
  end do
  print *, middle, tide
end program
