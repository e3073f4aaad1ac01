// Threads drop code inside and between regions. Each prints the additions that it made inside.
#include <fathom.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "generate.h"

enum {
    THREADS = 3,
    TURNS = 6000,
};

static long rewrite(uint8_t *code, uint32_t turn)
{
    char scratch[64];
    struct work work = generate(code, turn, 12);
    ((void (*)(char *))code)(scratch);
    return work.additions;
}

static void *mark(void *unused)
{
    uint8_t *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long inside = 0, all = 0;
    fathom_begin("all");
    for (uint32_t turn = 0; turn < TURNS; turn += 2) {
        fathom_begin("turn");
        inside += rewrite(code, turn);
        fathom_end("turn");
        all += rewrite(code, turn + 1);
    }
    fathom_end("all");
    printf("%ld %ld\n", inside, inside + all);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, mark, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
