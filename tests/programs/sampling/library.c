// A library whose time is in the function that -DWORK names.
#include "planted.h"

FRAME static void WORK(void)
{
    burn(0.15);
}

FRAME void enter(void)
{
    WORK();
}
