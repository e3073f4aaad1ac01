! For 8-byte integers. The same calls serve, since they read the low
! half of an integer and fathom runs on little-endian machines.
#include "f_hpm.h"
