// churn WAY TURNS: loads a library, writes a function or starts a thread, and drops it each time.
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common.h"

enum {
    PAGE = 4096,
    READ_WRITE = PROT_READ | PROT_WRITE,
};

static void *map_page(void)
{
    return mmap(NULL, PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// The x86-64 code is `mov $turn, %eax; ret`.
static void write_and_call(unsigned char *code, int turn, int protects)
{
    if (protects)
        mprotect(code, PAGE, READ_WRITE);
    code[0] = 0xb8;
    memcpy(code + 1, &turn, sizeof turn);
    code[5] = 0xc3;
    if (protects)
        mprotect(code, PAGE, PROT_READ | PROT_EXEC);
    if (((int (*)(void))code)() != turn)
        abort();
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(int argc, char **argv)
{
    long turns = number_argument(argc, argv, 2);
    const char *way = argv[1];
    unsigned char *page = map_page();
    for (int turn = 0; turn < turns; turn++) {
        if (strcmp(way, "dlopen") == 0) {
            void *library = dlopen("libm.so.6", RTLD_NOW);
            ((double (*)(double))dlsym(library, "cos"))(turn);
            dlclose(library);
        } else if (strcmp(way, "thread") == 0) {
            pthread_t thread;
            pthread_create(&thread, NULL, do_nothing, NULL);
            pthread_join(thread, NULL);
        } else if (strcmp(way, "mmap") == 0) {
            munmap(page, PAGE);
            write_and_call(page = map_page(), turn, 0);
        } else {
            write_and_call(page, turn, strcmp(way, "mprotect") == 0);
        }
    }
    // Memory is read now and then, and so must be there for a while.
    usleep(200000);
    return 0;
}
