! Writes a module's array, a common block and two allocated arrays, each five times.
module fields
  implicit none
  integer, parameter :: mb = 2**20 / 8
  real(8) :: pressure(3 * mb) ! in module
  real(8), allocatable :: density(:)
contains
  subroutine sweep(data, count)
    integer :: count, repeat, i
    real(8), volatile :: data(count)
    do repeat = 1, 5
      do i = 1, count, 8
        data(i) = 1
      end do
    end do
  end subroutine
end module

program arrays
  use fields
  implicit none
  real(8), allocatable :: work(:)
  real(8) :: old(4 * mb)
  common /legacy/ old
  allocate(density(5 * mb)) ! density
  allocate(work(6 * mb)) ! work
  call sweep(pressure, 3 * mb)
  call sweep(old, 4 * mb)
  call sweep(density, 5 * mb)
  call sweep(work, 6 * mb)
end program
