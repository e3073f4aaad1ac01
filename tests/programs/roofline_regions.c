// Two regions whose FLOPs per byte are known: 2 for 24, and 16 for 16.
#include <fathom.h>

enum {
    LENGTH = 1 << 18
};

double a[LENGTH], b[LENGTH], c[LENGTH];

int main(void)
{
    fathom_begin("triad");
    for (int i = 0; i < LENGTH; i++)
        a[i] = b[i] + 3 * c[i];
    fathom_end("triad");

    fathom_begin("power");
    for (int i = 0; i < LENGTH; i++) {
        double x = a[i];
        for (int step = 0; step < 16; step++)
            x *= x;
        b[i] = x;
    }
    fathom_end("power");
    return 0;
}
