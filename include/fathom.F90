! fathom's regions for Fortran: see fathom.h. Blanks at the end of a label are ignored.
!
! The module only declares what libfathom has, so any compiler can compile it, and there is no more
! to link than -lfathom. With FATHOM_DISABLE it has empty procedures instead, and needs no library.
module fathom
    use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_intptr_t
    implicit none
    private
    public :: fathom_begin, fathom_end, fathom_handle_of, fathom_enter, fathom_leave
    public :: fathom_counter, fathom_read, fathom_trace_pause, fathom_trace_resume

    integer, parameter, public :: fathom_handle_kind = c_intptr_t
    integer, parameter, public :: fathom_counter_kind = c_int
    integer, parameter, public :: fathom_count_kind = c_int64_t
    integer, parameter, public :: fathom_no_count = -1

#ifdef FATHOM_DISABLE
#define BOUND_TO_C
contains
#else
#define BOUND_TO_C bind(c)
    interface
#endif
        subroutine fathom_begin(label)
            character(*), intent(in) :: label
        end subroutine

        subroutine fathom_end(label)
            character(*), intent(in) :: label
        end subroutine

        function fathom_handle_of(label) result(region)
            use, intrinsic :: iso_c_binding
            character(*), intent(in) :: label
            integer(c_intptr_t) :: region
#ifdef FATHOM_DISABLE
            region = 0
#endif
        end function

        subroutine fathom_enter(region) BOUND_TO_C
            use, intrinsic :: iso_c_binding
            integer(c_intptr_t), value :: region
        end subroutine

        subroutine fathom_leave(region) BOUND_TO_C
            use, intrinsic :: iso_c_binding
            integer(c_intptr_t), value :: region
        end subroutine

        subroutine fathom_trace_pause() BOUND_TO_C
        end subroutine

        subroutine fathom_trace_resume() BOUND_TO_C
        end subroutine

        function fathom_counter(name) result(counter)
            use, intrinsic :: iso_c_binding
            character(*), intent(in) :: name
            integer(c_int) :: counter
#ifdef FATHOM_DISABLE
            counter = fathom_no_count
#endif
        end function

        subroutine fathom_read(counters, count, values)
            use, intrinsic :: iso_c_binding
            integer(c_int), intent(in) :: counters(*), count
            integer(c_int64_t), intent(out) :: values(*)
#ifdef FATHOM_DISABLE
            values(:count) = fathom_no_count
#endif
        end subroutine
#ifndef FATHOM_DISABLE
    end interface
#endif
end module
