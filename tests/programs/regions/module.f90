program marked
    use fathom
    implicit none
    character(40) :: padded = 'sum'
    integer(fathom_handle_kind) :: step
    integer(fathom_count_kind) :: before(1), after(1)
    integer(fathom_counter_kind) :: counters(1)
    double precision, volatile :: total = 0
    integer :: i

    step = fathom_handle_of('step ')
    counters(1) = fathom_counter('flops')
    call fathom_read(counters, 1, before)
    call fathom_begin(padded) ! sum begins
    do i = 1, 100
        call fathom_enter(step)
        total = total + 1
        call fathom_leave(step)
    end do
    call fathom_end('sum') ! sum ends
    call fathom_read(counters, 1, after)
    print '(i0)', after(1) - before(1)
end program
