// Preloaded into fathom: no database opens while the current folder has a file named "stalled".
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <sqlite3.h>
#include <unistd.h>

int sqlite3_open_v2(const char *filename, sqlite3 **ppDb, int flags, const char *zVfs)
{
    while (access("stalled", F_OK) == 0)
        usleep(20000);
    __typeof__(sqlite3_open_v2) *real = dlsym(RTLD_NEXT, "sqlite3_open_v2");
    return real(filename, ppDb, flags, zVfs);
}
