// A library with one array and one allocation, whose names the build chooses.
#include <stdlib.h>

#ifdef ODD
char odd[3 << 20];
#else
char even[3 << 20];
#endif

char *get_block(size_t size)
{
#ifdef ODD
    char *of_odd = malloc(size);
    *of_odd = 1;
    return of_odd;
#else
    char *of_even = malloc(size);
    *of_even = 0;
    return of_even;
#endif
}
