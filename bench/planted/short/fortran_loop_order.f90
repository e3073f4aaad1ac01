! A Fortran array is walked in C's order.
! build: gfortran -O2 -cpp
! kinds: strided_access
module kernels
contains
  subroutine relax(n, u, f)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n, n, n)
    real(8), intent(in) :: f(n, n, n)
    integer :: i, j, k
#ifdef FIXED
    do k = 1, n
      do j = 1, n
        do i = 1, n
          u(i, j, k) = 0.5d0 * u(i, j, k) + f(i, j, k)
        end do
      end do
    end do
#else
    do i = 1, n
      do j = 1, n
        do k = 1, n
          u(i, j, k) = 0.5d0 * u(i, j, k) + f(i, j, k) ! HERE
        end do
      end do
    end do
#endif
  end subroutine
end module

program main
  use kernels
  real(8), allocatable :: u(:, :, :), f(:, :, :)
  integer :: s
  allocate(u(170, 170, 170), f(170, 170, 170))
  u = 1
  f = 2
  do s = 1, 35
    call relax(170, u, f)
  end do
  print '(g12.6)', u(9, 9, 9)
end program
