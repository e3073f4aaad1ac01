// libhpm from C++: literals, a static object's destructor, and no hpmTerminate.
#include <libhpm.H>

#include "work.h"

struct Late {
    ~Late()
    {
        hpmStart(2, "static destructor");
        add_up(20);
        hpmStop(2);
    }
} late;

int main()
{
    hpmInit(1, "objects");
    hpmTstart(1, "literal");
    add_up(10);
    hpmTstop(1);
}
