// Spends nearly all of its time in libc.
#include <stdio.h>

int main(void)
{
    char text[64];
    int length = 0;
    for (int i = 0; i < 800000; i++)
        length += snprintf(text, sizeof text, "%d", i);
    return length == 0;
}
