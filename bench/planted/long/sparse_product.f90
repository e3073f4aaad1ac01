! The nodes of a graph are numbered at random, so a product gathers from all over its vector.
! build: gfortran -O2 -cpp
! kinds: irregular_access
include '../innocent.f90'

module sparse
  use innocent
  implicit none
  integer, parameter :: bits = 23, nodes = 2**bits, rows = 2**19, per_row = 8
  type matrix
    integer, allocatable :: start(:), column(:)
    real(4), allocatable :: weight(:)
  end type
contains
  integer function place_of(node)
    integer, intent(in) :: node
#ifdef FIXED
    place_of = node + 1
#else
    place_of = scramble(node, bits) + 1
#endif
  end function

  subroutine assemble(a, x)
    type(matrix), intent(out) :: a
    real(8), intent(out) :: x(nodes)
    integer :: i, k
    allocate(a%start(rows + 1), a%column(rows * per_row), a%weight(rows * per_row))
    x = 1
    do i = 1, rows + 1
      a%start(i) = (i - 1) * per_row + 1
    end do
    do k = 1, rows * per_row
      a%column(k) = place_of(2 * (k - 1))
      a%weight(k) = 0.125 * mod(k, 3)
    end do
  end subroutine

  subroutine multiply(a, x, y)
    type(matrix), intent(in) :: a
    real(8), intent(in) :: x(nodes)
    real(8), intent(inout) :: y(rows)
    real(8) :: total
    integer :: i, k
    do i = 1, rows
      total = 0
      do k = a%start(i), a%start(i + 1) - 1
        total = total + a%weight(k) * x(a%column(k)) ! HERE
      end do
      y(i) = 0.5d0 * y(i) + total
    end do
  end subroutine
end module

program main
  use sparse
  implicit none
  integer, parameter :: steps = 32
  type(matrix) :: a
  real(8), allocatable :: x(:), y(:)
  integer :: step
  allocate(x(nodes), y(rows))
  call assemble(a, x)
  y = 0
  do step = 1, steps
    call multiply(a, x, y)
  end do
  print *, sum(y), diffuse(450)
end program
