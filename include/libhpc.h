/* libhpm's header in version 3, whose users rely on it for <string.h>. */
#include <string.h>

#include "libhpm.h"
