! Marks ten steps, and pauses the trace for the fourth to the seventh.
program paused
    use fathom
    implicit none
    integer :: step
    do step = 1, 10
        if (step == 4) call fathom_trace_pause()
        if (step == 8) call fathom_trace_resume()
        call fathom_begin("step")
        call fathom_end("step")
    end do
end program
