! The second phases and the data of the long cases in Fortran, as in innocent.h and case.h.
module innocent
  implicit none
contains
  real(8) function oscillate(rounds) result(x)
    integer, intent(in) :: rounds
    real(8) :: v
    integer :: i
    x = 1
    v = 0
    do i = 1, rounds * 200000
      v = 0.999d0 * v + 0.01d0 * (0.125d0 - x**3)
      x = x + 0.01d0 * v
    end do
  end function

  real(8) function diffuse(rounds)
    integer, intent(in) :: rounds
    real(8) :: u(0:1025), v(0:1025)
    integer :: i
    u = [(1 + mod(i, 5), i = 0, 1025)]
    v = u
    do i = 1, rounds * 1000
      v(1:1024) = 0.5d0 * u(1:1024) + 0.25d0 * (u(0:1023) + u(2:1025))
      u(1:1024) = 0.5d0 * v(1:1024) + 0.25d0 * (v(0:1023) + v(2:1025))
    end do
    diffuse = u(300)
  end function

  integer function scramble(number, bits)
    integer, intent(in) :: number, bits
    integer(8) :: mixed
    integer :: round
    mixed = number
    do round = 1, 3
      mixed = ibits(mixed * 2654435761_8, 0, bits)
      mixed = ieor(mixed, shiftr(mixed, bits / 2))
    end do
    scramble = int(mixed)
  end function

  real(8) function noise(number)
    integer, intent(in) :: number
    noise = scramble(number, 30) / 2d0**30
  end function
end module
