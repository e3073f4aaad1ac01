#include "f_hpm.h"
      PROGRAM FIXED
      IMPLICIT NONE
#include "f_hpm.h"
      CHARACTER*20 TAG
      INTEGER I
      DOUBLE PRECISION SUM
      VOLATILE SUM
      SUM = 0
      CALL F_HPMINIT(4, 'fixed form  ')
      TAG = 'padded'
      TAG(20:20) = CHAR(0)
      CALL F_HPMSTART(2000, TAG) ! upper start
      DO I = 1, 100
         SUM = SUM + 1.5D0
      END DO
      CALL F_HPMSTOP(2000) ! upper stop
                                      call f_hpmstart(30 + abs(-2),
     &     'continued')
      call f_hpmstop(32)
      call f_hpmterminate(91)
      END
