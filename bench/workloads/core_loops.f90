! Loops for core_driver.c, under the same rules as those of core_loops.c.
subroutine f_axpby(n, a, b, c) bind(c)
  integer, value :: n
  real(8) :: a(n), b(n), c(n)
  a = 2d0 * b + 3d0 * c
end subroutine

subroutine f_norm(n, a, b, c) bind(c)
  integer, value :: n
  real(8) :: a(n), b(n), c(n)
  a(1) = sqrt(sum((b - c)**2))
end subroutine

subroutine f_tridiagonal(n, a, b, c) bind(c)
  integer, value :: n
  real(8) :: a(n), b(n), c(n)
  a(1) = 1
  do i = 2, n
    a(i) = (b(i) - 0.25d0 * a(i - 1)) / c(i)
  end do
end subroutine

subroutine f_jacobi(n, a, b) bind(c)
  integer, value :: n
  real(8) :: a(n / 8, 8), b(n / 8, 8)
  do j = 2, 7
    do i = 2, n / 8 - 1
      a(i, j) = 0.25d0 * (b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1))
    end do
  end do
end subroutine

subroutine f_state(n, a, b, c) bind(c)
  integer, value :: n
  real(8) :: a(n), b(n), c(n)
  do i = 1, n - 6
    a(i) = b(i) + 0.1d0 * (c(i) + 0.1d0 * b(i + 1)) + 0.2d0 * (b(i + 3) + 0.1d0 * (b(i + 2) &
           + 0.1d0 * c(i + 1)) + 0.2d0 * (c(i + 6) + 0.3d0 * (c(i + 5) + 0.3d0 * c(i + 4))))
  end do
end subroutine

subroutine f_sound_speed(n, a, b, c) bind(c)
  integer, value :: n
  real(8) :: a(n), b(n), c(n)
  a = sqrt(1.4d0 * b / c)
end subroutine

subroutine f_limiter(n, a, b, c) bind(c)
  integer, value :: n
  real(8) :: a(n), b(n), c(n)
  do i = 2, n
    a(i) = max(0d0, min(2 * abs(b(i) - b(i - 1)), 0.5d0 * (b(i) + c(i)), 2 * c(i)))
  end do
end subroutine

subroutine f_transpose(n, a, b) bind(c)
  integer, value :: n
  real(8) :: a(n / 32, n / 32), b(n / 32, n / 32)
  a = transpose(b)
end subroutine
