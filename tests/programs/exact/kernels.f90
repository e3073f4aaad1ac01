! kernels NAME THREADS: kernels.c in Fortran, with OpenMP's threads.
module numerics
  implicit none
  integer, parameter :: length = 4096, side = 64
contains
  subroutine triad(a, b, c)
    real(BYTES) :: a(length), b(length), c(length)
    a = b + 3 * c
  end subroutine

  subroutine dot(a, b, c)
    real(BYTES) :: a(16), b(16, length / 16), c(16, length / 16)
    integer :: i, lane
    do i = 1, length / 16
      !GCC$ unroll 1
      do lane = 1, 16
        a(lane) = a(lane) + b(lane, i) * c(lane, i)
      end do
    end do
  end subroutine

  subroutine stencil(a, b, c)
    real(BYTES) :: a(length), b(length + 2), c(length)
    a = (b(1:length) + b(2:length + 1) + b(3:length + 2)) / c
  end subroutine

  subroutine matrix(a, b, c)
    real(BYTES) :: a(side, side), b(side, side), c(side, side)
    integer :: j, k
    do j = 1, side
      do k = 1, side
        a(:, j) = a(:, j) + b(:, k) * c(k, j)
      end do
    end do
  end subroutine
end module

program kernels
  use numerics
  implicit none
  real(BYTES), allocatable :: a(:), b(:), c(:)
  character(16) :: name, word
  integer :: threads
  call get_command_argument(1, name)
  call get_command_argument(2, word)
  threads = iachar(word(1:1)) - iachar('0')
  !$omp parallel num_threads(threads) private(a, b, c)
  allocate(a(length), b(length + 2), c(length))
  a = 0
  b = 1
  c = 2
  select case (name)
  case ('triad')
    call triad(a, b, c)
  case ('dot')
    call dot(a, b, c)
  case ('stencil')
    call stencil(a, b, c)
  case ('matrix')
    call matrix(a, b, c)
  end select
  if (a(1) <= 0) error stop
  !$omp end parallel
end program
