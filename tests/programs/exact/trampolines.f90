! Internal procedures passed as arguments: gfortran writes a trampoline for each on the stack, and
! the second takes the place of the first.
module closures
  implicit none
  abstract interface
    integer function of_nothing()
    end function
  end interface
contains
  integer function apply(f)
    procedure(of_nothing) :: f
    apply = f()
  end function

  integer function add_one(n)
    integer, value :: n
    add_one = apply(inner)
  contains
    integer function inner()
      inner = n + 1
    end function
  end function

  integer function twice(n)
    integer, value :: n
    twice = apply(inner)
  contains
    integer function inner()
      inner = 2 * n
    end function
  end function
end module

program trampolines
  use closures
  implicit none
  integer :: i, first = 0, second = 0
  do i = 1, 100
    first = first + add_one(i)
    second = second + twice(i)
  end do
  print *, first, second
end program
