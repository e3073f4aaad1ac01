! The Fortran calls of libhpm, on fathom. They are plain external
! subroutines, so this file has no statements and may stand anywhere.
!
! Files and lines come from debug information. Without -g, define
! HPM_SOURCE_LINES: lower-case calls then pass their place, at the
! price of longer lines.
#ifdef HPM_SOURCE_LINES
#define f_hpmstart(i,s) f_hpmstart_at(i,__LINE__,__FILE__,s)
#define f_hpmtstart(i,s) f_hpmstart_at(i,__LINE__,__FILE__,s)
#define f_hpmstop(i) f_hpmstop_at(i,__LINE__,__FILE__)
#define f_hpmtstop(i) f_hpmstop_at(i,__LINE__,__FILE__)
#endif
