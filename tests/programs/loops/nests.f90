! Loops whose trip counts follow from the arguments: ROUNDS, ROWS and COLUMNS. A comment names the
! first line of each loop.
module kernels
  implicit none
  integer, volatile :: sink
contains
  subroutine sweep(grid, rounds, rows, columns)
    integer, intent(in) :: rounds, rows, columns
    real(8), intent(inout) :: grid(columns, rows)
    integer :: round, i, j
    do round = 1, rounds ! sweep rounds
      do i = 1, rows ! sweep rows
        do j = 1, columns ! sweep columns
          grid(j, i) = 0.5d0 * grid(j, i) + 1
          sink = j
        end do
      end do
      sink = round
    end do
  end subroutine

  subroutine triangle(rows)
    integer, intent(in) :: rows
    integer :: i, j
    do i = 1, rows ! triangle rows
      do j = i, 1, -1 ! triangle columns
        sink = sink + j
      end do
    end do
  end subroutine

  subroutine search(keys, key)
    integer, intent(in) :: keys(:), key
    integer :: i
    do i = 1, size(keys) ! search
      sink = i
      if (keys(i) == key) exit
    end do
  end subroutine

  subroutine skip_some(keys)
    integer, intent(in) :: keys(:)
    integer :: i
    do i = 1, size(keys) ! skip
      if (mod(keys(i), 3) == 0) cycle
      sink = i
    end do
  end subroutine

  subroutine count_down(count)
    integer, intent(in) :: count
    integer :: left
    left = count
    do while (left > 0) ! while
      sink = left
      left = left - 1
    end do
  end subroutine

  subroutine scale(to, from, count)
    integer, intent(in) :: count
    real(8), intent(out) :: to(count)
    real(8), intent(in) :: from(count)
    to = 3 * from + 1 ! vector
  end subroutine
end module

program nests
  use kernels
  implicit none
  real(8), allocatable :: grid(:, :), to(:), from(:)
  integer, allocatable :: keys(:)
  integer :: rounds, rows, columns, i
  rounds = argument(1)
  rows = argument(2)
  columns = argument(3)
  allocate(grid(columns, rows), to(columns + rows), from(columns + rows), source=0d0)
  keys = [(i - 1, i = 1, columns)]
  call sweep(grid, rounds, rows, columns)
  call triangle(rows)
  call search(keys, rows)
  call search(keys, -1)
  call skip_some(keys)
  call count_down(columns)
  do i = 1, rows
    call scale(to, from, columns + i)
  end do
  print *, grid(1, 1), to(1)
contains
  integer function argument(position)
    integer, intent(in) :: position
    character(20) :: text
    call get_command_argument(position, text)
    read (text, *) argument
  end function
end program
