// Usage: late_region LIBFATHOM. Opens it, and marks a region in each of two threads.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>

static void mark(void *library)
{
    void (*begin)(const char *) = dlsym(library, "fathom_begin");
    void (*end)(const char *) = dlsym(library, "fathom_end");
    begin("late");
    end("late");
}

static void *mark_and_rename(void *library)
{
    mark(library);
    prctl(PR_SET_NAME, "renamed");
    return NULL;
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        return 1;
    mark(library);
    pthread_t thread;
    return pthread_create(&thread, NULL, mark_and_rename, library) || pthread_join(thread, NULL);
}
