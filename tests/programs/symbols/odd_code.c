// Runs code that no ordinary function holds: PLT stubs, the vDSO, assembly, and code made here.
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    TURNS = 1000
};

// Neither has a size or unwinding rules.
__asm__(".text\n"
        "bare_label: addsd %xmm0, %xmm0; ret\n"
        "next_label: mulsd %xmm0, %xmm0; mulsd %xmm0, %xmm0; ret\n");
double bare_label(double), next_label(double);

int main(void)
{
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, bare_label, (size_t)((char *)next_label - (char *)bare_label));
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    for (int i = 0; i < TURNS; i++) {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        getppid();
        bare_label(1);
        next_label(1);
        ((double (*)(double))page)(1);
    }
    return 0;
}
