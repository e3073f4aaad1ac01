/* libhpm's header for C++. */
#include "libhpm.h"
