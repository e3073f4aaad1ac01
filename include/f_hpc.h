! The Fortran header of version 3. No call fails, and as a macro
! f_hpm_error needs no declaration.
#include "f_hpm.h"
#define HPM_NO_PARENT (-1)
#define HPM_AUTO_PARENT (-2)
#define HPM_ONLY_EXCLUSIVE (-3)
#define f_hpm_error() .false.
#define F_HPM_ERROR() .false.
