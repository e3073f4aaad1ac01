program free_form
#include HEADER
  implicit none
  integer(8) :: values(8)
  double precision :: seconds
  double precision, volatile :: sum = 0
  integer :: i
  call f_hpminit_(4, "free")
  call f_hpmstart(1, "work") ! start
  do i = 1, 100
    sum = sum + 1.5d0
  end do
  call f_hpmstop(1) ! stop
  call f_hpmgetcounters(values)
  print *, values(6)
  call f_hpmgettimeandcounters(6, seconds, values)
  print *, values(6)
  call f_hpmtstart(2, "thread")
#ifdef HPM_NO_PARENT
  call f_hpmstartx(3, HPM_NO_PARENT, "orphan")
  call f_hpmtstartx(4, 2, "child")
  call f_hpmtstop(4)
  call f_hpmstop(3)
  if (f_hpm_error()) stop 4
#endif
  call f_hpmtstop(2)
  call f_hpmterminate_(4)
end program
