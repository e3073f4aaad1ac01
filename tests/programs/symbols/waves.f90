! Fortran procedures with known FLOPs. Tests find a line by its tag.
module solver
  implicit none
  real(8), volatile :: level = 1
contains
  subroutine damp(turns)
    integer :: turns, i
    do i = 1, turns
      level = level * 0.999d0 ! @damp
    end do
  end subroutine
end module

subroutine external_step(turns)
  use solver
  integer :: turns, i
  do i = 1, turns
    level = level + 3 ! @external
  end do
end subroutine

program waves
  use solver
  implicit none
  real(8), volatile :: heights(5000) = 1
  integer :: i
  call damp(1000)
  call external_step(2000)
  do i = 1, 3000
    level = level - 1 ! @main
  end do
  call inner(4000)
  !$omp parallel do num_threads(2)
  do i = 1, 5000
    heights(i) = heights(i) * 3 ! @parallel
  end do
contains
  subroutine inner(turns)
    integer :: turns, j
    do j = 1, turns
      level = level / 3 ! @inner
    end do
  end subroutine
end program
